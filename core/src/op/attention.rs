//! Scaled dot-product attention.

use super::Op;
#[cfg(feature = "rayon")]
use crate::call::part::{Divisible, Part};
use crate::call::{Bound, Call, Operand, Operands, completed};
use crate::tensor::{Grid, GridMut};
use crate::{Cast, DType, Error, ErrorKind, Host, Layout, MAX_RANK, ViewMut, f16};

const NAME: &str = "attention";

/// An element of an [`Attention`]'s query, key, value and output.
pub trait Attended: crate::Float {}

impl Attended for f16 {}
impl Attended for f32 {}

/// `softmax(scale * query * keyᵀ + mask) * value`, without ever storing all the scores. The mask, the scores and the
/// sums are `f32`, whatever the other operands hold.
///
/// The last two axes are `[queries, depth]`, `[keys, depth]` and `[keys, width]`, and the output's are
/// `[queries, width]`. Leading axes broadcast to the output's, so heads can share their keys. The mask broadcasts to
/// the scores. A query whose every score is minus infinity gives zeros. Values must be finite, even those of hidden
/// keys: a tuned kernel multiplies them by zero.
///
/// ```
/// use tensorlet::{Array, Backend, Cpu, op::Attention};
///
/// let (zeros, values) = (Array::new([[0.0_f32], [0.0]]), Array::new([[2.0], [4.0]]));
/// let mut means = Array::new([[0.0]; 2]);
/// Cpu::new().attention(&Attention::new(1.0).causal(0), &zeros, &zeros, &values, None, &mut means)?;
/// assert_eq!(means, Array::new([[2.0], [3.0]]));
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attention {
    #[doc(hidden)]
    pub scale: f32,
    /// The keys that the first query sees. Each later one sees one more.
    #[doc(hidden)]
    pub first_visible: usize,
    /// If not, the fourth input is never read.
    #[doc(hidden)]
    pub has_mask: bool,
}

impl Attention {
    /// Every query sees every key. The scale is usually one over the square root of the depth.
    pub const fn new(scale: f32) -> Self {
        Self { scale, first_visible: usize::MAX, has_mask: false }
    }

    /// Query `i` sees only the keys up to `past + i`, where `past` keys come from a cache.
    #[must_use]
    pub const fn causal(self, past: usize) -> Self {
        Self { first_visible: past.saturating_add(1), ..self }
    }

    #[doc(hidden)]
    #[must_use]
    pub const fn masked(self, has_mask: bool) -> Self {
        Self { has_mask, ..self }
    }

    #[inline(always)]
    pub(crate) fn visible(&self, query: usize, keys: usize) -> usize {
        self.first_visible.saturating_add(query).min(keys)
    }

    /// Validates the operands, and broadcasts the inputs.
    #[doc(hidden)]
    pub const fn bind(
        &self,
        query: &Operand,
        key: &Operand,
        value: &Operand,
        mask: &Operand,
        output: &Operand,
    ) -> Result<BoundAttention, Error> {
        let dtype = if matches!(output.dtype(), DType::F16) { DType::F16 } else { DType::F32 };
        attempt!(output.expect_dtype(NAME, "output", dtype));
        let [a, b, c, d, ..] = output.layout.dims();
        let ([.., queries, depth], [.., keys, key_depth]) = (query.layout.dims(), key.layout.dims());
        let [.., values, width] = value.layout.dims();
        ensure!(depth == key_depth, NAME, ErrorKind::AxisLengths { lhs: depth, rhs: key_depth });
        ensure!(keys == values, NAME, ErrorKind::AxisLengths { lhs: keys, rhs: values });
        ensure!(keys > 0 && depth > 0, NAME, ErrorKind::parameter("the key's size", 0, "be positive"));
        attempt!(output.expect_dims(NAME, "output", [a, b, c, d, queries, width]));

        let mut inputs = [*query, *key, *value, *mask];
        let matrices = [[queries, depth], [keys, depth], [keys, width], [queries, keys]];
        each!(i < 3 + self.has_mask as usize => {
            attempt!(inputs[i].expect_dtype(NAME, "an input", if i < 3 { dtype } else { DType::F32 }));
            let whole = output.with_layout(attempt!(Layout::new([a, b, c, d, matrices[i][0], matrices[i][1]])));
            inputs[i] = attempt!(inputs[i].broadcast_like(NAME, &whole));
        });
        Bound::new(NAME, *self, inputs, *output)
    }
}

/// A validated [`Attention`].
pub type BoundAttention = Bound<Attention, 4, MAX_RANK>;
/// A run of [`Attention`].
pub type AttentionCall<'a, M> = Call<'a, Attention, 4, MAX_RANK, M>;

impl Op for Attention {
    const NAME: &str = NAME;

    fn macs_per_output(bound: &BoundAttention) -> usize {
        let ([.., keys, depth], [.., width]) =
            (bound.inputs()[1].layout().dims(), bound.output().layout().dims());
        keys.saturating_mul(depth.saturating_add(width)).checked_div(width).unwrap_or(0)
    }

