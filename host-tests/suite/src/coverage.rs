//! Which convolution kernels the cases reached. The list of kernels is the core's own tables.

use core::fmt;

use tensorlet::KernelSet;
use tensorlet::hook::{BoundConv, ConvKernel, Family, Nest, OutputStage, Scales};

use crate::Failure;
use crate::failure::ensure;
use crate::layer_kinds::{self, Layer};

/// The int8 kernels of one nest and output stage, which run most models, need this many cases between them.
const ENOUGH_CASES: u32 = 100;
/// The same for each of those kernels, each way of packing its weights, and each kind of layer.
pub(crate) const ENOUGH_OF_A_KIND: u32 = 10;
/// The same for each kind of layer on each vector, sliding or Winograd kernel.
const ENOUGH_FOR_VECTORS: u32 = 5;

/// No set has more kernels, those that it falls back on included.
const MAX_KERNELS: usize = 80;

/// A board runs only its own set, and its image has no room for the tables of the others.
pub(crate) fn kernels_of(set: KernelSet) -> impl Iterator<Item = &'static ConvKernel> + Clone {
    if crate::sizes::ON_HOST { set.conv_kernels() } else { KernelSet::NATIVE.conv_kernels() }
}

/// The number of cases for each kernel of a set.
pub struct Coverage {
    set: KernelSet,
    counts: [Count; MAX_KERNELS],
}

#[derive(Clone, Copy, Default)]
struct Count {
    cases: u32,
    shared_scale: u32,
    /// A kernel that requantises for itself can take a dead channel only as a constant.
    dead_channel: u32,
    /// For each of [`layer_kinds::of`] its family.
    kinds: [u16; layer_kinds::MAX_KINDS],
}

impl Coverage {
    pub(crate) fn new(set: KernelSet) -> Self {
        Self { set, counts: [Count::default(); _] }
    }

    fn kernels(&self) -> impl Iterator<Item = (&'static ConvKernel, &Count)> {
        kernels_of(self.set).zip(&self.counts)
    }

    pub(crate) fn record(&mut self, chosen: &ConvKernel, conv: &BoundConv, has_dead_channel: bool) {
        let layer = Layer::new(chosen.spec(), conv);
        for (_, count) in
            kernels_of(self.set).zip(&mut self.counts).filter(|(kernel, _)| kernel.name() == chosen.name())
        {
            count.cases += 1;
            count.shared_scale += u32::from(chosen.spec().scales == Scales::Shared);
            count.dead_channel += u32::from(has_dead_channel);
            for (cases, (_, is_kind)) in count.kinds.iter_mut().zip(layer_kinds::of(chosen.spec().family)) {
                *cases = cases.saturating_add(is_kind(&layer).into());
            }
        }
    }

    /// # Errors
    /// If one of the set's kernels was hardly reached, with some kind of layer, or what it falls back on was.
    pub fn check(&self) -> Result<(), Failure> {
        self.check_own()?;
        self.check_fallbacks()
    }

    pub(crate) fn check_own(&self) -> Result<(), Failure> {
        ensure!(kernels_of(self.set).count() <= MAX_KERNELS, "the set has too many kernels to count");
        // No case has room for a deep filter, so `core/tests/api/overflow.rs` runs each of those kernels.
        for (kernel, count) in
            self.kernels().filter(|(it, _)| it.set() == self.set.name() && !it.spec().is_deep)
        {
            self.check_kernel(kernel, count)?;
        }
        Ok(())
    }

    fn check_fallbacks(&self) -> Result<(), Failure> {
        let fallbacks =
            self.total(&|it| it.set() != self.set.name() && it.spec().family == Family::Int8, &|it| it.cases);
        let is_alone = self.kernels().all(|(kernel, _)| kernel.set() == self.set.name());
        ensure!(
            is_alone || fallbacks >= ENOUGH_OF_A_KIND,
            "only {fallbacks} cases fell back on the portable kernels"
        );
        Ok(())
    }

    fn check_kernel(&self, kernel: &ConvKernel, count: &Count) -> Result<(), Failure> {
        let (spec, cases) = (kernel.spec(), count.cases);
        let is_relative = |it: &ConvKernel| it.set() == kernel.set() && it.spec().family == spec.family;
        let is_alike = |it: &ConvKernel| is_relative(it) && it.spec().nest == spec.nest;
        let hardly = |cases: u32, enough: u32, what: &str| {
            ensure!(cases >= enough, "kernel {kernel} was hardly reached: {cases} cases {what}");
            Ok::<_, Failure>(())
        };
        hardly(cases, if spec.family == Family::Int8 { ENOUGH_OF_A_KIND } else { 1 }, "in all")?;
        match spec.family {
            Family::Int8 => {
                let total = |of: &dyn Fn(&Count) -> u32| {
                    self.total(&|it| is_alike(it) && it.spec().stage == spec.stage, of)
                };
                hardly(total(&|it| it.cases), ENOUGH_CASES, "of its nest and output stage")?;
                hardly(total(&|it| it.cases - it.shared_scale), ENOUGH_OF_A_KIND, "with scales per channel")?;
                hardly(total(&|it| it.dead_channel), ENOUGH_OF_A_KIND, "with a dead channel")?;
                if spec.nest == Nest::Gemv || spec.stage == OutputStage::Accumulators {
                    hardly(total(&|it| it.shared_scale), ENOUGH_OF_A_KIND, "with a shared scale")?;
                }
            }
            Family::Direct => {
                let total = self.total(
                    &|it| {
                        it.spec().family == spec.family
                            && (it.spec().nest, it.spec().weights) == (spec.nest, spec.weights)
                    },
                    &|it| it.cases,
                );
                hardly(total, ENOUGH_OF_A_KIND, "of its nest and type of weights")?;
            }
            Family::GemvF32 | Family::VectorMixed => hardly(cases, ENOUGH_OF_A_KIND, "in all")?,
            Family::Mixed
            | Family::VectorI8
            | Family::SlidingI8
            | Family::StripsI8
            | Family::WinogradI8
            | Family::VectorF32
            | Family::WinogradF32 => {}
        }
        for (index, &(kind, _)) in layer_kinds::of(spec.family).iter().enumerate() {
            match spec.family {
                // This set hands those layers to its mixed-precision kernel, which has the same kind.
                Family::Int8 if self.set == KernelSet::Dsp && kind == layer_kinds::MULTIPLIER => {}
                // Their windows are 3x3 alone.
                Family::SlidingI8
                    if matches!(self.set, KernelSet::Dsp | KernelSet::Armv6m)
                        && kind == layer_kinds::FOLDED_ROW => {}
                // It has no panels.
                Family::VectorF32 if spec.nest == Nest::Gemv => {}
                Family::VectorI8
                | Family::SlidingI8
                | Family::StripsI8
                | Family::WinogradI8
                | Family::VectorF32 => hardly(count.kinds[index].into(), ENOUGH_FOR_VECTORS, kind)?,
                _ => hardly(self.total(&is_relative, &|it| it.kinds[index].into()), ENOUGH_OF_A_KIND, kind)?,
            }
        }
        Ok(())
    }

    fn total(&self, is_counted: &dyn Fn(&ConvKernel) -> bool, of: &dyn Fn(&Count) -> u32) -> u32 {
        self.kernels().filter(|(kernel, _)| is_counted(kernel)).map(|(_, count)| of(count)).sum()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cases for each convolution kernel")?;
        self.kernels().try_for_each(|(kernel, Count { cases, .. })| write!(f, "\n{cases:>9} {kernel}"))
    }
}
