//! Turns a contraction into a tiled product, where it is large enough to fill tiles.

use std::cmp::Reverse;

use tensorlet::hook::{BoundFold, FoldCall};
use tensorlet::{DType, MAX_RANK};

use super::product::{A, B, Loop, OUTPUT, Product, count};
use crate::launch::Pointers;
use crate::{Cuda, Device, Result};

/// With fewer rows, columns or depths, most of a tile is padding.
const SHORTEST_SIDE: usize = 8;

impl Cuda {
    pub(crate) fn launch_contraction(&self, call: &FoldCall<'_, 2, Device>) -> Result<()> {
        let Some(contraction) = Contraction::of_fold(call.bound()) else {
            return self.launch_fold_products(call);
        };
        self.with_pointers(call, |Pointers { inputs, output, .. }| {
            let epilogue = self.epilogue(contraction.product.op, output, call.bound().output().dtype())?;
            // SAFETY: the loops are those of the labels, which reach just the operands' elements.
            unsafe { self.launch_product(&contraction.product(inputs, [0; 2]), &epilogue) }
        })
    }
}

/// A product of two inputs, either of which may be its `a`.
pub(super) struct Contraction {
    product: Product,
    is_swapped: bool,
}

impl Contraction {
    /// The strides of the loops are through the first input, the second and the output, which has those that are `kept`.
    pub(super) fn new(
        op: &'static str,
        dtype: DType,
        mut kept: Vec<Loop>,
        mut depths: Vec<Loop>,
    ) -> Option<Self> {
        kept.sort_by_key(|it| Reverse(it.strides[OUTPUT].unsigned_abs()));
        let mut kept = Loop::merged(kept);
        // Columns are what the output has closest together, so that its stores coalesce.
        let is_swapped = kept.last()?.strides[A] != 0;
        if is_swapped {
            kept.iter_mut().chain(&mut depths).for_each(|it| it.strides.swap(A, B));
        }
        let columns = kept.remove(kept.iter().rposition(|it| it.strides[A] == 0)?);
        let (rows, batches): (Vec<_>, Vec<_>) = kept.into_iter().partition(|it| it.strides[B] == 0);
        depths.sort_by_key(|it| Reverse(it.strides[A].unsigned_abs()));
        let shortest = count(&rows).min(columns.len).min(count(&depths));

        let product = Product {
            op,
            dtype,
            rounds_a: false,
            pointers: [0; 2],
            batches: Loop::three(&batches)?,
            rows: Loop::three(&rows)?,
            columns,
            depths: Loop::three(&Loop::merged(depths))?,
            window: None,
            padding: 0,
            zero_points: [0; 2],
            b_is_packed: false,
        };
        (shortest >= SHORTEST_SIDE).then_some(Self { product, is_swapped })
    }

    /// Takes both in the order of the inputs.
    pub(super) fn product(&self, mut pointers: [u64; 2], mut zero_points: [i32; 2]) -> Product {
        if self.is_swapped {
            pointers.reverse();
            zero_points.reverse();
        }
        Product { pointers, zero_points, ..self.product }
    }

    fn of_fold(bound: &BoundFold<2>) -> Option<Self> {
        let (dtype, output) = (bound.inputs()[0].dtype(), bound.output());
        if !matches!(dtype, DType::I8 | DType::F16 | DType::F32) || output.layout().is_empty() {
            return None;
        }
        let labelled = |label: usize, len: usize, output_stride: isize| {
            let [a, b] = [0, 1].map(|side| {
                let layout = bound.inputs()[side].layout();
                let axes = (0..MAX_RANK).filter(|&axis| {
                    usize::from(bound.op().inputs[side][axis]) == label && layout.dims()[axis] > 1
                });
                axes.fold(0_i64, |stride, axis| stride.wrapping_add(layout.strides()[axis] as i64))
                    .wrapping_mul(dtype.size() as i64)
            });
            Loop {
                len,
                strides: [a, b, (output_stride as i64).wrapping_mul(output.dtype().size() as i64), 0],
            }
        };
        let (dims, strides) = (output.layout().dims(), output.layout().strides());
        let kept = (0..MAX_RANK).map(|axis| labelled(axis, dims[axis], strides[axis])).collect();
        let depths =
            (0..MAX_RANK).map(|axis| labelled(MAX_RANK + axis, bound.op().folded[axis], 0)).collect();
        Self::new("contract", dtype, kept, depths)
    }
}
