//! The recurrence of a long short-term memory.

mod reference;
pub(crate) mod unit;

pub(crate) use self::reference::reference;
pub use self::unit::Recurrent;
use super::Op;
use crate::call::{Bound, Call, Operand, completed};
use crate::quant::{Multiplier, max_steps};
use crate::{Activation, DType, Error, ErrorKind, Host, Quantization};

const NAME: &str = "lstm";

/// The input, forget, candidate and output gates, in that order.
pub(crate) const GATES: usize = 4;

/// Runs an LSTM over a sequence, given the input's share of each gate.
///
/// That share, with the bias, does not depend on the state, so one fully connected [`Conv`](super::Conv)
/// makes it for all steps. The gates come as in Keras and PyTorch: input, forget, candidate, output.
///
/// | Operand | Dims | Floats | Quantised values |
/// |---|---|---|---|
/// | Gates | `[time, batch, 4 * units]` | `f32` | `i16`, as [`GATES`](Self::GATES) says |
/// | Recurrent weights | `[4 * units, units]` | `f32` | `i8` |
/// | Hidden state, updated | `[batch, units]` | `f32` | `i8` or `i16` |
/// | Cell state, updated | `[batch, units]` | `f32` | `i16` |
/// | Output | `[time, batch, units]` | `f32` | As the hidden state |
///
/// ```
/// use tensorlet::{Array, Backend, Cpu, op::Lstm};
///
/// // With its gates wide open, the cell adds up the candidates.
/// let (gates, weights) = (Array::new([[[30.0_f32; 4]]; 3]), Array::new([[0.0]; 4]));
/// let (mut hidden, mut cell) = (Array::new([[0.0_f32]]), Array::new([[0.0]]));
/// let mut output = Array::new([[[0.0]]; 3]);
/// Cpu::new().lstm(&Lstm::float(), &gates, &weights, &mut hidden, &mut cell, &mut output)?;
/// assert_eq!(cell, Array::new([[3.0]]));
/// # Ok::<(), tensorlet::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lstm {
    /// `None` for floats.
    #[doc(hidden)]
    pub scaling: Option<LstmScaling>,
    /// The cell's greatest magnitude.
    #[doc(hidden)]
    pub cell_clip: f32,
    /// What stands in for tanh.
    #[doc(hidden)]
    pub activation: Option<Activation>,
}

/// The integer arithmetic of an [`Lstm`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LstmScaling {
    /// From each gate's recurrent total to its steps.
    pub recurrent: [Multiplier; GATES],
    /// From a product of two gates to the cell's steps.
    pub to_cell: Multiplier,
    /// From a product of two gates to the hidden state's steps.
    pub to_hidden: Multiplier,
    /// The base-2 logarithm of the cell's scale over the gates'.
    pub cell_shift: i32,
    /// The cell's lowest and highest value.
    pub cell_limits: [i16; 2],
    /// The hidden state's.
    pub zero_point: i32,
    /// Whether some state and weights take a scaling past 32 bits. Binding sets it.
    #[doc(hidden)]
    pub can_overflow: bool,
    cell_scale: f32,
}

impl Lstm {
    /// What the quantised values of the gates stand for.
    pub const GATES: Quantization = Quantization::new(1.0 / 4096.0, 0);

    /// An LSTM of floats.
    pub const fn float() -> Self {
        Self { scaling: None, cell_clip: f32::INFINITY, activation: None }
    }

    /// An LSTM of quantised values, with one scale for each gate's recurrent weights.
    ///
    /// # Errors
    /// If a quantisation is not valid, or the cell's scale is not a power of two.
    pub const fn quantized(
        weight_scales: [f32; GATES],
        hidden: Quantization,
        cell_scale: f32,
    ) -> Result<Self, Error> {
        /// The step of a product of two gates, which have 15 fraction bits each.
        const PRODUCT: f64 = 1.0 / (1 << 30) as f64;

        attempt!(hidden.check(NAME, DType::I16));
        let cell_shift = match attempt!(cell_exponent(cell_scale)) + 12 {
            // A longer shift would leave zero too.
            ..-30 => -30,
            shift => shift,
        };
        let mut recurrent = [Multiplier::HALF; GATES];
        each!(gate < GATES => {
            attempt!(Quantization::new(weight_scales[gate], 0).check(NAME, DType::I8));
            let step = hidden.scale() as f64 * weight_scales[gate] as f64;
            recurrent[gate] = attempt!(ratio(step, Self::GATES.scale()));
        });
        let scaling = LstmScaling {
            recurrent,
            to_cell: attempt!(ratio(PRODUCT, cell_scale)),
            to_hidden: attempt!(ratio(PRODUCT, hidden.scale())),
            cell_shift,
            cell_limits: [i16::MIN, i16::MAX],
            zero_point: hidden.zero_point(),
            can_overflow: true,
            cell_scale,
        };
        Ok(Self { scaling: Some(scaling), ..Self::float() })
    }

    /// Keeps the cell's magnitude within `limit`, which must be positive. Infinity sets no limit.
    #[must_use]
    pub const fn with_cell_clip(mut self, limit: f32) -> Self {
        self.cell_clip = limit;
        if let Some(scaling) = &mut self.scaling {
            let quantized = (limit as f64 / scaling.cell_scale as f64) as i16;
            scaling.cell_limits =
                [if limit.is_finite() { quantized.saturating_neg() } else { i16::MIN }, quantized];
        }
        self
    }

