//! Packed weights: a [`Header`], then panels, each a [`Table`] and the weights of [`LANES`] filters.
//!
//! A filter is cut into *runs* of weights that meet adjacent values of the input tile, and each run is filled
//! up with zeros to whole steps of the micro-kernel. Nothing packed is an offset or a length.

use crate::kernel::nest::spec::Nest;
use crate::layout::indices;
use crate::op::{CheckedWeights, ConvGeometry};
use crate::quant::Multiplier;

/// The output channels that a micro-kernel computes at once. Their weights make up a panel.
pub(crate) const LANES: usize = 16;

/// The order in which a set's micro-kernels read their weights. Each count is a power of two.
pub(crate) trait Packing {
    /// How many weights of one filter lie side by side in a dense panel.
    const DENSE_INTERLEAVE: usize;
    /// The same in a depthwise panel.
    const DEPTHWISE_INTERLEAVE: usize = 1;
    /// The taps in one step of a dense micro-kernel.
    const STEP: usize;
    /// The size of a value in a dense layer's input tile.
    const VALUE_BYTES: usize = 1;
    /// Whether those values have 128 added, for instructions that multiply unsigned bytes by signed ones.
    const HAS_UNSIGNED_VALUES: bool = false;
    /// Whether the set widens and narrows within each half of a register, which swaps the middle quarters of
    /// the lanes.
    const SWAPS_LANES: bool = false;
    /// Whether it is for depthwise layers of up to nine taps alone. Those lie in three rows, and the runs are the columns
    /// of that, as bytes.
    const STACKS_ROWS: bool = false;
}

/// So many that panels stay as aligned as the whole is.
pub(super) const HEADER_WORDS: usize = 16;
pub(super) const TABLE_WORDS: usize = size_of::<Table>() / 4;

/// For each lane: what its accumulator starts from, its mantissa, its left shift and its right shift.
pub(crate) type Table = [[i32; LANES]; 4];

/// One lane of a [`Table`].
pub(super) fn column(start: i32, Multiplier { mantissa, exponent }: Multiplier) -> [i32; 4] {
    let exponent = if mantissa == 0 { -1 } else { exponent };
    [start, mantissa, exponent.max(0), (-exponent).max(0)]
}

/// Gives a filter's lane of the table, from the sum of its weights less their zero point.
pub(super) type ColumnOf<'a> = &'a dyn Fn(usize, i32) -> Option<[i32; 4]>;

/// The numbers that hold for the whole layer, one to a word.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) input_zero_point: i8,
    pub(super) filter_zero_point: i8,
    /// The output's zero point, then its lowest and its highest value.
    pub(super) range: [i8; 3],
    /// Whether a weight is -128, two of whose products can overflow 16 bits.
    pub(super) has_lowest_weight: bool,
}

impl Header {
    fn words(self) -> [i32; HEADER_WORDS] {
        let ([zero_point, min, max], lowest) = (self.range, self.has_lowest_weight.into());
        let fields = [self.input_zero_point, self.filter_zero_point, zero_point, min, max, lowest];
        core::array::from_fn(|index| fields.get(index).map_or(0, |&field| field.into()))
    }

    #[cfg(int8_vectors)]
    #[inline]
    pub(super) fn read(words: &[i32; HEADER_WORDS]) -> Self {
        let [input_zero_point, filter_zero_point, range @ .., lowest]: [i8; 6] =
            core::array::from_fn(|index| words[index] as i8);
        Self { input_zero_point, filter_zero_point, range, has_lowest_weight: lowest != 0 }
    }
}

/// The sizes and the order of a layer's packed weights.
pub(super) struct Format {
    pub(super) kind: Nest,
    window: [usize; 2],
    /// Parts of the input that fill the input tile in turn. A depthwise layer is one.
    pub(super) groups: usize,
    pub(super) group_filters: usize,
    /// The values in one cell of the input tile.
    pub(super) channels: usize,
    pub(super) value_bytes: usize,
    /// What is added to each value as it is copied there.
    pub(super) value_offset: u8,
    /// In a depthwise filter each tap is a run, and there is an even number.
    pub(super) runs: usize,
    /// The weights in a run, without the zeros after them.
    pub(super) run_len: usize,
    /// The same, with them.
    pub(super) padded_len: usize,
    /// How many weights of one filter lie side by side: a power of two.
    together: usize,
    pub(super) swaps_lanes: bool,
    stacks_rows: bool,
    /// For int4, the bytes of a panel's step. Two steps share them, the first in the lower halves.
    shared_bytes: Option<usize>,
}

impl Format {
    #[inline]
    pub(super) const fn new<S: Packing>(nest: Nest, conv: &ConvGeometry) -> Self {
        let [rows, columns] = &conv.axes;
        let taps = rows.size * columns.size;
        if matches!(nest, Nest::Depthwise) {
            let by_taps = Self {
                kind: nest,
                window: [rows.size, columns.size],
                groups: 1,
                group_filters: conv.filters(),
                channels: conv.filters(),
                value_bytes: 2,
                value_offset: 0,
                runs: taps.next_multiple_of(2),
                run_len: 1,
                padded_len: 1,
                together: S::DEPTHWISE_INTERLEAVE,
                swaps_lanes: S::SWAPS_LANES,
                stacks_rows: S::STACKS_ROWS,
                shared_bytes: None,
            };
            if S::STACKS_ROWS {
                return Self {
                    value_bytes: 1,
                    value_offset: 128,
                    runs: 3,
                    run_len: 3,
                    padded_len: 4,
                    together: 4,
                    ..by_taps
                };
            }
            return by_taps;
        }
        let (runs, cells) = if columns.dilation == 1 { (rows.size, columns.size) } else { (taps, 1) };
        let run_len = cells * conv.group_channels;
        Self {
            kind: nest,
            window: [rows.size, columns.size],
            groups: conv.groups,
            group_filters: conv.group_filters,
            channels: conv.group_channels,
            value_bytes: S::VALUE_BYTES,
            value_offset: if S::HAS_UNSIGNED_VALUES { 128 } else { 0 },
            runs,
            run_len,
            padded_len: run_len.next_multiple_of(S::STEP),
            together: S::DENSE_INTERLEAVE,
            swaps_lanes: S::SWAPS_LANES,
            stacks_rows: false,
            shared_bytes: None,
        }
    }

