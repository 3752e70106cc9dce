//! Gives up speed for flash, through kernels with smaller packed weights, and through fewer kernels.

use std::collections::{BTreeSet, HashMap};

use tensorlet::hook::Kernels;

use super::knapsack::{self, Saving};
use super::trials::{Schedule, Trial, Trials};
use crate::graph::Op;
use crate::plan::{Plan, Settings};

/// About the code of an interpreter. With no budget, firmware may take this much more than the model's file.
const USUAL_ALLOWANCE: usize = 50_000;

/// How far a plan with no budget for flash is over what it may take.
pub(super) fn usual_excess(plan: &Plan<'_>, settings: Settings) -> usize {
    let applies = settings.flash_budget.is_none() && settings.target.is_microcontroller(plan.kernels);
    let file_bytes = settings.file_bytes.filter(|_| applies);
    file_bytes.map_or(0, |bytes| plan.flash_bytes().saturating_sub(bytes + USUAL_ALLOWANCE))
}

/// Changes kernels until the plan's flash is within the budget, or else as small as they make it.
pub(super) fn trim<'g, K: Kernels>(trials: &mut Trials<'g, K>, mut trial: Trial<'g>) -> Trial<'g> {
    let settings = trials.settings;
    let Some(budget) = settings.flash_budget else {
        // With no budget, only kernels that buy their speed with flash are given up.
        let is_worthwhile = |from: usize, to: usize| from > 2 * to && from - to >= 1024;
        while let excess @ 1.. = usual_excess(&trial.plan, settings)
            && let Some(schedule) =
                repacked(trials, &trial.schedule, excess, |_, from, to| is_worthwhile(from, to))
            && let Some(smaller) = trials.plan(schedule)
        {
            trial = smaller;
        }
        return trial;
    };
    // The second descent is the same under every budget, so the least that a refusal names does fit.
    let aimed = descend(trials, &trial, budget, budget).filter(|it| it.plan.flash_bytes() <= budget);
    aimed.or_else(|| descend(trials, &trial, budget, 0)).unwrap_or(trial)
}

/// Takes the change that costs the fewest cycles for each byte on the way to `aim`, over and over, until the plan is
/// within `budget`. `None` if it takes none.
fn descend<'g, K: Kernels>(
    trials: &mut Trials<'g, K>,
    start: &Trial<'g>,
    budget: usize,
    aim: usize,
) -> Option<Trial<'g>> {
    let mut reached: Option<Trial<'g>> = None;
    loop {
        let from = reached.as_ref().unwrap_or(start);
        let (flash, cycles) = (from.plan.flash_bytes(), cycles_of(trials, &from.schedule));
        if flash <= budget || reached.is_some() && trials.are_many() {
            return reached;
        }
        let mut best: Option<(f64, Trial<'g>)> = None;
        for schedule in changes(trials, &from.schedule, flash - aim) {
            let slowdown = cycles_of(trials, &schedule).saturating_sub(cycles) + 1;
            let Some(trial) = trials.plan(schedule).filter(|it| it.plan.flash_bytes() < flash) else {
                continue;
            };
            let rate = slowdown as f64 / (flash - trial.plan.flash_bytes().max(aim)) as f64;
            if best.as_ref().is_none_or(|(best, _)| rate < *best) {
                best = Some((rate, trial));
            }
        }
        let Some((_, trial)) = best else { return reached };
        reached = Some(trial);
    }
}

fn cycles_of<K: Kernels>(trials: &Trials<'_, K>, schedule: &Schedule<'_>) -> u64 {
    schedule
        .ranks
        .iter()
        .enumerate()
        .map(|(node, &rank)| trials.cycles(node, rank))
        .fold(0, u64::saturating_add)
}

