//! Softmax, layer norm and RMS norm of floats.

use bytemuck::{Pod, Zeroable};
use tensorlet::DType;
use tensorlet::hook::AlongCall;

use super::teams::{MAX_THREADS, Teams, up_to_a_warp};
use super::walk::{Loop, Nest, PACKET_BYTES, Walk, addresses, are_aligned};
use crate::launch::{Module, module, narrow};
use crate::overflow::OverflowWatch;
use crate::{Cuda, Device, Error, Result};

static NORM: Module = module!("norm");
static SOFTMAX: Module = module!("softmax");

/// The elements that a thread holds.
const HELD: u32 = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Normalization<const N: usize> {
    starts: Walk<N>,
    addresses: [u64; N],
    steps: [i64; N],
    teams: Teams,
    watch: OverflowWatch,
    len: u32,
    epsilon: f32,
}

/// How a team reads its line.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    /// Once, a packet at a time.
    Packed,
    /// Once, an element at a time.
    Strided,
    /// Once for each use, since it does not fit in the team's registers.
    Long,
}

/// An op's kernels for `f16` and for `f32`, in each [`Form`].
struct Family {
    op: &'static str,
    module: &'static Module,
    kernels: [[&'static str; 3]; 2],
}

macro_rules! family {
    ($module:ident, $op:literal) => {
        Family { op: $op, module: &$module, kernels: [family!($op, "_f16"), family!($op, "_f32")] }
    };
    ($op:literal, $type:literal) => {
        [concat!($op, $type, "_packed"), concat!($op, $type, "_strided"), concat!($op, $type, "_long")]
    };
}

/// `adjacent` lines are nearer to each other in memory than a line's elements are. A team spans fewer of them if
/// that lets it hold its line, but enough to use whole sectors of memory.
fn share(len: u32, adjacent: u32, has_packets: bool) -> (Form, Teams) {
    const FEWEST_ADJACENT: u32 = 8;
    let (needed, adjacent) = (len.div_ceil(HELD).next_power_of_two(), up_to_a_warp(adjacent));
    let adjacent = adjacent.min((MAX_THREADS / needed).max(FEWEST_ADJACENT));
    let members = needed.min(MAX_THREADS / adjacent);
    let form = match has_packets {
        _ if members < needed => Form::Long,
        true => Form::Packed,
        false => Form::Strided,
    };
    (form, Teams::new(adjacent, members))
}

impl Cuda {
    pub(crate) fn launch_float_softmax(&self, call: &AlongCall<'_, 1, Device>) -> Result<()> {
        // SAFETY: both operands have one type.
        unsafe { self.normalize::<1, 2>(family!(SOFTMAX, "softmax"), 0.0, call) }
    }

    pub(crate) fn launch_log_softmax(&self, call: &AlongCall<'_, 1, Device>) -> Result<()> {
        // SAFETY: both operands have one type.
        unsafe { self.normalize::<1, 2>(family!(SOFTMAX, "log_softmax"), 0.0, call) }
    }

    pub(crate) fn launch_layer_norm(&self, epsilon: f64, call: &AlongCall<'_, 3, Device>) -> Result<()> {
        // SAFETY: every operand has one type.
        unsafe { self.normalize::<3, 4>(family!(NORM, "layer_norm"), epsilon as f32, call) }
    }

    pub(crate) fn launch_rms_norm(&self, epsilon: f64, call: &AlongCall<'_, 2, Device>) -> Result<()> {
        // SAFETY: every operand has one type.
        unsafe { self.normalize::<2, 3>(family!(NORM, "rms_norm"), epsilon as f32, call) }
    }

    /// # Safety
    /// The kernels take a `Normalization<N>`, and every operand has the output's type.
    unsafe fn normalize<const INPUTS: usize, const N: usize>(
        &self,
        Family { op, module, kernels: [of_f16, of_f32] }: Family,
        epsilon: f32,
        call: &AlongCall<'_, INPUTS, Device>,
    ) -> Result<()> {
        let (bound, dtype) = (call.bound(), call.bound().output().dtype());
        let kernels = match dtype {
            DType::F16 => of_f16,
            DType::F32 => of_f32,
            _ => return Err(Error::Unsupported { op, dtype }),
        };
        let watch = self.overflow_watch_for(dtype)?;
        let mut loops = Loop::<N>::over(bound, bound.output());
        let along = std::mem::replace(&mut loops[bound.op().0], Loop::ONCE);
        let spacing = |each: &Loop<N>| each.strides[1].unsigned_abs();
        let nest = Nest::new(loops, spacing);
        let (starts, len) = (nest.walk(op)?, narrow(op, "the number of elements", along.len)?);
        let adjacent = if spacing(&nest.0[0]) < spacing(&along) { nest.0[0].len as u32 } else { 1 };
        self.with_pointers(call, |pointers| {
            let addresses: [u64; N] = addresses(&pointers);
            let is_aligned =
                |i: usize| are_aligned(addresses[i], nest.0.map(|it| it.strides[i]), PACKET_BYTES);
            let has_packets = along.strides == [dtype.size() as i64; N]
                && (along.len * dtype.size()).is_multiple_of(PACKET_BYTES)
                && (0..N).all(is_aligned);
            let (form, teams) = share(len, adjacent, has_packets);
            let launch = teams.covering(module, kernels[form as usize], starts.count);
            let parameters =
                Normalization { starts, addresses, steps: along.strides, teams, watch, len, epsilon };
            // SAFETY: the loops are the operands' own, and suit the form. The rest is the caller's promise.
            unsafe { self.launch(launch, &parameters) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Form, Teams, share};

    #[test]
    fn a_team_is_as_small_as_can_hold_its_line() {
        assert_eq!(share(16, 8400, false), (Form::Strided, Teams::new(32, 1)));
        assert_eq!(share(384, 1, true), (Form::Packed, Teams::new(1, 32)));
        assert_eq!(share(1000, 64, false), (Form::Strided, Teams::new(16, 64)));
        assert_eq!(share(5000, 64, false), (Form::Long, Teams::new(8, 128)));
        assert_eq!(share(32_000, 1, true), (Form::Long, Teams::new(1, 1024)));
    }
}
