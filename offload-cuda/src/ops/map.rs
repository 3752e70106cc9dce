//! Elementwise ops.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{Call, MapCall};
use tensorlet::op::{Binary, BinaryMath, Bitwise, Compare, Math, Unary};
use tensorlet::{DType, MAX_RANK};

use super::functions::{MathFunction, binary_code, unary_code};
use super::walk::{Loop, Nest, PACKET_BYTES, Packets, addresses, kernel_for, operands};
use crate::launch::{Launch, Module, code_of, module, type_code};
use crate::{Cuda, Device, Error, Result};

static ARITHMETIC: Module = module!("map");
static CAST: Module = module!("map_cast");
static MATH: Module = module!("map_math");

pub(super) const THREADS: u32 = 256;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Map<const N: usize, Op> {
    packets: Packets<N>,
    addresses: [u64; N],
    op: Op,
}

/// A kernel of `kernels/map.cuh`, and the op that it is running.
#[derive(Clone, Copy)]
pub(super) struct MapKernel {
    pub(super) op: &'static str,
    pub(super) module: &'static Module,
    pub(super) name: &'static str,
    /// The elements in its packets.
    pub(super) width: usize,
}

impl MapKernel {
    /// One whose packets hold as many of `dtype` as they can.
    pub(super) fn new(op: &'static str, module: &'static Module, name: &'static str, dtype: DType) -> Self {
        Self { op, module, name, width: PACKET_BYTES / dtype.size() }
    }

    /// One of `kernels/map.cu` that has `bool` operands too.
    fn beside_bytes(op: &'static str, name: &'static str, dtype: DType) -> Self {
        Self { op, module: &ARITHMETIC, name, width: (PACKET_BYTES / dtype.size()).max(MIN_MIXED_WIDTH) }
    }
}

/// Packets of mixed types have at least this many elements, so that those of bytes fill a word.
const MIN_MIXED_WIDTH: usize = 4;

/// A comparison's result if the first is less, equal, greater, or either is NaN.
pub(super) fn outcomes(op: Compare, dtype: DType) -> Result<[u16; 4]> {
    Ok(match op {
        Compare::Eq => [0, 1, 0, 0],
        Compare::Ne => [1, 0, 1, 1],
        Compare::Lt => [1, 0, 0, 0],
        Compare::Le => [1, 1, 0, 0],
        Compare::Gt => [0, 0, 1, 0],
        Compare::Ge => [0, 1, 1, 0],
        _ => return Err(Error::Unsupported { op: "compare", dtype }),
    })
}

impl Cuda {
    pub(crate) fn launch_cast(&self, call: &MapCall<'_, 1, Device>) -> Result<()> {
        let (from, to) = (call.bound().inputs()[0].dtype(), call.bound().output().dtype());
        if let (DType::F32, DType::F64) | (DType::F64, DType::F32) = (from, to) {
            let name = if to == DType::F64 { "cast_to_f64" } else { "cast_from_f64" };
            let kernel = MapKernel { op: "cast", module: &CAST, name, width: MIN_MIXED_WIDTH };
            // SAFETY: the kernel is the one for these types.
            return unsafe { self.map::<_, 1, 2, _>(kernel, call, 0_u64) };
        }
        let types = [type_code("cast", from)?, type_code("cast", to)?];
        let (name, width) = match from.size().max(to.size()) {
            1 => ("cast_by_16", 16),
            2 => ("cast_by_8", 8),
            _ => ("cast_by_4", MIN_MIXED_WIDTH),
        };
        // SAFETY: the kernel is told both types.
        unsafe { self.map::<_, 1, 2, _>(MapKernel { op: "cast", module: &CAST, name, width }, call, types) }
    }

    pub(crate) fn launch_unary(&self, op: Unary, call: &MapCall<'_, 1, Device>) -> Result<()> {
        let dtype = call.bound().output().dtype();
        let kernel =
            MapKernel::new("unary", &ARITHMETIC, kernel_for!("unary", "unary", dtype, I64 "i64")?, dtype);
        let code = unary_code(op, dtype)?;
        // SAFETY: both operands have the kernel's type.
        unsafe { self.map::<_, 1, 2, _>(kernel, call, u64::from(code)) }
    }

    pub(crate) fn launch_math(&self, op: Math, call: &MapCall<'_, 1, Device>) -> Result<()> {
        let dtype = call.bound().output().dtype();
        let name = kernel_for!(only "math", "math", dtype, F16 "f16", F32 "f32")?;
        let math = MathFunction::new(op, dtype)?;
        // SAFETY: both operands have the kernel's type.
        unsafe { self.map::<_, 1, 2, _>(MapKernel::new("math", &MATH, name, dtype), call, math) }
    }

