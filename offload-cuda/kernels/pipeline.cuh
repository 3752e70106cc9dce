// Keeps some steps of a product's depth always on their way to shared memory.
//
// `b` is a matrix whose rows are whole, aligned chunks. `a` is such a matrix too, or the windows of an image whose
// channels move at least four bytes at a time.
#pragma once
#include "gemm.cuh"
#include "mma.cuh"
#include "overlap.cuh"

// Copies a chunk for each of a thread's rows, or zeros if its size is 0. It skips the first cache, which would never be hit.
template <u32 APART, u32 COUNT, u32 I = 0>
INLINE void copy_chunks(u32 to, const u64 (&rows)[COUNT], const u32 (&sizes)[COUNT], u64 offset, u32 size) {
    asm volatile("cp.async.cg.shared.global [%0+%1], [%2], 16, %3;" ::"r"(to), "n"(I * APART), "l"(rows[I] + offset), "r"(sizes[I] & size) : "memory");
    if constexpr (I + 1 < COUNT) copy_chunks<APART, COUNT, I + 1>(to, rows, sizes, offset, size);
}

// Copies `UNIT` bytes of the pixel at `y` and `x` if the image has it, and else stores the padding. The windows of
// neighbouring pixels overlap, so it uses the first cache.
template <u32 UNIT, u32 OFFSET> INLINE void copy_or_pad(u32 to, u64 from, u32 y, u32 x, const Axis (&window)[2], u32 padding) {
#define COPY_OR(store) \
    asm volatile("{\n\t.reg .pred inside;\n\tsetp.lt.u32 inside, %3, %5;\n\tsetp.lt.and.u32 inside, %4, %6, inside;\n\t" \
                 "@inside cp.async.ca.shared.global [%0+%1], [%2], %8;\n\t@!inside " store ";\n\t}" \
                 ::"r"(to), "n"(OFFSET), "l"(from), "r"(y), "r"(x), "r"(window[0].len), "r"(window[1].len), "r"(padding), "n"(UNIT) : "memory")
    if constexpr (UNIT == 16) COPY_OR("st.shared.v4.u32 [%0+%1], {%7, %7, %7, %7}");
    else if constexpr (UNIT == 8) COPY_OR("st.shared.v2.u32 [%0+%1], {%7, %7}");
    else COPY_OR("st.shared.u32 [%0+%1], %7");
#undef COPY_OR
}

// A thread's share of an operand whose rows run along the depth: the same chunk of every few rows.
template <class T, u32 ROWS, u32 STEP, u32 THREADS> struct Feed {
    static constexpr u32 CHUNKS = STEP / CHUNK, APART = THREADS / CHUNKS, COUNT = ROWS / APART;

    u64 rows[COUNT];
    // In a matrix, `y` is the bytes to copy. In an image, these are the corner of the row's window.
    u32 y[COUNT], x[COUNT];

    static INLINE u32 own_row(u32 i) { return threadIdx.x / CHUNKS + i * APART; }
    static INLINE u32 own_byte() { return threadIdx.x % CHUNKS * CHUNK; }
    static INLINE u32 own_place() { return swizzled<STEP>(own_row(0), threadIdx.x % CHUNKS); }

    // The tile starts at row `first` of `len`.
    INLINE void place_in_matrix(u64 start, i64 pitch, u32 first, u32 len) {
        start += (first + own_row(0)) * pitch;
        EACH(i, COUNT) rows[i] = start + i * APART * pitch, y[i] = first + own_row(i) < len ? CHUNK : 0, x[i] = 0;
    }

    INLINE void place_in_image(const Product& p, u64 start, u32 first) {
        EACH(i, COUNT) {
            Digits at = p.rows.digits(first + own_row(i));
            rows[i] = start + at.offset(p.a.row_strides);
            y[i] = p.window[0].coordinate(at.middle, 0);
            x[i] = first + own_row(i) < p.rows.len ? p.window[1].coordinate(at.inner, 0) : OUTSIDE;
        }
    }

    // `byte` is where the step starts in the depth.
    INLINE void fill_from_matrix(const Product& p, u32 tile, u32 byte) const {
        byte += own_byte();
        copy_chunks<APART * STEP>(tile + own_place(), rows, y, byte, byte < p.depths.len * u32(sizeof(T)) ? CHUNK : 0);
    }

    template <u32 UNIT> INLINE void fill_from_image(const Product& p, u32 tile, u32 byte) const {
        ROLLED for (u32 part = 0; part < CHUNK; part += UNIT) {
            u32 k = (byte + own_byte() + part) / sizeof(T);
            Digits at = p.depths.digits(k);
            // A window spans less than 2^31 bytes. Only elements that move singly may lie apart.
            u32 spacing = UNIT == sizeof(T) ? p.a.depth_strides[2] : sizeof(T);
            i32 offset = at.outer * u32(p.a.depth_strides[0]) + at.middle * u32(p.a.depth_strides[1]) + at.inner * spacing;
            bool is_within = k < p.depths.len;
            u32 dy = is_within ? at.outer * p.window[0].dilation : OUTSIDE, dx = at.middle * p.window[1].dilation;
            copy_taps<UNIT>(p, tile + own_place() + part, offset, dy, dx, is_within ? p.padding : 0);
        }
    }

    template <u32 UNIT, u32 I = 0> INLINE void copy_taps(const Product& p, u32 to, i64 offset, u32 dy, u32 dx, u32 padding) const {
        copy_or_pad<UNIT, I * APART * STEP>(to, rows[I] + offset, y[I] + dy, x[I] + dx, p.window, padding);
        if constexpr (I + 1 < COUNT) copy_taps<UNIT, I + 1>(p, to, offset, dy, dx, padding);
    }
};

