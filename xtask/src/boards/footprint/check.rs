//! Holds the RAM and flash that budgets count against measured images.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use host_tests::Case;
use tensorlet_compiler::Plan;

use super::platform::{self, PLATFORMS, Platform};
use crate::boards::bench;
use crate::boards::board::Board;

/// An estimate may be over by the greater of these.
const TOLERATED_PERCENT: u64 = 15;
const TOLERATED_BYTES: u64 = 2000;

/// Between them, these have tuned kernels, general ops, floats, state, and several direct kernels.
const QUICK: [&str; 4] = ["residual", "lstm_int8", "recurrent_float32", "overflow_in_layers"];

/// Checks the project's cases if no folder is given, and every table if none is named.
pub fn check_folders(folders: &[PathBuf], tables: &[String]) -> Result<()> {
    let mut cases = if folders.is_empty() { Case::own()? } else { Vec::new() };
    for folder in folders {
        cases.extend(Case::find(folder)?);
    }
    check(&cases, platform::named(tables))
}

/// Checks every case or a few, for the board's own target. With `full`, its other targets get the few.
pub fn check_own(board: Board, full: bool) -> Result<()> {
    let (all, mut few) = (Case::own()?, Case::own()?);
    few.retain(|case| QUICK.contains(&&*case.name()));
    let (own, others): (Vec<_>, _) =
        PLATFORMS.iter().filter(|it| it.board == board).partition(|it| it.triple == board.triple);
    if full { check(&all, own).and(check(&few, others)) } else { check(&few, own) }
}

fn check<'a>(cases: &[Case], platforms: impl IntoIterator<Item = &'a Platform>) -> Result<()> {
    let mut jobs = Vec::new();
    for case in cases {
        jobs.extend(case.load()?.map(|job| (case.name(), job)));
    }
    ensure!(!jobs.is_empty(), "no case has a model that runs");
    let mut wrong = Vec::new();
    for platform @ Platform { table, triple, .. } in platforms {
        let kernels = platform.target()?.kernels;
        for (name, job) in &jobs {
            let model = bench::for_measuring(&job.options).load(&job.path)?.for_target(triple);
            let (plan, image) = (Plan::new(&model, &kernels)?, platform.bench(&model, kernels)?);
            let figures = [
                ("RAM", plan.ram_bytes(), image.ram_bytes),
                ("flash", plan.flash_bytes(), image.flash_bytes),
            ];
            let report = figures.map(|(memory, estimate, bytes)| {
                wrong.extend(
                    (!is_good(estimate as u64, bytes)).then(|| format!("{name}'s {memory} with {table}")),
                );
                format!("{estimate} bytes of {memory} for {bytes}")
            });
            println!("{table}: {name}: {}", report.join(", "));
        }
    }
    ensure!(
        wrong.is_empty(),
        "these estimates are under the image, or too far over it: {}. If kernels have changed, run \
         `cargo xtask record-footprints`",
        wrong.join(", ")
    );
    Ok(())
}

fn is_good(estimate: u64, measured: u64) -> bool {
    (measured..=measured + TOLERATED_BYTES.max(measured * TOLERATED_PERCENT / 100)).contains(&estimate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_is_never_under_and_not_far_over() {
        assert_eq!([999, 1000, 3000, 3001].map(|it| is_good(it, 1000)), [false, true, true, false]);
        assert_eq!([115_000, 115_001].map(|it| is_good(it, 100_000)), [true, false]);
    }
}
