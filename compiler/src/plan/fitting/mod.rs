//! Searches for the fastest schedule within the budgets. A schedule is a kernel for each convolution, and the stretches
//! that run in row bands. Estimates only propose schedules: each is judged by the plan that it gives.

mod flash;
mod knapsack;
mod ram;
mod trials;

use tensorlet::hook::Kernels;

use self::ram::Pieces;
#[cfg(test)]
pub(crate) use self::trials::Schedule;
use self::trials::Trial;
pub(crate) use self::trials::Trials;
use super::{Plan, Settings};
use crate::schedule::Stages;

impl Plan<'_> {
    /// This plan has the fastest schedule. Gives the fastest within the budgets or, if none is, the closest.
    pub(crate) fn fitted<K: Kernels>(self, settings: Settings, kernels: &K) -> Self {
        if self.excess(settings) == 0 && flash::usual_excess(&self, settings) == 0 {
            return self;
        }
        let (stages, mut trials) = (Stages::of(&self.graph), Trials::new(&self.graph, settings, kernels));
        let Some(fastest) = trials.plan(trials.fastest()) else { return self };
        let unbanded = flash::trim(&mut trials, fastest);
        match settings.ram_budget.filter(|&budget| budget < unbanded.plan.ram_bytes()) {
            Some(budget) => fit_ram(&mut trials, &stages, unbanded, budget).plan,
            None => unbanded.plan,
        }
    }
}

fn fit_ram<'g, K: Kernels>(
    trials: &mut Trials<'g, K>,
    stages: &'g Stages<'g>,
    unbanded: Trial<'g>,
    budget: usize,
) -> Trial<'g> {
    /// Each has its flash trimmed, which takes many plans.
    const MAX_TRIMMED: usize = 4;
    /// Once so many of the smallest estimates have been planned, a larger one is unlikely to give a smaller plan.
    const MAX_SMALLEST: usize = 16;

    let settings = trials.settings;
    let beside_arena = unbanded.plan.ram_bytes() - unbanded.plan.arena_bytes();
    let mut candidates = Vec::new();
    for front in Pieces::of(trials, stages, &unbanded).fronts() {
        let first_small = front.len().saturating_sub(MAX_SMALLEST);
        // The smallest are tried under every budget, so that the least which a refusal names does fit.
        let (within, beyond): (Vec<_>, Vec<_>) =
            front.into_iter().enumerate().partition(|(_, (arena, _))| arena + beside_arena <= budget);
        let smallest = beyond.into_iter().filter(|&(rank, _)| rank >= first_small);
        let tried = within.into_iter().chain(smallest);
        candidates.extend(tried.map(|(rank, (_, schedule))| (rank >= first_small, schedule)));
    }
    let (mut closest, mut trimmed) = (unbanded, 0);
    for (is_among_smallest, schedule) in candidates {
        if !is_among_smallest && trials.are_many() {
            continue;
        }
        let Some(mut trial) = trials.plan(schedule) else { continue };
        if trial.plan.ram_bytes() <= budget && trimmed < MAX_TRIMMED {
            (trial, trimmed) = (flash::trim(trials, trial), trimmed + 1);
        }
        if trial.plan.excess(settings) < closest.plan.excess(settings) {
            closest = trial;
        }
        if closest.plan.excess(settings) == 0 {
            break;
        }
    }
    closest
}
