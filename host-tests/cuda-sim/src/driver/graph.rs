//! Runs a graph's nodes so that a missing edge shows.
//!
//! Of the nodes that are ready, the last to have been added goes first. Two kernels that no path of edges orders
//! may not share a byte that either writes, since on a GPU they may run at once. Nor may a kernel and the one that it
//! overlaps, until it has waited for that.

use std::collections::{BinaryHeap, VecDeque};

use super::stream::Work;
use super::{Driver, Result, code, require};
use crate::control::diagnose;
use crate::machine::{Footprint, Footprints};

/// A bit for each of the nodes that ran just before one, with the latest lowest. Races are sought among those.
type Recent = u128;

#[derive(Clone)]
pub(super) struct Node {
    pub(super) work: Work,
    /// The places of earlier nodes in its graph.
    pub(super) after: Vec<usize>,
    /// Whether it may start before the only one of those has ended.
    pub(super) overlaps: bool,
}

/// A node of an instantiated graph, whose steps run in order.
pub(super) struct Step {
    pub(super) work: Work,
    /// The nodes in the longest chain that ends with it.
    depth: usize,
    /// The steps that need not have ended when it starts.
    rivals: Recent,
    /// The age of the step that it must wait for by itself.
    overlapped: Option<usize>,
    is_watched: bool,
}

/// As a stream's capture gives them.
pub(super) fn chain(work: Vec<Work>) -> Vec<Node> {
    let link = |(index, work): (usize, Work)| Node {
        work,
        after: index.checked_sub(1).into_iter().collect(),
        overlaps: false,
    };
    work.into_iter().enumerate().map(link).collect()
}

pub(super) fn schedule(nodes: &[Node]) -> Vec<Step> {
    let mut followers = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        node.after.iter().for_each(|&earlier| followers[earlier].push(index));
    }
    let mut awaited: Vec<_> = nodes.iter().map(|node| node.after.len()).collect();
    let mut ready: BinaryHeap<_> = (0..nodes.len()).filter(|&index| awaited[index] == 0).collect();
    let (mut steps, mut step_of) = (Vec::<Step>::new(), vec![0; nodes.len()]);
    while let Some(index) = ready.pop() {
        let (now, mut depth) = (steps.len(), 1);
        let shifted = |set: Recent, by: usize| set.unbounded_shl(by.try_into().unwrap_or(u32::MAX));
        let mut rivals = !shifted(Recent::MAX, now);
        for earlier in nodes[index].after.iter().map(|&earlier| step_of[earlier]) {
            rivals &= !shifted(!steps[earlier].rivals << 1 | 1, now - earlier - 1);
            depth = depth.max(steps[earlier].depth + 1);
        }
        let overlapped = nodes[index].overlaps.then(|| now - 1 - step_of[nodes[index].after[0]]);
        ages(rivals).chain(overlapped).for_each(|age| steps[now - 1 - age].is_watched = true);
        let is_watched = rivals != 0 || overlapped.is_some();
        steps.push(Step { work: nodes[index].work.clone(), depth, rivals, overlapped, is_watched });
        step_of[index] = now;
        for &follower in &followers[index] {
            awaited[follower] -= 1;
            ready.extend((awaited[follower] == 0).then_some(follower));
        }
    }
    steps
}

fn ages(set: Recent) -> impl Iterator<Item = usize> {
    (0..(Recent::BITS - set.leading_zeros()) as usize).filter(move |age| set >> age & 1 == 1)
}

impl Driver {
    /// Gives the depth of the whole, given that of the work before it.
    pub(super) fn run_graph(&mut self, steps: &[Step], device: usize, before: usize) -> Result<usize> {
        let mut recent = VecDeque::<(&str, Footprint)>::new();
        for step in steps {
            let early = step.overlapped.map(|_| Footprint::default());
            let (mut name, mut footprints) =
                ("a copy or fill", Footprints { early, ..Footprints::default() });
            if let Work::Kernel(kernel) = &step.work {
                name = kernel.launch.kernel.name;
                self.run_kernel(
                    kernel,
                    device,
                    before + step.depth,
                    step.is_watched.then_some(&mut footprints),
                )?;
            } else {
                self.run(&step.work, device, 0)?;
            }
            for (rival, theirs) in ages(step.rivals).map(|age| &recent[age]) {
                if let Some(at) = footprints.whole.first_race_with(theirs) {
                    let text = format!(
                        "a race: no edge orders {rival} and {name}, and one writes {at:#x}, which the other uses"
                    );
                    return Err(diagnose(code::LAUNCH_FAILED, text));
                }
            }
            if let (Some(age), Some(early)) = (step.overlapped, &footprints.early) {
                let race = recent
                    .get(age)
                    .and_then(|(earlier, theirs)| Some((earlier, early.first_race_with(theirs)?)));
                if let Some((earlier, at)) = race {
                    let text = format!("a race: {name} uses {at:#x} before it waits for {earlier}");
                    return Err(diagnose(code::LAUNCH_FAILED, text));
                }
                require(
                    footprints.has_waited,
                    code::LAUNCH_FAILED,
                    &format!("{name} never waits for the kernel that it overlaps"),
                )?;
            }
            recent.truncate(Recent::BITS as usize - 1);
            recent.push_front((name, footprints.whole));
        }
        Ok(before + steps.iter().map(|step| step.depth).max().unwrap_or(0))
    }
}
