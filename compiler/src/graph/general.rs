//! The core's generic ops, whose element types are chosen here when the model is compiled.

use tensorlet::codegen::*;
use tensorlet::{Backend, ErrorKind};

use super::op::{AnyBound, AnyStep, Op, mismatch};
use super::{Argument, Node, ToArgument, Value};

/// An elementwise op. Its inputs broadcast to its output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum MapOp {
    /// Of the bits, between any types of one size.
    Copy,
    Cast,
    Unary(Unary),
    Math(Math),
    Binary(Binary),
    BinaryMath(BinaryMath),
    Bitwise(Bitwise),
    Compare(Compare),
    Select,
}

/// The types that models have. Each costs the runner a copy of an op's code.
const NUMBERS: &[DType] = &[DType::I8, DType::U8, DType::I16, DType::I32, DType::I64, DType::F32];
const INTEGERS: &[DType] = &[DType::I8, DType::U8, DType::I16, DType::I32, DType::I64];
const ELEMENTS: &[DType] =
    &[DType::Bool, DType::I8, DType::U8, DType::I16, DType::I32, DType::I64, DType::F32];
const INDICES: &[DType] = &[DType::U8, DType::I16, DType::I32, DType::I64];

/// Evaluates `$body` with `$name` as the type that `$dtype` stands for, or gives `None`.
macro_rules! with {
    ($name:ident in numbers = $dtype:expr => $body:expr) => { with!($name [I8 i8, U8 u8, I16 i16, I32 i32, I64 i64, F32 f32] $dtype => $body) };
    ($name:ident in elements = $dtype:expr => $body:expr) => { with!($name [Bool bool, I8 i8, U8 u8, I16 i16, I32 i32, I64 i64, F32 f32] $dtype => $body) };
    ($name:ident in words = $dtype:expr => $body:expr) => { with!($name [U8 u8, I16 i16, I32 i32, I64 i64] $dtype => $body) };
    ($name:ident [$($variant:ident $type:ty),*] $dtype:expr => $body:expr) => {
        match $dtype {
            $(DType::$variant => {
                type $name = $type;
                $body
            })*
            _ => return None,
        }
    };
}

/// A node's op as the core runs it.
#[derive(Debug)]
pub(crate) struct Generic {
    /// The method of `Machine`.
    pub(crate) method: &'static str,
    /// Its type arguments.
    pub(crate) dtypes: Vec<DType>,
    /// The op's value, unless its type has only one.
    pub(crate) variant: Option<Argument>,
    /// The inputs and then the output, with the types that the op takes them as.
    pub(crate) operands: Vec<Value>,
}

impl Generic {
    pub(super) fn of(node: &Node) -> Result<Self, Error> {
        let operands = values(node);
        let (method, dtypes, variant) =
            method(&node.op, &operands.iter().map(Value::dtype).collect::<Vec<_>>())?;
        Ok(Self { method, dtypes, variant, operands })
    }
}

/// The node's inputs and then its output. What is only moved becomes an integer of its size, so that all
/// types share four copies of the code.
fn values(node: &Node) -> Vec<Value> {
    let moved: &[usize] = match node.op {
        Op::Map(MapOp::Copy) => &[0, 1],
        Op::Map(MapOp::Select) => &[1, 2, 3],
        Op::Gather(_) => &[0, 2],
        Op::Scatter(None, _) => &[0, 2, 3],
        _ => &[],
    };
    let word = |value: &Value| value.bits_as(INDICES[value.dtype().size().ilog2() as usize]);
    let all = node.inputs.iter().chain([&node.output]).enumerate();
    all.map(|(index, value)| if moved.contains(&index) { word(value) } else { value.clone() }).collect()
}

