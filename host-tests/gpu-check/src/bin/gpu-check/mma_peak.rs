//! A kernel that does nothing but `mma.sync`, which shows how fast the GPU's tensor cores are.

use std::ffi::{CString, c_void};
use std::ptr;

use anyhow::{Result, ensure};
use tensorlet::{Backend, DType};
use tensorlet_cuda::Cuda;

use crate::driver::{self, call};
use crate::timing::Timer;

/// Accumulators that each warp adds to in turn, so that no `mma` waits for the one before.
const CHAINS: usize = 8;
/// The sums that a thread holds of each.
const SUMS: usize = 4;
const THREADS: u32 = 256;
const BLOCKS_A_MULTIPROCESSOR: u32 = 4;

/// The instruction that the backend's kernels use for a type.
struct Instruction {
    types: &'static str,
    depth: u32,
    /// A register of operands that are all 1.
    ones: u32,
    /// The bits of a whole number in an accumulator.
    bits_of: fn(u32) -> u32,
}

const INT8: Instruction =
    Instruction { types: "s32.s8.s8.s32", depth: 32, ones: 0x0101_0101, bits_of: |sum| sum };
const HALF: Instruction = Instruction {
    types: "f32.f16.f16.f32",
    depth: 16,
    ones: 0x3c00_3c00,
    bits_of: |sum| (sum as f32).to_bits(),
};

/// The operations a second on operands of `dtype`, which is int8 or f16, over so many `turns` of the kernel's loop.
pub(crate) fn rate(cuda: &Cuda, timer: Timer, dtype: DType, turns: u32) -> Result<f64> {
    let instruction = if dtype == DType::I8 { INT8 } else { HALF };
    let (blocks, stream) = (BLOCKS_A_MULTIPROCESSOR * cuda.multiprocessors(), cuda.stream().cast());
    let (source, mut sums) =
        (CString::new(ptx(&instruction))?, vec![0_u32; (blocks * THREADS) as usize * CHAINS * SUMS]);
    let (mut module, mut kernel, bytes) = (ptr::null_mut(), ptr::null_mut(), size_of_val(&sums[..]));

    // SAFETY: the parameters are the kernel's, and each thread keeps to its own part of the lent memory. `sums` is as
    // long as that, and `sync` ends the copy to it. The module is unloaded after a wait, and an error leaks it.
    let time = driver::with_memory(cuda, bytes, 0, |start| unsafe {
        call!(cuModuleLoadData(&raw mut module, source.as_ptr().cast()));
        call!(cuModuleGetFunction(&raw mut kernel, module, c"mma_peak".as_ptr()));
        let parameters = [start as u32, (start >> 32) as u32, turns, instruction.ones];
        let len = size_of_val(&parameters);
        let launch = &mut |_: &mut Cuda| {
            // `CU_LAUNCH_PARAM_BUFFER_POINTER` and `_BUFFER_SIZE`, each with its value, and `_END`.
            let mut extra =
                [1, parameters.as_ptr() as usize, 2, &raw const len as usize, 0].map(|it| it as *mut c_void);
            call!(cuLaunchKernel(
                kernel,
                blocks,
                1,
                1,
                THREADS,
                1,
                1,
                0,
                stream,
                ptr::null_mut(),
                extra.as_mut_ptr()
            ));
            Ok(())
        };
        launch(&mut cuda.clone())?;
        call!(cuMemcpyDtoHAsync_v2(sums.as_mut_ptr().cast(), start, bytes, stream));
        cuda.clone().sync()?;
        let time = timer.of_op(cuda, launch)?;
        call!(cuModuleUnload(module));
        Ok(time)
    })?;
    let wanted = (instruction.bits_of)(turns * instruction.depth);
    ensure!(sums.iter().all(|&sum| sum == wanted), "the loop of {dtype} `mma.sync` gave a wrong sum");
    // Each turn adds `depth` products to every sum.
    Ok(2.0 * sums.len() as f64 * f64::from(turns * instruction.depth) / time.as_secs_f64())
}

/// Sums and operands come from memory, so that the assembler can neither merge the chains nor work them out.
fn ptx(Instruction { types, depth, .. }: &Instruction) -> String {
    let for_each_chain = |line: &dyn Fn(&str, usize) -> String| {
        let registers =
            |chain| Vec::from_iter((0..SUMS).map(|sum| format!("%sum{}", chain * SUMS + sum))).join(", ");
        String::from_iter(
            (0..CHAINS).map(|chain| line(&registers(chain), chain * size_of::<[u32; SUMS]>()) + "\n"),
        )
    };
    let loads = for_each_chain(&|sums, offset| format!("ld.global.v4.b32 {{{sums}}}, [%at+{offset}];"));
    let stores = for_each_chain(&|sums, offset| format!("st.global.v4.b32 [%at+{offset}], {{{sums}}};"));
    let products = for_each_chain(&|sums, _| {
        let operands = "{%ones, %ones, %ones, %ones}, {%ones, %ones}";
        format!("mma.sync.aligned.m16n8k{depth}.row.col.{types} {{{sums}}}, {operands}, {{{sums}}};")
    });
    let (registers, thread_bytes) = (CHAINS * SUMS, size_of::<[[u32; SUMS]; CHAINS]>());
    format!(
        ".version 7.3
.target sm_80
.address_size 64
.visible .entry mma_peak(.param .align 8 .b8 parameters[16])
{{
.reg .b32 %sum<{registers}>;
.reg .b32 %ones, %turns, %block, %thread;
.reg .b64 %at, %offset;
.reg .pred %more;
ld.param.u64 %at, [parameters];
ld.param.u32 %turns, [parameters+8];
ld.param.u32 %ones, [parameters+12];
cvta.to.global.u64 %at, %at;
mov.u32 %block, %ctaid.x;
mov.u32 %thread, %tid.x;
mad.lo.u32 %thread, %block, {THREADS}, %thread;
mul.wide.u32 %offset, %thread, {thread_bytes};
add.u64 %at, %at, %offset;
{loads}TURN:
{products}sub.u32 %turns, %turns, 1;
setp.ne.u32 %more, %turns, 0;
@%more bra TURN;
{stores}ret;
}}
"
    )
}
