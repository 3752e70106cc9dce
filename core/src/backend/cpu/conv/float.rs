//! Convolution of `f32` on processors with vectors: which layers it takes, and how it packs them.
//!
//! The packed form is all `f32`: the panels of each bank of filters, every bias, then the activation's
//! limits. A bank is a group's filters, or all of a depthwise layer's. A panel holds its filters' weights
//! tap by tap, widened and scaled. The last of a bank may be narrow, and stores no more than it has.

use core::fmt;

use super::Panels;
use crate::call::Overlap;
use crate::op::{BoundConv, CheckedWeights, ConvCall, ConvGeometry, Needs};
use crate::{Cpu, DType, Host, KernelSet, ViewMut};

/// The filters of a full panel. A depthwise layer has one panel, of any width.
pub(in crate::backend::cpu) const PANEL: usize = 16;

/// One of [`Cpu`](crate::Cpu)'s vector kernels for `f32`.
#[derive(Clone, Copy, Debug)]
pub struct FloatKernel {
    set: KernelSet,
    panels: Panels,
}

impl FloatKernel {
    /// The kernel with these traits.
    pub const fn new(set: KernelSet, panels: Panels) -> Self {
        Self { set, panels }
    }

    /// The arguments of [`new`](Self::new), for the compiler to print.
    pub const fn parts(&self) -> (KernelSet, Panels) {
        (self.set, self.panels)
    }

    /// `None` if the set has no vectors of floats, or the layer does not suit them.
    #[inline(always)]
    pub(super) fn choose(set: KernelSet, conv: &BoundConv) -> Option<Self> {
        set.has_vectors().then_some(())?;
        let (op, input, output) = (conv.op(), conv.inputs()[0].layout(), conv.output().layout());
        let is_depthwise = op.group_channels == 1 && op.group_filters == 1 && input.strides()[3] == 1;
        let panels = if is_depthwise && op.groups > 1 { Panels::Depthwise } else { Panels::Dense };
        let suits = conv.output().dtype() == DType::F32 && (output.strides()[3] == 1 || op.filters() == 1);
        suits.then_some(Self { set, panels })
    }

    pub(super) const fn attach(conv: BoundConv) -> BoundConv {
        let floats = conv.op().filters() * (conv.op().depth() + 1) + 2;
        conv.for_kernel(Needs::new(floats * size_of::<f32>(), 0), [Overlap::Never])
    }

    pub(super) fn pack(
        &self,
        conv: &ConvGeometry,
        weights: &CheckedWeights<'_>,
        words: &mut [i32],
    ) -> Option<()> {
        let (filters, depth) = (conv.filters(), conv.depth());
        let (panels, rest) =
            bytemuck::must_cast_slice_mut::<_, f32>(words).split_at_mut_checked(filters * depth)?;
        let panels = ViewMut::from(panels).grid_mut();
        let (biases, limits) = rest.split_last_chunk_mut()?;
        *limits = weights.activation().limits().into();
        let (bank, width) = match self.panels {
            Panels::Dense => (conv.group_filters, PANEL),
            Panels::Depthwise => (filters, filters),
        };
        for (channel, bias) in biases.iter_mut().enumerate() {
            // Sums start from the bias. `Reference`'s start from zero, which loses the sign of a zero.
            *bias = 0.0 + weights.float_bias(channel);
            let filter = channel.checked_rem(bank)?;
            let lane = filter.checked_rem(width)?;
            let (first, pitch) = ((channel - lane) * depth + lane, width.min(bank - (filter - lane)));
            weights.write_real_filter(channel, panels.select(0, first, depth, pitch)?)?;
        }
        Some(())
    }

    /// `None` if `cpu` cannot run the set.
    #[inline(always)]
    pub(super) fn run(&self, cpu: &Cpu, call: ConvCall<'_, Host>) -> Option<()> {
        cpu.kernels.includes(self.set).then_some(())?;
        core::cfg_select! {
            float_vectors => crate::backend::cpu::float_vectors::conv::run(cpu, self.panels, call),
            _ => { let _ = call; None }
        }
    }
}

impl fmt::Display for FloatKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} float32 {}", self.set, self.panels)
    }
}
