//! Joins the accumulators of a pixel's planes, and requantises them.

use bytemuck::must_cast as cast;

use super::family::Settings;
use crate::kernel::nest::vector_i8::LANES;
use crate::kernel::nest::vector_i8::format::Format;
use crate::kernel::nest::vector_i8::lanes::{Lanes, lanewise, scaled};
use crate::kernel::nest::vector_i8::tiles::Pixel;
use crate::kernel::nest::vector_i8::vectors::{Table, Vectors};
use crate::quant::Rounding;

/// How a layer's accumulators become its outputs.
pub(super) struct Output<'a> {
    pub(super) settings: Settings,
    /// The size of one: 1 or 2.
    pub(super) bytes: usize,
    pub(super) format: &'a Format,
}

impl Output<'_> {
    pub(super) fn planes(&self) -> usize {
        1 + usize::from(self.settings.has_two_planes)
    }

    /// Writes the filters of the panel that starts at `first`. `accs` go by pixel, and then by plane.
    ///
    /// # Safety
    /// Each pixel has the format's `group_filters` outputs, which are more than `first`.
    #[inline(never)]
    pub(super) unsafe fn write<T>(
        &self,
        vectors: impl Vectors,
        pixels: &[Pixel<T>],
        accs: &[Lanes],
        table: &Table,
        first: usize,
    ) {
        macro_rules! each_pixel {
            (|$high:ident, $low:ident| $steps:expr) => {
                for (pixel, accs) in pixels.iter().zip(accs.chunks_exact(self.planes())) {
                    let ($high, $low) = match *accs {
                        [high, low] => (high, low),
                        [only, ..] => ([0; LANES], lanewise(|lane| only[lane].wrapping_sub(pixel.excess))),
                        [] => break,
                    };
                    // SAFETY: the caller's promise.
                    unsafe { self.store(vectors, $steps, pixel.output, first) };
                }
            };
        }
        let joined = |row: usize| -> [i64; LANES] {
            lanewise(|lane| {
                i64::from(table[row + 1][lane]) << 32 | i64::from(table[row][lane].cast_unsigned())
            })
        };
        match self.settings.rounding {
            Rounding::Twice => vectors.enable(
                #[inline(always)]
                || {
                    let (starts, factors) = (table[0], vectors.factors::<false>(table));
                    each_pixel!(|high, low| {
                        let sums = lanewise(|lane| {
                            (high[lane] << 8).wrapping_add(low[lane]).wrapping_add(starts[lane])
                        });
                        scaled(vectors, sums, &factors)
                    });
                },
            ),
            // The scaling is linear up to its shift, so no product needs a factor of over 32 bits.
            Rounding::Once => vectors.enable(
                #[inline(always)]
                || {
                    let (starts, [.., mantissas, shifts]) = (joined(0), *table);
                    each_pixel!(|high, low| lanewise(|lane| {
                        let high = i64::from(high[lane]) * i64::from(mantissas[lane] << 8);
                        let low = i64::from(low[lane]) * i64::from(mantissas[lane]);
                        high.wrapping_add(low).wrapping_add(starts[lane]).wrapping_shr(shifts[lane] as u32)
                            as i32
                    }));
                },
            ),
            Rounding::F64 => vectors.enable(
                #[inline(always)]
                || {
                    let [starts, factors]: [[f64; LANES]; 2] = cast([joined(0), joined(2)]);
                    each_pixel!(|high, low| lanewise(|lane| {
                        rounded(
                            (f64::from(high[lane]) * 256.0 + f64::from(low[lane]) + starts[lane])
                                * factors[lane],
                        )
                    }));
                },
            ),
        }
    }

    /// # Safety
    /// As [`write`](Self::write), for the pixel whose outputs are at `to`.
    #[inline(always)]
    unsafe fn store(&self, vectors: impl Vectors, steps: Lanes, to: *mut i8, first: usize) {
        let [zero_point, min, max] = self.settings.range;
        let [min, max] = [min.wrapping_sub(zero_point), max.wrapping_sub(zero_point)];
        let mut values: [i16; LANES] =
            lanewise(|lane| steps[lane].max(min).min(max).wrapping_add(zero_point) as i16);
        if self.format.swaps_lanes {
            let [a, b, c, d]: [u64; 4] = cast(values);
            values = cast([a, c, b, d]);
        }
        let room = (self.format.group_filters - first) * self.bytes;
        // SAFETY: the pixel has `room` bytes from filter `first` on.
        unsafe {
            let to = to.add(first * self.bytes);
            if self.bytes == 1 {
                vectors.store(lanewise(|lane| values[lane] as i8), to, room);
            } else if room >= 2 * LANES {
                to.cast::<[i16; LANES]>().write_unaligned(values);
            } else {
                let [early, late]: [[i8; LANES]; 2] = cast(values);
                vectors.store(early, to, room);
                vectors.store(late, to.wrapping_add(LANES), room.saturating_sub(LANES));
            }
        }
    }
}

/// As `round`, for results that do not saturate int16.
#[inline(always)]
fn rounded(real: f64) -> i32 {
    const LIMIT: f64 = (1 << 17) as f64;
    let below = if real < LIMIT { real } else { LIMIT };
    let within = if below > -LIMIT { below } else { -LIMIT };
    // SAFETY: the comparisons leave a small number, even of NaN.
    unsafe { (within + 0.5_f64.next_down().copysign(within)).to_int_unchecked() }
}
