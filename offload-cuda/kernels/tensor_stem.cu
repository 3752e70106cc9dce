// A first layer, of up to four channels with any strides, on tensor cores.
//
// A block copies the patch of the image under its 128 outputs to shared memory, with four channels in each pixel. A lane's
// share of a fragment is then whole pixels, which it reads from there: no window is ever spelled out.
#include "tensor.cuh"

constexpr u32 PIXELS = 128, FILTERS = 32, CHANNELS = 4;

// Strides are in bytes.
struct Stem {
    Epilogue epilogue;
    // A filter has four weights for each tap, and then zeros up to `filter_bytes`, which is whole substeps.
    u64 input, weights;
    i64 input_strides[4];
    Axis rows, columns;
    // The blocks that share a tile's filters come first.
    Divisor filter_parts, column_tiles, row_tiles, patch_columns, tap_columns;
    // A tile has two to the power of `tile_shift` columns.
    u32 tile_shift, patch_pixels, taps, channels, filters, filter_bytes;
    // A whole pixel of int8.
    u32 padding;
    i32 weight_zero_point;
    u32 input_is_f32;
};
static_assert(sizeof(Stem) == 528, "src/ops/stem.rs has its twin");

template <class T> using Pixel = Packet<T, CHANNELS>;

// `X` is the image's type. Gives the peak of what it rounded.
template <class T, class X> INLINE FinitePeak load_patch(const Stem& p, Pixel<T>* patch, u64 image, i32 top, i32 left) {
    constexpr u32 BATCH = 3;
    FinitePeak peak;
    ROLLED for (u32 first = threadIdx.x; first < p.patch_pixels; first += BATCH * blockDim.x) {
        // Every load of a batch starts before any is waited for.
        X values[BATCH][CHANNELS] = {};
        bool is_inside[BATCH];
        EACH(i, BATCH) {
            u32 index = first + i * blockDim.x, row = index, column = p.patch_columns.peel(row);
            i32 y = top + row, x = left + column;
            is_inside[i] = index < p.patch_pixels && p.rows.holds(y) && p.columns.holds(x);
            if (!is_inside[i]) continue;
            u64 pixel = image + y * p.input_strides[1] + x * p.input_strides[2];
            EACH(c, CHANNELS) if (c == 0 || c < p.channels) values[i][c] = global<X>(pixel + c * p.input_strides[3]);
        }
        EACH(i, BATCH) {
            Pixel<T> pixel;
            if constexpr (SAME<X, f32>) {
                EACH(c, CHANNELS) peak.note(values[i][c]);
                pixel = {to_f16_pair(values[i][0], values[i][1]), to_f16_pair(values[i][2], values[i][3])};
            } else {
                pixel = Pixel<T>::of([&](u32 c) { return reinterpret<T>(values[i][c]); });
                if (SAME<T, i8> && !is_inside[i]) pixel.words[0] = p.padding;
            }
            if (first + i * blockDim.x < p.patch_pixels) patch[first + i * blockDim.x] = pixel;
        }
    }
    return peak;
}

