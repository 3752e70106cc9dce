//! The op interface, as `Cuda` implements it. Each `Run` is beside its launcher, in `ops/`.

use tensorlet::hook::{
    BoundConv, Call, CallOf, CheckedWeights, ConvCall, Execute, Fusion, GenericOp, Kernels, RunGeneric,
    Sealed,
};
use tensorlet::hook::{
    BoundFusedConv, CastOp, Contract, CopyOp, Cumulative, Fill, FloatConv, FloatSoftmax, FusedConvCall,
    Gather, LayerNorm, LogSoftmax, RmsNorm, Scatter, ScatterAdd, ScatterOnto, Select, TopK, Unpack,
};
use tensorlet::op::{Binary, BinaryMath, Bitwise, Combine, Compare, Extreme, Math, Reduce, Unary};
use tensorlet::{DType, Element, View, ViewMut};

use crate::memory::Address;
use crate::ops::ConvKernel;
use crate::overflow::Operator;
use crate::replay::Recording;
use crate::{Cuda, Device, Error, Result};

impl Sealed for Cuda {}

impl Kernels for Cuda {
    type ConvKernel = ConvKernel;

    const COMPUTES_IN_HALF: bool = true;

    fn name(&self) -> &'static str {
        "cuda"
    }

    fn fusion(&self) -> Fusion {
        Fusion { constants: true, epilogues: true, chains: true, siblings: true }
    }

    /// A line of the GPU's cache.
    fn alignment(&self) -> usize {
        128
    }

    fn runs_branches_at_once(&self) -> bool {
        true
    }

    fn choose_conv(&self, conv: &BoundConv, weights: &CheckedWeights<'_>) -> (ConvKernel, BoundConv) {
        ConvKernel::choose(conv, weights)
    }

    fn choose_fused_conv(
        &self,
        conv: &BoundFusedConv,
        weights: &CheckedWeights<'_>,
    ) -> Option<(ConvKernel, BoundFusedConv)> {
        ConvKernel::choose_fused(conv, weights)
    }
}

impl Execute for Cuda {
    type Memory = Device;
    type Error = Error;
    type Recording = Recording;

    unsafe fn replay(
        &mut self,
        recording: &mut Recording,
        buffers: impl Iterator<Item = Address> + Clone,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { recording.replay(self, buffers, work) }
    }

    fn finish(&mut self) -> Result<()> {
        self.queue.finish()
    }

    fn upload<T: Element>(&mut self, mut to: ViewMut<'_, T, 1, Device>, values: &[T]) -> Result<()> {
        check_transfer(to.view(), values.len())?;
        let (at, bytes) = (to.address_mut(), bytemuck::cast_slice(values));
        // SAFETY: `to` is borrowed, and is one run of that many bytes.
        unsafe { self.using([at].into_iter(), || self.queue.stream.upload(at.pointer(), bytes)) }
    }

    fn download<T: Element>(&mut self, from: View<'_, T, 1, Device>, values: &mut [T]) -> Result<()> {
        check_transfer(from, values.len())?;
        self.queue.take_faults()?;
        let at = from.address();
        // SAFETY: `from` is borrowed, and is one run of as many bytes as each caller below gives.
        let fetch = |bytes: &mut [u8]| unsafe {
            self.using([at].into_iter(), || self.queue.stream.download(at.pointer(), bytes))?;
            self.queue.overflows.take()
        };
        if T::DTYPE == DType::Bool {
            // Another library's `true` may be any byte but zero.
            let mut bytes = vec![0; values.len()];
            fetch(&mut bytes)?;
            values.iter_mut().zip(bytes).for_each(|(value, byte)| *value = T::of_i64(byte.into()));
            return Ok(());
        }
        // SAFETY: every element but `bool` is `Plain`, so any bytes will do.
        fetch(unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) })
    }

    fn pack_conv(
        &mut self,
        kernel: &ConvKernel,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        mut packed: ViewMut<'_, u8, 1, Device>,
    ) -> Result<()> {
        let bytes = kernel.pack(conv.op(), weights, packed.address_mut().pointer());
        self.upload(packed, &bytes.ok_or(Error::wrong_kernel("conv"))?)
    }

    fn run_conv(&mut self, kernel: &ConvKernel, call: ConvCall<'_, Device>) -> Result<()> {
        self.launch_conv(kernel, &call)
    }

    fn run_fused_conv(&mut self, kernel: &ConvKernel, call: FusedConvCall<'_, Device>) -> Result<()> {
        self.launch_fused_conv(kernel, &call)
    }

    fn blame_overflow(&mut self, operator: Option<Operator>) {
        self.operator = operator;
    }
}

