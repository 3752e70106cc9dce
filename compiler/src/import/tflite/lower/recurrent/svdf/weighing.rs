//! The time weights of an integer SVDF, in 32-bit sums where those cannot overflow.

use tensorlet::DType::{self, I8, I16};
use tensorlet::op::{Convert, Matmul};

use super::{ADD, BIAS, TIME_WEIGHTS, lone_scale, shaped};
use crate::build::{Result, damaged};
use crate::graph::{Bias, MapOp, Op, Value, spelled};
use crate::import::tflite::lower::stages::Stage;
use crate::import::tflite::lower::{Lowering, filter};

/// How each integer unit weighs its histories. TFLite takes no notice of the activation here.
pub(super) struct Weighing {
    /// A row of `terms` for each unit.
    weights: Vec<i16>,
    terms: usize,
    /// The state's zero point is in them.
    biases: Vec<i64>,
    /// From a sum to the output's steps.
    factor: f64,
}

impl Weighing {
    pub(super) fn read(
        it: &mut Lowering<'_, '_>,
        state: &Value,
        columns: &Value,
        output: &Value,
    ) -> Result<Self> {
        let (units, terms, stored) = (columns.shape()[0], columns.shape()[1], it.stored_input(TIME_WEIGHTS)?);
        it.make::<i32>(2 * units + columns.elements())?;
        let biases = match filter::bias(it, BIAS, output)? {
            Bias::None => vec![0; units],
            Bias::I32(bias) if bias.len() == units => bias,
            _ => return Err(damaged!("{} is no bias for {units} units", it.stored_input(BIAS)?)),
        };
        let (_, bytes) = filter::constant(it, &stored)?;
        let weights: Vec<i16> = match columns.dtype() {
            I8 => bytes.iter().map(|byte| byte.cast_signed().into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair)).collect(),
        };
        let zero_point = i64::from(state.codes().zero_point());
        let fold = |(bias, row): (i32, &[i16])| {
            row.iter().fold(i64::from(bias), |bias, &weight| bias - i64::from(weight) * zero_point)
        };
        let biases = biases.into_iter().zip(weights.chunks(terms)).map(fold).collect();
        let step = f64::from(state.codes().scale()) * f64::from(lone_scale(it, TIME_WEIGHTS)?);
        Ok(Self { weights, terms, biases, factor: step / f64::from(output.codes().scale()) })
    }

    /// Whether some history of `dtype` takes a sum past 32 bits.
    pub(super) fn can_overflow(&self, dtype: DType) -> bool {
        let largest = 1 << (8 * dtype.size() - 1);
        self.biases.iter().zip(self.weights.chunks(self.terms)).any(|(bias, row)| {
            let products: i64 = row.iter().map(|&weight| i64::from(weight).abs() * largest).sum();
            bias.abs() + products > i32::MAX.into()
        })
    }

    /// What follows the 32-bit product, if that cannot overflow.
    pub(super) fn stages(&self, it: &mut Lowering<'_, '_>, output: &Value) -> Result<Vec<Stage>> {
        let biases: Vec<_> = self.biases.iter().map(|&bias| bias as i32).collect();
        let rescale = spelled!(Convert::rescale(self.factor, output.codes().zero_point())?);
        let add =
            biases.iter().any(|&bias| bias != 0).then(|| (ADD, Some(it.constant(&[biases.len()], &biases))));
        Ok(add.into_iter().chain([(Op::Convert(rescale), None)]).collect())
    }

    /// The int16 product has 64-bit sums on every backend, but no bias. So each row of histories gains some
    /// constant terms, 1 and then `LARGE` repeated, whose weights make up the bias.
    pub(super) fn push_in_64_bits(
        &self,
        it: &mut Lowering<'_, '_>,
        rows: &Value,
        output: &Value,
    ) -> Result<()> {
        const LARGE: i64 = i16::MAX as i64;

        let ([batch, units], terms) = ([0, 1].map(|axis| rows.shape()[axis]), self.terms);
        let repeats = self.biases.iter().map(|bias| bias.unsigned_abs().div_ceil((LARGE * LARGE) as u64));
        let extra = 1 + repeats.max().unwrap_or(0) as usize;
        it.make::<i16>(units * (terms + extra))?;
        let mut weights = Vec::new();
        for (bias, row) in self.biases.iter().zip(self.weights.chunks(terms)) {
            weights.extend(row.iter().chain(&[(bias % LARGE) as i16]));
            let mut rest = bias / LARGE;
            for _ in 1..extra {
                let weight = rest.clamp(-LARGE, LARGE);
                weights.push(weight as i16);
                rest -= weight;
            }
        }
        let constants: Vec<_> = (0..extra).map(|term| if term == 0 { 1 } else { LARGE as i16 }).collect();
        let (constants, columns) =
            (it.constant(&[extra], &constants), it.constant(&[units, terms + extra, 1], &weights));

        let longer = it.temporary(I16, &[batch, units, 1, terms + extra], None);
        let widen = if rows.dtype() == I16 { MapOp::Copy } else { MapOp::Cast };
        it.push(Op::Map(widen), &[rows], &longer.narrowed(3, 0, terms))?;
        it.copy(&constants, &longer.narrowed(3, terms, extra))?;
        let steps = it.temporary(I16, &[batch, units], None);
        let product = Op::QuantizedMatmul(spelled!(Matmul::rescaling(self.factor)?));
        it.push(product, &[&longer, &columns], &shaped(&steps, &[batch, units, 1, 1]))?;
        it.push(Op::Convert(spelled!(Convert::rescale(1.0, output.codes().zero_point())?)), &[&steps], output)
    }
}
