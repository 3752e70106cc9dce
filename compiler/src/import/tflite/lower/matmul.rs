//! Batched matrix products.

use tensorlet::DType::{F32, I8, I16, I32};
use tensorlet::op::{Conv, Matmul};

use super::Lowering;
use crate::build::Weights;
use crate::build::{Result, unsupported};
use crate::graph::{ConvLayer, FilterLayout, MapOp, Op, Value, element_count, spelled};
use crate::import::tflite::decode::schema::BatchMatMulOptions;

pub(super) fn batch_matmul(it: &mut Lowering<'_, '_>) -> Result<()> {
    let o = it.options::<BatchMatMulOptions<'_>>()?;
    let lhs = adjoint(it.input(0, &[I8, I16, F32])?, o.adj_x()?)?;
    let (dtype, weights) = (lhs.dtype(), stored_weights(it, &lhs)?);
    if let Some(weights) = &weights
        && let Some((layer, shape)) = as_layer(it, weights, o.adj_y()?)?
        && it.stored_output()?.dtype()? == dtype
        && (dtype == F32 || layer.scales.len() == 1)
        && (dtype != I16 || lhs.codes().zero_point() == 0)
    {
        let output = it.output(&[dtype], &product_shape(lhs.shape(), &shape)?)?;
        let [lhs, output] = [as_rows(it, &lhs)?, as_rows(it, &output)?];
        return it.push(Op::Conv(layer.into()), &[&lhs], &output);
    }

    let mut rhs = match weights {
        Some(weights) if dtype == F32 => {
            it.constant(&weights.shape, &weights.floats(&it.importer.builder.meters)?)
        }
        _ => it.input(1, if dtype == I16 { &[I16, I8] } else { std::slice::from_ref(&dtype) })?,
    };
    if rhs.dtype() != dtype {
        let wide = it.temporary(dtype, rhs.shape(), rhs.quantization());
        it.push(Op::Map(MapOp::Cast), &[&rhs], &wide)?;
        rhs = wide;
    }
    let rhs = adjoint(rhs, o.adj_y()?)?;
    let dtypes = if dtype == I8 { &[I8, I32] } else { std::slice::from_ref(&dtype) };
    let output = it.output(dtypes, &product_shape(lhs.shape(), rhs.shape())?)?;
    let op = match output.dtype() {
        // TFLite's int32 result is the plain product of the codes.
        F32 | I32 => Op::Matmul,
        _ => Op::QuantizedMatmul(spelled!(Matmul::new(lhs.codes(), rhs.codes(), output.codes())?)),
    };
    it.push(op, &[&lhs, &rhs], &output)
}

/// The right side, if the file stores it in a type that a layer over `lhs` can have.
fn stored_weights(it: &Lowering<'_, '_>, lhs: &Value) -> Result<Option<Weights>> {
    let (stored, is_float) = (it.stored_input(1)?, lhs.dtype() == F32);
    if let Some(weights) = it.importer.dequantized(&stored)? {
        return Ok(is_float.then_some(weights));
    }
    let dtype = stored.dtype()?;
    if !stored.is_constant() || !(dtype == I8 || is_float && dtype == F32) {
        return Ok(None);
    }
    if is_float && dtype == I8 && stored.zero_points.iter().any(|&zero_point| zero_point != 0) {
        return Err(unsupported!(
            "{stored} has a zero point, and a hybrid model's weights must be symmetric"
        ));
    }
    stored.weights(&it.importer.builder.meters).map(Some)
}

/// The fully connected layer that one matrix makes, and the shape of that matrix after any transposition.
fn as_layer(
    it: &Lowering<'_, '_>,
    weights: &Weights,
    is_adjoint: bool,
) -> Result<Option<(ConvLayer, Vec<usize>)>> {
    let [ref batch @ .., rows, columns] = weights.shape[..] else { return Ok(None) };
    let ([units, depth], axis) = if is_adjoint { ([rows, columns], 0) } else { ([columns, rows], 1) };
    if element_count(batch) != 1 || units * depth == 0 || !weights.suits_filters_along(batch.len() + axis) {
        return Ok(None);
    }
    let filter = match is_adjoint {
        true => weights.data.clone(),
        false => {
            it.make::<u8>(weights.data.bytes_for(units * depth))?;
            weights.data.picked((0..units * depth).map(|index| index % depth * units + index / depth))
        }
    };
    let layer = ConvLayer {
        scales: weights.scales.clone(),
        zero_point: weights.zero_points[0],
        ..ConvLayer::new(Conv::fully_connected(units), FilterLayout::FullyConnected([units, depth]), filter)
    };
    Ok(Some((layer, [batch, &[depth, units]].concat())))
}

/// One matrix of all the rows of `matrices`. It is a copy only if a batch of them is transposed.
fn as_rows(it: &mut Lowering<'_, '_>, matrices: &Value) -> Result<Value> {
    let (outer, columns) = matrices.shape().split_at(matrices.rank() - 1);
    let shape = [element_count(outer), columns[0]];
    if let Some(rows) = matrices.reshaped(&shape) {
        return Ok(rows);
    }
    let rows = it.temporary(matrices.dtype(), &shape, matrices.quantization());
    it.copy(matrices, &rows.reshaped(matrices.shape()).expect("it is contiguous")).map(|()| rows)
}

/// Exchanges the last two axes, if `is_adjoint`.
fn adjoint(matrices: Value, is_adjoint: bool) -> Result<Value> {
    let mut order: Vec<_> = (0..matrices.rank()).collect();
    let [.., rows, columns] = &mut order[..] else {
        return Err(unsupported!("an input is {matrices} but must have 2 axes or more"));
    };
    if is_adjoint {
        std::mem::swap(rows, columns);
    }
    Ok(matrices.permuted(&order))
}

fn product_shape(lhs: &[usize], rhs: &[usize]) -> Result<Vec<usize>> {
    let mismatch = || unsupported!("it cannot multiply {lhs:?} by {rhs:?}");
    let rank = lhs.len().max(rhs.len());
    let [left, right] = [lhs, rhs].map(|shape| [&vec![1; rank - shape.len()], shape].concat());
    let ([left @ .., rows, depth], [right @ .., rhs_depth, columns]) = (&left[..], &right[..]) else {
        return Err(mismatch());
    };
    let batch =
        left.iter().zip(right).map(|(&a, &b)| if a == 1 { Some(b) } else { (b == 1 || b == a).then_some(a) });
    let shape: Option<_> = batch.chain([Some(*rows), Some(*columns)]).collect();
    shape.filter(|_| depth == rhs_depth).ok_or_else(mismatch)
}
