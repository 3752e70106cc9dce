//! Gets patches into a tile. What the assembly relies on is checked once for each row segment.

use super::asm::rows::{self, Rows};
use super::asm::widen::Source;
use super::gemm::Plain;
use crate::kernel::nest::int8::patch::{CopyRows, Patches};
use crate::tensor::Grid;

/// Patches whose values are adjacent, and known to lie within their `quads` words.
#[derive(Clone, Copy)]
pub(super) struct Loader<'p, 'a>(&'p Patches<'a>);

impl<'p, 'a> Loader<'p, 'a> {
    #[inline(always)]
    pub(super) fn new(patches: &'p Patches<'a>) -> Option<Self> {
        let ([_, rows, runs, len], [.., value_step]) = (patches.runs.dims(), patches.runs.strides());
        // These are parts of one patch, whose size binding has limited.
        let end = patches.first + rows.saturating_sub(1) * patches.pitch + runs * len;
        (end <= 4 * patches.quads && (value_step == 1 || len <= 1)).then_some(Self(patches))
    }

    /// The patches where they lie, if they have no padding and one step leads from each run to the next. A dilated row
    /// counts as several only in whole words, which are widened in the same order either way.
    #[inline(always)]
    pub(super) fn in_place(self) -> Option<Source> {
        let Patches { runs: grid, in_words, padding, .. } = *self.0;
        let ([_, rows, runs, len], [pixel_step, row_step, run_step, _]) = (grid.dims(), grid.strides());
        let (rows, row_step) = match (rows, runs) {
            (_, 1) => (rows, row_step),
            (1, _) if in_words => (runs, run_step),
            _ => return None,
        };
        let source = Source { from: grid.as_ptr(), pixel_step, row_step, rows, len };
        (padding.is_none() && rows > 0 && len > 0).then_some(source)
    }

    /// Copies a patch into the first words of `buffer`.
    #[inline(never)]
    pub(super) fn copy(self, pixel: usize, buffer: &mut [i32]) -> Option<()> {
        let Self(patches) = self;
        let (to, runs) = (patches.padded(buffer)?.as_mut_ptr(), patches.runs.at(pixel)?);
        let ([count, blocks, len], [step, block_step, _]) = (runs.dims(), runs.strides());
        let (mut from, mut at) = (runs.as_ptr().cast_const(), patches.first);
        if count > 0 && len > 0 {
            for _ in 0..blocks {
                // SAFETY: the rows are a grid's, neither count is zero, and `new` checked where the last ends.
                unsafe { rows::copy(Rows { from, step, count, len }, to.add(at), patches.pitch) };
                (from, at) = (from.wrapping_offset(block_step), at + len);
            }
        }
        Some(())
    }
}

impl CopyRows for Plain {
    #[inline(always)]
    fn copy_rows(block: Grid<'_, i8, 2>, to: &mut [i8], pitch: usize) -> Option<()> {
        let ([count, len], [step, value_step]) = (block.dims(), block.strides());
        (value_step == 1 || len <= 1).then_some(())?;
        if count > 0 && len > 0 {
            let to = to.get_mut(..(count - 1) * pitch + len)?;
            // SAFETY: the rows are a grid's, neither count is zero, and the last row ends within `to`.
            unsafe { rows::copy(Rows { from: block.as_ptr(), step, count, len }, to.as_mut_ptr(), pitch) };
        }
        Some(())
    }
}
