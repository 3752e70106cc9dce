//! The micro-kernel of layers with so few filters that they would leave most lanes idle. Its vectors run along the
//! channels instead, and each output is the sum of one vector's lanes.

use super::Vectors;
use super::lanes::Lanes;
use super::lines::for_each_vector;
use crate::quant::limit;
use crate::tensor::{Grid, GridMut, step};

/// The pixels that share each load of weights.
const PIXELS: usize = 2;

/// Windows that are clipped alike. Channels are adjacent in the cells and the taps.
pub(super) struct Dots<'a> {
    /// `[pixel, row, column, channel]`
    pub(super) cells: Grid<'a, f32, 4>,
    /// `[filter, row, column, channel]`
    pub(super) taps: Grid<'a, f32, 4>,
    pub(super) biases: &'a [f32],
    /// `[pixel, filter]`
    pub(super) output: GridMut<'a, f32, 2>,
    pub(super) limits: Option<[f32; 2]>,
}

impl Dots<'_> {
    /// `None` unless the operands are as described, with one to four filters.
    pub(super) fn run(&self, isa: impl Vectors) -> Option<()> {
        let ([_, window @ ..], [filters, taps @ ..]) = (self.cells.dims(), self.taps.dims());
        (window == taps && self.cells.has_adjacent_lines() && self.taps.has_adjacent_lines()).then_some(())?;
        macro_rules! with_filters {
            ($($count:literal),*) => {
                match filters {
                    // SAFETY: the operands fit each other.
                    $($count => isa.enable(#[inline(always)] || unsafe { self.pixels::<_, $count>(isa) }),)*
                    _ => None,
                }
            };
        }
        with_filters!(1, 2, 3, 4)
    }

    /// # Safety
    /// The cells and the taps are as described, and there are `F` filters.
    #[inline(always)]
    unsafe fn pixels<I: Vectors, const F: usize>(&self, isa: I) -> Option<()> {
        let ([pixels, rows, columns, channels], [along, down, across, _]) =
            (self.cells.dims(), self.cells.strides());
        let ([next_filter, tap_down, tap_across, _], biases) =
            (self.taps.strides(), self.biases.first_chunk::<F>()?);
        let ([low, high], zero) =
            (self.limits.unwrap_or([f32::NEG_INFINITY, f32::INFINITY]), Lanes::splat(isa, 0.0));
        for first in (0..pixels).step_by(PIXELS) {
            // An odd pixel at the end is computed twice.
            let pair = [first, (first + 1).min(pixels - 1)];
            let mut sums = [[zero; F]; PIXELS];
            for row in 0..rows {
                for column in 0..columns {
                    let cells = step(step(self.cells.as_ptr(), row, down), column, across);
                    let taps = step(step(self.taps.as_ptr(), row, tap_down), column, tap_across);
                    for_each_vector::<I>(
                        channels,
                        #[inline(always)]
                        // SAFETY: every index is within its grid's dims.
                        |channel, part| unsafe {
                            each!(filter < F => {
                                let weights = zero.with(isa.load(step(taps, filter, next_filter).add(channel), part));
                                each!(pixel < PIXELS => {
                                    let values = zero.with(isa.load(step(cells, pair[pixel], along).add(channel), part));
                                    sums[pixel][filter] = values.mul_add(weights, sums[pixel][filter]);
                                });
                            });
                        },
                    );
                }
            }
            each!(pixel < PIXELS => {
                each!(filter < F => {
                    self.output.set([pair[pixel], filter], limit(sums[pixel][filter].total() + biases[filter], low, high))?;
                });
            });
        }
        Some(())
    }
}
