//! Holds the instructions, cycles, RAM and flash of the project's own models to the recorded figures.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tensorlet_cli::text::grouped;

use crate::boards::bench::{self, Measurement};
use crate::boards::board::{self, Board};
use crate::workspace;

const TOLERATED_GROWTH_PERCENT: u64 = 2;

/// A row of `costs.csv`. To watch another model, add one with zeros and record.
#[derive(Deserialize, Serialize)]
struct Cost {
    board: String,
    /// From the repository's root.
    model: PathBuf,
    instructions: u64,
    /// 0 if the emulator takes no plugin.
    cycles: u64,
    ram_bytes: u64,
    flash_bytes: u64,
}

impl Cost {
    fn measure(&self) -> Result<(Self, Measurement)> {
        let board = board::ALL.into_iter().find(|board| board.name == self.board);
        let board = board.with_context(|| format!("there is no board {:?}", self.board))?;
        let measured @ Measurement { instructions, ram_bytes, flash_bytes, .. } =
            bench::measure(&workspace::root().join(&self.model), &Default::default(), board)?;
        let (board, model) = (self.board.clone(), self.model.clone());
        let cycles = measured.modelled.map_or(0, |modelled| modelled.cycles);
        Ok((Self { board, model, instructions, cycles, ram_bytes, flash_bytes }, measured))
    }

    fn figures(&self) -> [(&'static str, u64); 4] {
        [
            ("instructions", self.instructions),
            ("cycles", self.cycles),
            ("bytes of RAM", self.ram_bytes),
            ("bytes of flash", self.flash_bytes),
        ]
    }

    /// The figures that have grown too much since `recorded`.
    fn growths(&self, recorded: &Self) -> Vec<String> {
        let pairs = self.figures().into_iter().zip(recorded.figures());
        pairs
            .filter(|&((_, now), (_, then))| now * 100 > then * (100 + TOLERATED_GROWTH_PERCENT))
            .map(|((unit, now), (_, then))| {
                format!("{} from {} to {} {unit}", self.model.display(), grouped(then), grouped(now))
            })
            .collect()
    }
}

fn file() -> PathBuf {
    workspace::root().join("firmware-examples/costs.csv")
}

fn recorded() -> Result<Vec<Cost>> {
    Ok(csv::Reader::from_path(file())?.deserialize().collect::<Result<_, _>>()?)
}

/// Measures the board's rows, and shows each model and its image to `inspect`.
pub fn check(board: Board, inspect: impl Fn(&Path, &Measurement) -> Result<()>) -> Result<()> {
    let mut growths = Vec::new();
    for then in recorded()?.iter().filter(|cost| cost.board == board.name) {
        let (now, measurement) = then.measure()?;
        let figures = now.figures().map(|(unit, figure)| format!("{} {unit}", grouped(figure)));
        println!("{}: {}", now.model.display(), figures.join(", "));
        inspect(&workspace::root().join(&now.model), &measurement)
            .with_context(|| now.model.display().to_string())?;
        growths.extend(now.growths(then));
    }
    let release = env!("CARGO_PKG_RUST_VERSION");
    if !workspace::shell("")?.cmd("rustc").arg("--version").read()?.starts_with(&format!("rustc {release}."))
    {
        println!("NOT RUN: the comparison with the recorded costs, which hold for Rust {release}");
        return Ok(());
    }
    ensure!(
        growths.is_empty(),
        "these grew by over {TOLERATED_GROWTH_PERCENT}%: {}. If that is meant, run `cargo xtask record-costs`",
        growths.join("; ")
    );
    Ok(())
}

pub fn record() -> Result<()> {
    let mut table = csv::Writer::from_writer(Vec::new());
    for cost in recorded()? {
        let (now, measurement) = cost.measure()?;
        ensure!(measurement.modelled.is_some(), "recording needs an emulator that takes plugins");
        table.serialize(now)?;
    }
    Ok(fs::write(file(), table.into_inner()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost([instructions, cycles, ram_bytes, flash_bytes]: [u64; 4]) -> Cost {
        Cost { board: "m4".into(), model: "m.tflite".into(), instructions, cycles, ram_bytes, flash_bytes }
    }

    #[test]
    fn each_figure_may_grow_by_two_percent_and_no_more() {
        let recorded = cost([1000; 4]);
        assert!(cost([1020, 1020, 1020, 1]).growths(&recorded).is_empty());
        assert_eq!(
            cost([1021, 1024, 1022, 1023]).growths(&recorded),
            [
                "m.tflite from 1,000 to 1,021 instructions",
                "m.tflite from 1,000 to 1,024 cycles",
                "m.tflite from 1,000 to 1,022 bytes of RAM",
                "m.tflite from 1,000 to 1,023 bytes of flash"
            ]
        );
    }
}