/// Kernels take their types from the call, so a generic op checks that those are `T`, and is then launched.
macro_rules! run_generic {
    (|$cuda:ident, $call:ident| $($type:ty: $op:pat => $launch:expr;)*) => {$(
        impl RunGeneric<$type> for Cuda {
            fn run_generic<T>(&mut self, $op: $type, call: CallOf<'_, $type, Device>) -> Result<()>
            where
                $type: GenericOp<T>,
            {
                let ($cuda, $call) = (self, &call);
                expect_types($call, <$type>::DTYPES)?;
                $launch
            }
        }
    )*};
}

run_generic! {
    |cuda, call|
    Binary: op => cuda.launch_binary(op, call);
    BinaryMath: op => cuda.launch_binary_math(op, call);
    Bitwise: op => cuda.launch_bitwise(op, call);
    CastOp: _ => cuda.launch_cast(call);
    Compare: op => cuda.launch_compare(op, call);
    Contract: _ => cuda.launch_contraction(call);
    CopyOp: _ => cuda.launch_copy(call);
    Cumulative: Cumulative(combine) => cuda.launch_cumulative(combine, call);
    Extreme: op => cuda.launch_find(op, call);
    Fill: Fill(bytes) => cuda.launch_fill(u64::from_le_bytes(bytes), call);
    FloatConv: FloatConv(activation) => cuda.launch_float_conv(activation, call);
    FloatSoftmax: _ => cuda.launch_float_softmax(call);
    Gather: _ => cuda.launch_gather(call);
    LayerNorm: LayerNorm(epsilon) => cuda.launch_layer_norm(epsilon, call);
    LogSoftmax: _ => cuda.launch_log_softmax(call);
    Math: op => cuda.launch_math(op, call);
    Reduce: op => cuda.launch_reduce(op, call);
    RmsNorm: RmsNorm(epsilon) => cuda.launch_rms_norm(epsilon, call);
    Scatter: _ => cuda.launch_scatter(None, call);
    ScatterAdd: _ => cuda.launch_scatter(Some(Combine::Add), call);
    ScatterOnto: ScatterOnto(combine) => cuda.launch_scatter_onto(combine, call);
    Select: _ => cuda.launch_select(call);
    TopK: TopK(extreme) => cuda.launch_top_k(extreme, call);
    Unary: op => cuda.launch_unary(op, call);
    Unpack: _ => cuda.launch_preprocess(call);
}

/// `dtypes` are the inputs' and then the output's.
fn expect_types<O: Copy, const N: usize, const R: usize>(
    call: &Call<'_, O, N, R, Device>,
    dtypes: &[DType],
) -> Result<()> {
    let operands = call.bound().inputs().iter().chain([call.bound().output()]);
    if operands.map(|operand| operand.dtype()).eq(dtypes.iter().copied()) {
        return Ok(());
    }
    Err(Error::wrong_kernel("cuda"))
}

fn check_transfer<T: Element>(tensor: View<'_, T, 1, Device>, len: usize) -> Result<()> {
    if tensor.layout().is_contiguous() && tensor.len() == len {
        return Ok(());
    }
    Err(Error::wrong_kernel("cuda"))
}
