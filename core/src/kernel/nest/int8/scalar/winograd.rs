//! Winograd's kernel, with one product in each multiplication, since the transformed operands are too wide for two.
//!
//! A panel of `FILTERS` has halfwords as `[cell][channel][filter]`, and then each filter's [`Parameters`]. The scratch
//! is a panel's sums as `[cell][filter][tile]`, the transformed cells in the set's own order, and a pixel of padding.

use core::marker::PhantomData;
use core::mem;

use super::proved;
use crate::Host;
use crate::kernel::nest::int8::format::{Format, Header};
use crate::kernel::nest::int8::scaling::{Packer, Scaling};
use crate::kernel::nest::int8::winograd::{self, CELLS};
use crate::kernel::nest::int8::{Layer, LayerFn};
use crate::kernel::nest::row::Problem;
use crate::kernel::nest::spec::{Scales, Spec};
use crate::op::{BoundConv, CheckedWeights, ConvCall, ConvGeometry};

pub(crate) const TILES: usize = 4;

/// A filter's shift, mantissa and bias.
pub(crate) type Parameters = [i32; 3];

/// A set's planning half.
pub(crate) trait Shape {
    /// Proves the requantisation.
    type Packer: Packer;
    /// A transformed cell.
    type Value;
    /// The filters in a panel.
    const FILTERS: usize;
}

/// A layer's operands, all measured for its counts. Neither is zero, and the channels are whole fours.
pub(crate) struct Operands<V> {
    pub(crate) panels: *const i32,
    pub(crate) filters: usize,
    pub(crate) values: *mut V,
    pub(crate) channels: usize,
    pub(crate) sums: *mut i32,
    pub(crate) header: Header,
}

pub(crate) trait MicroKernels: Shape {
    /// Fills one tile's slot of the values.
    ///
    /// # Safety
    /// Each cell has the operands' channels side by side, and `slot` is below [`TILES`].
    unsafe fn transform(operands: &Operands<Self::Value>, cells: &[*const i8; CELLS], slot: usize);

    /// Computes every filter of the first tiles, and writes a tile's later pixels first.
    ///
    /// # Safety
    /// There are from one to [`TILES`] tiles of outputs, and each has the operands' filters side by side.
    unsafe fn multiply(operands: &Operands<Self::Value>, outputs: &[[*mut i8; 4]]);
}

pub(crate) fn run<K: MicroKernels>(layer: &mut Layer<'_>) -> Option<()> {
    let [channels, filters] = winograd::adjacent_counts(layer)?;
    let words = filters.div_ceil(K::FILTERS).checked_mul(Winograd::<K>::panel_words(channels))?;
    let (sums, rest) = mem::take(&mut layer.scratch).split_at_mut_checked(Winograd::<K>::SUM_WORDS)?;
    let (values, padding) = rest.split_at_mut_checked(Winograd::<K>::VALUE_WORDS.checked_mul(channels)?)?;
    let operands = Operands {
        panels: layer.packed.panels.get(..words)?.as_ptr(),
        filters,
        values: values.as_mut_ptr().cast(),
        channels,
        sums: sums.as_mut_ptr(),
        header: layer.packed.header,
    };
    winograd::in_groups::<TILES>(
        layer,
        padding.get_mut(..channels / 4)?,
        // SAFETY: each cell is the padding or a pixel of adjacent channels.
        |cells, slot| unsafe { K::transform(&operands, cells, slot) },
        // SAFETY: the outputs are pixels of adjacent filters.
        |outputs| unsafe { K::multiply(&operands, outputs) },
    )
}

/// The family.
pub(crate) struct Winograd<S>(PhantomData<S>);

impl<S: Shape> Winograd<S> {
    const SUM_WORDS: usize = CELLS * S::FILTERS * TILES;
    /// For each channel.
    const VALUE_WORDS: usize = CELLS * TILES * size_of::<S::Value>() / 4;

    #[inline(always)]
    const fn panel_words(channels: usize) -> usize {
        S::FILTERS * (CELLS / 2 * channels + size_of::<Parameters>() / 4)
    }

    #[inline(always)]
    const fn format(conv: &ConvGeometry) -> Format {
        let panel_words = Self::panel_words(conv.group_channels);
        Format { table_words: 0, panel_words, panels: conv.group_filters.div_ceil(S::FILTERS) }
    }

    pub(crate) fn accepts(spec: &Spec, problem: &Problem<'_, '_>) -> Option<Scales> {
        let is_exact = |filter| proved::<S::Packer>(problem.weights, filter).is_some();
        let suits = winograd::takes(spec, problem, TILES)
            && problem.writes_all_adjacent()
            && S::Packer::takes_range(problem.weights)
            && (0..problem.conv.op().filters()).all(is_exact);
        suits.then_some(Scales::PerChannel)
    }

    pub(crate) const fn attach(_: &Spec, conv: BoundConv) -> BoundConv {
        let channels = conv.op().group_channels;
        let words = Self::VALUE_WORDS.saturating_mul(channels).saturating_add(Self::SUM_WORDS + channels / 4);
        Self::format(conv.op()).attach(conv, words, winograd::overlap(&conv))
    }

    pub(crate) fn pack(
        _: &Spec,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let (format, channels) = (Self::format(conv.op()), conv.op().group_channels);
        let (_, panels) = format.start_packing(weights, words)?;
        for filter in 0..conv.op().filters() {
            let (lane, first) = (filter % S::FILTERS, filter / S::FILTERS * format.panel_words);
            let (taps, parameters) =
                panels.get_mut(first..)?.split_at_mut_checked(S::FILTERS * CELLS / 2 * channels)?;
            let (proved, taps) = (proved::<S::Packer>(weights, filter)?, bytemuck::must_cast_slice_mut(taps));
            let Scaling { mantissa, shift } = proved.scaling;
            *parameters.as_chunks_mut().0.get_mut(lane)? = [shift.into(), mantissa, proved.bias];
            for channel in (0..channels).filter(|_| !proved.is_constant) {
                for (cell, weight) in winograd::transformed(weights, filter, channel)?.into_iter().enumerate()
                {
                    *taps.get_mut((cell * channels + channel) * S::FILTERS + lane)? = weight;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    pub(crate) fn run(_: &Spec, _: Scales, call: ConvCall<'_, Host>, nest: LayerFn) -> Option<()> {
        Layer::run(&Self::format(call.bound().op()), call, nest)
    }
}
