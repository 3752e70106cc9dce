//! A layer with one output pixel, such as a fully connected one. It uses each weight once, so it is as fast as they
//! can be read: panel after panel, in one stream. Such layers are small, so it also sets up as little as it can.

use super::LANES;
use super::format::{Format, Header, TABLE_WORDS};
use super::input_tile::Source;
use super::products::{Dense, Depthwise, Products};
use super::vectors::{Table, Vectors};
use crate::kernel::nest::opaque::opaque;
use crate::kernel::nest::spec::Nest;
use crate::op::ConvGeometry;
use crate::tensor::{Grid, GridMut};

/// Whether the layer has one window, whose values meet a filter's weights in order and with no gaps.
#[inline(always)]
pub(super) fn suits(conv: &ConvGeometry, output: [usize; 4], format: &Format, header: &Header) -> bool {
    let is_unbroken = format.runs == 1 || format.run_len == format.padded_len;
    matches!(output, [1, 1, 1, filters] if filters > 0)
        && conv.axes.iter().all(|axis| axis.dilation == 1 || axis.size == 1)
        && (format.kind == Nest::Depthwise
            || format.groups == 1 && is_unbroken && header.filter_zero_point == 0)
}

/// `values` is room for the input tile.
#[inline(always)]
pub(super) fn run<V: Vectors, K: Lone<V>>(
    vectors: V,
    conv: &ConvGeometry,
    (input, output): (Grid<'_, i8, 4>, GridMut<'_, i8, 4>),
    (format, header, mut panels): (&Format, &Header, &[i32]),
    values: &mut [K::Value],
) -> Option<()> {
    let ([rows, columns], filters) = (&conv.axes, format.group_filters);
    let (channels, copies) = format.sources(conv);
    let image = input.at(0)?.narrow(2, 0, channels)?;
    let source = Source { axes: &conv.axes, image, copies, padding: header.input_zero_point };
    source.fill([0, 0], [1, 1], columns.size * format.channels, values, K::Value::from)?;

    let (output, range) =
        (output.line([0; 4])?.contiguous()?.narrow(0, 0, filters)?, vectors.range(header.range));
    let mut first = 0;
    while first < filters {
        let (table, weights) =
            panels.split_off(..format.panel_words())?.split_first_chunk::<TABLE_WORDS>()?;
        let table: &Table = bytemuck::must_cast_ref(table);
        let window = [rows.size * columns.size, format.channels];
        let accs = K::add_alone(vectors, vectors.load(&table[0]), (values, window), (weights, first))?;
        let results = vectors.narrow(vectors.scale::<false>(accs, &vectors.factors::<false>(table)), range);
        // SAFETY: the line has `filters` adjacent outputs.
        unsafe { vectors.store(results, output.as_ptr().add(first), filters - first) };
        first += LANES;
    }
    Some(())
}

/// The inner loop for one window.
pub(super) trait Lone<V: Vectors>: Products<V> {
    /// Adds the products of a window of `[cells, channels]` that starts the tile with the panel whose lowest filter is
    /// `first`. The window's values lie in the order of the weights.
    fn add_alone(
        vectors: V,
        accs: V::Accumulators,
        values_and_window: (&[Self::Value], [usize; 2]),
        weights_and_first: (&[i32], usize),
    ) -> Option<V::Accumulators>;
}

impl<V: Vectors> Lone<V> for Dense {
    #[inline(always)]
    fn add_alone(
        vectors: V,
        accs: V::Accumulators,
        (values, _): (&[V::Value], [usize; 2]),
        (weights, _): (&[i32], usize),
    ) -> Option<V::Accumulators> {
        let mut weights: &[V::Weights] = bytemuck::try_cast_slice(weights).ok()?;
        let len = weights.len() * (size_of::<V::Step>() / size_of::<V::Value>());
        let (mut steps, mut total): (&[V::Step], _) =
            (bytemuck::try_cast_slice(values.get(..len)?).ok()?, [accs]);
        if V::NEEDS_FOUR_SUMS {
            let ((fours, last_steps), (their_weights, last_weights)) =
                (steps.as_chunks::<4>(), weights.as_chunks::<4>());
            let zeros = [vectors.load(&[0; LANES])];
            let mut sums = [total, zeros, zeros, zeros];
            each!(four < fours.len().min(their_weights.len()) => {
                each!(sum < 4 => { vectors.dense(&mut sums[sum], [fours.get(four)?[sum]], &their_weights.get(four)?[sum]) });
            });
            let [[a], [b], [c], [d]] = sums;
            (total, steps, weights) =
                ([vectors.add(vectors.add(a, b), vectors.add(c, d))], last_steps, last_weights);
        }
        each!(step < steps.len().min(weights.len()) => { vectors.dense(&mut total, [*steps.get(step)?], weights.get(step)?) });
        Some(total[0])
    }
}

impl<V: Vectors> Lone<V> for Depthwise {
    #[inline(always)]
    fn add_alone(
        vectors: V,
        mut accs: V::Accumulators,
        (values, [cells, channels]): (&[i16], [usize; 2]),
        (weights, first): (&[i32], usize),
    ) -> Option<V::Accumulators> {
        let weights = bytemuck::must_cast_slice::<_, i16>(weights).as_chunks().0;
        let tap = |at: usize| values.get(at..)?.first_chunk();
        let (mut at, last) = (first, (cells - 1) * channels + first);
        each!(pair < weights.len() => {
            // The tap that only evens out the number has zero weights.
            let taps = [*tap(at)?, *tap(last.min(at + channels))?];
            at = opaque(at + 2 * channels);
            accs = vectors.depthwise(accs, taps, weights.get(pair)?);
        });
        Some(accs)
    }
}