    /// Puts `activation` in place of tanh, on the candidate and on the cell. Only for floats.
    #[must_use]
    pub const fn with_activation(self, activation: Activation) -> Self {
        Self { activation: Some(activation), ..self }
    }

    /// Validates the operands.
    #[doc(hidden)]
    pub const fn bind(
        &self,
        gates: &Operand,
        weights: &Operand,
        hidden: &Operand,
        cell: &Operand,
        output: &Operand,
    ) -> Result<BoundLstm, Error> {
        let (what, found, rule) = ("the cell's clip", self.cell_clip, "be positive");
        ensure!(found > 0.0, NAME, ErrorKind::Scale { what, found, rule });
        let [cell_type, weight_type, dtype] = attempt!(self.dtypes(output.dtype()));
        attempt!(output.expect_dtype(NAME, "output", dtype));
        let output = attempt!(output.with_rank::<3>(NAME));
        let [time, batch, units] = output.layout.dims();
        let rows = units.saturating_mul(GATES);
        // No more int8 products than these always have a total that fits in an `i32`.
        let fits = !matches!(dtype, DType::I8) || units <= 1 << 16;
        ensure!(fits, NAME, ErrorKind::parameter("the number of units", units, "be at most 2^16 for int8"));

        let expected = [
            (gates, "gates", cell_type, [time, batch, rows]),
            (weights, "weights", weight_type, [1, rows, units]),
            (hidden, "hidden state", dtype, [1, batch, units]),
            (cell, "cell state", cell_type, [1, batch, units]),
        ];
        let mut inputs = [output; 4];
        each!(i < inputs.len() => {
            let (operand, what, dtype, dims) = expected[i];
            inputs[i] = attempt!(operand.with_rank(NAME));
            attempt!(inputs[i].expect_dtype(NAME, what, dtype));
            attempt!(inputs[i].expect_dims(NAME, what, dims));
            ensure!(i < 2 || !operand.layout.may_alias(), NAME, ErrorKind::Aliased { dims: operand.shape() });
        });
        let mut lstm = *self;
        if let Some(scaling) = &mut lstm.scaling {
            scaling.can_overflow = scaling.overflows_with(dtype, units);
        }
        Ok(attempt!(Bound::new(NAME, lstm, inputs, output)).updating(2).updating(3))
    }

    /// The types of the cell, the weights and the hidden state, if the arithmetic suits them.
    const fn dtypes(&self, output: DType) -> Result<[DType; 3], Error> {
        let Some(scaling) = &self.scaling else { return Ok([DType::F32; 3]) };
        let what = "an LSTM with an activation other than tanh";
        ensure!(self.activation.is_none(), NAME, ErrorKind::DType { what, found: output });
        if !matches!(output, DType::I16) {
            attempt!(Quantization::new(1.0, scaling.zero_point).check(NAME, DType::I8));
            return Ok([DType::I16, DType::I8, DType::I8]);
        }
        Ok([DType::I16, DType::I8, DType::I16])
    }
}

impl LstmScaling {
    const fn overflows_with(&self, dtype: DType, units: usize) -> bool {
        /// Of two gates, which are at most 32,767 each way.
        const LARGEST_PRODUCT: u64 = (1 << 30) - 1;

        let largest_total = (max_steps(dtype, self.zero_point) * 128).saturating_mul(units as u64);
        let mut overflows =
            self.to_cell.can_overflow(LARGEST_PRODUCT) || self.to_hidden.can_overflow(LARGEST_PRODUCT);
        each!(gate < GATES => {
            overflows |= match dtype {
                DType::I8 => self.recurrent[gate].can_overflow(largest_total),
                _ => self.recurrent[gate].can_overflow_wide(largest_total),
            };
        });
        overflows
    }
}

const fn ratio(step: f64, scale: f32) -> Result<Multiplier, Error> {
    Multiplier::checked(NAME, step / scale as f64)
}

/// Converters store the scale with a little error, which TFLite forgives.
const fn cell_exponent(scale: f32) -> Result<i32, Error> {
    let nearest = scale.to_bits().saturating_add(1 << 22) >> 23;
    let (exponent, error) = (nearest as i32 - 127, scale / f32::from_bits(nearest << 23) - 1.0);
    let (what, rule) = ("the cell's scale", "be a power of two from 2^-126 to 4");
    ensure!(
        matches!(exponent, -126..=2) && error.abs() < 7e-4,
        NAME,
        ErrorKind::Scale { what, found: scale, rule }
    );
    Ok(exponent)
}

/// A validated [`Lstm`]. Its inputs are the gates, the weights, and the hidden and cell state.
pub type BoundLstm = Bound<Lstm, 4, 3>;
/// A run of [`Lstm`].
pub type LstmCall<'a, M> = Call<'a, Lstm, 4, 3, M>;

impl Op for Lstm {
    const NAME: &str = "lstm";

    /// The first input has a column for each gate of each unit, and each unit feeds them all.
    fn macs_per_output(bound: &BoundLstm) -> usize {
        bound.inputs()[0].layout().dims()[2]
    }

    #[inline(always)]
    fn reference(call: LstmCall<'_, Host>) -> Result<(), Error> {
        let run = match call.bound().output().dtype() {
            DType::F32 => reference::<f32>,
            DType::I16 => reference::<i16>,
            _ => reference::<i8>,
        };
        completed(NAME, run(call))
    }
}
