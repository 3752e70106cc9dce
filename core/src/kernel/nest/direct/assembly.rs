//! An instruction set's routines for floats, behind checks of everything that they rely on. Nibbles are
//! left to plain Rust.

use super::LANES;
use super::family::floats_on;
use super::format::{Panel, Table};
use super::stored::Widen;
use super::tiles::{self, Taps, Tiles};
use crate::Host;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::ConvCall;
use crate::tensor::{Grid, GridMut};

/// An FPU's registers hold the accumulators of this many pixels.
const PIXELS: usize = 3;

/// A block of taps, in the order of the routines' registers. Neither count is zero, and each tap has
/// [`LANES`] aligned weights. Steps are in bytes: those of the weights, then those of the values.
#[repr(C)]
pub(crate) struct Frame {
    weights: *const u8,
    pixels: [*const f32; PIXELS],
    steps: [isize; 2],
    /// The rows, and the taps in each.
    counts: [usize; 2],
    /// From the end of a row to the next.
    gaps: [isize; 2],
    zero_point: i32,
}

/// A panel's outputs for a few pixels, in the order of the routines' registers. Each of `pixels`, which is not zero, has
/// [`LANES`] accumulators and `lanes` adjacent outputs. There are as many biases and scales. Floats come as their bits.
#[repr(C)]
pub(crate) struct Outputs {
    accs: *const [f32; LANES],
    biases: *const i32,
    /// Null if there is only the first.
    scales: *const i32,
    outputs: *mut f32,
    /// The bytes between pixels.
    step: isize,
    pixels: usize,
    lanes: usize,
    limits: [i32; 2],
    first_scale: i32,
}

/// A set's routines.
pub(crate) trait Assembly {
    /// Adds a block's products, with weights of the type `U`, to the accumulators of `P` pixels.
    ///
    /// # Safety
    /// The frame is as [`Frame`] says. If `DEPTHWISE`, each tap has [`LANES`] adjacent values.
    unsafe fn multiply<U, const P: usize, const DEPTHWISE: bool>(frame: &Frame, accs: &mut [[f32; LANES]; P]);

    /// Whether the set has [`scale`](Self::scale).
    const SCALES: bool = false;

    /// Fills the outputs with `acc * scale + bias` within the limits.
    ///
    /// # Safety
    /// It is as [`Outputs`] says.
    unsafe fn scale(_outputs: &Outputs) {}
}

/// Floats on the routines of `R`.
#[inline(always)]
pub(crate) fn floats<R: Assembly>(spec: &Spec, scales: Scales, call: ConvCall<'_, Host>) -> Option<()> {
    floats_on::<R, PIXELS>(spec, scales, call)
}

impl<R: Assembly> Tiles<f32, f32> for R {
    #[inline(always)]
    fn dense<W: Widen<f32>, const P: usize>(
        panel: &Panel<'_, W::Unit>,
        cells: &Grid<'_, f32, 4>,
        taps: Taps,
    ) -> Option<[[f32; LANES]; P]> {
        const { assert!(P == 1 || P == PIXELS) };
        if W::PER_UNIT > 1 {
            return tiles::dense::<f32, W, P>(panel, cells, taps);
        }
        let ([pixels, rows, runs, len], mut accs) = (cells.dims(), [[0.0; LANES]; P]);
        // A block is all the rows if each is one run, and else the runs of one row.
        let blocks = if cells.dims().contains(&0) {
            0
        } else if runs == 1 {
            1
        } else {
            rows
        };
        for row in 0..blocks {
            let block = |pixel: usize| match runs {
                1 => cells.plane(pixel.min(pixels - 1), 0),
                _ => cells.at(pixel.min(pixels - 1))?.at(row),
            };
            let taps =
                Taps { first: taps.first + row * taps.row, row: if runs == 1 { taps.row } else { len } };
            let mut frame = Frame::new(panel, taps, block(0)?)?;
            each!(pixel < P => { frame.pixels[pixel] = block(pixel)?.as_ptr() });
            // SAFETY: the frame was checked, and every pixel's block has the first one's shape.
            unsafe { R::multiply::<W::Unit, P, false>(&frame, &mut accs) };
        }
        Some(accs)
    }

    #[inline(always)]
    fn adjacent_depthwise<W: Widen<f32>>(
        panel: &Panel<'_, W::Unit>,
        cells: &Grid<'_, f32, 3>,
        taps: Taps,
    ) -> Option<[f32; LANES]> {
        if W::PER_UNIT > 1 {
            return tiles::depthwise::<f32, W>(panel, cells, taps, tiles::adjacent);
        }
        let mut accs = [[0.0; LANES]];
        if !cells.dims().contains(&0) {
            let are_adjacent = cells.dims()[2] == LANES && cells.strides()[2] == 1;
            let first_lane = cells.with_last(0)?.at(0)?.with_last(0)?;
            let frame = Frame::new(panel, taps, first_lane).filter(|_| are_adjacent)?;
            // SAFETY: the frame was checked for the first lane, and the others are adjacent to it.
            unsafe { R::multiply::<W::Unit, 1, true>(&frame, &mut accs) };
        }
        Some(accs[0])
    }

    #[inline(always)]
    fn write(
        table: &Table<'_>,
        first: usize,
        accs: &[[f32; LANES]],
        outputs: GridMut<'_, f32, 2>,
    ) -> Option<()> {
        let ([pixels, lanes], [step, lane_step]) = (outputs.dims(), outputs.strides());
        if !R::SCALES || lane_step != 1 || pixels == 0 || !(1..=LANES).contains(&lanes) {
            return tiles::write::<f32, f32>(table, first, accs, outputs);
        }
        let scales = match table.scales {
            [_] => core::ptr::null(),
            scales => scales.get(first..)?.get(..lanes)?.as_ptr(),
        };
        let outputs = Outputs {
            accs: accs.get(..pixels)?.as_ptr(),
            biases: table.biases.get(first..)?.get(..lanes)?.as_ptr(),
            scales,
            outputs: outputs.as_ptr(),
            step: step.wrapping_mul(size_of::<f32>() as isize),
            pixels,
            lanes,
            limits: table.limits,
            first_scale: *table.scales.first()?,
        };
        // SAFETY: each list was just measured, and the outputs are the grid's own.
        unsafe { R::scale(&outputs) };
        Some(())
    }
}

impl Frame {
    /// For one pixel's `[row, tap]`.
    #[inline(always)]
    fn new<U>(panel: &Panel<'_, U>, taps: Taps, cells: Grid<'_, f32, 2>) -> Option<Self> {
        let counts @ [rows @ (1..), columns @ (1..)] = cells.dims() else { return None };
        // These are parts of one panel, whose size binding has limited.
        let reach = ((rows - 1) * taps.row + columns - 1) * panel.pitch + LANES;
        let units = panel.units.get(taps.first * panel.pitch..)?.get(..reach)?;
        let weights = [taps.row, 1].map(|taps| (taps * panel.pitch * size_of::<U>()).cast_signed());
        let values = cells.strides().map(|step| step.wrapping_mul(size_of::<f32>() as isize));
        let gap = |[row, tap]: [isize; 2]| row.wrapping_sub(tap.wrapping_mul(columns as isize));
        Some(Self {
            weights: units.as_ptr().cast(),
            pixels: [cells.as_ptr(); PIXELS],
            steps: [weights[1], values[1]],
            counts,
            gaps: [gap(weights), gap(values)],
            zero_point: panel.zero_point.into(),
        })
    }
}