/// The method of `Machine`, its type arguments, and the op that it takes.
fn method(op: &Op, dtypes: &[DType]) -> Result<(&'static str, Vec<DType>, Option<Argument>), Error> {
    use DType::{Bool, F16, F32, F64, I8, I16, I32, I64};
    let among = |dtype: DType, allowed: &[DType]| match allowed.contains(&dtype) {
        true => Ok(dtype),
        false => Err(Error::new("node", ErrorKind::DType { what: "an operand", found: dtype })),
    };
    let alike = |dtypes: &[DType], allowed| {
        dtypes.iter().try_fold(among(dtypes[0], allowed)?, |first, &next| among(next, &[first]))
    };
    Ok(match (op, dtypes) {
        (Op::Map(MapOp::Copy), [_, _]) => ("copy", vec![alike(dtypes, INDICES)?], None),
        (Op::Map(MapOp::Cast), [F16 | F64, F32] | [F32, F16 | F64]) => ("cast", dtypes.to_vec(), None),
        (Op::Map(MapOp::Cast), &[x, y]) => ("cast", vec![among(x, ELEMENTS)?, among(y, ELEMENTS)?], None),
        (Op::Map(MapOp::Unary(op)), [_, _]) => {
            ("unary", vec![alike(dtypes, NUMBERS)?], Some(op.to_argument()))
        }
        (Op::Map(MapOp::Math(op)), [_, _]) => ("math", vec![alike(dtypes, &[F32])?], Some(op.to_argument())),
        (Op::Map(MapOp::Binary(op)), [_, _, _]) => {
            ("binary", vec![alike(dtypes, NUMBERS)?], Some(op.to_argument()))
        }
        (Op::Map(MapOp::BinaryMath(op)), [_, _, _]) => {
            ("binary_math", vec![alike(dtypes, &[F32])?], Some(op.to_argument()))
        }
        (Op::Map(MapOp::Bitwise(op)), [_, _, _]) => {
            ("bitwise", vec![alike(dtypes, INTEGERS)?], Some(op.to_argument()))
        }
        (Op::Map(MapOp::Compare(op)), &[a, b, Bool]) => {
            ("compare", vec![alike(&[a, b], ELEMENTS)?], Some(op.to_argument()))
        }
        (Op::Map(MapOp::Select), &[Bool, a, b, y]) => ("select", vec![alike(&[a, b, y], INDICES)?], None),
        (Op::Reduce(op, _), [F16, F16 | F32] | [F32, F16]) => {
            ("reduce", dtypes.to_vec(), Some(op.to_argument()))
        }
        (Op::Reduce(op, _), [_, _]) => ("reduce", vec![alike(dtypes, NUMBERS)?; 2], Some(op.to_argument())),
        (Op::Find(op, _), &[x, y]) => {
            ("find", vec![among(x, ELEMENTS)?, among(y, &[I32, I64])?], Some(op.to_argument()))
        }
        (Op::Contract, &[F16, F16, y @ (F16 | F32)]) => ("contract", vec![F16, y], None),
        (Op::Contract, &[a, b, y]) => {
            let sums = if a == F32 { F32 } else { I32 };
            ("contract", vec![alike(&[a, b], &[I8, I16, I32, F32])?, among(y, &[sums])?], None)
        }
        (Op::Gather(_), &[x, indices, y]) => {
            ("gather", vec![alike(&[x, y], INDICES)?, among(indices, INDICES)?], None)
        }
        (Op::Scatter(combine, _), &[x, indices, base, y]) => {
            let dtypes = vec![alike(&[x, base, y], NUMBERS)?, among(indices, &[I32, I64])?];
            ("scatter_onto", dtypes, Some(combine.to_argument()))
        }
        (Op::TopK(extreme, _), &[x, y]) => {
            ("top_k", vec![among(x, NUMBERS)?, among(y, &[I32, I64])?], Some(extreme.to_argument()))
        }
        (Op::Cumulative(combine, _), [_, _]) => {
            ("cumulative", vec![alike(dtypes, &[I32, I64, F32])?], Some(combine.to_argument()))
        }
        (Op::LogSoftmax, [_, _]) => ("log_softmax", vec![alike(dtypes, &[F32])?], None),
        (Op::FloatSoftmax, [_, _]) => ("float_softmax", vec![alike(dtypes, &[F32])?], None),
        (Op::LayerNorm(_), [_, _, _, _]) => ("layer_norm", vec![alike(dtypes, &[F16, F32])?], None),
        (Op::RmsNorm(_), [_, _, _]) => ("rms_norm", vec![alike(dtypes, &[F16, F32])?], None),
        _ => return Err(mismatch()),
    })
}

