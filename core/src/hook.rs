//! What the compiler and out-of-crate backends build on. It changes between releases, so they pin
//! this crate's version.
//!
//! What is safe here cannot cause undefined behaviour, but may panic on values that no binder makes.

#[cfg(feature = "rayon")]
pub use crate::backend::Tally;
pub use crate::backend::{
    AddCall, Addresses, Allocation, ArithmeticCall, Call, ConvCall, ConvertCall, LookupCall, PoolCall,
    SoftmaxCall,
};
pub use crate::backend::{AlongCall, Execute, FloatConvCall, FoldCall, MapCall, Outcome, SumCall};
pub use crate::backend::{
    ConvKernel, Finish, Int8Kernel, Kernels, Nest, Panels, QuadKernel, Scales, StagedKernel, WideningKernel,
};
pub use crate::backend::{FloatKernel, L2NormalizeCall, LstmCall, MatmulCall, ResizeCall};
pub use crate::backend::{Machine, Place, Placement, REGION_ALIGNMENT, Regions, StaticStep, Step};
pub use crate::op::bound::*;
pub use crate::quant::fixed::{exp_of_negative_in, reciprocal_of_one_plus, shift_right};
pub use crate::quant::softmax_tables::SoftmaxTable;
pub use crate::quant::{Clamp, Multiplier, Rounding};

/// Keeps the public traits closed, so that adding a method breaks nobody. Safe code can implement it, so
/// soundness never rests on it.
pub trait Sealed {}