template <class T> INLINE void stem(const Stem& p) {
    using Multipliers = Warps<T, PIXELS, FILTERS>;
    using Output = StagedTile<T, PIXELS, FILTERS, Multipliers::THREADS>;
    // The order of a sum is free, so a lane takes eight adjacent bytes of each substep, of both operands.
    constexpr u32 LANE_BYTES = 8, LANE_TAPS = LANE_BYTES / sizeof(Pixel<T>), DOWN = Multipliers::DOWN;

    // The weights of this many substeps are loaded before any is waited for.
    constexpr u32 BATCH = 4;

    u32 image = blockIdx.x, part = p.filter_parts.peel(image);
    u32 first_x = p.column_tiles.peel(image) << p.tile_shift, first_y = p.row_tiles.peel(image) * (PIXELS >> p.tile_shift);
    auto down = [&](u32 pixel) { return pixel >> p.tile_shift; };
    auto across = [&](u32 pixel) { return pixel & ((1 << p.tile_shift) - 1); };
    Pixel<T>* patch = (Pixel<T>*)(shared_bytes() + Output::BYTES);
    u64 input = p.input + image * p.input_strides[0];
    i32 top = p.rows.coordinate(first_y, 0), left = p.columns.coordinate(first_x, 0);
    if constexpr (SAME<T, i8>) load_patch<T, u8>(p, patch, input, top, left);
    else if (p.input_is_f32) load_patch<T, f32>(p, patch, input, top, left).report(p.epilogue.watch);
    else load_patch<T, u16>(p, patch, input, top, left);

    u32 group = threadIdx.x % WARP / 4, member = threadIdx.x % 4;
    u32 corners[DOWN][2];
    EACH(i, DOWN) EACH(lower, 2) {
        u32 pixel = Multipliers::row(i) + 8 * lower + group;
        // The patch is no larger than the image needs.
        u32 y = min(down(pixel), p.rows.positions.value - 1), x = min(across(pixel), p.columns.positions.value - 1);
        corners[i][lower] = y * p.rows.stride * p.patch_columns.value + x * p.columns.stride;
    }

    ROLLED for (u32 filter = part * FILTERS; filter < p.filters; filter += p.filter_parts.value * FILTERS) {
        Output output(p.epilogue, filter, min(p.filters - filter, FILTERS));
        output.load_records();
        u64 weights[FILTERS / 8];
        EACH(j, FILTERS / 8) weights[j] = p.weights + (min(filter + 8 * j + group, p.filters - 1) * p.filter_bytes + member * LANE_BYTES);
        Multipliers warps;
        Wide<T> row_sums[DOWN][4] = {};
        __syncthreads();

        auto multiply = [&](u32 byte, const uint2 (&words)[FILTERS / 8]) {
            typename Multipliers::Operands it = {};
            EACH(j, FILTERS / 8) it.b[j / 2].block[j % 2 * 2] = words[j].x, it.b[j / 2].block[j % 2 * 2 + 1] = words[j].y;
            EACH(n, LANE_TAPS) {
                u32 tap = byte / sizeof(Pixel<T>) + member * LANE_TAPS + n;
                if (tap >= p.taps) continue;
                u32 dx = p.tap_columns.peel(tap), offset = tap * p.rows.dilation * p.patch_columns.value + dx * p.columns.dilation;
                EACH(i, DOWN) EACH(lower, 2) {
                    Pixel<T> pixel = patch[corners[i][lower] + offset];
                    EACH(word, Pixel<T>::WORDS) it.a[i].block[2 * (n + word) + lower] = pixel.words[word];
                }
            }
            warps.multiply(it);
            if (SAME<T, i8> && p.weight_zero_point != 0) EACH(i, DOWN) mma(row_sums[i], it.a[i], ONES, ONES);
        };
        ROLLED for (u32 byte = 0; byte < p.filter_bytes; byte += BATCH * SUBSTEP) {
            auto exists = [&](u32 substep) { return substep == 0 || byte + substep * SUBSTEP < p.filter_bytes; };
            uint2 words[BATCH][FILTERS / 8] = {};
            EACH(substep, BATCH) EACH(j, FILTERS / 8) if (exists(substep)) words[substep][j] = global<uint2>(weights[j] + byte + substep * SUBSTEP);
            EACH(substep, BATCH) if (exists(substep)) multiply(byte + substep * SUBSTEP, words[substep]);
        }
        if (SAME<T, i8> && p.weight_zero_point != 0) {
            EACH(i, DOWN) EACH(j, Multipliers::ACROSS) EACH(n, 8) warps.sums[i][j][n / 4][n % 4] -= row_sums[i][n % 4] * p.weight_zero_point;
        }

        warps.template stage<Output>();
        __syncthreads();
        auto holds = [&](u32 pixel) {
            return first_y + down(pixel) < p.rows.positions.value && first_x + across(pixel) < p.columns.positions.value;
        };
        auto start = [&](const Image& it) {
            return it.pointer + filter * it.column_stride + Digits{image, first_y, first_x}.offset(it.row_strides);
        };
        output.finish(PIXELS, holds, start, [&](const Image& it, u32 pixel) {
            return Digits{0, down(pixel), across(pixel)}.offset(it.row_strides);
        });
    }
}

KERNEL(128, 3) stem_i8(Stem p) { stem<i8>(p); }
KERNEL(128, 3) stem_f16(Stem p) { stem<f16>(p); }
