//! A convolution kernel as a value: one row of an instruction set's table.

use core::fmt;

use super::axis::is_pointwise;
use super::spec::{Scales, Spec};
use crate::call::{as_words, completed};
use crate::op::{BoundConv, CheckedWeights, ConvCall, ConvGeometry};
use crate::{DType, Error, Host, ViewMut};

/// Runs a whole convolution, or gives `None` if the call is not for this kernel.
///
/// # Safety
/// The processor has the instructions of the kernel's set.
pub(crate) type Entry = unsafe fn(Scales, ConvCall<'_, Host>) -> Option<()>;

/// One of [`Cpu`](crate::Cpu)'s convolution kernels.
#[derive(Clone, Copy)]
pub struct ConvKernel {
    set: &'static str,
    name: &'static str,
    spec: Spec,
    /// `None` if this build cannot run the set.
    entry: Option<Entry>,
    /// `None` in generated code, so that firmware links no packer and no chooser.
    planning: Option<&'static Planning>,
}

/// The half of a row that chooses and packs. It builds on every host, for every set.
pub(crate) struct Planning {
    /// Rough cycles for 16 multiply-adds, and for requantising one output. They rank one set's kernels.
    pub(crate) cycles: [u8; 2],
    /// What the row asks of a layer beyond what its family does.
    pub(crate) suits: fn(&ConvGeometry) -> bool,
    /// The scales to pack, if the kernel gives `Reference`'s result for every input of the layer.
    pub(crate) accepts: fn(&Spec, &Problem<'_, '_>) -> Option<Scales>,
    pub(crate) attach: fn(&Spec, BoundConv) -> BoundConv,
    pub(crate) pack: fn(&Spec, &BoundConv, &CheckedWeights<'_>, &mut [i32]) -> Option<()>,
}

/// A layer that needs a kernel.
pub(crate) struct Problem<'a, 'w> {
    pub(crate) conv: &'a BoundConv,
    pub(crate) weights: &'a CheckedWeights<'w>,
    /// [`CheckedWeights::can_overflow`], which every row asks and which may read all the weights.
    pub(crate) can_overflow: bool,
}

impl<'a, 'w> Problem<'a, 'w> {
    pub(crate) fn new(conv: &'a BoundConv, weights: &'a CheckedWeights<'w>) -> Self {
        Self { conv, weights, can_overflow: weights.can_overflow() }
    }

    /// The types of the input, the weights and the output.
    pub(crate) fn dtypes(&self) -> [DType; 3] {
        [self.conv.inputs()[0].dtype(), self.weights.stored(), self.conv.output().dtype()]
    }

    /// The scales as the weights came with them.
    pub(crate) fn scales(&self) -> Scales {
        if self.weights.shares_scale() { Scales::Shared } else { Scales::PerChannel }
    }

    /// Whether the input channels of a group are adjacent in memory.
    pub(crate) fn reads_adjacent(&self) -> bool {
        self.conv.op().group_channels == 1 || self.conv.inputs()[0].layout().strides()[3] == 1
    }

    /// Whether the output channels of a group are adjacent in memory.
    pub(crate) fn writes_adjacent(&self) -> bool {
        self.conv.op().group_filters == 1 || self.conv.output().layout().strides()[3] == 1
    }

    /// Whether all the output channels are, across groups too.
    pub(crate) fn writes_all_adjacent(&self) -> bool {
        self.conv.op().filters() == 1 || self.conv.output().layout().strides()[3] == 1
    }

    /// Whether the layer is a fully connected one on a single row, which uses each weight once.
    pub(crate) fn is_one_row(&self) -> bool {
        let conv = self.conv.op();
        self.conv.output().layout().len() == conv.filters()
            && conv.groups == 1
            && conv.axes.iter().all(is_pointwise)
    }

    /// Whether any weight is -128, which TFLite's int8 scheme leaves out but some converters write.
    pub(crate) fn has_lowest_weight(&self) -> bool {
        (0..self.conv.op().filters()).any(|channel| self.weights.filter(channel).any(|it| it == i8::MIN))
    }
}

impl ConvKernel {
    #[inline(always)]
    pub(crate) const fn new(set: &'static str, name: &'static str, spec: Spec, entry: Option<Entry>) -> Self {
        Self { set, name, spec, entry, planning: None }
    }

    pub(crate) const fn with_planning(self, planning: &'static Planning) -> Self {
        Self { planning: Some(planning), ..self }
    }

    /// The same kernel, for weights that are packed with these scales.
    pub const fn with_scales(self, scales: Scales) -> Self {
        Self { spec: self.spec.with_scales(scales), ..self }
    }

    /// The name of the set whose table has it.
    pub const fn set(&self) -> &'static str {
        self.set
    }

    /// Its set, types and tile, which is also its module in `hook::kernels`.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Its types and form.
    pub const fn spec(&self) -> &Spec {
        &self.spec
    }

    /// A rough count of the cycles that it takes for `conv`.
    pub(crate) fn cycles(&self, conv: &BoundConv) -> u64 {
        let [multiply, requantize] = self.planning.map_or([u8::MAX; 2], |it| it.cycles).map(u64::from);
        let sixteenths = multiply * conv.op().depth() as u64 + 16 * requantize;
        // An empty layer ranks the kernels as any other does.
        sixteenths.saturating_mul(conv.output().layout().len().max(16) as u64) / 16
    }

    /// The kernel with the scales that it would pack, if it can run the layer.
    pub(crate) fn accepting(&self, problem: &Problem<'_, '_>) -> Option<Self> {
        let planning = self.planning.filter(|planning| (planning.suits)(problem.conv.op()))?;
        Some(self.with_scales((planning.accepts)(&self.spec, problem)?))
    }

    /// Records on `conv` the kernel's packed size, workspace and overlap. A kernel that generated code
    /// named cannot do so at run time, and leaves `conv` as it is.
    pub fn attach(&self, conv: BoundConv) -> BoundConv {
        self.planning.map_or(conv, |planning| (planning.attach)(&self.spec, conv))
    }

    /// Writes the weights as this kernel reads them. It works for any set, on any machine.
    pub fn pack(
        &self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        mut packed: ViewMut<'_, u8, 1>,
    ) -> Result<(), Error> {
        let pack = |(planning, words): (&Planning, _)| (planning.pack)(&self.spec, conv, weights, words);
        completed("conv", self.planning.zip(as_words(&mut packed)).and_then(pack))
    }

    /// # Safety
    /// If this build has the kernel's set, so has the processor.
    #[inline(always)]
    pub(crate) unsafe fn run(&self, call: ConvCall<'_, Host>) -> Option<()> {
        // SAFETY: the caller's promise, since only a set that is built has entries.
        unsafe { self.entry?(self.spec.scales, call) }
    }
}

impl fmt::Display for ConvKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl fmt::Debug for ConvKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(self.name).field(&self.spec.scales).finish()
    }
}
