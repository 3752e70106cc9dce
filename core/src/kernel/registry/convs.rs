//! Offers the rows that accept a convolution, and runs the one that was chosen.

use super::{KernelSet, Processor};
use crate::Host;
use crate::kernel::isa::portable;
use crate::kernel::nest::row::{ConvKernel, Problem};
use crate::kernel::nest::spec::Scales;
use crate::op::{BoundConv, CheckedWeights, ConvCall};

/// A kernel `K` that can run a layer, and what it would cost.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<K> {
    /// The kernel.
    pub kernel: K,
    /// The layer, with the kernel's packed size, workspace and overlap.
    pub conv: BoundConv,
    /// A rough count, which only ranks the candidates for one layer.
    pub cycles: u64,
}

type Tables = &'static [&'static [ConvKernel]];

fn rows(tables: Tables) -> impl Iterator<Item = &'static ConvKernel> + Clone {
    tables.iter().copied().flatten()
}

/// Asks a row only if it would beat the best so far, since accepting may read all the weights.
fn fastest(
    tables: Tables,
    conv: &BoundConv,
    weights: &CheckedWeights<'_>,
    rank: &dyn Fn(&ConvKernel) -> u64,
) -> (ConvKernel, BoundConv) {
    let (problem, mut best) = (Problem::new(conv, weights), None);
    for row in rows(tables) {
        let rank = rank(row);
        if best.is_none_or(|(least, _)| rank < least) {
            best = row.accepting(&problem).map(|kernel| (rank, kernel)).or(best);
        }
    }
    // Every set has rows for all the types that checked weights allow. This one would refuse to pack.
    let kernel =
        best.map_or(portable::table::portable_i8_direct_nx8::kernel(Scales::PerChannel), |best| best.1);
    (kernel, kernel.attach(*conv))
}

impl KernelSet {
    /// Every convolution kernel that the set may choose, those that it falls back on included.
    #[doc(hidden)]
    #[inline(always)]
    pub fn conv_kernels(self) -> impl Iterator<Item = &'static ConvKernel> + Clone {
        rows(self.conv_tables())
    }

    /// Each kernel that is exact for the layer, in the order of the tables.
    pub(crate) fn candidates(
        self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
        offer: &mut dyn FnMut(Candidate<ConvKernel>),
    ) {
        let problem = Problem::new(conv, weights);
        for kernel in self.conv_kernels().filter_map(|row| row.accepting(&problem)) {
            offer(Candidate { kernel, conv: kernel.attach(*conv), cycles: kernel.cycles(conv) });
        }
    }

    /// The first of those with the fewest cycles.
    pub(crate) fn fastest_conv(
        self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
    ) -> (ConvKernel, BoundConv) {
        fastest(self.conv_tables(), conv, weights, &|row| row.cycles(conv))
    }
}

impl Processor {
    /// As [`KernelSet::fastest_conv`], but a build with no vectors reads only its own set's tables, so that
    /// firmware which prepares its own weights links no other set's packers.
    pub(crate) fn fastest_conv(
        self,
        conv: &BoundConv,
        weights: &CheckedWeights<'_>,
    ) -> (ConvKernel, BoundConv) {
        if cfg!(int8_vectors) {
            return self.set().fastest_conv(conv, weights);
        }
        // After stepping down, the native set's own rows come last, for the types that only they take.
        let is_avoided = |row: &ConvKernel| {
            self.set() != KernelSet::NATIVE && row.set() == const { KernelSet::NATIVE.name() }
        };
        let rank = |row: &ConvKernel| if is_avoided(row) { u64::MAX } else { row.cycles(conv) };
        fastest(const { KernelSet::NATIVE.conv_tables() }, conv, weights, &rank)
    }

    /// `None` if this processor lacks the kernel's set.
    #[inline(always)]
    pub(crate) fn conv(self, kernel: &ConvKernel, call: ConvCall<'_, Host>) -> Option<()> {
        if cfg!(int8_vectors) && !self.set().includes(kernel.set()) {
            return None;
        }
        // SAFETY: a build with no vectors has entries only for sets that all its processors have.
        unsafe { kernel.run(call) }
    }
}
