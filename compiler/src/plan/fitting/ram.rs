//! Gives up speed for RAM, through row bands, and through kernels with less workspace.
//!
//! A schedule cuts the nodes into *pieces*: a node alone, or a stretch in bands. Its arena is about that of its
//! neediest piece, so the fastest schedule within a limit is a shortest path through the pieces that are within it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

use tensorlet::hook::{Kernels, Overlap};

use super::trials::{Schedule, Trial, Trials};
use crate::graph::{BufferId, Op};
use crate::plan::lifetimes::Lifetimes;
use crate::schedule::{Banding, Stages, Stretch};

const MAX_STRETCH_NODES: usize = 24;
/// Only stretches with one of so many neediest nodes are looked at, which bounds the work for a long graph.
const MAX_NEEDY_NODES: usize = 96;
/// The rows in a band of a stretch's last node.
const HEIGHTS: [usize; 12] = [1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 512];

/// About what a Cortex-M4 takes to start a layer, and to start an addition, which first fills a table.
const START_CYCLES: u64 = 500;
const ADD_START_CYCLES: u64 = 4000;

struct Piece<'g> {
    start: usize,
    /// The rank of each node's kernel.
    ranks: Vec<usize>,
    banding: Option<Rc<Banding<'g>>>,
    arena: usize,
    /// Whether its output starts before the input that it runs over. Such leads add up along a chain.
    leads: bool,
    cycles: u64,
}

/// For each node, the pieces that end with it.
pub(super) struct Pieces<'g>(Vec<Vec<Piece<'g>>>);

/// What the arena holds when no node runs in bands.
struct Baseline<'a, 'g, K: Kernels> {
    trials: &'a Trials<'g, K>,
    unbanded: &'a Trial<'g>,
    lifetimes: Lifetimes<'a>,
    /// For each node and one past the last, the bytes of tensors that are born before it, and that die before it.
    born: Vec<usize>,
    dead: Vec<usize>,
}

impl<'g> Pieces<'g> {
    /// No piece has a faster kernel than `unbanded`, which has given those up for flash.
    pub(super) fn of<K: Kernels>(
        trials: &Trials<'g, K>,
        stages: &'g Stages<'g>,
        unbanded: &Trial<'g>,
    ) -> Self {
        let (baseline, nodes) = (Baseline::new(trials, unbanded), trials.graph.nodes.len());
        let mut pieces: Vec<_> = (0..nodes).map(|node| baseline.alone(node)).collect();
        let least = |node: usize| pieces[node].iter().map(|piece| piece.arena).min().unwrap_or(0);
        let floor = (0..nodes).filter(|&node| !stages.has(node)).map(least).max().unwrap_or(0);
        let mut needy: Vec<_> = (0..nodes).filter(|&node| stages.has(node) && least(node) > floor).collect();
        needy.sort_by_key(|&node| Reverse(least(node)));
        let around = needy.into_iter().take(MAX_NEEDY_NODES).flat_map(|node| {
            let starts = (node + 1).saturating_sub(MAX_STRETCH_NODES)..=node;
            starts.flat_map(move |start| {
                (node + 1..=nodes.min(start + MAX_STRETCH_NODES)).map(move |end| (start, end))
            })
        });
        for (start, end) in BTreeSet::from_iter(around) {
            let most = pieces[start..end].iter().map(|alone| alone[0].arena).max().unwrap_or(0);
            if let Some(stretch) = stages.stretch(start..end) {
                let banded = baseline.banded(&Rc::new(stretch), start..end, most);
                pieces[end - 1].extend(banded);
            }
        }
        Self(pieces)
    }

