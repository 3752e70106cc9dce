//! The greatest or least elements of each line, in order.

use super::heap::Heap;
use super::loops::Tunable;
use super::{Along, AlongCall, BoundAlong, Extreme, GenericOp};
use crate::call::{Bound, Operand, completed};
use crate::tensor::{Grid, GridMut};
use crate::{Cast, DType, Element, Error, ErrorKind, Host, Integer};

const NAME: &str = "top_k";

/// Gives the indices of each line's most extreme elements.
#[derive(Clone, Copy, Debug)]
pub struct TopK(pub Extreme);

/// The output has the input's dims, but may be shorter along `axis`.
pub const fn bind_top_k(
    axis: isize,
    [input]: [&Operand; 1],
    output: &Operand,
) -> Result<BoundAlong<1>, Error> {
    let axis = attempt!(input.axis(NAME, axis));
    let mut dims = input.layout.dims();
    let (len, k) = (dims[axis], output.layout.dims()[axis]);
    ensure!(k <= len, NAME, ErrorKind::parameter("k", k, "be at most the length of the axis"));
    dims[axis] = k;
    attempt!(output.expect_dims(NAME, "output", dims));
    let has_sign = !matches!(output.dtype(), DType::U8 | DType::U32);
    let last = len.saturating_sub(1);
    let fits = last as u128 >> (output.dtype().bits() - has_sign as usize) == 0;
    ensure!(fits, NAME, ErrorKind::parameter("the last index", last, "fit the output's type"));
    Bound::new(NAME, Along(axis), [*input], *output)
}

impl<T: Element, I: Integer> GenericOp<(T, I)> for TopK {
    const NAME: &str = NAME;
    const DTYPES: &[DType] = &[T::DTYPE, I::DTYPE];

    #[inline(always)]
    fn on_host<H: Tunable>(self, _: H, call: AlongCall<'_, 1, Host>) -> Result<(), Error> {
        let outcome = match self.0 {
            Extreme::Max => top_k::<T, I>(call, exceeds),
            Extreme::Min => top_k::<T, I>(call, |a, b| exceeds(b, a)),
        };
        completed(NAME, outcome)
    }
}

/// NaN is greater than any number, as in NumPy and PyTorch.
#[inline(always)]
fn exceeds<T: Element>(a: T, b: T) -> bool {
    let is_nan = |x: T| x.partial_cmp(&x).is_none();
    a > b || (is_nan(a) && !is_nan(b))
}

#[inline(never)]
fn top_k<T: Element, I: Integer>(call: AlongCall<'_, 1, Host>, beats: impl Fn(T, T) -> bool) -> Option<()> {
    let axis = call.bound().op().0;
    let (input, output) = (call.input::<T>(0)?.with_last(axis)?, call.output::<I>()?.with_last(axis)?);
    output.line_starts().try_for_each(|start| select(input.line(start)?, output.line(start)?, &beats))
}

/// The output is a heap of the best so far with the worst on top, so most elements take one comparison.
fn select<T: Element, I: Integer>(
    values: Grid<'_, T, 1>,
    best: GridMut<'_, I, 1>,
    beats: impl Fn(T, T) -> bool,
) -> Option<()> {
    let value = |index: I| values.get([index.into() as usize]).unwrap_or(T::ZERO);
    let is_worse = |a: I, b: I| if a > b { !beats(value(a), value(b)) } else { beats(value(b), value(a)) };
    best.fill_from((0_i64..).map(Cast::cast_to));
    let mut heap = Heap::new(best, best.len(), is_worse)?;
    let mut worst = value(heap.top()?);
    for index in best.len()..values.len() {
        if beats(values.get([index])?, worst) {
            heap.replace_top((index as i64).cast_to())?;
            worst = value(heap.top()?);
        }
    }
    while heap.pop().is_some() {}
    Some(())
}
