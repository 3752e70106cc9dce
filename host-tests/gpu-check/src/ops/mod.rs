//! The families of checks. Between them they call every method of `Backend`, with every op and type.

mod arithmetic;
mod attention;
mod cells;
mod chains;
mod codes;
mod conv_layers;
mod convolution;
mod fft;
mod forest;
mod fused_conv;
mod grid_sample;
mod indexing;
mod layers;
mod math;
mod moves;
mod normalization;
mod ordering;
mod preprocess;
mod products;
mod reductions;
mod refusals;
mod scene;
mod seeded;

use crate::Family;

macro_rules! families {
    ($($(#[$doc:meta])* $constant:ident = $name:literal, $cases:path, repeated: $repeats:literal;)*) => {
        $(
            $(#[$doc])*
            pub const $constant: Family =
                Family { name: $name, repeats_without_tensor_cores: $repeats, cases: $cases };
        )*

        /// Every family.
        pub const ALL: &[Family] = &[$($constant),*];
    };
}

families! {
    /// The suite's quantised ops, as `Cpu` runs them.
    SEEDED_LAYERS = "seeded layers", seeded::layers, repeated: true;
    /// The suite's general ops, as `Cpu` runs them.
    SEEDED_GENERAL = "seeded general ops", seeded::general, repeated: false;
    /// Fill, copy, select, concatenate and pad.
    MOVES = "moves", moves::check, repeated: false;
    /// Casts between every pair of types.
    CASTS = "casts", arithmetic::casts, repeated: false;
    /// Unary and binary ops, and comparisons.
    ARITHMETIC = "arithmetic", arithmetic::check, repeated: false;
    /// Functions of floats.
    MATH = "math", math::check, repeated: false;
    /// Chains of elementwise ops.
    CHAINS = "chains", chains::check, repeated: false;
    /// Reduce and find.
    REDUCTIONS = "reductions", reductions::check, repeated: false;
    /// Matmul and contraction.
    PRODUCTS = "products", products::check, repeated: true;
    /// Matmul on the pipelined kernels.
    WIDE_PRODUCTS = "wide products", products::wide, repeated: false;
    /// Gather and scatter.
    INDEXING = "indexing", indexing::check, repeated: false;
    /// Top-k, running sums and suppression.
    ORDERING = "ordering", ordering::check, repeated: false;
    /// Softmax, layer norm and RMS norm.
    NORMALIZATION = "normalisation", normalization::check, repeated: false;
    /// Attention.
    ATTENTION = "attention", attention::check, repeated: true;
    /// Fourier transforms.
    FFT = "fft", fft::check, repeated: false;
    /// Decision trees.
    FORESTS = "forests", forest::check, repeated: false;
    /// Sampling at given coordinates.
    GRID_SAMPLES = "grid samples", grid_sample::check, repeated: false;
    /// From a camera's frame to a model's input.
    FRAMES = "camera frames", preprocess::check, repeated: false;
    /// Int8 convolutions, depthwise and fully connected layers.
    CONVOLUTIONS = "int8 convolutions", convolution::int8, repeated: true;
    /// Float convolutions.
    FLOAT_CONVOLUTIONS = "f32 convolutions", convolution::float, repeated: false;
    /// Convolutions of any type with a function, a residual and a cast.
    FUSED_CONVOLUTIONS = "fused convolutions", fused_conv::check, repeated: true;
    /// Fused convolutions on each pipelined tile.
    TILES = "tiles", fused_conv::tiles, repeated: false;
    /// Pooling and the other quantised layers.
    LAYERS = "other layers", layers::check, repeated: false;
    /// Types that the GPU lacks, and indices out of range.
    REFUSALS = "refusals", refusals::check, repeated: false;
}