/// Schedules that may take less flash. Whether they do depends on the code that their kernels share.
fn changes<'g, K: Kernels>(trials: &Trials<'g, K>, from: &Schedule<'g>, excess: usize) -> Vec<Schedule<'g>> {
    let names: Vec<Vec<_>> =
        trials.offers.iter().map(|offers| offers.iter().map(|it| it.kernel.to_string()).collect()).collect();
    let chosen = || names.iter().zip(&from.ranks);
    let used: BTreeSet<_> = chosen().filter_map(|(names, &rank)| names.get(rank)).collect();
    let reranked = |rerank: &dyn Fn(&[String], usize) -> Option<usize>| Schedule {
        ranks: chosen().map(|(names, &rank)| rerank(names, rank).unwrap_or(rank)).collect(),
        bandings: from.bandings.clone(),
    };

    let is_used = |name: &str| used.iter().any(|used| *used == name);
    let mut changes = Vec::from_iter(repacked(trials, from, excess, |name, _, _| is_used(name)));
    changes.extend(repacked(trials, from, excess, |_, _, _| true));
    // One kernel goes, in favour of others that are linked anyway if there are any.
    changes.extend(used.iter().map(|&gone| {
        reranked(&|names, rank| {
            names.get(rank).filter(|&name| name == gone)?;
            let others = || (0..names.len()).filter(|&other| other != rank);
            others().find(|&other| is_used(&names[other])).or(others().next())
        })
    }));
    // One kernel takes every layer that it can.
    let offered: BTreeSet<_> = names.iter().flatten().collect();
    changes
        .extend(offered.iter().map(|&only| reranked(&|names, _| names.iter().position(|name| name == only))));

    let mut seen = BTreeSet::from([from.ranks.clone()]);
    changes.retain(|schedule| seen.insert(schedule.ranks.clone()));
    changes
}

/// The fastest schedule whose packed weights take `excess` bytes less, or as much less as they can, unless that is
/// nothing. `allows` is asked of a kernel's name, and of a layer's packed bytes before and with it.
fn repacked<'g, K: Kernels>(
    trials: &Trials<'g, K>,
    from: &Schedule<'g>,
    excess: usize,
    allows: impl Fn(&str, usize, usize) -> bool,
) -> Option<Schedule<'g>> {
    // Layers with the same weights store them once, and so save nothing unless all change.
    let (mut groups, mut by_filter) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (index, node) in trials.graph.nodes.iter().enumerate().filter(|&(it, _)| trials.offers[it].len() > 1)
    {
        let Op::Conv(layer) = &node.op else { continue };
        let group = *by_filter.entry(layer.constants()[0].as_ptr_range()).or_insert(groups.len());
        groups.resize(groups.len().max(group + 1), Vec::new());
        groups[group].push(index);
    }
    let options = |nodes: &Vec<usize>| -> (Vec<_>, Vec<_>) {
        let offers = &trials.offers[nodes[0]];
        let before = offers[from.ranks[nodes[0]]].conv.needs().packed_bytes();
        let options = offers.iter().filter_map(|offer| {
            let (name, after) = (offer.kernel.to_string(), offer.conv.needs().packed_bytes());
            (after < before && allows(&name, before, after)).then_some(())?;
            let rank =
                |&node: &usize| trials.offers[node].iter().position(|it| it.kernel.to_string() == name);
            let ranks = nodes.iter().map(rank).collect::<Option<Vec<_>>>()?;
            let slowdowns = nodes.iter().zip(&ranks).map(|(&node, &rank)| {
                trials.cycles(node, rank).saturating_sub(trials.cycles(node, from.ranks[node]))
            });
            Some((Saving { bytes: before - after, cycles: slowdowns.fold(0, u64::saturating_add) }, ranks))
        });
        options.unzip()
    };
    let (savings, ranks): (Vec<_>, Vec<_>) = groups.iter().map(options).unzip();
    let mut schedule = from.clone();
    for [group, pick] in knapsack::pick(&savings, excess) {
        groups[group].iter().zip(&ranks[group][pick]).for_each(|(&node, &rank)| schedule.ranks[node] = rank);
    }
    (schedule.ranks != from.ranks).then_some(schedule)
}
