// What pooling and resizing share. They work on pieces of pixels: one channel, or several where they are dense and
// aligned. src/ops/pixels.rs chooses.
#pragma once
#include "several.cuh"

// Many layers of bytes have a multiple of 8 channels, but not of 16.
template <class T> constexpr u32 PACKED_CHANNELS = WIDTH<T> < 8 ? WIDTH<T> : 8;

// `[batch, height, width, channels]`, with strides in bytes.
struct Image {
    u64 address;
    i64 strides[4];

    INLINE u64 at(u32 image, u32 row, u32 column, u32 channel) const {
        return address + image * strides[0] + row * strides[1] + column * strides[2] + channel * strides[3];
    }
};
