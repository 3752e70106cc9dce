//! A fully connected layer on one row, with the weights of two filters in each multiplication.
//!
//! A *step* is two taps of eight filters. A *run* is as many steps as surely fit half a word, so the smaller the weights,
//! the rarer the splits. A panel is its starts, its scalings unless the table has them, and blocks of up to
//! [`BLOCK_STEPS`]. A block starts with a word that has a bit for each step, down to bit 0, which is set if a run ends
//! there. A tap is a word for each four filters, whose bytes are `weight + 128`.

use core::marker::PhantomData;
use core::{array, iter};

use super::{HALF_OFFSET, Reach, WORD_OFFSET, proved};
use crate::Host;
use crate::kernel::nest::int8::format::{Format, Header};
use crate::kernel::nest::int8::scaling::{Packer, SCALING_WORDS, Scaling, own_words, table_words};
use crate::kernel::nest::int8::{self, LANES, Layer, LayerFn};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvCall, ConvGeometry};
use crate::tensor::GridMut;

/// The words of a tap.
pub(crate) const QUADS: usize = 2;
const FILTERS: usize = QUADS * LANES;
pub(crate) const BLOCK_STEPS: usize = 32;

/// With shorter runs than this on average, splitting costs more than pairing gains.
const MIN_RUN_STEPS: usize = 3;

/// Takes the first and the third weight of a word, as a pair.
pub(crate) const EVEN_BYTES: i32 = 0x00ff_00ff;

/// The other pair is the word shifted right by a byte, with the third weight left in between. This offsets that too.
pub(crate) const ODD_OFFSET: i32 = WORD_OFFSET.wrapping_add(HALF_OFFSET << 8);

/// For the even filters of a quad and then the odd ones, the total of words and the total of top halves.
pub(crate) type Totals = [[[i32; 2]; 2]; QUADS];

pub(crate) trait MicroKernels {
    /// What requantising needs of the header.
    type Range;

    /// Totals the runs of a panel, each with [`WORD_OFFSET`]. The totals come as zeros.
    ///
    /// # Safety
    /// `steps` is not zero, `blocks` has so many, and `values` has two for each.
    unsafe fn accumulate(blocks: *const i32, values: *const i8, steps: usize, totals: &mut Totals);

    fn range(header: Header) -> Self::Range;
    fn requantize(range: &Self::Range, acc: i32, scaling: Scaling) -> i8;
}

#[inline(always)]
const fn block_words(steps: usize) -> usize {
    steps.div_ceil(BLOCK_STEPS) + 2 * QUADS * steps
}

pub(crate) fn run<K: MicroKernels>(layer: &mut Layer<'_>) -> Option<()> {
    let (input, output) = (layer.input.line([0; 4])?.contiguous()?, layer.output.line([0; 4])?);
    let (steps, shared, mut panels) =
        (input.len() / 2, layer.packed.table.first_chunk(), layer.packed.panels);
    (steps > 0).then_some(())?;
    let (range, mut channel) = (K::range(layer.packed.header), 0);
    while channel < output.len() {
        let starts = panels.split_off(..FILTERS)?.as_chunks::<LANES>().0;
        let own = panels.split_off(..if shared.is_some() { 0 } else { QUADS * SCALING_WORDS })?.as_chunks().0;
        let (blocks, mut totals) = (panels.split_off(..block_words(steps))?, Totals::default());
        // SAFETY: the blocks were just measured for the steps of the input.
        unsafe { K::accumulate(blocks.as_ptr(), input.as_ptr(), steps, &mut totals) };
        for (quad, (totals, starts)) in totals.iter().zip(starts).enumerate() {
            let lanes = output.narrow(0, channel, LANES.min(output.len() - channel))?;
            store::<K>(&range, totals, starts, shared.or(own.get(quad))?, &lanes);
            channel += lanes.len();
        }
    }
    Some(())
}

/// Requantises each of a quad's first lanes, as many as `output` has room for.
#[inline(never)]
#[allow(clippy::needless_return, reason = "only the last unrolled turn can do without it")]
fn store<K: MicroKernels>(
    range: &K::Range,
    totals: &[[i32; 2]; 2],
    starts: &[i32; LANES],
    [mantissas @ .., shifts]: &[i32; SCALING_WORDS],
    output: &GridMut<'_, i8, 1>,
) {
    let (output, shifts) = (*output, bytemuck::bytes_of(shifts));
    unrolled!(lane < LANES => {
        let [words, tops] = totals[lane % 2];
        let acc = starts[lane].wrapping_add(if lane < 2 { words.wrapping_sub(tops << 16) } else { tops });
        let value = K::requantize(range, acc, Scaling { mantissa: mantissas[lane], shift: shifts[lane] });
        if output.set([lane], value).is_none() {
            return;
        }
    });
}

/// The family. `P` proves the requantisation.
pub(crate) struct FilterPairs<P>(PhantomData<P>);

