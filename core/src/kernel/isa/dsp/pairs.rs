//! Feeds the requantising matrix product a tile of pairs of pixels at a time. Narrow layers spend much of their time
//! here, so it checks once for each row segment, where the shared tiler does for each pixel.

use super::asm::gemm::Routine;
use super::asm::widen::{Source, widen};
use super::format::panels::{BIAS_WORDS, PANEL_SCALING_WORDS, PIXELS, lined_up_words, pair_words, steps};
use super::load::Loader;
use crate::kernel::nest::int8::gemm::{Filters, Tiling, run_tiled};
use crate::kernel::nest::int8::patch::Patches;
use crate::kernel::nest::int8::{LANES, Layer};
use crate::kernel::nest::sweep::Segment;
use crate::op::ConvGeometry;
use crate::tensor::GridMut;

/// Only the routine differs from mode to mode, so an image holds the loops around it once.
pub(super) fn run<const MODE: u8, const FULL: bool>(layer: &mut Layer<'_>) -> Option<()> {
    run_with(layer, const { &Routine::of::<MODE, FULL>() })
}

#[inline(never)]
fn run_with(layer: &mut Layer<'_>, routine: &'static Routine) -> Option<()> {
    let mut conv = *layer.conv;
    run_tiled(&mut layer.in_fewest_rows(&mut conv), InPairs(routine))
}

struct InPairs(&'static Routine);

impl Tiling for InPairs {
    type Tile<'a, 's> = Pairs<'a, 's>;

    #[inline(always)]
    fn start<'a, 's>(
        &self,
        Filters { packed, conv, .. }: Filters<'a>,
        scratch: &'s mut [i32],
        left: usize,
    ) -> Option<Self::Tile<'a, 's>> {
        // Binding keeps these above zero, and their products far from overflow.
        let (channels, steps) = (conv.group_filters, steps(conv));
        let panel_words = BIAS_WORDS + 2 * steps + PANEL_SCALING_WORDS;
        let panels = packed.panels.get(..channels.div_ceil(LANES) * panel_words)?;
        let (whole, last) = panels.split_at_checked(channels / LANES * panel_words)?;
        let (lined_up, tile) = scratch.split_at_mut_checked(lined_up_words(conv))?;
        let capacity = PIXELS * tile.len().checked_div(pair_words(steps))?;
        let routine = self.0;
        (capacity > 0).then_some(Pairs {
            conv,
            routine,
            whole,
            last,
            steps,
            lined_up,
            tile,
            capacity,
            filled: 0,
            left,
        })
    }

    #[inline(always)]
    fn add<'a>(pairs: &mut Self::Tile<'a, '_>, patches: &Patches<'_>, segment: &Segment<'a>) -> Option<()> {
        pairs.add(patches, &segment.output)
    }
}

struct Pairs<'a, 's> {
    conv: &'a ConvGeometry,
    routine: &'static Routine,
    /// The panels of four filters, and that of fewer if there is one. They have `steps` steps.
    whole: &'a [i32],
    last: &'a [i32],
    steps: usize,
    lined_up: &'s mut [i32],
    /// It has room for `capacity` pixels. Each of the `filled` has the address of a byte for each of the group's filters.
    tile: &'s mut [i32],
    capacity: usize,
    filled: usize,
    /// The pixels still to come.
    left: usize,
}

impl Pairs<'_, '_> {
    #[inline(always)]
    fn add(&mut self, patches: &Patches<'_>, outputs: &GridMut<'_, i8, 2>) -> Option<()> {
        let (loader, [pixels, channels]) = (Loader::new(patches)?, outputs.dims());
        let fits = channels == self.conv.group_filters && pixels <= patches.runs.dims()[0];
        outputs.at(0)?.contiguous().filter(|_| fits)?;
        let (in_place, mut pixel) = (loader.in_place(), 0);
        while pixel < pixels {
            let (source, count) = match in_place {
                Some(first) => (first.at(pixel), (pixels - pixel).min(self.capacity - self.filled)),
                None => {
                    loader.copy(pixel, self.lined_up)?;
                    (Source::lined_up(self.lined_up, self.conv.axes[0].size, patches.pitch)?, 1)
                }
            };
            (source.rows * source.len <= 2 * self.steps).then_some(())?;
            let (output, tile) = (outputs.at(pixel)?.as_ptr(), self.tile.as_mut_ptr());
            // SAFETY: the source has that many patches, and the tile has room for them at their depth.
            unsafe {
                widen(
                    source,
                    (output, outputs.strides()[0]),
                    (tile, pair_words(self.steps)),
                    [self.filled, count],
                )
            };
            (pixel, self.filled, self.left) =
                (pixel + count, self.filled + count, self.left.saturating_sub(count));
            if self.filled == self.capacity || self.left == 0 {
                self.multiply();
            }
        }
        Some(())
    }

    /// Empties the tile, which has a pixel.
    #[inline(never)]
    fn multiply(&mut self) {
        let (tile, pairs, words) =
            (self.tile.as_mut_ptr(), self.filled.div_ceil(PIXELS), pair_words(self.steps));
        let outputs_of = |pair: usize| tile.wrapping_add(pair * words).cast::<[*mut i8; PIXELS]>();
        // SAFETY: the fields' invariants. The results of a missing last pixel are stored first, and overwritten.
        unsafe {
            if self.filled % PIXELS == 1 {
                let outputs = &mut *outputs_of(pairs - 1);
                outputs[1] = outputs[0];
            }
            if !self.whole.is_empty() {
                self.routine.multiply(self.whole, tile, self.steps, pairs);
            }
        }
        self.filled = 0;
        // A panel with spare lanes goes through a buffer.
        let (first, lanes) = (self.conv.group_filters / LANES * LANES, self.conv.group_filters % LANES);
        for pair in (0..pairs).take_while(|_| lanes > 0) {
            let mut buffered = [[0; LANES]; PIXELS];
            // SAFETY: as above, with the buffers for outputs.
            unsafe {
                let outputs = outputs_of(pair).replace(buffered.each_mut().map(|buffer| buffer.as_mut_ptr()));
                self.routine.multiply(self.last, outputs_of(pair).cast(), self.steps, 1);
                for lane in (0..lanes).inspect(|_| keep_rolled!()) {
                    outputs[1].add(first + lane).write(buffered[1][lane]);
                    outputs[0].add(first + lane).write(buffered[0][lane]);
                }
            }
        }
    }
}