// A thread's share of a `b` whose rows are depths.
template <class T, u32 COLUMNS, u32 STEP, u32 THREADS> struct DepthRowFeed {
    static constexpr u32 CHUNKS = COLUMNS * sizeof(T) / CHUNK, APART = THREADS / CHUNKS, DEPTHS = STEP / sizeof(T);

    u64 pointer;
    bool is_within;

    INLINE void place_in_matrix(u64 start, i64, u32 first, u32 len) {
        u32 column = first + threadIdx.x % CHUNKS * WIDTH<T>;
        pointer = start + column * sizeof(T), is_within = column < len;
    }

    INLINE void fill_from_matrix(const Product& p, u32 tile, u32 byte) const {
        u32 row = threadIdx.x / CHUNKS, k = byte / sizeof(T) + row;
        u64 from = pointer + k * p.b.depth_strides[2];
        EACH(i, DEPTHS / APART) {
            u32 to = tile + swizzled_by_depth<T, COLUMNS>(row + i * APART, threadIdx.x % CHUNKS);
            copy_chunks<0, 1>(to, {from}, {CHUNK}, i * APART * p.b.depth_strides[2], is_within && k + i * APART < p.depths.len ? CHUNK : 0);
        }
    }
};

// A ring of stages, each a tile of `a` and then one of `b`.
template <class T, u32 ROWS, u32 COLUMNS, u32 STEP, u32 STAGES, bool B_HAS_DEPTH_ROWS> struct Pipeline {
    static constexpr u32 THREADS = TILE_THREADS<ROWS, COLUMNS>, STAGE_BYTES = (ROWS + COLUMNS) * STEP;

    const Product& p;
    Tile<T, ROWS, COLUMNS, STEP> tile;
    Feed<T, ROWS, STEP, THREADS> a;
    Choice<B_HAS_DEPTH_ROWS, DepthRowFeed<T, COLUMNS, STEP, THREADS>, Feed<T, COLUMNS, STEP, THREADS>> b;
    bool a_is_plain;
    // The step to multiply, where it is in shared memory, and where the one before was.
    u32 step = 0, stage = 0, free_stage = (STAGES - 1) * STAGE_BYTES;

    // It starts to fill all the stages but one with `b`. Packed weights need not wait for the earlier kernels.
    INLINE Pipeline(const Product& p) : p(p), tile(p), a_is_plain(B_HAS_DEPTH_ROWS || p.a_is_plain) {
        u64 a_start = p.start(p.a.pointer, p.a.batch_strides, tile.batch);
        if (a_is_plain) a.place_in_matrix(a_start, p.a.row_strides[2], tile.row, p.rows.len);
        else a.place_in_image(p, a_start, tile.row);
        b.place_in_matrix(p.start(p.b.pointer, p.b.batch_strides, tile.batch), p.b.row_strides[2], tile.column, p.columns);
        if (!p.b_is_packed) await_earlier_kernels();
        ROLLED for (u32 early = 0; early < min(STAGES - 1, tile.steps); early++) fetch_b(early, early * STAGE_BYTES);
    }

    // Fills the same stages with `a`, and waits for the first.
    INLINE void start() const {
        await_earlier_kernels();
        ROLLED for (u32 early = 0; early < STAGES - 1; early++) {
            if (early < tile.steps) fetch_a(early, early * STAGE_BYTES);
            commit_copies();
        }
        await();
    }

    INLINE bool has_step() const { return step < tile.steps; }

    // Waits for the oldest stage that is being filled, and for every thread to have read the one before.
    INLINE void await() const {
        await_copies<STAGES - 2>();
        __syncthreads();
    }

    // Starts to fill the free stage with either operand or both. `a` comes last.
    template <bool WITH_B = true, bool WITH_A = true> INLINE void refill() const {
        u32 wanted = step + STAGES - 1;
        if (wanted < tile.steps) {
            if (WITH_B) fetch_b(wanted, free_stage);
            if (WITH_A) fetch_a(wanted, free_stage);
        }
        if (WITH_A) commit_copies();
    }

    INLINE void advance() {
        await();
        step++, free_stage = stage;
        stage = stage == (STAGES - 1) * STAGE_BYTES ? 0 : stage + STAGE_BYTES;
    }

private:
    INLINE void fetch_a(u32 wanted, u32 into) const {
        u32 byte = tile.start + wanted * STEP, to = shared_address(shared_bytes()) + into;
        if (a_is_plain) a.fill_from_matrix(p, to, byte);
        else if (p.a.unit == 16) a.template fill_from_image<16>(p, to, byte);
        else if (p.a.unit == 8) a.template fill_from_image<8>(p, to, byte);
        else a.template fill_from_image<4>(p, to, byte);
    }

    INLINE void fetch_b(u32 wanted, u32 into) const {
        b.fill_from_matrix(p, shared_address(shared_bytes()) + into + ROWS * STEP, tile.start + wanted * STEP);
    }
};