impl<P: Packer> FilterPairs<P> {
    #[inline(always)]
    const fn format(scales: Scales, conv: &ConvGeometry) -> Format {
        let panel_words = FILTERS + QUADS * own_words(scales) + block_words(conv.group_channels / 2);
        Format { table_words: table_words(scales), panel_words, panels: conv.group_filters.div_ceil(FILTERS) }
    }

    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let (conv, weights) = (problem.conv.op(), problem.weights);
        let (filters, panels) = (conv.filters(), conv.filters().div_ceil(FILTERS));
        let splits = |panel| run_ends(conv, weights, panel).filter(|&ends| ends).count().saturating_sub(1);
        let suits = problem.is_one_row()
            && conv.depth().is_multiple_of(2)
            // Spare lanes must not take all the gain.
            && 4 * filters.next_multiple_of(FILTERS) <= 5 * filters.next_multiple_of(LANES)
            && problem.reads_adjacent()
            && P::takes_range(weights)
            && int8::takes(spec, problem)
            && MIN_RUN_STEPS * (0..panels).map(splits).sum::<usize>() <= panels * (conv.depth() / 2);
        let (first, mut is_shared) = (suits.then(|| proved::<P>(weights, 0))??.scaling, true);
        for channel in 1..filters {
            is_shared &= proved::<P>(weights, channel)?.scaling == first;
        }
        Some(if is_shared { Scales::Shared } else { Scales::PerChannel })
    }

    pub(crate) const fn attach(spec: &Spec, conv: BoundConv) -> BoundConv {
        Self::format(spec.scales, conv.op()).attach(conv, 0, int8::overlap(spec.nest, &conv))
    }

    pub(crate) fn pack(
        spec: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let (format, conv) = (Self::format(spec.scales, conv.op()), conv.op());
        let (table, mut panels) = format.start_packing(weights, words)?;
        let first = proved::<P>(weights, 0)?.scaling;
        (0..LANES).try_for_each(|lane| first.pack(lane, table))?;
        for index in 0..format.panels {
            let (starts, rest) =
                panels.split_off_mut(..format.panel_words)?.split_first_chunk_mut::<FILTERS>()?;
            let (scalings, blocks) = rest.split_at_mut_checked(QUADS * own_words(spec.scales))?;
            let (mut ends, mut runs) = (run_ends(conv, weights, index), 0_i32);
            for block in blocks.chunks_mut(block_words(BLOCK_STEPS)) {
                let (bits, taps) = block.split_first_mut()?;
                taps.fill(bytemuck::cast([i8::MIN; LANES]));
                *bits = ends.by_ref().take(BLOCK_STEPS).fold(0, |bits, ends| bits << 1 | i32::from(ends));
                runs += bits.count_ones() as i32;
            }
            for (lane, filter) in (0..FILTERS).zip(index * FILTERS..conv.filters()) {
                let channel = proved::<P>(weights, filter)?;
                starts[lane] = channel.bias.wrapping_sub(runs.wrapping_mul(HALF_OFFSET));
                if let Some(own) = scalings.as_chunks_mut::<SCALING_WORDS>().0.get_mut(lane / LANES) {
                    channel.scaling.pack(lane % LANES, own)?;
                }
                let bytes: &mut [i8] = bytemuck::must_cast_slice_mut(blocks);
                for (tap, weight) in weights.filter(filter).enumerate().filter(|_| !channel.is_constant) {
                    *bytes.get_mut(4 * (1 + tap / (2 * BLOCK_STEPS)) + FILTERS * tap + lane)? ^= weight;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    pub(crate) fn run(_: &Spec, scales: Scales, call: ConvCall<'_, Host>, nest: LayerFn) -> Option<()> {
        Layer::run(&Self::format(scales, call.bound().op()), call, nest)
    }
}

/// For each step of a panel, whether a run ends with it. A block's last does.
fn run_ends(conv: &ConvGeometry, weights: &CheckedWeights<'_>, panel: usize) -> impl Iterator<Item = bool> {
    let (filters, steps) = (conv.filters(), conv.depth() / 2);
    let lines: [_; FILTERS] = array::from_fn(|lane| {
        Some(panel * FILTERS + lane).filter(|&it| it < filters).and_then(|it| weights.int8_tap(it, [0, 0]))
    });
    // Adds a step to each filter's reach, and says whether all still fit.
    let extend = move |reaches: &mut [Reach; FILTERS], step: usize| {
        iter::zip(reaches, &lines).all(|(reach, line)| {
            let weight = |tap| line.and_then(|line| line.get([tap])).unwrap_or(0);
            *reach = reach.with(weight(2 * step)).with(weight(2 * step + 1));
            reach.fits()
        })
    };
    let (mut reaches, mut ends) = ([Reach::ZERO; FILTERS], true);
    (0..steps).map(move |step| {
        if ends {
            reaches = [Reach::ZERO; FILTERS];
            extend(&mut reaches, step);
        }
        ends = step + 1 == steps || (step + 1).is_multiple_of(BLOCK_STEPS) || !extend(&mut reaches, step + 1);
        ends
    })
}
