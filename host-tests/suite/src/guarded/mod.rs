//! Runs `Cpu` with every buffer against inaccessible memory, where even a read past it faults.

mod misuse;
mod placed;

use core::fmt;

use tensorlet::hook::Operand;
use tensorlet::{Cpu, Error, MAX_RANK, Reference};

pub(crate) use self::placed::Edge;
use self::placed::Placed;
pub use self::placed::{SLOTS, Slots};
use crate::case::{Case, Op, Operands};
use crate::check::compare;
use crate::failure::ensure;
use crate::generate::{FAMILIES, VAST};
use crate::{Failure, Memory, Random, Workspace};

/// What [`check_guarded`] ran.
#[derive(Debug, Default)]
pub struct Guarded {
    cases: u32,
    misuses_run: u32,
    misuses_refused: u32,
}

/// Runs `cases` cases of each op with its buffers at the end of their slots, and again at the start.
/// Each convolution is then misused in ways that safe code can arrange. A slot has at least
/// [`DEVICE_BYTES`](crate::DEVICE_BYTES) for each thread.
///
/// # Errors
/// If the two runs differ, if one writes a gap of its output, or if few misuses ran or few were refused.
pub fn check_guarded(
    mut cpu: Cpu,
    mut slots: Slots<'_>,
    cases: u32,
    memory: &mut Memory,
) -> Result<Guarded, Failure> {
    let Workspace { values, expected, got, .. } = &mut memory.workspace;
    let mut guarded = Guarded::default();
    for seed in 0..cases {
        for (index, family) in FAMILIES.iter().chain(&VAST).enumerate() {
            let mut run = || {
                let (mut case, random) =
                    (family.case(seed, values)?, &mut Random::new(seed << 8 | index as u32));
                if random.one_in(4) {
                    case.operands = with_any_unused_strides(random, &case.operands)?;
                }
                let bytes = case.output_bytes();
                Placed::new(&mut slots, Edge::End).run(&mut cpu, &case, got)?;
                Placed::new(&mut slots, Edge::Start).run(&mut cpu, &case, expected)?;
                compare(&case, &got[..bytes], &expected[..bytes], false)?;
                // `check` holds the other families to the reference.
                if index >= FAMILIES.len() {
                    Placed::new(&mut slots, Edge::End).run(&mut Reference, &case, expected)?;
                    compare(&case, &got[..bytes], &expected[..bytes], false)?;
                }
                guarded.cases += 1;
                guarded.misuse(&mut cpu, &mut slots, &case, random)
            };
            run()
                .map_err(|why| Failure::new(format_args!("{}, seed {seed}, guarded: {why}", family.name)))?;
        }
    }
    ensure!(guarded.misuses_run.min(guarded.misuses_refused) >= cases, "too few misuses: {guarded}");
    Ok(guarded)
}

impl Guarded {
    fn misuse(
        &mut self,
        cpu: &mut Cpu,
        slots: &mut Slots<'_>,
        case: &Case<'_>,
        random: &mut Random,
    ) -> Result<(), Failure> {
        let Op::Conv { conv, weights, .. } = case.op else { return Ok(()) };
        let conv = conv.bind(&case.operands.inputs[0], &case.operands.output)?;
        let chosen = tensorlet::hook::Kernels::choose_conv(cpu, &conv, &weights.check(&conv)?);
        for edge in Edge::BOTH {
            let was_refused = misuse::run(cpu, Placed::new(slots, edge), case, chosen, random)?;
            *if was_refused { &mut self.misuses_refused } else { &mut self.misuses_run } += 1;
        }
        Ok(())
    }
}

impl fmt::Display for Guarded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cases, misuses_run, misuses_refused } = self;
        write!(
            f,
            "{cases} cases ran against guards; {misuses_run} misuses ran, and {misuses_refused} were refused"
        )
    }
}

/// No index multiplies the stride of an axis of length 1, nor any of an empty tensor's.
fn with_any_unused_strides(random: &mut Random, operands: &Operands) -> Result<Operands, Error> {
    let mut redraw = |operand: &Operand| {
        let (layout, first) = (operand.layout(), MAX_RANK - operand.rank());
        let (dims, mut strides) = (layout.dims(), layout.strides());
        for (stride, dim) in strides.iter_mut().zip(dims) {
            if dim == 1 {
                *stride = random.pick(&[isize::MIN, -1, 0, 1, isize::MAX]);
            } else if layout.is_empty() && *stride != 1 {
                *stride = isize::MAX;
            }
        }
        Operand::strided(operand.dtype(), &dims[first..], &strides[first..])
    };
    let [first, second] = &operands.inputs;
    Ok(Operands { inputs: [redraw(first)?, redraw(second)?], output: redraw(&operands.output)?, ..*operands })
}