pub(super) fn bind(node: &Node) -> Result<AnyBound, Error> {
    let Generic { method: name, operands: values, .. } = Generic::of(node)?;
    match (&node.op, &values.iter().map(Value::operand).collect::<Result<Vec<_>, _>>()?[..]) {
        (Op::Map(_), [x, y]) => bind_map(name, [x], y).map(AnyBound::Map1),
        (Op::Map(_), [a, b, y]) => bind_map(name, [a, b], y).map(AnyBound::Map2),
        (Op::Map(_), [a, b, c, y]) => bind_map(name, [a, b, c], y).map(AnyBound::Map3),
        (Op::Reduce(Reduce::Min | Reduce::Max, axes) | Op::Find(_, axes), [x, y]) => {
            bind_selection(name, axes, x, y).map(AnyBound::Fold1)
        }
        (Op::Reduce(_, axes), [x, y]) => bind_reduction(name, axes, x, y).map(AnyBound::Fold1),
        (Op::Contract, [a, b, y]) => bind_matmul([a, b], y).map(AnyBound::Fold2),
        (&Op::Gather(axis), [x, indices, y]) => bind_gather(axis, [x, indices], y).map(AnyBound::Along2),
        (&Op::Scatter(_, axis), [a, b, c, y]) => bind_scatter_onto(axis, [a, b, c], y).map(AnyBound::Along3),
        (&Op::TopK(_, axis), [x, y]) => bind_top_k(axis, [x], y).map(AnyBound::Along1),
        (&Op::Cumulative(_, axis), [x, y]) => bind_normalization(name, axis, [x], y).map(AnyBound::Along1),
        (Op::FloatSoftmax | Op::LogSoftmax, [x, y]) => {
            bind_normalization(name, -1, [x], y).map(AnyBound::Along1)
        }
        (Op::LayerNorm(_), [x, scale, bias, y]) => {
            bind_normalization(name, -1, [x, scale, bias], y).map(AnyBound::Along3)
        }
        (Op::RmsNorm(_), [x, scale, y]) => bind_normalization(name, -1, [x, scale], y).map(AnyBound::Along2),
        _ => Err(mismatch()),
    }
}