    #[inline(always)]
    fn reference(call: AttentionCall<'_, Host>) -> Result<(), Error> {
        completed(NAME, reference(call))
    }
}

#[cfg(feature = "rayon")]
impl Divisible<4, MAX_RANK> for Attention {
    fn depth(bound: &BoundAttention) -> usize {
        Self::macs_per_output(bound)
    }

    fn shortest(_: &BoundAttention, axis: usize) -> Option<usize> {
        (axis < MAX_RANK - 1).then_some(1)
    }

    fn narrow(
        part: &mut Part<Self, 4, MAX_RANK>,
        axis: usize,
        indices: core::ops::Range<usize>,
    ) -> Option<()> {
        let cuts_queries = axis == MAX_RANK - 2;
        if cuts_queries {
            part.op.first_visible = part.op.first_visible.saturating_add(indices.start);
        }
        let has_axis = [true, !cuts_queries, !cuts_queries, part.op.has_mask];
        let mut inputs = part.inputs.iter_mut().zip(has_axis).filter(|&(_, has_axis)| has_axis);
        inputs.try_for_each(|(input, _)| input.narrow(axis, indices.clone()))
    }
}

#[inline(always)]
pub(crate) fn reference(call: AttentionCall<'_, Host>) -> Option<()> {
    if call.bound().output().dtype() == DType::F16 { of_halves(call) } else { of_floats(call) }
}

#[inline(never)]
fn of_floats(call: AttentionCall<'_, Host>) -> Option<()> {
    let Operands { op, inputs: [query, keys, values, mask], output, .. } = call.open::<f32, f32>()?;
    for start in output.line_starts() {
        let (query, keys, values) = (query.line(start)?, keys.matrix(start)?, values.matrix(start)?);
        let mask = if op.has_mask { Some(mask.line(start)?) } else { None };
        attend(op, start[MAX_RANK - 2], query, [keys, values], mask, output.line(start)?)?;
    }
    Some(())
}

/// The output cannot hold the sums, so they are made on the stack, some columns at a time.
#[inline(never)]
fn of_halves(call: AttentionCall<'_, Host>) -> Option<()> {
    const COLUMNS: usize = 128;
    let (op, output, mut sums) = (call.bound().op(), call.output::<f16>()?, [0.0; COLUMNS]);
    let (query, keys, values) = (call.input::<f16>(0)?, call.input(1)?, call.input(2)?);
    let (sums, width) = (ViewMut::from(&mut sums[..]).grid_mut(), output.dims()[MAX_RANK - 1]);
    for start in output.line_starts() {
        let mask = if op.has_mask { Some(call.input(3)?.line(start)?) } else { None };
        for left in (0..width).step_by(COLUMNS) {
            let columns = COLUMNS.min(width - left);
            let matrices = [keys.matrix(start)?, values.matrix(start)?.narrow(1, left, columns)?];
            attend(op, start[MAX_RANK - 2], query.line(start)?, matrices, mask, sums.narrow(0, 0, columns)?)?;
            output.line(start)?.narrow(0, left, columns)?.fill_from(sums.values().map(Cast::cast_to));
        }
    }
    Some(())
}

/// Writes the result of the query at `row`. Weights are relative to the greatest score so far, so what is summed
/// shrinks whenever that rises.
#[inline(always)]
fn attend<T: Attended>(
    op: &Attention,
    row: usize,
    query: Grid<'_, T, 1>,
    [keys, values]: [Grid<'_, T, 2>; 2],
    mask: Option<Grid<'_, f32, 1>>,
    sums: GridMut<'_, f32, 1>,
) -> Option<()> {
    let (mut peak, mut total, wide) = (f32::NEG_INFINITY, 0.0, T::cast_to::<f32>);
    sums.fill_from(core::iter::repeat(0.0));
    for key in 0..op.visible(row, keys.dims()[0]) {
        let pairs = query.values().zip(keys.at(key)?.values());
        let product = pairs.fold(0.0, |sum, (a, b)| sum + wide(a) * wide(b));
        let score = product * op.scale + mask.map_or(Some(0.0), |mask| mask.get([key]))?;
        if score == f32::NEG_INFINITY {
            continue;
        }
        let ratio = libm::expf(-(score - peak).abs());
        let (shrink, weight) = if score > peak { (ratio, 1.0) } else { (1.0, ratio) };
        (peak, total) = (peak.max(score), total * shrink + weight);
        sums.fill_from(
            sums.values().zip(values.at(key)?.values()).map(|(sum, x)| sum * shrink + wide(x) * weight),
        );
    }
    let factor = normalizer(total);
    sums.fill_from(sums.values().map(|sum| sum * factor));
    Some(())
}

/// What makes weights with this total into probabilities.
#[inline(always)]
pub(crate) fn normalizer(total: f32) -> f32 {
    if total == 0.0 { 0.0 } else { 1.0 / total }
}
