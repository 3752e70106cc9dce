//! Holds weights against their convolution, and gives packers their numbers.

use super::weights::{AnyWeights, Bias, Scaling};
use super::{BoundConv, NAME};
use crate::layout::indices;
use crate::quant::{Clamp, Multiplier, Rounding, max_steps};
use crate::tensor::{Grid, GridMut};
use crate::{Activation, DType, Dims, Error, ErrorKind, f16};

impl<'a> AnyWeights<'a> {
    /// Validates the weights against the convolution that they are for.
    pub fn check(&self, conv: &BoundConv) -> Result<CheckedWeights<'a>, Error> {
        let checked =
            CheckedWeights { source: *self, dtypes: [conv.inputs()[0].dtype(), conv.output().dtype()] };
        self.check_shapes(conv)?;
        checked.check_types()?;
        if checked.dtypes[0] != DType::F32 {
            checked.check_quantization()?;
        }
        Ok(checked)
    }

    fn check_shapes(&self, conv: &BoundConv) -> Result<(), Error> {
        let (found, expected) = (self.filter.describe().1, conv.op().filter_dims());
        let groups = conv.op().groups;
        ensure!(
            found[3] == expected[3],
            NAME,
            ErrorKind::Channels { found: expected[3] * groups, expected: found[3].saturating_mul(groups) }
        );
        ensure!(
            found == expected,
            NAME,
            ErrorKind::Shape { what: "the filter", found: Dims::new(&found), expected: Dims::new(&expected) }
        );

        let (found, expected) = (self.scales.len(), expected[0]);
        ensure!(
            found == 1 || found == expected,
            NAME,
            ErrorKind::Count { what: "the list of scales", found, expected }
        );
        let found = self.bias.describe().map_or(expected, |(_, len)| len);
        ensure!(found == expected, NAME, ErrorKind::Count { what: "the bias", found, expected });
        Ok(())
    }
}

impl Bias<'_> {
    fn describe(self) -> Option<(DType, usize)> {
        match self {
            Self::None => None,
            Self::I32(bias) => Some((DType::I32, bias.len())),
            Self::I64(bias) => Some((DType::I64, bias.len())),
            Self::F32(bias) => Some((DType::F32, bias.len())),
        }
    }
}

/// Weights that fit their convolution, as packers read them.
#[derive(Clone, Copy, Debug)]
pub struct CheckedWeights<'a> {
    source: AnyWeights<'a>,
    /// Of the input and the output.
    dtypes: [DType; 2],
}

