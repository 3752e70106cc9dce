//! Fills and copies.

use bytemuck::{Pod, Zeroable};
use tensorlet::hook::MapCall;

use super::map::{MapKernel, THREADS};
use super::walk::{Loop, Nest, PACKET_BYTES, Walk, addresses};
use crate::launch::{Divisor, Launch, Module, module, narrow};
use crate::{Cuda, Device, Result};

static COPY: Module = module!("copy");

/// The cells on a tile's side.
const TILE: u32 = 32;
const TILE_THREADS: u32 = 128;
/// With a shorter side than this, most of a tile's threads would idle.
const MIN_SIDE: usize = 8;
const WORD_BYTES: usize = 4;
const MAX_ELEMENT_BYTES: usize = 8;
/// A longer loop that only repeats the input is better shared among threads.
const MAX_REPEATS: usize = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PacketCopy {
    walk: Walk<2>,
    addresses: [u64; 2],
    repeat_strides: [i64; 2],
    repeats: [u32; 2],
}

impl PacketCopy {
    /// `None` unless the elements join into whole, aligned packets.
    fn plan(mut nest: Nest<2>, addresses: [u64; 2], size: usize) -> Result<Option<(Launch, Self)>> {
        if nest.widen(addresses, size, PACKET_BYTES) < PACKET_BYTES {
            return Ok(None);
        }
        let mut repeats = [Loop::ONCE; 2];
        let repeating =
            nest.0.iter_mut().filter(|each| each.strides[1] == 0 && (2..=MAX_REPEATS).contains(&each.len));
        repeats.iter_mut().zip(repeating).for_each(|(repeat, each)| std::mem::swap(repeat, each));
        let walk = Nest::by_output(nest.0).walk("copy")?;
        let (repeat_strides, repeats) =
            (repeats.map(|each| each.strides[0]), repeats.map(|each| each.len as u32));
        let launch = Launch::covering(&COPY, "copy_packets", walk.count, THREADS);
        Ok(Some((launch, Self { walk, addresses, repeat_strides, repeats })))
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Transpose {
    planes: Walk<2>,
    addresses: [u64; 2],
    /// Along the input's densest axis, then along the output's. So are `tiles` and `cells`.
    strides: [[i64; 2]; 2],
    tiles: [Divisor; 2],
    cells: [u32; 2],
}

impl Transpose {
    /// `None` unless the input is densest along another axis than the output, and both are long enough.
    fn plan(nest: &Nest<2>, addresses: [u64; 2], size: usize) -> Result<Option<(Launch, Self)>> {
        let spacing = |axis: usize| nest.0[axis].strides[1].unsigned_abs();
        let denser = (1..nest.0.len()).filter(|&axis| (1..spacing(0)).contains(&spacing(axis)));
        let Some(axis) = denser.min_by_key(|&axis| spacing(axis)) else { return Ok(None) };
        let mut by_input = *nest;
        by_input.0.swap(0, axis);
        let sides = [by_input.0[0], nest.0[0]];
        if sides.iter().any(|side| side.len < MIN_SIDE) {
            return Ok(None);
        }

        let has_words = |nest: &Nest<2>, operand: usize| {
            nest.0[0].strides[operand] == size as i64
                && (nest.0[0].len * size).is_multiple_of(WORD_BYTES)
                && nest.aligns_rows(operand, addresses[operand], WORD_BYTES)
        };
        let (kernel, cell_side) = match (size, has_words(nest, 0) && has_words(&by_input, 1)) {
            (1, true) => ("transpose_u8_in_words", 4),
            (2, true) => ("transpose_u16_in_words", 2),
            (1, false) => ("transpose_u8", 1),
            (2, false) => ("transpose_u16", 1),
            (4, _) => ("transpose_u32", 1),
            _ => ("transpose_u64", 1),
        };
        let cells = sides.map(|side| (side.len / cell_side) as u32);
        let tiles = cells.map(|cells| Divisor::new(cells.div_ceil(TILE)));
        let mut others = nest.0;
        (others[0], others[axis]) = (Loop::ONCE, Loop::ONCE);
        let planes = Nest::by_output(others).walk("copy")?;
        let blocks = tiles[0].value * tiles[1].value * planes.count;
        let launch = Launch { module: &COPY, kernel, blocks, threads: TILE_THREADS, shared_bytes: 0 };
        Ok(Some((launch, Self { planes, addresses, strides: sides.map(|side| side.strides), tiles, cells })))
    }
}

impl Cuda {
    pub(crate) fn launch_fill(&self, bits: u64, call: &MapCall<'_, 0, Device>) -> Result<()> {
        let dtype = call.bound().output().dtype();
        let kernel = MapKernel::new("fill", &COPY, "fill", dtype);
        // SAFETY: the kernel is told the elements' size.
        unsafe { self.map::<_, 0, 1, _>(kernel, call, [dtype.size() as u64, bits]) }
    }

    pub(crate) fn launch_copy(&self, call: &MapCall<'_, 1, Device>) -> Result<()> {
        let output = call.bound().output();
        let mut nest = Nest::by_output(Loop::over(call.bound(), output));
        narrow("copy", "the number of elements", nest.count())?;
        self.with_pointers(call, |pointers| {
            let addresses = addresses(&pointers);
            if let Some((launch, copy)) = PacketCopy::plan(nest, addresses, output.dtype().size())? {
                // SAFETY: the walk and the repeats cover the widened loops exactly, and packets are aligned.
                return unsafe { self.launch(launch, &copy) };
            }
            let size = nest.widen(addresses, output.dtype().size(), MAX_ELEMENT_BYTES);
            if let Some((launch, transpose)) = Transpose::plan(&nest, addresses, size)? {
                // SAFETY: the cells and planes cover the loops exactly, and words are aligned.
                return unsafe { self.launch(launch, &transpose) };
            }
            let kernel = MapKernel { op: "copy", module: &COPY, name: "copy", width: PACKET_BYTES / size };
            // SAFETY: the widened loops reach the same bytes, and the kernel is told their elements' size.
            unsafe { self.map_nest(kernel, &nest, addresses, [size; 2], size as u64) }
        })
    }
}
