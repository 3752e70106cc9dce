//! Runs one case in a backend's memory, and checks that it wrote only where it may.
//!
//! The memory is junk but for the inputs. In order it holds the packed weights, the scratch and the
//! tensors, each of exactly its stated size and between guard bytes.

use core::ops::Range;

use tensorlet::hook::{
    Bound, BoundConv, CheckedWeights, CopyOp, Machine, Overlap, Place, Placement, REGION_ALIGNMENT, Regions,
    Step, bind_map,
};
use tensorlet::op::Needs;
use tensorlet::{Backend, DType, Error, Memory, ViewMut};

use crate::case::{Case, Op, Operands, for_each_run};
use crate::failure::ensure;
use crate::{Failure, Random};

const GUARD_BYTES: usize = 16;

/// It grows where there is a heap, since threads need scratch each.
#[cfg(feature = "std")]
type Image = std::vec::Vec<u8>;
#[cfg(not(feature = "std"))]
type Image = [u8; crate::DEVICE_BYTES];

/// The host's copies of a backend's memory.
pub(crate) struct Images {
    /// What it should hold.
    before: Image,
    after: Image,
}

impl Images {
    pub(crate) const fn new() -> Self {
        core::cfg_select! {
            feature = "std" => { Self { before: Image::new(), after: Image::new() } }
            _ => { Self { before: [0; _], after: [0; _] } }
        }
    }
}

pub(crate) struct Bench<'a, B: Backend> {
    backend: &'a mut B,
    device: ViewMut<'a, u8, 1, B::Memory>,
    images: &'a mut Images,
    /// Decides on misalignment and overlap. With `None` there is neither.
    hazards: Option<Random>,
    map: Map,
}

/// Where things are in the whole memory: the constants, then the arena.
#[derive(Default)]
struct Map {
    packed: Range<usize>,
    arena: Range<usize>,
    scratch: Range<usize>,
    output: usize,
    state: [usize; 2],
    overlapped: bool,
}

impl<'a, B: Backend> Bench<'a, B> {
    pub(crate) fn new(
        backend: &'a mut B,
        device: ViewMut<'a, u8, 1, B::Memory>,
        images: &'a mut Images,
        hazards: Option<Random>,
    ) -> Self {
        #[cfg(feature = "std")]
        for image in [&mut images.before, &mut images.after] {
            image.resize(device.len().max(image.len()), 0);
        }
        Self { backend, device, images, hazards, map: Map::default() }
    }

    /// Puts the result in `output` in row-major order, and says whether it overlapped an input.
    #[inline(never)]
    pub(crate) fn run(
        mut self,
        case: &Case<'_>,
        operands: &Operands,
        output: &mut [u8],
        observe: &mut dyn FnMut(&B::ConvKernel, &BoundConv),
    ) -> Result<bool, Failure> {
        let Operands { inputs: [x, other], state, output: y } = operands;
        macro_rules! unprepared {
            ($method:ident, $bound:expr) => {{
                let step = self.load($bound?, case, operands)?;
                self.execute(|machine| machine.$method(&step))?;
            }};
        }
        match case.op {
            Op::Conv { conv, weights, .. } => {
                let conv = conv.bind(x, y)?;
                let weights = weights.check(&conv)?;
                let (kernel, conv) = self.choose(&conv, &weights)?;
                observe(&kernel, &conv);
                let step = self.load(conv, case, operands)?;
                let packed = self.map.packed.clone();
                self.backend.pack_conv(&kernel, &conv, &weights, part(&mut self.device, packed.clone())?)?;
                self.read_back(0..self.map.arena.start)?;
                self.images.before[packed.clone()].copy_from_slice(&self.images.after[packed]);
                self.execute(|machine| machine.conv(&step, &kernel))?;
            }
            Op::Pool(pool) => unprepared!(pool, pool.bind(x, y)),
            Op::Add(add) => unprepared!(add, add.bind(x, other, y)),
            Op::Softmax(softmax) => unprepared!(softmax, softmax.bind(x, y)),
            Op::L2Normalize(normalize) => unprepared!(l2_normalize, normalize.bind(x, y)),
            Op::Matmul(matmul) => unprepared!(quantized_matmul, matmul.bind(x, other, y)),
            Op::Lstm { lstm, .. } => {
                let Some([hidden, cell]) = state else { return Err(Failure::new(format_args!("no state"))) };
                unprepared!(lstm, lstm.bind(x, other, hidden, cell, y));
            }
            Op::Resize(resize) => unprepared!(resize, resize.bind(x, y)),
            Op::Sum(sum) => unprepared!(sum, sum.bind(x, y)),
            Op::Convert(convert) => unprepared!(convert, convert.bind(x, y)),
            Op::Arithmetic(op) => unprepared!(arithmetic, op.bind(x, other, y)),
            Op::Lookup(lookup) => unprepared!(lookup, lookup.bind(x, other, y)),
            Op::Copy => {
                let step = self.load(bind_map("copy", [x], y)?, case, operands)?;
                self.execute(|machine| match y.dtype() {
                    DType::I8 => machine.copy::<i8>(CopyOp, &step),
                    _ => machine.copy::<i32>(CopyOp, &step),
                })?;
            }
        }
        self.collect(operands, output)?;
        Ok(self.map.overlapped)
    }

    /// Mostly the fastest kernel. But a schedule may choose any that is offered, so all must be exact.
    fn choose(
        &mut self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
    ) -> Result<(B::ConvKernel, BoundConv), Failure> {
        let mut chosen = self.backend.choose_conv(conv, weights);
        if let Some(random) = self.hazards.as_mut()
            && random.one_in(8)
        {
            let mut offered = 0;
            self.backend.offer_convs(conv, weights, &mut |candidate| {
                offered += 1;
                if random.one_in(offered) {
                    chosen = (candidate.kernel, candidate.conv);
                }
            });
            ensure!(offered > 0, "no kernel was offered");
        }
        Ok(chosen)
    }

