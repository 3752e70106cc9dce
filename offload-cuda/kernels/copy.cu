// Fills and copies, which need only an element's size.
#include "map.cuh"

struct Fill {
    u64 size, bits;
};

static_assert(sizeof(Map<1, Fill>) == 176 && sizeof(Map<2, u64>) == 232);

KERNEL(THREADS) fill(const Map<1, Fill> map) {
    auto bits = [&](u32) { return map.op.bits; };
    map.run([&](Each<Run, 1> at) { WITH_SIZE(map.op.size, T, at[0].store(Packet<T>::of(bits))); });
}

// The op is the elements' size.
KERNEL(THREADS) copy(const Map<2, u64> map) {
    map.run([&](Each<Run, 2> at) { WITH_SIZE(map.op, T, at[0].store(at[1].load<T>())); });
}

// A copy of whole, aligned packets. Each is read once, and written at every step of two more loops, as in upsampling.
struct PacketCopy {
    Walk<2> walk;
    Each<u64, 2> addresses;
    i64 repeat_strides[2];
    u32 repeats[2];
};

static_assert(sizeof(PacketCopy) == 216);

KERNEL(THREADS) copy_packets(const PacketCopy op) {
    if (thread_index() >= op.walk.count) return;
    Each<u64, 2> at = op.walk.advance(op.addresses, thread_index());
    Packet<u32> packet = global<Packet<u32>>(at[1]);
    u32 outer = op.repeats[1];
    ROLLED do {
        u64 to = at[0];
        u32 inner = op.repeats[0];
        ROLLED do {
            global<Packet<u32>>(to) = packet;
            to += op.repeat_strides[0];
        } while (--inner);
        at[0] += op.repeat_strides[1];
    } while (--outer);
}

// A copy whose input is densest along `x`, and whose output along `y`. A block moves one tile of cells.
// A cell is a square of elements, each side of which is one word.
struct Transpose {
    Walk<2> planes;
    Each<u64, 2> addresses;
    // The bytes from one element to the next.
    Each<i64, 2> x_strides, y_strides;
    Divisor x_tiles, y_tiles;
    u32 x_cells, y_cells;
};

static_assert(sizeof(Transpose) == 256);

constexpr u32 TILE = WARP, TILE_THREADS = 128, TILE_WARPS = TILE_THREADS / WARP;

// Column `column` of a cell, given its rows.
template <class T, class Word, u32 SIDE> INLINE Word column_of(const Word (&rows)[SIDE], u32 column) {
    constexpr u32 BITS = 8 * sizeof(T);
    Word word = 0;
    UNROLL for (u32 row = 0; row < SIDE; row++) word |= Word(T(rows[row] >> BITS * column)) << BITS * row;
    return word;
}

template <class T, class Word> INLINE void transpose(const Transpose& op) {
    constexpr u32 SIDE = sizeof(Word) / sizeof(T), PASSES = TILE / TILE_WARPS;
    // Whole banks, and one to spare in each row, put a column in different banks.
    __shared__ decltype(+Word{}) tile[SIDE][TILE][TILE + 1];

    u32 index = blockIdx.x, lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    u32 left = op.x_tiles.peel(index) * TILE, top = op.y_tiles.peel(index) * TILE;
    u32 width = op.x_cells - left, height = op.y_cells - top;
    Each<u64, 2> plane = op.planes.advance(op.addresses, index);
    auto address = [&](u32 i, u32 x, u32 y) {
        return plane[i] + SIDE * ((left + x) * op.x_strides[i] + (top + y) * op.y_strides[i]);
    };

    // Every load starts before any is used.
    Word cells[PASSES][SIDE] = {};
    u64 from = address(1, lane, warp), to = address(0, warp, lane);
    UNROLL for (u32 pass = 0; pass < PASSES; pass++, from += TILE_WARPS * SIDE * op.y_strides[1]) {
        if (lane >= width || warp + pass * TILE_WARPS >= height) continue;
        UNROLL for (u32 i = 0; i < SIDE; i++) cells[pass][i] = global<Word>(from + i * op.y_strides[1]);
    }
    UNROLL for (u32 pass = 0; pass < PASSES; pass++) {
        u32 y = warp + pass * TILE_WARPS;
        UNROLL for (u32 i = 0; i < SIDE; i++) tile[i][y][lane] = column_of<T>(cells[pass], i);
    }
    __syncthreads();
    UNROLL for (u32 pass = 0; pass < PASSES; pass++, to += TILE_WARPS * SIDE * op.x_strides[0]) {
        u32 x = warp + pass * TILE_WARPS;
        if (lane >= height || x >= width) continue;
        UNROLL for (u32 i = 0; i < SIDE; i++) global<Word>(to + i * op.x_strides[0]) = tile[i][lane][x];
    }
}

KERNEL(TILE_THREADS) transpose_u8(const Transpose op) { transpose<u8, u8>(op); }
KERNEL(TILE_THREADS) transpose_u16(const Transpose op) { transpose<u16, u16>(op); }
KERNEL(TILE_THREADS) transpose_u32(const Transpose op) { transpose<u32, u32>(op); }
KERNEL(TILE_THREADS) transpose_u64(const Transpose op) { transpose<u64, u64>(op); }
KERNEL(TILE_THREADS) transpose_u8_in_words(const Transpose op) { transpose<u8, u32>(op); }
KERNEL(TILE_THREADS) transpose_u16_in_words(const Transpose op) { transpose<u16, u32>(op); }
