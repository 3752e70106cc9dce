//! Attention as matrix products, on one block of scores at a time, which stays in the cache.

use super::lanes::Lanes;
use super::matmul::{Aligned, Matmul};
use super::{Vectors, lines};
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
/// A smaller weight is lost beside the peak's, and its products would be subnormal, which is slow.
const LOWEST_EXPONENT: f32 = -64.0;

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
                || self.weigh(isa, scores, first, running),
            )?;
            let rhs = self.values.narrow(0, first, count)?;
            Matmul { isa, lhs: scores.read_only(), rhs, output: self.output, adds: first > 0 }.run(&mut [])?;
        }
        isa.enable(
            #[inline(always)]
            || {
                for (row, running) in running.iter().enumerate() {
                    self.scale_output(isa, row, normalizer(running.total))?;
                }
                Some(())
            },
        )
    }

    /// Turns the products with the keys from `first` on into weights.
    #[inline(always)]
    fn weigh(
        &self,
        isa: impl Vectors,
        products: GridMut<'_, f32, 2>,
        first: usize,
        running: &mut [Running],
    ) -> Option<()> {
        let scale = self.op.scale;
        for (row, running) in running.iter_mut().enumerate() {
            let line = products.at(row)?.contiguous()?;
            let visible = self.op.visible(row, first + line.len()).saturating_sub(first);
            line.narrow(0, visible, line.len().checked_sub(visible)?)?.fill_from(core::iter::repeat(0.0));
            let line = line.narrow(0, 0, visible)?;
            let scores = line.read_only();
            match self.mask {
                None => lines::map(
                    isa,
                    [scores],
                    line,
                    #[inline(always)]
                    |[product]| product * scale,
                )?,
                Some(mask) => {
                    let mask = mask.at(row)?.narrow(0, first, visible)?;
                    if lines::map(
                        isa,
                        [scores, mask],
                        line,
                        #[inline(always)]
                        |[product, mask]| product * scale + mask,
                    )
                    .is_none()
                    {
                        line.fill_from(
                            scores.values().zip(mask.values()).map(|(product, mask)| product * scale + mask),
                        );
                    }
                }
            }
            // A NaN that the peak misses still reaches every result through the total.
            let peak = lines::peak(isa, scores, running.peak)?;
            lines::map(
                isa,
                [scores],
                line,
                #[inline(always)]
                |[score]| (score - peak).exp_of_negative(LOWEST_EXPONENT),
            )?;
            let before = core::mem::replace(running, Running { peak, total: lines::sum(isa, scores)? });
            if first > 0 {
                let shrink = Lanes::splat(isa, before.peak - peak).exp_of_negative(LOWEST_EXPONENT).first();
                running.total += before.total * shrink;
                self.scale_output(isa, row, shrink)?;
            }
        }
        Some(())
    }

    #[inline(always)]
    fn scale_output(&self, isa: impl Vectors, row: usize, factor: f32) -> Option<()> {
        let sums = self.output.at(row)?;
        lines::map(
            isa,
            [sums.read_only()],
            sums,
            #[inline(always)]
            |[sum]| sum * factor,
        )
    }
}
