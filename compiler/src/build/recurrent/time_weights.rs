//! The second half of a quantised SVDF. It uses 32-bit accumulators where those cannot overflow.

use tensorlet::DType::{self, I8, I16};
use tensorlet::op::{Binary, Convert, Matmul};

use crate::build::shapes::regrouped;
use crate::build::stages::Stage;
use crate::build::{Builder, Result, unsupported};
use crate::graph::{MapOp, Op, Value, recipe};

pub(super) struct IntegerTimeWeights {
    /// A row of `terms` for each unit.
    weights: Vec<i16>,
    terms: usize,
    /// The state's zero point is folded into them.
    biases: Vec<i64>,
    /// Requantises an accumulator to the result's scale.
    factor: f64,
}

impl IntegerTimeWeights {
    /// `columns` are the time weights, as `[units, terms, 1]`.
    pub(super) fn new(
        builder: &Builder,
        state: &Value,
        columns: &Value,
        bias: Option<&Value>,
        result: &Value,
    ) -> Result<Self> {
        let (units, terms) = (columns.shape()[0], columns.shape()[1]);
        builder.charge::<i32>(2 * units + columns.elements())?;
        let biases = bias.map_or_else(|| Ok(Some(vec![0; units])), |bias| builder.integers(bias))?;
        let (Some(biases), Some(bytes)) =
            (biases.filter(|biases| biases.len() == units), builder.graph.constant(columns))
        else {
            return Err(unsupported!(
                "a quantised SVDF needs constant time weights, and a constant bias for each unit"
            ));
        };
        let weights: Vec<i16> = match columns.dtype() {
            I8 => bytes.iter().map(|byte| byte.cast_signed().into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair)).collect(),
        };
        let zero_point = i64::from(state.quant_params().zero_point());
        let fold = |(bias, row): (i64, &[i16])| {
            row.iter().fold(bias, |bias, &weight| bias - i64::from(weight) * zero_point)
        };
        let biases = biases.into_iter().zip(weights.chunks(terms)).map(fold).collect();
        let scale = f64::from(state.quant_params().scale()) * f64::from(columns.quant_params().scale());
        Ok(Self { weights, terms, biases, factor: scale / f64::from(result.quant_params().scale()) })
    }

    /// Whether some history of `dtype` takes an accumulator past 32 bits.
    pub(super) fn can_overflow(&self, dtype: DType) -> bool {
        let largest = 1 << (8 * dtype.size() - 1);
        self.biases.iter().zip(self.weights.chunks(self.terms)).any(|(bias, row)| {
            let products: i64 = row.iter().map(|&weight| i64::from(weight).abs() * largest).sum();
            bias.abs() + products > i32::MAX.into()
        })
    }

    /// Adds the bias to 32-bit accumulators, and requantises them.
    pub(super) fn stages(&self, builder: &mut Builder, result: &Value) -> Result<Vec<Stage>> {
        let biases: Vec<_> = self.biases.iter().map(|&bias| bias as i32).collect();
        let rescale = recipe!(Convert::rescale(self.factor, result.quant_params().zero_point())?);
        let add = biases
            .iter()
            .any(|&bias| bias != 0)
            .then(|| (Op::Map(MapOp::Binary(Binary::Add)), Some(builder.constant(&[biases.len()], &biases))));
        Ok(add.into_iter().chain([(Op::Convert(rescale), None)]).collect())
    }

    /// The int16 matrix product has 64-bit accumulators on every backend, but no bias. So each row of histories
    /// gains some constant terms, 1 and then `LARGE` repeated, whose weights make up the bias.
    pub(super) fn push_in_64_bits(&self, builder: &mut Builder, rows: &Value, result: &Value) -> Result<()> {
        const LARGE: i64 = i16::MAX as i64;

        let ([batch, units], terms) = ([0, 1].map(|axis| rows.shape()[axis]), self.terms);
        let repeats = self.biases.iter().map(|bias| bias.unsigned_abs().div_ceil((LARGE * LARGE) as u64));
        let extra = 1 + repeats.max().unwrap_or(0) as usize;
        builder.charge::<i16>(units * (terms + extra))?;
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
            (builder.constant(&[extra], &constants), builder.constant(&[units, terms + extra, 1], &weights));

        let longer = builder.temporary(I16, &[batch, units, 1, terms + extra], None);
        let widen = if rows.dtype() == I16 { MapOp::Copy } else { MapOp::Cast };
        builder.push(Op::Map(widen), &[rows], &longer.narrowed(3, 0, terms))?;
        builder.copy(&constants, &longer.narrowed(3, terms, extra))?;
        let rescaled = builder.temporary(I16, &[batch, units], None);
        let product = Op::Matmul(recipe!(Matmul::rescaling(self.factor)?));
        builder.push(product, &[&longer, &columns], &regrouped(&rescaled, &[batch, units, 1, 1]))?;
        builder.push(
            Op::Convert(recipe!(Convert::rescale(1.0, result.quant_params().zero_point())?)),
            &[&rescaled],
            result,
        )
    }
}
