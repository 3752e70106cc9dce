//! Safe code can pair a convolution with any kernel, any needs, any packed bytes and any overlap, by way of
//! `tensorlet::hook`. The result may then be anything, but the kernel must keep within its buffers.

use tensorlet::hook::{BoundConv, ConvKernel, Execute, Overlap, Scales};
use tensorlet::op::Needs;
use tensorlet::{Cpu, ErrorKind, KernelSet};

use super::placed::Placed;
use crate::case::Case;
use crate::coverage::kernels_of;
use crate::{Failure, Random};

/// Says whether it was refused.
pub(super) fn run(
    cpu: &mut Cpu,
    mut placed: Placed<'_, '_>,
    case: &Case<'_>,
    (chosen, conv): (ConvKernel, BoundConv),
    random: &mut Random,
) -> Result<bool, Failure> {
    let kernel = if random.one_in(3) { chosen } else { any_kernel(random, cpu.kernels(), &chosen) };
    // What a kernel asks for itself lets it get the furthest.
    let needs = if random.one_in(4) { conv.needs() } else { kernel.attach(conv).needs() };
    let [packed, scratch] = [needs.packed_bytes(), needs.scratch_bytes()].map(|bytes| {
        let words = bytes.min(placed.room()) / 4;
        4 * match random.int(0..=7) {
            0 => random.size(0..=words),
            1 => words.saturating_sub(random.size(1..=4)),
            _ => words,
        }
    });
    let in_place = random.one_in(6);
    let overlap = if in_place { Overlap::InPlace } else { Overlap::Never };
    let conv = conv.for_kernel(Needs::new(packed, scratch), [overlap]);

    match random.int(0..=3) {
        0 => placed.packed(packed)?.fill(random.pick(&[0, 0x7f, 0x80, 0xff])),
        _ => random.fill(placed.packed(packed)?),
    }
    let outcome = placed.call(&conv, case, in_place, |call| cpu.run_conv(&kernel, call))?;
    placed.check_gaps(case).map_err(|why| Failure::new(format_args!("misusing {kernel}, {why}")))?;
    match outcome {
        Err(error) if !matches!(error.kind(), ErrorKind::WrongKernel) => Err(error.into()),
        _ => Ok(outcome.is_err()),
    }
}

/// Mostly one of the set, for the chosen one's family and input, since any other is soon refused.
fn any_kernel(random: &mut Random, set: KernelSet, chosen: &ConvKernel) -> ConvKernel {
    let set = if random.one_in(8) { random.pick(KernelSet::ALL) } else { set };
    let kind = |kernel: &ConvKernel| (kernel.spec().family, kernel.spec().input);
    let takes_any = random.one_in(3);
    let mut kernels = kernels_of(set).filter(|kernel| takes_any || kind(kernel) == kind(chosen));
    let index = random.size(0..=kernels.clone().count().saturating_sub(1));
    let scales = random.pick(&[Scales::PerChannel, Scales::PerChannel, Scales::Shared]);
    kernels.nth(index).unwrap_or(chosen).with_scales(scales)
}