    /// Lays the memory out and fills it.
    fn load<O: Copy, const N: usize, const R: usize>(
        &mut self,
        bound: Bound<O, N, R>,
        case: &Case<'_>,
        operands: &Operands,
    ) -> Result<Step<O, N, R>, Failure> {
        let mut starts = [0; N];
        self.lay_out(bound.needs(), &bound.overlaps(), operands, &mut starts);
        let Map { packed, arena, scratch, output, .. } = &self.map;
        ensure!(
            arena.end <= self.device.len().min(self.images.before.len()),
            "the case needs {} bytes",
            arena.end
        );

        let image = &mut self.images.before[..arena.end];
        Random::new(arena.end as u32).fill(image);
        for ((start, operand), values) in starts.iter().zip(operands.read()).zip(case.values()) {
            for_each_run(operand, &mut |dense, at| {
                image[start + at..][..dense.len()].copy_from_slice(&values[dense]);
            });
        }
        self.backend.write(&mut part(&mut self.device, 0..arena.end)?, image)?;

        let at = Placement {
            inputs: starts.map(|start| Place::Arena(start - arena.start)),
            output: Place::Arena(output - arena.start),
            scratch: scratch.start - arena.start,
            packed: packed.start,
        };
        Ok(Step::new(bound, at, Regions { arena: arena.len(), constants: arena.start, state: 0 })?)
    }

    fn lay_out(&mut self, needs: Needs, overlaps: &[Overlap], operands: &Operands, starts: &mut [usize]) {
        let mut chance = |times| self.hazards.as_mut().is_some_and(|random| random.one_in(times));
        let (shared, misaligned) = (usize::from(chance(2)) % starts.len(), chance(3));
        let lead = match overlaps[shared] {
            Overlap::InPlace => Some(0),
            Overlap::Lead(bytes) => Some(bytes),
            Overlap::Never | Overlap::Updated | Overlap::Interleaved => None,
        };
        let lead = lead.filter(|&lead| lead < operands.output.bytes() && chance(2));

        let mut end = 0;
        let mut reserve = |bytes: usize, alignment: usize| {
            let skew = self.hazards.as_mut().filter(|_| misaligned).map_or(0, |random| random.size(0..=7));
            let start = (end + GUARD_BYTES).next_multiple_of(REGION_ALIGNMENT) + skew / alignment * alignment;
            end = start + bytes;
            start..end
        };
        let packed = reserve(needs.packed_bytes(), Needs::ALIGNMENT);
        let arena_start = reserve(0, REGION_ALIGNMENT).start;
        let scratch = reserve(needs.scratch_bytes(), Needs::ALIGNMENT);
        let shared_bytes = lead.map_or(0, |lead| lead + operands.inputs[shared].bytes());
        let output = reserve(operands.output.bytes().max(shared_bytes), operands.output.dtype().size()).start;
        for (index, (start, input)) in starts.iter_mut().zip(operands.read()).enumerate() {
            *start = match lead {
                Some(lead) if index == shared => output + lead,
                _ => reserve(input.bytes(), input.dtype().size()).start,
            };
        }
        let arena = arena_start..end + GUARD_BYTES;
        let state =
            starts.get(operands.inputs.len()..).and_then(|rest| rest.try_into().ok()).unwrap_or_default();
        self.map = Map { packed, arena, scratch, output, state, overlapped: lead.is_some() };
    }

    fn execute(
        &mut self,
        work: impl FnOnce(&mut Machine<'_, B>) -> Result<(), B::Error>,
    ) -> Result<(), Failure> {
        let (constants, arena) =
            part(&mut self.device, 0..self.map.arena.end)?.split_at(0, self.map.arena.start)?;
        Ok(work(&mut Machine::new(self.backend, arena, constants.view()))?)
    }

    fn read_back(&mut self, bytes: Range<usize>) -> Result<(), Failure> {
        Ok(self.backend.read(&part(&mut self.device, bytes.clone())?, &mut self.images.after[bytes])?)
    }

    /// Takes the elements of the output and the state, and checks that nothing else but the scratch has changed.
    fn collect(&mut self, operands: &Operands, mut output: &mut [u8]) -> Result<(), Failure> {
        self.read_back(0..self.map.arena.end)?;
        let (Images { before, after }, map) = (&mut *self.images, &self.map);
        for (operand, start) in operands.written().zip([map.output].into_iter().chain(map.state)) {
            for_each_run(operand, &mut |dense, at| {
                let run = start + at..start + at + dense.len();
                output[dense].copy_from_slice(&after[run.clone()]);
                before[run.clone()].copy_from_slice(&after[run]);
            });
            output = &mut output[operand.layout().len() * operand.dtype().size()..];
        }
        before[map.scratch.clone()].copy_from_slice(&after[map.scratch.clone()]);
        let Some(stray) = before[..map.arena.end].iter().zip(after).position(|(old, new)| old != new) else {
            return Ok(());
        };
        Err(Failure::new(format_args!(
            "stray write to byte {stray}; the weights are at {:?}, the scratch at {:?}, the output at {:?}",
            map.packed,
            map.scratch,
            map.output..map.output + operands.output.bytes()
        )))
    }
}

fn part<'a, M: Memory>(
    whole: &'a mut ViewMut<'_, u8, 1, M>,
    bytes: Range<usize>,
) -> Result<ViewMut<'a, u8, 1, M>, Error> {
    Ok(whole.view_mut().split_at(0, bytes.end)?.0.split_at(0, bytes.start)?.1)
}