    /// The front of all the pieces, and then that of those with no lead, whose estimates hold for a long chain too.
    pub(super) fn fronts(mut self) -> [Vec<(usize, Schedule<'g>)>; 2] {
        let all = self.front();
        self.0.iter_mut().for_each(|pieces| pieces.retain(|piece| !piece.leads));
        [all, self.front()]
    }

    /// Schedules with an estimate of their arena, from the fastest to the smallest.
    fn front(&self) -> Vec<(usize, Schedule<'g>)> {
        let (mut front, mut limit) = (Vec::new(), usize::MAX);
        while let Some((arena @ 1.., schedule)) = self.fastest_within(limit) {
            front.push((arena, schedule));
            // Steps grow once there are many, so that their number stays small.
            limit = arena - 1 - if front.len() > 64 { arena / 64 } else { 0 };
        }
        front
    }

    fn fastest_within(&self, limit: usize) -> Option<(usize, Schedule<'g>)> {
        // For each number of nodes, the fewest cycles that they take, and their last piece.
        let mut paths: Vec<Option<(u64, Option<&Piece<'g>>)>> = vec![Some((0, None))];
        for pieces in &self.0 {
            let within = pieces.iter().filter(|piece| piece.arena <= limit);
            let longer =
                within.filter_map(|it| Some((paths[it.start]?.0.saturating_add(it.cycles), Some(it))));
            paths.push(longer.min_by_key(|&(cycles, _)| cycles));
        }
        let last = paths[self.0.len()]?.1;
        let mut path = Vec::from_iter(std::iter::successors(last, |piece| paths[piece.start]?.1));
        path.reverse();
        let ranks = path.iter().flat_map(|piece| piece.ranks.iter().copied()).collect();
        let bandings = path.iter().filter_map(|piece| piece.banding.clone()).collect();
        Some((path.iter().map(|piece| piece.arena).max()?, Schedule { ranks, bandings }))
    }
}

impl<'a, 'g, K: Kernels> Baseline<'a, 'g, K> {
    fn new(trials: &'a Trials<'g, K>, unbanded: &'a Trial<'g>) -> Self {
        let (plan, reuse_inputs) = (&unbanded.plan, trials.settings.reuse_inputs);
        let lifetimes =
            Lifetimes::new(&plan.graph, &plan.layers, trials.kernels.alignment(), reuse_inputs, false);
        // Node `i` runs at time `i + 1`.
        let [mut born, mut dead] = [(); 2].map(|()| vec![0_usize; plan.layers.len() + 2]);
        for tensor in &lifetimes.buffers[plan.layers.len()..] {
            born[*tensor.alive.start()] += tensor.bytes;
            dead[*tensor.alive.end()] += tensor.bytes;
        }
        for time in 1..born.len() {
            born[time] += born[time - 1];
            dead[time] += dead[time - 1];
        }
        Self { trials, unbanded, lifetimes, born, dead }
    }

    fn ranks(&self, node: usize) -> std::ops::Range<usize> {
        self.unbanded.schedule.ranks[node]..self.trials.offers[node].len().max(1)
    }

    fn scratch(&self, node: usize, rank: usize) -> usize {
        let needs = self.trials.offers[node].get(rank).map(|offer| offer.conv.needs());
        needs.unwrap_or(self.unbanded.plan.layers[node].needs()).scratch_bytes()
    }

    /// The bytes that two of the lifetimes' buffers can share.
    fn shared(&self, input: usize, output: usize, rule: Overlap) -> usize {
        let [input, output] = [input, output].map(|index| self.lifetimes.buffers[index].bytes);
        match rule {
            Overlap::InPlace => input.min(output),
            Overlap::Lead(lead) => input.min(output.saturating_sub(lead)),
            _ => 0,
        }
    }

    /// The node with each kernel, fastest first.
    fn alone(&self, node: usize) -> Vec<Piece<'g>> {
        let Lifetimes { buffers, index_of, .. } = &self.lifetimes;
        let output: Option<usize> = index_of.get(&self.trials.graph.nodes[node].output.buffer).copied();
        let output = output.filter(|&output| *buffers[output].alive.start() == node + 1);
        let piece = |rank: usize| {
            let own_rule = self.trials.offers[node].get(rank).map(|offer| offer.conv.overlaps()[0]);
            let shared = output.iter().flat_map(|&output| {
                let inputs = buffers[output].may_overlap.iter();
                inputs.map(move |&(input, rule)| self.shared(input, output, own_rule.unwrap_or(rule)))
            });
            let tensors = self.born[node + 1] - self.dead[node] - shared.max().unwrap_or(0);
            let (arena, cycles) = (tensors + self.scratch(node, rank), self.trials.cycles(node, rank));
            Piece { start: node, ranks: vec![rank], banding: None, arena, leads: false, cycles }
        };
        self.ranks(node).map(piece).collect()
    }

    /// The stretch of these `nodes` at each height, with each limit on workspace, if it then takes less than `most`.
    fn banded(
        &self,
        stretch: &Rc<Stretch<'g>>,
        nodes: std::ops::Range<usize>,
        most: usize,
    ) -> Vec<Piece<'g>> {
        let Lifetimes { buffers, index_of, .. } = &self.lifetimes;
        let bytes = |buffer: BufferId| buffers[index_of[&buffer]].bytes;
        let whole =
            self.born[nodes.end] - self.dead[nodes.start] - stretch.inner_buffers().map(bytes).sum::<usize>();
        let choices = self.kernel_choices(nodes.clone());
        let mut pieces = Vec::new();
        for height in HEIGHTS.into_iter().take_while(|&height| height < stretch.rows()) {
            let Some(banding) = Banding::new(stretch, height).map(Rc::new) else { continue };
            let chases = banding.chases().into_iter().filter_map(|chase| {
                let (input, output) = self.lifetimes.chased(&chase, &nodes)?;
                let shared = self.shared(input, output, Overlap::Lead(chase.lead));
                Some((shared, shared > 0 && chase.lead > 0))
            });
            let (shared, leads) = chases.max().unwrap_or_default();
            let (whole, held) = (whole - shared, banding.held_bytes());
            let start_cycles = |node: usize| match self.trials.graph.nodes[node].op {
                Op::Add(_) => ADD_START_CYCLES,
                _ => START_CYCLES,
            };
            let starts =
                nodes.clone().zip(banding.runs()).map(|(node, runs)| start_cycles(node) * (runs as u64 - 1));
            let (copies, copied_bytes) = banding.copies();
            let overhead = starts.sum::<u64>() + copies as u64 * START_CYCLES / 4 + copied_bytes as u64;
            let before = pieces.len();
            for ranks in &choices {
                let chosen = || nodes.clone().zip(ranks);
                let peak =
                    chosen().zip(&held).map(|((node, &rank), held)| held + self.scratch(node, rank)).max();
                let arena = whole + peak.unwrap_or(0);
                if arena < most {
                    let cycles = chosen().map(|(node, &rank)| self.trials.cycles(node, rank));
                    let (cycles, banding) =
                        (cycles.fold(overhead, u64::saturating_add), Some(Rc::clone(&banding)));
                    let (start, ranks) = (nodes.start, ranks.clone());
                    pieces.push(Piece { start, ranks, banding, arena, leads, cycles });
                }
            }
            // Taller bands take more.
            if pieces.len() == before {
                break;
            }
        }
        pieces
    }

    /// The fastest kernels for some nodes, and then the fastest under lower and lower limits on their workspace.
    fn kernel_choices(&self, nodes: std::ops::Range<usize>) -> Vec<Vec<usize>> {
        const MAX_CHOICES: usize = 6;
        let within = |limit: usize| -> Option<Vec<_>> {
            nodes
                .clone()
                .map(|node| self.ranks(node).find(|&rank| self.scratch(node, rank) <= limit))
                .collect()
        };
        let leaner = |ranks: &Vec<usize>| {
            within(
                nodes
                    .clone()
                    .zip(ranks)
                    .map(|(node, &rank)| self.scratch(node, rank))
                    .max()?
                    .checked_sub(1)?,
            )
        };
        std::iter::successors(within(usize::MAX), leaner).take(MAX_CHOICES).collect()
    }
}
