//! What a [`Backend`](crate::Backend) can be asked to compute.
//!
//! An op is plain data. It can be built in a `const`, and it validates its operands once for
//! every backend. Images are `[batch, height, width, channels]`; leading axes may be left out.

mod add;
pub(crate) mod along;
mod arithmetic;
mod checked_weights;
mod conv;
mod convert;
#[cfg(feature = "rayon")]
pub(crate) mod divisible;
mod filter;
pub(crate) mod fold;
mod l2_normalize;
mod lookup;
mod lstm;
mod lstm_unit;
pub(crate) mod map;
mod matmul;
mod needs;
mod operand;
mod pair;
#[cfg(feature = "rayon")]
pub(crate) mod part;
mod pool;
mod resize;
mod softmax;
mod sum;
mod weights;
mod window;

pub(crate) mod bound;

pub use add::Add;
pub use arithmetic::Arithmetic;
pub use conv::Conv;
pub use convert::Convert;
pub use filter::Filter;
pub use fold::{Extreme, Reduce};
pub use l2_normalize::L2Normalize;
pub use lookup::Lookup;
pub use lstm::Lstm;
pub use lstm_unit::Recurrent;
pub use map::{Binary, Compare, Math, Unary};
pub use matmul::Matmul;
pub use needs::Needs;
pub use pool::{Pool, Pooled};
pub use resize::{Alignment, Resize};
pub use softmax::Softmax;
pub use sum::{Sum, Summed};
pub use weights::Weights;
pub use window::{Padding, Window};

pub(crate) use arithmetic::quotient;
pub(crate) use convert::Conversion;
pub(crate) use fold::Labels;
pub(crate) use lookup::{interpolate, interpolate_patched};
pub(crate) use lstm::GATES;
pub(crate) use pool::{Reduction, average};
pub(crate) use sum::Accumulator;
pub(crate) use window::Axis;