/// `None` if the step is not the op's own.
pub(super) fn run<B: Backend>(
    op: &Op,
    step: &AnyStep,
    machine: &mut Machine<'_, B>,
) -> Option<Result<(), B::Error>> {
    // The constant keeps these ops' code out of a backend that has no use for it.
    if B::COMPUTES_IN_HALF
        && let Some(outcome) = run_in_half(op, step, machine)
    {
        return Some(outcome);
    }
    Some(match (op, step) {
        (Op::Map(MapOp::Copy), AnyStep::Map1(step)) => {
            with!(T in words = y(step) => machine.copy::<T>(CopyOp, step))
        }
        (Op::Map(MapOp::Cast), AnyStep::Map1(step)) if matches!(x(step), DType::F16 | DType::F64) => {
            with!(X [F16 f16, F64 f64] x(step) => machine.cast::<(X, f32)>(CastOp, step))
        }
        (Op::Map(MapOp::Cast), AnyStep::Map1(step)) if matches!(y(step), DType::F16 | DType::F64) => {
            with!(Y [F16 f16, F64 f64] y(step) => machine.cast::<(f32, Y)>(CastOp, step))
        }
        (Op::Map(MapOp::Cast), AnyStep::Map1(step)) => {
            with!(X in elements = x(step) => with!(Y in elements = y(step) => machine.cast::<(X, Y)>(CastOp, step)))
        }
        (&Op::Map(MapOp::Unary(op)), AnyStep::Map1(step)) => {
            with!(T in numbers = y(step) => machine.unary::<T>(op, step))
        }
        (&Op::Map(MapOp::Math(op)), AnyStep::Map1(step)) => machine.math::<f32>(op, step),
        (&Op::Map(MapOp::Binary(op)), AnyStep::Map2(step)) => {
            with!(T in numbers = y(step) => machine.binary::<T>(op, step))
        }
        (&Op::Map(MapOp::BinaryMath(op)), AnyStep::Map2(step)) => machine.binary_math::<f32>(op, step),
        (&Op::Map(MapOp::Bitwise(op)), AnyStep::Map2(step)) => {
            with!(T [I8 i8, U8 u8, I16 i16, I32 i32, I64 i64] y(step) => machine.bitwise::<T>(op, step))
        }
        (&Op::Map(MapOp::Compare(op)), AnyStep::Map2(step)) => {
            with!(T in elements = x(step) => machine.compare::<T>(op, step))
        }
        (Op::Map(MapOp::Select), AnyStep::Map3(step)) => {
            with!(T in words = y(step) => machine.select::<T>(Select, step))
        }
        (&Op::Reduce(op, _), AnyStep::Fold1(step)) => {
            with!(T in numbers = y(step) => machine.reduce::<(T, T)>(op, step))
        }
        (&Op::Find(op, _), AnyStep::Fold1(step)) => {
            with!(T in elements = x(step) => with!(I [I32 i32, I64 i64] y(step) => machine.find::<(T, I)>(op, step)))
        }
        (Op::Contract, AnyStep::Fold2(step)) if y(step) == DType::F32 => {
            machine.contract::<(f32, f32)>(Contract, step)
        }
        (Op::Contract, AnyStep::Fold2(step)) => {
            with!(T [I8 i8, I16 i16, I32 i32] x(step) => machine.contract::<(T, i32)>(Contract, step))
        }
        (Op::Gather(_), AnyStep::Along2(step)) => {
            with!(T in words = y(step) => with!(I in words = x(step) => machine.gather::<(T, I)>(Gather, step)))
        }
        (&Op::Scatter(combine, _), AnyStep::Along3(step)) => {
            let (op, indices) = (ScatterOnto(combine), step.bound().inputs()[1].dtype());
            with!(T in numbers = y(step) => with!(I [I32 i32, I64 i64] indices => machine.scatter_onto::<(T, I)>(op, step)))
        }
        (&Op::TopK(extreme, _), AnyStep::Along1(step)) => {
            with!(T in numbers = x(step) => with!(I [I32 i32, I64 i64] y(step) => machine.top_k::<(T, I)>(TopK(extreme), step)))
        }
        (&Op::Cumulative(combine, _), AnyStep::Along1(step)) => {
            with!(T [I32 i32, I64 i64, F32 f32] y(step) => machine.cumulative::<T>(Cumulative(combine), step))
        }
        (Op::LogSoftmax, AnyStep::Along1(step)) => machine.log_softmax::<f32>(LogSoftmax, step),
        (Op::FloatSoftmax, AnyStep::Along1(step)) => machine.float_softmax::<f32>(FloatSoftmax, step),
        (&Op::LayerNorm(epsilon), AnyStep::Along3(step)) => {
            machine.layer_norm::<f32>(LayerNorm(epsilon.into()), step)
        }
        (&Op::RmsNorm(epsilon), AnyStep::Along2(step)) => {
            machine.rms_norm::<f32>(RmsNorm(epsilon.into()), step)
        }
        _ => return None,
    })
}

/// `None` unless the op computes on `f16`.
fn run_in_half<B: Backend>(
    op: &Op,
    step: &AnyStep,
    machine: &mut Machine<'_, B>,
) -> Option<Result<(), B::Error>> {
    Some(match (op, step) {
        (&Op::Reduce(op, _), AnyStep::Fold1(step)) if x(step) == DType::F16 => {
            with!(Y [F16 f16, F32 f32] y(step) => machine.reduce::<(f16, Y)>(op, step))
        }
        (&Op::Reduce(op, _), AnyStep::Fold1(step)) if y(step) == DType::F16 => {
            machine.reduce::<(f32, f16)>(op, step)
        }
        (Op::Contract, AnyStep::Fold2(step)) if x(step) == DType::F16 => {
            with!(Y [F16 f16, F32 f32] y(step) => machine.contract::<(f16, Y)>(Contract, step))
        }
        (&Op::LayerNorm(epsilon), AnyStep::Along3(step)) if y(step) == DType::F16 => {
            machine.layer_norm::<f16>(LayerNorm(epsilon.into()), step)
        }
        (&Op::RmsNorm(epsilon), AnyStep::Along2(step)) if y(step) == DType::F16 => {
            machine.rms_norm::<f16>(RmsNorm(epsilon.into()), step)
        }
        _ => return None,
    })
}

/// The type of a step's last input.
fn x<O: Copy, const N: usize>(step: &Step<O, N, MAX_RANK>) -> DType {
    step.bound().inputs()[N - 1].dtype()
}

/// The type of its output.
fn y<O: Copy, const N: usize>(step: &Step<O, N, MAX_RANK>) -> DType {
    step.bound().output().dtype()
}
