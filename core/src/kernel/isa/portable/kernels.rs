//! The portable micro-kernels.

use crate::kernel::nest::int8::depthwise::{self, Taps};
use crate::kernel::nest::int8::patch::{CopyRows, Patches};
use crate::kernel::nest::int8::{LANES, gemm};
use crate::tensor::Grid;

/// The pixels in a tile.
pub(super) const PIXELS: usize = 2;

pub(super) struct Portable;

#[inline(always)]
fn accumulate(accs: &mut [i32; LANES], weights: &[i8; LANES], value: i8) {
    for (acc, &weight) in accs.iter_mut().zip(weights) {
        *acc = acc.wrapping_add(i32::from(weight) * i32::from(value));
    }
}

impl CopyRows for Portable {
    #[inline(always)]
    fn copy_rows(block: Grid<'_, i8, 2>, to: &mut [i8], pitch: usize) -> Option<()> {
        let [rows, len] = block.dims();
        for row in 0..rows {
            let slots = to.get_mut(row * pitch..)?.get_mut(..len)?;
            slots.iter_mut().zip(block.at(row)?.values()).for_each(|(slot, value)| *slot = value);
        }
        Some(())
    }
}

impl gemm::Accumulators<PIXELS> for Portable {
    #[inline(always)]
    fn load(patches: &Patches<'_>, pixel: usize, slot: usize, tile: &mut [i32]) -> Option<()> {
        patches.copy_to::<Self>(pixel, tile.get_mut(slot * patches.quads..)?)
    }

    #[inline(never)]
    fn tile_accs(panel: &[i32], tile: &[i32]) -> Option<[[i32; LANES]; PIXELS]> {
        let taps: &[[i8; LANES]] = bytemuck::cast_slice(panel);
        let (first, second) = bytemuck::cast_slice::<_, i8>(tile).split_at_checked(taps.len())?;
        let mut accs = [[0; LANES]; PIXELS];
        for ((weights, &first), &second) in taps.iter().zip(first).zip(second) {
            accumulate(&mut accs[0], weights, first);
            accumulate(&mut accs[1], weights, second);
        }
        Some(accs)
    }

    #[inline(never)]
    fn accs(panel: &[i32], values: Grid<'_, i8, 1>) -> Option<[i32; LANES]> {
        let mut accs = [0; LANES];
        for (weights, value) in bytemuck::cast_slice(panel).iter().zip(values.values()) {
            accumulate(&mut accs, weights, value);
        }
        Some(accs)
    }
}

impl depthwise::Accumulators for Portable {
    #[inline(always)]
    fn accs(panel: &[i32], cells: Grid<'_, i8, 3>, taps: &Taps) -> Option<[i32; LANES]> {
        let panel: &[[i8; LANES]] = bytemuck::cast_slice(panel);
        let [rows, columns, _] = cells.dims();
        let mut accs = [0_i32; LANES];
        for row in 0..rows {
            let first = (taps.skipped[0] + row) * taps.size[1] + taps.skipped[1];
            for (column, weights) in panel.get(first..first + columns)?.iter().enumerate() {
                for (lane, (acc, &weight)) in accs.iter_mut().zip(weights).enumerate() {
                    let value = i32::from(cells.get([row, column, lane])?) - i32::from(taps.zero_point);
                    *acc = acc.wrapping_add(value * i32::from(weight));
                }
            }
        }
        Some(accs)
    }
}
