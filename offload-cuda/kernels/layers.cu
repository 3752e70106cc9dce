// Pooling and quantised sums. Each gives the bits of the core's `Reference`.
#include "fold.cuh"
#include "overflow.cuh"

// Pooling

constexpr u32 POOL_THREADS = 128, POOL_CHANNELS = 4;

// `[batch, height, width, channels]`, with strides in bytes.
struct Image {
    u64 address;
    i64 strides[4];

    INLINE Run channels(u32 image, u32 row, u32 column, u32 first, u32 count) const {
        return {address + image * strides[0] + row * strides[1] + column * strides[2] + first * strides[3], strides[3], count};
    }
};

// A job is a packet of one output pixel's channels.
struct Pool {
    Image input, output;
    Axis rows, columns;
    Divisor packets, window_width;
    // A warp has `1 << job_bits` jobs. Lanes that far apart share a window's cells.
    u32 channels, jobs, job_bits, is_max;
    i32 lowest, highest;
};

static_assert(sizeof(Pool) == 192);

INLINE i32 greater(i32 peak, i32 x) { return max(peak, x); }
INLINE f32 greater(f32 peak, f32 x) { return peak > x || peak != peak ? peak : x; }

INLINE i32 pooled(const Pool& pool, i32 total, u32 cells) {
    i32 magnitude = ((total < 0 ? 0 - u32(total) : u32(total)) + cells / 2) / max(cells, 1u);
    return min(max(pool.is_max ? total : total < 0 ? -magnitude : magnitude, pool.lowest), pool.highest);
}

INLINE f32 pooled(const Pool& pool, f32 total, u32 cells) { return pool.is_max ? total : total / cells; }

template <class T> INLINE void pool_windows(const Pool& pool, Wide<T> least) {
    u32 lane = threadIdx.x % WARP, warp_jobs = 1 << pool.job_bits;
    u32 job = thread_index() / WARP * warp_jobs + lane % warp_jobs, member = lane >> pool.job_bits;
    u32 image = job, first = pool.packets.peel(image) * POOL_CHANNELS;
    u32 x = pool.columns.positions.peel(image), y = pool.rows.positions.peel(image);
    u32 count = min(pool.channels - first, POOL_CHANNELS);
    auto merge = [&](Wide<T> total, Wide<T> term) { return pool.is_max ? greater(total, term) : total + term; };

    Wide<T> totals[POOL_CHANNELS];
    UNROLL for (u32 i = 0; i < POOL_CHANNELS; i++) totals[i] = pool.is_max ? least : 0;
    u32 cells = 0, taps = job < pool.jobs ? pool.rows.size * pool.columns.size : 0;
    ROLLED for (u32 tap = member; tap < taps; tap += WARP >> pool.job_bits) {
        u32 dy = tap, dx = pool.window_width.peel(dy);
        i32 row = pool.rows.coordinate(y, dy), column = pool.columns.coordinate(x, dx);
        if (!pool.rows.holds(row) || !pool.columns.holds(column)) continue;
        auto cell = pool.input.channels(image, row, column, first, count).load<T, POOL_CHANNELS>();
        UNROLL for (u32 i = 0; i < POOL_CHANNELS; i++) totals[i] = merge(totals[i], cell[i]);
        cells++;
    }
    ROLLED for (u32 distance = warp_jobs; distance < WARP; distance *= 2) {
        cells += __shfl_xor_sync(ALL_LANES, cells, distance);
        UNROLL for (u32 i = 0; i < POOL_CHANNELS; i++) {
            totals[i] = merge(totals[i], __shfl_xor_sync(ALL_LANES, totals[i], distance));
        }
    }
    if (job >= pool.jobs || member != 0) return;
    auto results = Packet<T, POOL_CHANNELS>::of([&](u32 i) { return T(pooled(pool, totals[i], cells)); });
    pool.output.channels(image, y, x, first, count).store(results);
}

KERNEL(POOL_THREADS) pool_i8(const Pool pool) { pool_windows<i8>(pool, -128); }
KERNEL(POOL_THREADS) pool_u8(const Pool pool) { pool_windows<u8>(pool, 0); }
KERNEL(POOL_THREADS) pool_i16(const Pool pool) { pool_windows<i16>(pool, -32768); }
KERNEL(POOL_THREADS) pool_f32(const Pool pool) { pool_windows<f32>(pool, __uint_as_float(0xff800000)); }

// Sums and means

struct Sum {
    i64 start;
    Multiplier multiplier;
    OutputRange range;
    u32 unused;
};

static_assert(sizeof(Lines<2, Sum>) == 440);

INLINE i32 scaled(Multiplier multiplier, u32 total) { return multiplier.apply(total); }
INLINE i32 scaled(Multiplier multiplier, u64 total) { return apply_saturating(multiplier, total); }

template <class T, class Total> INLINE void quantized_sum(const Lines<2, Sum>& lines) {
    Share share(lines);
    Total total = share.template fold<WIDTH<T>>(Total(0), Plus(), [](Each<Run, 2> at) {
        return [x = at[1].load<T>()](u32 i) { return Total(x[i]); };
    });
    Sum op = lines.op;
    if (share.leads()) global<T>(share.start[0]) = op.range.of(scaled(op.multiplier, Total(op.start) + total));
}

KERNEL(MAX_THREADS) quantized_sum_i8(const Lines<2, Sum> lines) { quantized_sum<i8, u32>(lines); }
KERNEL(MAX_THREADS) quantized_sum_i16(const Lines<2, Sum> lines) { quantized_sum<i16, u32>(lines); }
KERNEL(MAX_THREADS, 1) quantized_sum_saturating_i8(const Lines<2, Sum> lines) { quantized_sum<i8, u64>(lines); }
KERNEL(MAX_THREADS, 1) quantized_sum_saturating_i16(const Lines<2, Sum> lines) { quantized_sum<i16, u64>(lines); }
