//! Makes the plan for a schedule. Asking for a layer's kernels reads all its weights, so the answers are kept.

use std::any::Any;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use tensorlet::hook::{Candidate, ConvKernel, Kernels};

use crate::graph::{Graph, Node, Op};
use crate::host_memory::HostMemory;
use crate::plan::{Layer, Plan, Settings};
use crate::schedule::{self, Banding};

#[derive(Clone)]
pub(crate) struct Schedule<'g> {
    /// For each node, the rank of its kernel among those [offered](Trials::offers), or 0 if it has none.
    pub(crate) ranks: Vec<usize>,
    /// In order.
    pub(crate) bandings: Vec<Rc<Banding<'g>>>,
}

pub(crate) struct Trial<'g> {
    pub(super) schedule: Schedule<'g>,
    pub(crate) plan: Plan<'static>,
}

pub(crate) struct Trials<'g, K: Kernels> {
    /// It has no subgraphs and no bands.
    pub(super) graph: &'g Graph,
    pub(super) settings: Settings,
    pub(super) kernels: &'g K,
    /// For each node, fastest first.
    pub(crate) offers: Vec<Vec<Candidate<K::ConvKernel>>>,
    /// How many times each node runs.
    iterations: Vec<u64>,
    /// By the whole node, the rank of its kernel, and the part's shape.
    parts: HashMap<(usize, usize, String), Part<K>>,
    /// A number for each set of packed weights that a part has.
    packings: HashMap<Vec<u8>, usize>,
    planned_layers: usize,
}

/// The kernel of a convolution's part, and the number of its packed weights if the host can make them.
type Part<K> = (Candidate<<K as Kernels>::ConvKernel>, Option<usize>);

impl<'g, K: Kernels> Trials<'g, K> {
    pub(crate) fn new(graph: &'g Graph, settings: Settings, kernels: &'g K) -> Self {
        let offers = graph.nodes.iter().map(|node| schedule::ranked_convs(kernels, node)).collect();
        let mut iterations = vec![1; graph.nodes.len()];
        graph
            .repeats
            .iter()
            .for_each(|repeat| iterations[repeat.body.clone()].fill(repeat.iterations as u64));
        let (parts, packings) = Default::default();
        Self { graph, settings, kernels, offers, iterations, parts, packings, planned_layers: 0 }
    }

    pub(crate) fn fastest(&self) -> Schedule<'g> {
        Schedule { ranks: vec![0; self.offers.len()], bandings: Vec::new() }
    }

    /// Whether the search should wind up, so that a vast graph is not planned hundreds of times.
    pub(super) fn are_many(&self) -> bool {
        const MAX_PLANNED_LAYERS: usize = 100_000;
        self.planned_layers > MAX_PLANNED_LAYERS
    }

    /// The estimate for all the iterations of a node. It is 0 where there is no choice of kernel.
    pub(super) fn cycles(&self, node: usize, rank: usize) -> u64 {
        self.offers[node].get(rank).map_or(0, |offer| offer.cycles.saturating_mul(self.iterations[node]))
    }

    /// `None` if the core refuses some layer of it.
    pub(crate) fn plan(&mut self, schedule: Schedule<'g>) -> Option<Trial<'g>> {
        let bandings: Vec<_> = schedule.bandings.iter().map(|banding| &**banding).collect();
        let (graph, sources) = schedule::run_in_bands(self.graph, &bandings)?;
        let mut is_part = vec![false; graph.nodes.len()];
        graph.bands.iter().for_each(|bands| is_part[bands.nodes.clone()].fill(true));
        let mut layers = Vec::new();
        for ((node, source), is_part) in graph.nodes.iter().zip(sources).zip(is_part) {
            let rank = schedule.ranks[source];
            let (offer, packing) = match (&node.op, self.offers[source].get(rank)) {
                (Op::Conv(_), Some(_)) if is_part => self.part(node, source, rank)?,
                (Op::Conv(_), Some(&offer)) => (offer, None),
                _ => {
                    layers.push(Layer::new(node, self.kernels).ok()?);
                    continue;
                }
            };
            let mut layer = Layer::with_kernel(node, offer);
            layer.faster_kernel = (rank > 0).then(|| self.offers[source][0].kernel.to_string());
            layer.packing = packing;
            layers.push(layer);
        }
        self.planned_layers += layers.len();
        let plan = Plan::of_layers(graph, layers, self.settings, self.kernels).ok()?;
        Some(Trial { schedule, plan })
    }

    /// A part keeps the kernel of its `whole` node if it can, since the parts then mostly share their packed weights.
    fn part(&mut self, node: &Node, whole: usize, rank: usize) -> Option<Part<K>> {
        let vacancy = match self.parts.entry((whole, rank, node.key_apart_from_place())) {
            Entry::Occupied(known) => return Some(*known.get()),
            Entry::Vacant(vacancy) => vacancy,
        };
        let (offers, wanted) = (schedule::ranked_convs(self.kernels, node), &self.offers[whole][rank]);
        let is_wanted =
            |offer: &&Candidate<K::ConvKernel>| offer.kernel.to_string() == wanted.kernel.to_string();
        let offer = *offers.iter().find(is_wanted).or(offers.first())?;
        let mut packing = None;
        if let Some(kernel) = (&offer.kernel as &dyn Any).downcast_ref::<ConvKernel>() {
            let mut packed = HostMemory::new(offer.conv.needs().packed_bytes());
            kernel.pack(&offer.conv, &node.weights(&offer.conv).ok()?, packed.view_mut()).ok()?;
            let next = self.packings.len();
            packing = Some(*self.packings.entry(packed.as_bytes_mut().to_vec()).or_insert(next));
        }
        Some(*vacancy.insert((offer, packing)))
    }
}