    /// A dense format, with weights of four bits.
    pub(super) const fn in_nibbles<S: Packing>(self) -> Self {
        Self {
            padded_len: self.run_len.next_multiple_of(2 * S::STEP),
            shared_bytes: Some(S::STEP * LANES),
            ..self
        }
    }

    /// Whether weights have 16 bits, with their zero point taken off.
    #[inline]
    const fn has_wide_weights(&self) -> bool {
        matches!(self.kind, Nest::Depthwise) && !self.stacks_rows
    }

    /// The input channels that fill a cell of the tile, and how often each is copied.
    #[cfg(int8_vectors)]
    #[inline(always)]
    pub(super) fn sources(&self, conv: &ConvGeometry) -> (usize, usize) {
        match self.kind {
            Nest::Gemm | Nest::Gemv => (self.channels, 1),
            Nest::Depthwise => (conv.groups, conv.group_filters),
        }
    }

    #[inline]
    pub(super) const fn panel_words(&self) -> usize {
        let weight_bits = if self.has_wide_weights() { 16 } else { 8 >> self.shared_bytes.is_some() as u32 };
        TABLE_WORDS + self.runs * self.padded_len * (LANES * weight_bits / 32)
    }

    #[inline]
    pub(super) const fn group_words(&self) -> usize {
        self.group_filters.div_ceil(LANES).saturating_mul(self.panel_words())
    }

    pub(super) const fn words(&self) -> usize {
        self.groups.saturating_mul(self.group_words()).saturating_add(HEADER_WORDS)
    }

    pub(super) fn pack(
        &self,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
        column_of: ColumnOf<'_>,
    ) -> Option<()> {
        words.fill(0);
        let (header, mut rest) = words.split_first_chunk_mut()?;
        let mut lowest = 0;
        for group in 0..self.groups {
            for first in (0..self.group_filters).step_by(LANES) {
                let panel = rest.split_off_mut(..self.panel_words())?;
                for lane in 0..LANES.min(self.group_filters - first) {
                    let filter = group * self.group_filters + first + lane;
                    lowest = lowest.min(self.pack_filter(weights, filter, lane, panel, column_of)?);
                }
            }
        }
        let clamp = weights.clamp();
        *header = Header {
            input_zero_point: weights.input_zero_point(),
            filter_zero_point: weights.zero_point(),
            range: [weights.output_zero_point(), clamp.min, clamp.max],
            has_lowest_weight: lowest == i8::MIN,
        }
        .words();
        Some(())
    }

    /// Fills one lane of a panel, and gives the filter's lowest weight.
    fn pack_filter(
        &self,
        weights: &CheckedWeights<'_>,
        filter: usize,
        lane: usize,
        panel: &mut [i32],
        column_of: ColumnOf<'_>,
    ) -> Option<i8> {
        let lane = if self.swaps_lanes && (4..12).contains(&lane) { lane ^ 12 } else { lane };
        let (table, slots) = panel.split_at_mut_checked(TABLE_WORDS)?;
        let (zero_point, together) = (i16::from(weights.zero_point()), self.together);
        let slot =
            |index: usize| (index & !(together - 1)) * LANES + lane * together + (index & (together - 1));
        let (mut total, mut lowest, mut run, mut in_run) = (0_i32, 0, 0, 0);
        for (number, tap) in indices(self.window).enumerate() {
            if self.stacks_rows {
                (run, in_run) = (number % self.runs, number / self.runs);
            }
            let mut put = |weight: i8| {
                let (steps, slot) = (i16::from(weight) - zero_point, slot(run * self.padded_len + in_run));
                (total, lowest, in_run) = (total.wrapping_add(steps.into()), lowest.min(weight), in_run + 1);
                if self.has_wide_weights() {
                    *bytemuck::must_cast_slice_mut(slots).get_mut(slot)? = steps;
                } else if let Some(bytes) = self.shared_bytes {
                    let (step, place) = (slot.checked_div(bytes)?, slot.checked_rem(bytes)?);
                    let byte: &mut i8 =
                        bytemuck::must_cast_slice_mut(slots).get_mut(step / 2 * bytes + place)?;
                    *byte |= (weight & 0xf) << (step % 2 * 4);
                } else {
                    *bytemuck::must_cast_slice_mut(slots).get_mut(slot)? = weight;
                }
                Some(())
            };
            match weights.int8_tap(filter, tap) {
                Some(line) => line.values().try_for_each(put)?,
                None => weights.tap_bits(filter, tap).try_for_each(|weight| put(weight as i8))?,
            }
            if in_run == self.run_len {
                (run, in_run) = (run + 1, 0);
            }
        }

        for (row, value) in table.as_chunks_mut::<LANES>().0.iter_mut().zip(column_of(filter, total)?) {
            *row.get_mut(lane)? = value;
        }
        Some(lowest)
    }
}