    pub(crate) fn launch_binary(&self, op: Binary, call: &MapCall<'_, 2, Device>) -> Result<()> {
        let dtype = call.bound().output().dtype();
        let kernel =
            MapKernel::new("binary", &ARITHMETIC, kernel_for!("binary", "binary", dtype, I64 "i64")?, dtype);
        let code = binary_code(op, dtype)?;
        // SAFETY: every operand has the kernel's type.
        unsafe { self.map::<_, 2, 3, _>(kernel, call, u64::from(code)) }
    }

    pub(crate) fn launch_binary_math(&self, op: BinaryMath, call: &MapCall<'_, 2, Device>) -> Result<()> {
        let dtype = call.bound().output().dtype();
        let name = kernel_for!(only "binary_math", "binary_math", dtype, F16 "f16", F32 "f32")?;
        let code = code_of("binary_math", dtype, &[BinaryMath::Pow, BinaryMath::Atan2], op)?;
        // SAFETY: every operand has the kernel's type.
        unsafe {
            self.map::<_, 2, 3, _>(MapKernel::new("binary_math", &MATH, name, dtype), call, u64::from(code))
        }
    }

    pub(crate) fn launch_bitwise(&self, op: Bitwise, call: &MapCall<'_, 2, Device>) -> Result<()> {
        use Bitwise::{And, Or, ShiftLeft, ShiftRight, Xor};
        let dtype = call.bound().output().dtype();
        let name =
            kernel_for!(only "bitwise", "bitwise", dtype, I8 "i8", U8 "u8", I16 "i16", I32 "i32", I64 "i64")?;
        let code = code_of("bitwise", dtype, &[And, Or, Xor, ShiftLeft, ShiftRight], op)?;
        // SAFETY: every operand has the kernel's type.
        unsafe {
            self.map::<_, 2, 3, _>(MapKernel::new("bitwise", &ARITHMETIC, name, dtype), call, u64::from(code))
        }
    }

    pub(crate) fn launch_compare(&self, op: Compare, call: &MapCall<'_, 2, Device>) -> Result<()> {
        let dtype = call.bound().inputs()[0].dtype();
        let name = kernel_for!("compare", "compare", dtype, I64 "i64", Bool "boolean")?;
        let results = outcomes(op, dtype)?;
        let kernel = MapKernel::beside_bytes("compare", name, dtype);
        // SAFETY: the inputs have the kernel's type, and the output is of bools.
        unsafe { self.map::<_, 2, 3, _>(kernel, call, results) }
    }

    pub(crate) fn launch_select(&self, call: &MapCall<'_, 3, Device>) -> Result<()> {
        let dtype = call.bound().output().dtype();
        let kernel = MapKernel::beside_bytes("select", "select_elements", dtype);
        // SAFETY: the conditions are bools, and the kernel is told the size of the other operands' elements.
        unsafe { self.map::<_, 3, 4, _>(kernel, call, dtype.size() as u64) }
    }

    /// # Safety
    /// The kernel takes a `Map<N, Op>`. With `op`, it has packets of its width, and elements of the
    /// operands' sizes.
    pub(super) unsafe fn map<O: Copy, const INPUTS: usize, const N: usize, Op: Pod>(
        &self,
        kernel: MapKernel,
        call: &Call<'_, O, INPUTS, MAX_RANK, Device>,
        op: Op,
    ) -> Result<()> {
        let nest = Nest::<N>::by_output(Loop::over(call.bound(), call.bound().output()));
        let sizes = operands(call.bound()).map(|operand| operand.dtype().size());
        self.with_pointers(call, |pointers| {
            // SAFETY: the loops are the operands' own, and the rest is the caller's promise.
            unsafe { self.map_nest(kernel, &nest, addresses(&pointers), sizes, op) }
        })
    }

    /// As [`map`](Self::map), with the bytes in each operand's elements.
    ///
    /// # Safety
    /// Also, the loops reach only the elements of operands that are being lent.
    pub(super) unsafe fn map_nest<const N: usize, Op: Pod>(
        &self,
        kernel: MapKernel,
        nest: &Nest<N>,
        addresses: [u64; N],
        sizes: [usize; N],
        op: Op,
    ) -> Result<()> {
        let neighbours = (0..N).all(|i| {
            let (stride, alignment) = (nest.0[0].strides[i], (kernel.width * sizes[i]).min(PACKET_BYTES));
            stride == 0 || (stride == sizes[i] as i64 && nest.aligns_rows(i, addresses[i], alignment))
        });
        let packets = nest.packets(kernel.op, kernel.width, neighbours)?;
        let launch = Launch::covering(kernel.module, kernel.name, packets.walk.count, THREADS);
        // SAFETY: the packets cover the loops exactly, and the rest is the caller's promise.
        unsafe { self.launch(launch, &Map { packets, addresses, op }) }
    }
}
