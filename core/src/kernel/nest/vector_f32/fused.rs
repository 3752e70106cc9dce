//! Which convolutions with an epilogue the kernels for floats take, and their way in.

use super::epilogue::Epilogue;
use super::{VectorF32, Vectors, WinogradF32, math};
use crate::call::{Operand, Operands};
use crate::kernel::nest::spec::{Family, Spec};
use crate::op::{self, BoundFusedConv, Function, FusedConvCall, Residual};
use crate::{Activation, DType, Host};

/// An image whose channels are apart is quicker to copy first.
pub(crate) fn suits(conv: &BoundFusedConv) -> bool {
    let is_dense = |it: &Operand<4>| {
        it.dtype() == DType::F32 && (it.layout().strides()[3] == 1 || it.layout().dims()[3] == 1)
    };
    let ([image, residual, _], op::Epilogue { function, residual: addition }) =
        (conv.inputs(), conv.op().epilogue);
    !conv.op().is_half
        && is_dense(image)
        && is_dense(conv.output())
        && function.is_none_or(|it| matches!(it, Function::Math(op) if math::has_vector_form(op)))
        && addition.is_none_or(|it| matches!(it, Residual::Float(_)) && is_dense(residual))
}

pub(crate) fn has_epilogues(spec: &Spec) -> bool {
    matches!(spec.family, Family::VectorF32 | Family::WinogradF32)
}

/// Every set packs a family's weights alike, so `isa` need not be the kernel's own.
pub(crate) fn run(isa: impl Vectors, spec: &Spec, call: FusedConvCall<'_, Host>) -> Option<()> {
    let Operands { op, inputs: [image, residual, _], output, packed, scratch } = call.open::<f32, f32>()?;
    let function = match op.epilogue.function {
        None => None,
        Some(Function::Math(op)) => Some(op),
        Some(Function::Table) => return None,
    };
    let (residual, activation) = match op.epilogue.residual {
        None => (None, Activation::None),
        Some(Residual::Float(activation)) => (Some(residual), activation),
        Some(Residual::Quantized(_)) => return None,
    };
    let epilogue =
        (function.is_some() || residual.is_some()).then_some(Epilogue { function, residual, activation });
    let operands = Operands { op: &op.conv, inputs: [image], output, packed, scratch };
    match spec.family {
        Family::VectorF32 => VectorF32::run_fused(spec, operands, epilogue, isa),
        Family::WinogradF32 => WinogradF32::run_fused(operands, epilogue, isa),
        _ => None,
    }
}
