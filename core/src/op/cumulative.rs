//! Running sums, products and extremes.

use super::loops::Tunable;
use super::{AlongCall, Binary, GenericOp};
use crate::call::completed;
use crate::{Cast, DType, Error, Host, Number};

const NAME: &str = "cumulative";

/// How any number of values become one. Each is as the [`Binary`] of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Combine {
    /// Their sum.
    Add,
    /// Their product.
    Mul,
    /// The least.
    Min,
    /// The greatest.
    Max,
}

impl Combine {
    #[cfg(float_vectors)]
    #[inline(always)]
    pub(crate) fn binary(self) -> Binary {
        match self {
            Self::Add => Binary::Add,
            Self::Mul => Binary::Mul,
            Self::Min => Binary::Min,
            Self::Max => Binary::Max,
        }
    }

    #[inline(always)]
    pub(crate) fn apply<T: Number>(self, a: T, b: T) -> T {
        match self {
            Self::Add => a.binary(Binary::Add, b),
            Self::Mul => a.binary(Binary::Mul, b),
            Self::Min => a.binary(Binary::Min, b),
            Self::Max => a.binary(Binary::Max, b),
        }
    }
}

/// Combines each element with all those before it in its line.
#[derive(Clone, Copy, Debug)]
pub struct Cumulative(pub Combine);

impl<T: Number> GenericOp<T> for Cumulative {
    const NAME: &str = NAME;
    const DTYPES: &[DType] = &[T::DTYPE, T::DTYPE];

    #[inline(always)]
    fn on_host<H: Tunable>(self, host: H, call: AlongCall<'_, 1, Host>) -> Result<(), Error> {
        completed(NAME, host.cumulative::<T>(self.0, call))
    }
}

#[inline(never)]
pub(crate) fn accumulate<T: Number>(combine: Combine, call: AlongCall<'_, 1, Host>) -> Option<()> {
    let axis = call.bound().op().0;
    let (input, output) = (call.input::<T>(0)?.with_last(axis)?, call.output::<T>()?.with_last(axis)?);
    for start in output.line_starts() {
        let mut total = None;
        output.line(start)?.fill_from(input.line(start)?.values().map(Cast::cast_to::<T::Wide>).map(
            |value| {
                let next = total.map_or(value, |total| combine.apply(total, value));
                total.insert(next).cast_to()
            },
        ));
    }
    Some(())
}
