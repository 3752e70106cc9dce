//! Gets patches into a tile. What the assembly relies on is checked once for each row segment.

use super::asm::rows::{self, Rows};
use super::gemm::Plain;
use super::pack::{PIXELS, TILE_QUAD_WORDS};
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

    #[inline(always)]
    pub(super) fn patches(self) -> &'p Patches<'a> {
        self.0
    }

    /// Widens straight from the input where the patch comes in whole words, and by way of the scratch
    /// after the tile where it does not.
    #[inline(never)]
    pub(super) fn load(self, pixel: usize, slot: usize, scratch: &mut [i32]) -> Option<()> {
        let Self(patches) = self;
        let (tile, lined_up) = scratch.split_at_mut_checked(TILE_QUAD_WORDS * patches.quads)?;
        let slot = tile.as_mut_ptr().wrapping_add(slot % PIXELS * 2);
        if !patches.in_words {
            self.copy(pixel, lined_up)?;
            let row = Rows { from: lined_up.as_ptr().cast(), step: 0, count: 1, len: 4 * patches.quads };
            // SAFETY: `copy` found that many quads after the tile, and the tile has as many.
            unsafe { rows::widen(row, slot, 0) };
            return Some(());
        }
        if let Some(zero_point) = patches.padding {
            let both_halves: i32 = bytemuck::cast([i16::from(zero_point); 2]);
            for quad in 0..patches.quads {
                // SAFETY: a slot is two of each quad's words.
                unsafe { slot.add(TILE_QUAD_WORDS * quad).cast::<[i32; 2]>().write([both_halves; 2]) };
                keep_rolled!();
            }
        }
        // SAFETY: the rows are a grid's, there is one at least, and `new` checked where the last ends.
        self.for_each_block(pixel, |rows, at| unsafe {
            rows::widen(rows, slot.add(at / 4 * TILE_QUAD_WORDS), patches.pitch / 4);
        })
    }

    /// Copies a patch into the first words of `buffer`.
    #[inline(never)]
    pub(super) fn copy(self, pixel: usize, buffer: &mut [i32]) -> Option<()> {
        let Self(patches) = self;
        let to: *mut i8 = patches.padded(buffer)?.as_mut_ptr();
        // SAFETY: the rows are a grid's, neither count is zero, and `new` checked where the last ends.
        self.for_each_block(pixel, |rows, at| unsafe { rows::copy(rows, to.add(at), patches.pitch) })
    }

    /// Visits each block that is not empty, with its place in the patch.
    #[inline(always)]
    fn for_each_block(self, pixel: usize, mut visit: impl FnMut(Rows, usize)) -> Option<()> {
        let runs = self.0.runs.at(pixel)?;
        let ([count, blocks, len], [step, block_step, _]) = (runs.dims(), runs.strides());
        let (mut from, mut at) = (runs.as_ptr().cast_const(), self.0.first);
        if count > 0 && len > 0 {
            for _ in 0..blocks {
                visit(Rows { from, step, count, len }, at);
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
