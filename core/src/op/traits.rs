//! What every op says of itself, so that backends and the compiler need no lists of their own.

use super::loops::Tunable;
use crate::call::Binding;
use crate::{DType, Dims, Error, Host};

/// The [`Bound`](crate::call::Bound) that an op's binder gives. The list of ops implements it.
pub trait Signature: Copy + Send + Sync + 'static {
    /// The op's parameters as bound, its number of inputs, and their rank.
    type Bound: Binding;
}

/// One run of the op `O` on tensors in `M`.
pub type CallOf<'a, O, M> = <<O as Signature>::Bound as Binding>::Call<'a, M>;

/// An op for a few element types, which it reads from its operands. Once bound it holds all of its parameters.
pub trait Op: Signature {
    /// As [`Backend`](crate::Backend) names it.
    const NAME: &str;
    /// Whether each output comes from the inputs at its own index alone, a lookup's table aside.
    const IS_ELEMENTWISE: bool = false;

    /// The multiply-adds of one output, if the op is a product.
    fn macs_per_output(_: &Self::Bound) -> usize {
        0
    }

    /// The shape that the caller gave an operand, if binding changed it. The output comes after the inputs.
    fn given_shape(_: &Self::Bound, _operand: usize) -> Option<Dims> {
        None
    }

    /// Defines the op. It is inlined, so that a `static` op links only the code for its types.
    fn reference(call: CallOf<'_, Self, Host>) -> Result<(), Error>;
}

/// An op for any element types of a kind, such as all floats. `T` is one type or a pair.
///
/// The types and the op's value go beside the call, where they stay constants, so an image links only
/// the loops that it uses.
pub trait GenericOp<T>: Signature {
    /// As [`Backend`](crate::Backend) names it.
    const NAME: &str;
    /// The types of the inputs, and then of the output.
    const DTYPES: &[DType];
    /// Whether its result or its error depends on the order of its elements, so that threads cannot share it.
    const KEEPS_ORDER: bool = false;

    /// The multiply-adds of one output, if the op is a product.
    fn macs_per_output(_: &Self::Bound) -> usize {
        0
    }

    /// Computes the op with `host`'s loops.
    #[doc(hidden)]
    fn on_host<H: Tunable>(self, host: H, call: CallOf<'_, Self, Host>) -> Result<(), Error>;
}
