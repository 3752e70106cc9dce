//! Scaled dot-product attention.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::{AttentionCall, Run};
use tensorlet::{DType, MAX_RANK, op};

use super::teams::WARP;
use super::walk::{Loop, Nest, PACKET_BYTES, Walk, addresses, are_aligned, kernel_for};
use crate::launch::{Divisor, Launch, Module, module, narrow, type_code};
use crate::{Cuda, Device, Result, TensorCores};

static PLAIN: Module = module!("attention");
static DECODE: Module = module!("attention_decode");
static TENSOR: Module = module!("tensor_attention");

const NAME: &str = "attention";
const MASK: usize = 4;

/// The tensor-core kernels, each with the greatest depth and width that it takes.
pub(crate) const ATTENTION_SIZES: [(u32, &str); 4] = [
    (32, "mma_attention_32"),
    (64, "mma_attention_64"),
    (96, "mma_attention_96"),
    (128, "mma_attention_128"),
];
/// The queries of a warp on tensor cores.
const WARP_QUERIES: u32 = 16;
/// With up to this many queries in a head, each has a block to itself.
const FEW_QUERIES: u32 = 4;
/// Their keys are then shared until there are this many blocks. It is not asked of the device, so that every device sums
/// alike. A block leaves less than 2 KB in the workspace.
const DECODING_BLOCKS: u32 = 64;
/// With fewer bytes of keys and values to read, a block would spend more on merging than it saves.
const MIN_DECODED_BYTES: usize = 32 << 10;

/// Its operands are the output, the query, the key, the value and the mask.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Attention {
    heads: Walk<5>,
    addresses: [u64; 5],
    /// Between rows, and between columns.
    strides: [[i64; 2]; 5],
    /// The tickets, and the room for totals.
    workspace: [u64; 2],
    bands: Divisor,
    strips: Divisor,
    queries: u32,
    keys: u32,
    depth: u32,
    width: u32,
    first_visible: u32,
    /// A [`Mask`].
    mask: u32,
    scale: f32,
    dtype: u32,
}

enum Mask {
    None,
    Any,
    InAlignedPairs,
}

/// A kernel, the queries of each of its blocks, and how many blocks share those.
struct Tiling {
    module: &'static Module,
    kernel: &'static str,
    threads: u32,
    queries: u32,
    strips: u32,
    workspace: [u64; 2],
}

impl Cuda {
    /// `has_packets` if every row but the mask's is whole packets, dense and aligned.
    fn attention_tiling(&self, op: &Attention, dtype: DType, has_packets: bool) -> Result<Tiling> {
        let size = op.depth.max(op.width);
        if has_packets
            && op.queries <= FEW_QUERIES
            && size as usize * dtype.size() <= WARP as usize * PACKET_BYTES
        {
            let kernel = kernel_for!(only NAME, "attention_decode", dtype, F16 "f16", F32 "f32")?;
            let seen = op.keys.min(op.first_visible + op.queries) as usize;
            let worthwhile = seen * (op.depth + op.width) as usize * dtype.size() / MIN_DECODED_BYTES;
            let wanted = DECODING_BLOCKS / (op.heads.count * op.queries);
            let strips = worthwhile.min(wanted as usize).max(1) as u32;
            let workspace = if strips > 1 { self.workspace()? } else { [0; 2] };
            return Ok(Tiling { module: &DECODE, kernel, threads: 256, queries: 1, strips, workspace });
        }
        if has_packets
            && dtype == DType::F16
            && self.tensor_cores == TensorCores::Used
            && let Some(&(_, kernel)) = ATTENTION_SIZES.iter().find(|&&(most, _)| size <= most)
        {
            // Four warps share each copy of the keys, unless that leaves too few blocks to spread evenly.
            let blocks = op.heads.count * op.queries.div_ceil(4 * WARP_QUERIES);
            let is_many = blocks >= 2 * self.multiprocessors();
            let warps = if is_many && op.queries > 2 * WARP_QUERIES { 4 } else { 2 };
            return Ok(Tiling {
                module: &TENSOR,
                kernel,
                threads: warps * WARP,
                queries: warps * WARP_QUERIES,
                strips: 1,
                workspace: [0; 2],
            });
        }
        let (kernel, columns) = if op.width <= 32 { ("attention_32", 32) } else { ("attention_64", 64) };
        Ok(Tiling {
            module: &PLAIN,
            kernel,
            threads: 128,
            queries: 32,
            strips: op.width.div_ceil(columns),
            workspace: [0; 2],
        })
    }
}

impl Run<op::Attention> for Cuda {
    fn run(&mut self, call: AttentionCall<'_, Device>) -> Result<()> {
        let (bound, op, output) = (call.bound(), call.bound().op(), call.bound().output());
        let ([.., queries, width], [.., keys, depth]) =
            (output.layout().dims(), bound.inputs()[1].layout().dims());
        narrow(NAME, "the number of elements", output.layout().len())?;
        let mut loops = Loop::<5>::over(bound, output);
        let [down, across] =
            [2, 1].map(|back| std::mem::replace(&mut loops[MAX_RANK - back], Loop::ONCE).strides);
        let (heads, dtype) = (Nest::by_output(loops), output.dtype());
        let [queries, keys, depth, width] =
            [queries, keys, depth, width].map(|len| narrow(NAME, "the length of an axis", len));
        let (queries, keys, depth, width) = (queries?, keys?, depth?, width?);
        self.with_pointers(&call, |pointers| {
            if output.layout().is_empty() {
                return Ok(());
            }
            let addresses: [u64; 5] = addresses(&pointers);
            let has_rows = |operand: usize, size: usize, alignment: usize| {
                let strides = heads.0.iter().map(|each| each.strides[operand]).chain([down[operand]]);
                across[operand] == size as i64 && are_aligned(addresses[operand], strides, alignment)
            };
            let has_packets = (0..MASK).all(|operand| has_rows(operand, dtype.size(), PACKET_BYTES))
                && [depth, width]
                    .iter()
                    .all(|&len| (len as usize * dtype.size()).is_multiple_of(PACKET_BYTES));
            let mask = match op.has_mask {
                false => Mask::None,
                true if has_rows(MASK, size_of::<f32>(), size_of::<[f32; 2]>()) => Mask::InAlignedPairs,
                true => Mask::Any,
            };
            let mut attention = Attention {
                heads: heads.walk(NAME)?,
                addresses,
                strides: std::array::from_fn(|operand| [down[operand], across[operand]]),
                queries,
                keys,
                depth,
                width,
                first_visible: op.first_visible.min(keys as usize) as u32,
                mask: mask as u32,
                scale: op.scale,
                dtype: type_code(NAME, dtype)?,
                ..Zeroable::zeroed()
            };
            let tiling = self.attention_tiling(&attention, dtype, has_packets)?;
            let (bands, strips) = (queries.div_ceil(tiling.queries), tiling.strips);
            attention.workspace = tiling.workspace;
            (attention.bands, attention.strips) = (Divisor::new(bands), Divisor::new(strips));
            let blocks = bands * strips * attention.heads.count;
            let launch =
                Launch { blocks, ..Launch::covering(tiling.module, tiling.kernel, 0, tiling.threads) };
            // SAFETY: binding gave the operands these dims and the kernel's type, and their rows suit it. The mask is
            // read only if it was bound too, and the workspace has room for the blocks that use it.
            unsafe { self.launch(launch, &attention) }
        })
    }
}