impl CheckedWeights<'_> {
    fn check_types(&self) -> Result<(), Error> {
        use DType::{F32, I4, I8, I16, I32, I64};
        let (input, found) = (self.dtypes[0], self.stored());
        let is_integer = matches!(found, I4 | I8);
        ensure!(is_integer || input == F32, NAME, ErrorKind::DType { what: "the filter", found });
        let (what, found) = ("the zero point of float weights", self.zero_point().into());
        ensure!(is_integer || found == 0, NAME, ErrorKind::Parameter { what, found, rule: "be 0" });
        if let Some((found, _)) = self.source.bias.describe() {
            let suits = matches!((input, found), (I8 | I16, I32) | (I16, I64) | (F32, F32));
            ensure!(suits, NAME, ErrorKind::DType { what: "the bias", found });
        }
        Ok(())
    }

    fn check_quantization(&self) -> Result<(), Error> {
        let AnyWeights { input, output, scales, .. } = self.source;
        input.check(NAME, self.dtypes[0])?;
        output.check(NAME, self.dtypes[1])?;
        let (what, found) = ("the zero point of an int16 input", input.zero_point().into());
        ensure!(
            self.dtypes[0] == DType::I8 || found == 0,
            NAME,
            ErrorKind::Parameter { what, found, rule: "be 0" }
        );

        for &found in scales {
            let (what, rule) = ("a filter's scale", "be finite and not negative");
            ensure!(found >= 0.0 && found.is_finite(), NAME, ErrorKind::Scale { what, found, rule });
        }
        Ok(())
    }

    /// The type that the filter came in.
    pub fn stored(&self) -> DType {
        self.source.filter.describe().0
    }

    /// Whether int8 goes to int8, through weights with no zero point and a fixed-point multiplier.
    pub fn is_symmetric_int8(&self) -> bool {
        self.dtypes == [DType::I8; 2] && self.zero_point() == 0 && self.rounding() == Rounding::Twice
    }

    /// Whether some input overflows TFLite's accumulator or its scaling. Only a kernel that keeps the true sum, and
    /// saturates, may then run the layer.
    pub fn can_overflow(&self) -> bool {
        if self.dtypes[0] == DType::F32 {
            return false;
        }
        let [filters, height, width, channels] = self.source.filter.describe().1;
        let largest_term = max_steps(self.dtypes[0], self.source.input.zero_point())
            * max_steps(DType::I8, self.zero_point().into());
        let largest_sum = largest_term.saturating_mul((height * width * channels) as u64);
        // Most filters are safe whatever their weights are, which saves reading them.
        (0..filters).any(|channel| {
            self.overflows_at(channel, largest_sum.saturating_add(self.wide_bias(channel).unsigned_abs()))
                && self
                    .accumulator_range(channel)
                    .iter()
                    .any(|sum| self.overflows_at(channel, sum.unsigned_abs()))
        })
    }

    fn overflows_at(&self, channel: usize, magnitude: u64) -> bool {
        self.multiplier(channel).is_none_or(|multiplier| match (self.rounding(), self.dtypes[0]) {
            (Rounding::Twice, _) => multiplier.can_overflow(magnitude),
            (Rounding::Once, _) => multiplier.can_overflow_wide(magnitude),
            (Rounding::F64, DType::I8) => magnitude > i32::MAX as u64,
            (Rounding::F64, _) => magnitude >= i64::MAX as u64,
        })
    }

    /// The least and the greatest accumulator of output `channel`, bias included, over all inputs.
    pub fn accumulator_range(&self, channel: usize) -> [i64; 2] {
        let lowest = if self.dtypes[0] == DType::I8 { i8::MIN.into() } else { i32::from(i16::MIN) };
        let steps = [lowest, !lowest].map(|value| value - i32::from(self.input_zero_point()));
        self.accumulator_range_within(channel, core::iter::repeat(steps))
    }

    /// The same, where `steps` bounds each input channel of the filter's group, less the zero point.
    fn accumulator_range_within(
        &self,
        channel: usize,
        steps: impl Iterator<Item = [i32; 2]> + Clone,
    ) -> [i64; 2] {
        let (filter, zero_point) = (&self.source.filter, i32::from(self.zero_point()));
        let [_, height, width, channels] = filter.describe().1;
        let add = |[least, greatest]: [i64; 2], (weight, steps): (i32, [i32; 2])| {
            let [a, b] = steps.map(|steps| steps.wrapping_mul(weight - zero_point));
            [least + i64::from(a.min(b)), greatest + i64::from(a.max(b))]
        };
        let sums = indices([height, width]).fold([0; 2], |sums, [row, column]| {
            match self.int8_tap(channel, [row, column]) {
                Some(line) => line.values().map(i32::from).zip(steps.clone()).fold(sums, add),
                None => (0..channels)
                    .filter_map(|c| filter.bits([channel, row, column, c]))
                    .zip(steps.clone())
                    .fold(sums, add),
            }
        });
        sums.map(|sum| sum.saturating_add(self.wide_bias(channel)))
    }

    /// What the ends of a range of accumulators requantise to, before any clamp. Scaling never decreases, so
    /// they bound the rest. `None` unless the layer rounds as TFLite's int8 kernels do.
    pub(crate) fn unclamped_range(&self, channel: usize, accumulators: [i64; 2]) -> Option<[i32; 2]> {
        let multiplier = self.multiplier(channel).filter(|_| self.rounding() == Rounding::Twice)?;
        Some(
            accumulators
                .map(|it| multiplier.apply_saturating(it).saturating_add(self.source.output.zero_point())),
        )
    }

    /// The least and the greatest output of `channel`, where `steps` bounds each input channel of its group, less
    /// the zero point. Padding counts only if the bounds include zero.
    pub fn output_range(&self, channel: usize, steps: &[[i32; 2]]) -> Option<[i32; 2]> {
        let steps = steps.get(..self.source.filter.describe().1[3])?.iter().copied();
        let [_, lowest, highest] = self.output_limits();
        let range = self.unclamped_range(channel, self.accumulator_range_within(channel, steps))?;
        Some(range.map(|value| value.max(lowest).min(highest)))
    }

    /// How integer sums are scaled.
    pub fn rounding(&self) -> Rounding {
        match (self.source.scaling, self.dtypes[0], self.source.bias) {
            (Scaling::F64, ..) => Rounding::F64,
            (_, DType::I16, Bias::I64(_) | Bias::None) => Rounding::Once,
            _ => Rounding::Twice,
        }
    }

    /// The weights of output `channel` as they are stored, by row, column and input channel: an
    /// integer's value, or a float's bits.
    pub(crate) fn filter_bits(&self, channel: usize) -> impl Iterator<Item = i32> {
        let [_, height, width, _] = self.source.filter.describe().1;
        indices([height, width]).flat_map(move |tap| self.tap_bits(channel, tap))
    }

    /// The part of [`filter_bits`](Self::filter_bits) at one row and column.
    pub(crate) fn tap_bits(&self, channel: usize, [row, column]: [usize; 2]) -> impl Iterator<Item = i32> {
        let filter = &self.source.filter;
        (0..filter.describe().1[3]).filter_map(move |c| filter.bits([channel, row, column, c]))
    }

    /// The integer weights of output `channel`, with their zero point left in.
    pub fn filter(&self, channel: usize) -> impl Iterator<Item = i8> {
        self.filter_bits(channel).map(|weight| weight as i8)
    }

    /// The part of [`filter`](Self::filter) at one row and column, if it came as int8. It is much the faster to read.
    pub(crate) fn int8_tap(&self, channel: usize, [row, column]: [usize; 2]) -> Option<Grid<'_, i8, 1>> {
        self.source.filter.int8_line([channel, row, column])
    }

    /// The weights of output `channel` as floats, which [`scale`](Self::scale) has yet to multiply.
    pub fn float_filter(&self, channel: usize) -> impl Iterator<Item = f32> {
        let (stored, zero_point) = (self.stored(), i32::from(self.zero_point()));
        self.filter_bits(channel).map(move |bits| match stored {
            DType::F32 => f32::from_bits(bits.cast_unsigned()),
            DType::F16 => f16::from_bits(bits as u16).to_f32(),
            _ => (bits - zero_point) as f32,
        })
    }

    /// Writes [`float_filter`](Self::float_filter) times its scale, and is much the faster for long lines.
    pub(crate) fn write_real_filter(&self, channel: usize, to: GridMut<'_, f32, 1>) -> Option<()> {
        let (filter, scale) = (&self.source.filter, self.scale(channel)?);
        let [_, height, width, channels] = filter.describe().1;
        let by_lines = indices([height, width]).try_for_each(|[row, column]| {
            let line = to.narrow(0, (row * width + column) * channels, channels)?;
            filter.widen_line([channel, row, column], line, self.zero_point(), scale)
        });
        if by_lines.is_none() {
            to.fill_from(self.float_filter(channel).map(|weight| weight * scale));
        }
        Some(())
    }

    /// The weight that stands for zero.
    pub fn zero_point(&self) -> i8 {
        self.source.zero_point
    }

    /// An integer bias of either width.
    pub fn wide_bias(&self, channel: usize) -> i64 {
        match self.source.bias {
            Bias::I32(bias) => bias.get(channel).map_or(0, |&bias| bias.into()),
            Bias::I64(bias) => bias.get(channel).copied().unwrap_or(0),
            Bias::None | Bias::F32(_) => 0,
        }
    }

    pub(crate) fn bias(&self, channel: usize) -> i32 {
        self.wide_bias(channel) as i32
    }

    /// The bias of a convolution of floats.
    pub fn float_bias(&self, channel: usize) -> f32 {
        let Bias::F32(bias) = self.source.bias else { return 0.0 };
        bias.get(channel).copied().unwrap_or(0.0)
    }

    /// The bias for symmetric int8 kernels that leave the input's zero point in, and pad with it.
    pub fn folded_bias(&self, channel: usize) -> i32 {
        let total = self.filter_bits(channel).fold(0, i32::wrapping_add);
        self.bias(channel).wrapping_sub(total.wrapping_mul(self.input_zero_point().into()))
    }

    /// The scale of the filter for output `channel`.
    pub fn scale(&self, channel: usize) -> Option<f32> {
        self.source.scales.get(if self.shares_scale() { 0 } else { channel }).copied()
    }

    /// What scales the integer sum of output `channel`, in fixed point.
    pub fn multiplier(&self, channel: usize) -> Option<Multiplier> {
        Multiplier::new(self.factor(channel)?)
    }

    /// The same, as [`rounding`](Self::rounding) holds it.
    pub fn factor_words(&self, channel: usize) -> Option<[i32; 2]> {
        match self.rounding() {
            Rounding::F64 => {
                self.factor(channel).map(f64::to_bits).map(|bits| [bits as i32, (bits >> 32) as i32])
            }
            Rounding::Twice | Rounding::Once => self.multiplier(channel).map(|it| [it.mantissa, it.exponent]),
        }
    }

    fn factor(&self, channel: usize) -> Option<f64> {
        let (input, filter) = (self.source.input.scale(), self.scale(channel)?);
        let product = f64::from(input) * f64::from(filter);
        // From here on, any sum but zero saturates the output. A larger factor would only overflow sooner.
        let saturating = if self.dtypes[1] == DType::I8 { 256.0 } else { 65536.0 };
        Some((product / f64::from(self.source.output.scale())).min(saturating))
    }

    pub(crate) fn shares_scale(&self) -> bool {
        self.source.scales.len() == 1
    }

    /// The quantised value that stands for padding.
    pub fn input_zero_point(&self) -> i8 {
        self.source.input.zero_point() as i8
    }

    /// What is added to each scaled sum, for an int8 output.
    pub fn output_zero_point(&self) -> i8 {
        self.source.output.zero_point() as i8
    }

    /// The quantised values that the activation allows an int8 output.
    pub fn clamp(&self) -> Clamp {
        Clamp::new(self.source.activation, self.source.output)
    }

    /// The zero point of an output of either width, then the lowest and the highest value it may have.
    pub fn output_limits(&self) -> [i32; 3] {
        let (output, (low, high)) = (self.source.output, self.activation().limits());
        let quantize = |real| match self.dtypes[1] {
            DType::I8 => i32::from(output.quantize::<i8>(real)),
            _ => i32::from(output.quantize::<i16>(real)),
        };
        [output.zero_point(), quantize(low), quantize(high)]
    }

    /// What limits the output.
    pub fn activation(&self) -> Activation {
        self.source.activation
    }
}

#[cfg(feature = "rayon")]
impl CheckedWeights<'_> {
    /// The weights of a convolution that has only these filters.
    pub(crate) fn of_filters(&self, filters: core::ops::Range<usize>) -> Option<Self> {
        let mut source = self.source;
        source.filter = source.filter.narrowed(filters.clone())?;
        if !self.shares_scale() {
            source.scales = source.scales.get(filters.clone())?;
        }
        source.bias = match source.bias {
            Bias::None => Bias::None,
            Bias::I32(bias) => Bias::I32(bias.get(filters)?),
            Bias::I64(bias) => Bias::I64(bias.get(filters)?),
            Bias::F32(bias) => Bias::F32(bias.get(filters)?),
        };
        Some(Self { source, ..*self })
    }
}
