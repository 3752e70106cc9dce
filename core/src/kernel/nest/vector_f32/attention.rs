//! Attention as matrix products, on one block of scores at a time, which stays in the cache.

use super::matmul::{Aligned, Matmul};
use super::{Vectors, lanes};
use crate::call::Operands;
use crate::layout::indices;
use crate::op::attention::normalizer;
use crate::op::{Attention, AttentionCall, BoundAttention};
use crate::tensor::{Grid, GridMut};
use crate::{DType, Host, MAX_RANK, ViewMut};

/// The sides of a block. With fewer queries, repacking the keys for each block would take too large a share.
const QUERIES: usize = 96;
const KEYS: usize = 256;
/// The scores of a small head, whose buffer is quicker to clear.
const FEW_SCORES: usize = 1024;

#[inline(always)]
pub(crate) fn suits(bound: &BoundAttention) -> bool {
    let (dtype, layout) = (bound.output().dtype(), bound.output().layout());
    dtype == DType::F32 && layout.strides()[MAX_RANK - 1] == 1 && !layout.is_empty()
}

pub(crate) fn run(isa: impl Vectors, call: AttentionCall<'_, Host>) -> Option<()> {
    let [[.., queries, _], [.., keys, _], ..] = call.bound().inputs().map(|input| input.layout().dims());
    match queries.min(QUERIES) * keys.min(KEYS) {
        ..=FEW_SCORES => run_on_stack::<FEW_SCORES>(isa, call),
        _ => run_on_stack::<{ QUERIES * KEYS }>(isa, call),
    }
}

#[inline(never)]
fn run_on_stack<const N: usize>(isa: impl Vectors, call: AttentionCall<'_, Host>) -> Option<()> {
    let Operands { op, inputs: [query, keys, values, mask], output, .. } = call.open::<f32, f32>()?;
    let mut buffer = Aligned([0.0; N]);
    let buffer = ViewMut::from(&mut buffer.0[..]).grid_mut();
    let [a, b, c, d, queries, _] = output.dims();
    // Blocks of one head are equally high.
    let height = queries.div_ceil(queries.div_ceil(QUERIES).max(1)).max(1);
    for head in indices([a, b, c, d, 1, 1]) {
        for top in (0..queries).step_by(height) {
            let rows = height.min(queries - top);
            Band {
                op: Attention { first_visible: op.first_visible.saturating_add(top), ..*op },
                query: query.matrix(head)?.narrow(0, top, rows)?,
                keys: keys.matrix(head)?,
                values: values.matrix(head)?,
                mask: if op.has_mask { Some(mask.matrix(head)?.narrow(0, top, rows)?) } else { None },
                output: output.matrix(head)?.narrow(0, top, rows)?,
            }
            .run(isa, buffer)?;
        }
    }
    Some(())
}

/// Up to [`QUERIES`] queries of one head, with all of its keys.
struct Band<'a> {
    op: Attention,
    query: Grid<'a, f32, 2>,
    keys: Grid<'a, f32, 2>,
    values: Grid<'a, f32, 2>,
    mask: Option<Grid<'a, f32, 2>>,
    output: GridMut<'a, f32, 2>,
}

/// A query's greatest score so far, and the sum of its weights relative to that.
#[derive(Clone, Copy)]
struct Running {
    peak: f32,
    total: f32,
}

impl Band<'_> {
    #[inline(never)]
    fn run(&self, isa: impl Vectors, buffer: GridMut<'_, f32, 1>) -> Option<()> {
        let rows = self.query.dims()[0];
        let keys = self.op.visible(rows.checked_sub(1)?, self.keys.dims()[0]);
        let mut running = [Running { peak: f32::MIN, total: 0.0 }; QUERIES];
        let running = running.get_mut(..rows)?;
        for first in (0..keys).step_by(KEYS) {
            let count = KEYS.min(keys - first);
            let (scores, rhs) =
                (buffer.shaped([rows, count])?, self.keys.narrow(0, first, count)?.swapped(0, 1));
            Matmul { isa, lhs: self.query, rhs, output: scores, adds: false }.run(&mut [])?;
            isa.enable(
                #[inline(always)]
                || self.weigh(scores, first, running),
            )?;
            let rhs = self.values.narrow(0, first, count)?;
            Matmul { isa, lhs: scores.read_only(), rhs, output: self.output, adds: first > 0 }.run(&mut [])?;
        }
        running.iter().enumerate().try_for_each(|(row, it)| self.scale_output(row, normalizer(it.total)))
    }

    /// Turns the products with the keys from `first` on into weights.
    #[inline(always)]
    fn weigh(&self, products: GridMut<'_, f32, 2>, first: usize, running: &mut [Running]) -> Option<()> {
        let scale = self.op.scale;
        for (row, running) in running.iter_mut().enumerate() {
            let line = products.at(row)?.contiguous()?;
            let visible = self.op.visible(row, first + line.len()).saturating_sub(first);
            line.narrow(0, visible, line.len().checked_sub(visible)?)?.fill_from(core::iter::repeat(0.0));
            let line = line.narrow(0, 0, visible)?;
            let score = |(product, mask): (f32, f32)| product * scale + mask;
            match self.mask.map(|mask| mask.at(row)?.narrow(0, first, visible)) {
                None => line.fill_from(line.values().map(|product| product * scale)),
                Some(mask) => match mask?.contiguous() {
                    Some(mask) => line.fill_from(line.values().zip(mask.values()).map(score)),
                    None => line.fill_from(line.values().zip(mask?.values()).map(score)),
                },
            }
            // A NaN that the peak misses still reaches every result through the total.
            let peak = lanes::fold(line.read_only(), running.peak, |x| x, |a, b| if b > a { b } else { a })?;
            line.fill_from(line.values().map(|score| exp_of_negative(score - peak)));
            let shrink = exp_of_negative(running.peak - peak);
            *running = Running { peak, total: running.total * shrink + lanes::sum(line.read_only(), |x| x)? };
            if first > 0 {
                self.scale_output(row, shrink)?;
            }
        }
        Some(())
    }

    #[inline(always)]
    fn scale_output(&self, row: usize, factor: f32) -> Option<()> {
        let sums = self.output.at(row)?.contiguous()?;
        sums.fill_from(sums.values().map(|sum| sum * factor));
        Some(())
    }
}

/// `e^x` for `x <= 0`, with no branch or table, so that a loop of it becomes vectors. NaN stays NaN.
#[inline(always)]
fn exp_of_negative(x: f32) -> f32 {
    /// A smaller weight is lost beside the peak's, and its products would be subnormal, which is slow.
    const LOWEST: f32 = -64.0;
    /// Adding this rounds to a whole number, and leaves that in the low bits with an exponent's bias.
    const ROUNDER: f32 = ((3 << 22) + 127) as f32;
    /// `ln 2` in two parts, of which the first has an exact product with any exponent.
    const LN_2: [f32; 2] = [355.0 / 512.0, (core::f64::consts::LN_2 - 355.0 / 512.0) as f32];

    let rounded = x * core::f32::consts::LOG2_E + ROUNDER;
    let doublings = rounded - ROUNDER;
    let r = x - doublings * LN_2[0] - doublings * LN_2[1];
    let tail = 1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0)));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * tail));
    if x < LOWEST { 0.0 } else { series * f32::from_bits(rounded.to_bits() << 23) }
}
