//! Prints the benchmarks, and judges the speed targets.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use tensorlet_cli::table::{self, Align};

use crate::bench::{Row, Target, Work};
use crate::python::{Outcome, PEERS};

const TARGETS: [(Target, &str); 3] = [
    (Target::FasterThanPyTorch, "every network in f16 is 1.5 times as fast as PyTorch's under a CUDA graph"),
    (Target::NearMma, "int8 and f16 matmul reach 80% of what mma.sync gives"),
    (Target::NearCopy, "elementwise ops and permuted copies reach 80% of a device-to-device copy"),
];

pub(crate) struct Table<'a> {
    pub(crate) rows: &'a [Row],
    /// In the order of [`PEERS`].
    pub(crate) peers: &'a [Result<Outcome>; PEERS.len()],
    /// Why the times cannot be held against the targets, if they cannot.
    pub(crate) caveat: Option<&'a str>,
    /// A row may then be missing, or be the time of a wrong result.
    pub(crate) has_failures: bool,
    pub(crate) has_checked_every_network: bool,
}

impl Table<'_> {
    /// A peer's time, and how many times as fast we are.
    fn beside(&self, peer: usize, row: &Row) -> Option<(Duration, f64)> {
        let time = self.peers[peer].as_ref().ok()?.time(row.rival.as_ref()?)?;
        Some((time, time.div_duration_f64(row.time?)))
    }

    /// Whether a row meets its target, if it has one and what that compares with was measured. One that failed does not.
    fn meets_target(&self, row: &Row) -> Option<bool> {
        Some(match row.target.filter(|_| self.caveat.is_none())? {
            _ if row.time.is_none() => false,
            Target::FasterThanPyTorch => self.beside(0, row)?.1 >= 1.5,
            Target::NearMma | Target::NearCopy => share_of_limit(row)? >= 0.8,
        })
    }

    fn verdict(&self, target: Target) -> String {
        let rows = self.rows.iter().filter(|row| row.target == Some(target));
        let met: Vec<_> = rows.map(|row| self.meets_target(row)).collect();
        let missed = met.iter().filter(|&&met| met == Some(false)).count();
        match self.caveat {
            Some(caveat) => format!("not judged, as {caveat}"),
            None if missed > 0 => format!("MISSED, in {missed} of {} rows", met.len()),
            None if met.is_empty() || met.contains(&None) => {
                "not judged, as a time to compare is missing".into()
            }
            None if self.has_failures => "not judged, as a check failed".into(),
            None if target == Target::FasterThanPyTorch && !self.has_checked_every_network => {
                "not judged, as not every network was built and checked".into()
            }
            None => "met".into(),
        }
    }

    fn cells(&self, row: &Row) -> [String; 8] {
        let micros = |time: Duration| format!("{:.1}", time.as_secs_f64() * 1e6);
        let rate = row.time.map(|time| match row.work {
            Work::Inference => format!("{:.0} /s", 1.0 / time.as_secs_f64()),
            Work::Arithmetic { operations, .. } => {
                format!("{:.2} Top/s", operations as f64 / time.as_secs_f64() / 1e12)
            }
            Work::Traffic { bytes, .. } => format!("{:.1} GB/s", bytes as f64 / time.as_secs_f64() / 1e9),
        });
        let [first, second, third] = std::array::from_fn(|peer| {
            self.beside(peer, row).map(|(time, ratio)| format!("{} ({ratio:.2}x)", micros(time)))
        });
        [
            Some(row.name.clone()),
            Some(row.time.map_or("FAILED".into(), micros)),
            rate,
            share_of_limit(row).map(|share| format!("{:.0}%", share * 100.0)),
            first,
            second,
            third,
            self.meets_target(row).map(|met| if met { "met" } else { "MISSED" }.into()),
        ]
        .map(Option::unwrap_or_default)
    }

    pub(crate) fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let [first, second, third] = PEERS.map(|(name, _)| name);
        let mut columns = ["", "median us", "rate", "of the limit", first, second, third, "target"]
            .map(|it| (it, Align::Right));
        columns[0].1 = Align::Left;
        table::print(out, columns, self.rows.iter().map(|row| self.cells(row)))?;
        writeln!(
            out,
            "The limit is a loop of mma.sync for a product, and else a copy that moves as many bytes."
        )?;
        writeln!(out, "A peer's column has its median us, and how many times as fast Tensorlet is.")?;
        for ((name, _), outcome) in PEERS.iter().zip(self.peers) {
            match outcome {
                Ok(Outcome { version, errors, .. }) => {
                    writeln!(out, "{name} is {version}.")?;
                    errors
                        .iter()
                        .try_for_each(|(row, why)| writeln!(out, "{name} could NOT run {row}: {why}"))?;
                }
                Err(why) => writeln!(out, "{name} was NOT measured: {why:#}")?,
            }
        }
        writeln!(out, "\nSpeed targets")?;
        TARGETS.iter().try_for_each(|&(target, text)| writeln!(out, "  {text}: {}", self.verdict(target)))
    }
}

fn share_of_limit(row: &Row) -> Option<f64> {
    let limit = match row.work {
        Work::Inference => None,
        Work::Arithmetic { mma, .. } => mma,
        Work::Traffic { copy, .. } => Some(copy),
    };
    Some(limit?.div_duration_f64(row.time?))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on one row that takes `millis`, where PyTorch and the limit take 120.
    fn verdict(target: Target, millis: Option<u64>, rival: &str, adjust: fn(&mut Table<'_>)) -> String {
        let peers = &[0.12, 1.0, 1.0].map(|seconds| {
            Ok(Outcome { version: "2".into(), seconds: [("op".into(), seconds)].into(), errors: [].into() })
        });
        let (time, limit) = (millis.map(Duration::from_millis), Duration::from_millis(120));
        let work = match target {
            Target::NearMma => Work::Arithmetic { operations: 1, mma: Some(limit) },
            _ => Work::Traffic { bytes: 1, copy: limit },
        };
        let rows = &[Row { name: "op".into(), time, work, rival: Some(rival.into()), target: Some(target) }];
        let mut table =
            Table { rows, peers, caveat: None, has_failures: false, has_checked_every_network: true };
        adjust(&mut table);
        table.verdict(target)
    }

    #[test]
    fn each_target_is_judged_at_its_threshold() {
        for (target, limit) in
            [(Target::FasterThanPyTorch, 80), (Target::NearMma, 150), (Target::NearCopy, 150)]
        {
            assert_eq!(verdict(target, Some(limit - 1), "op", |_| {}), "met");
            assert!(verdict(target, Some(limit + 1), "op", |_| {}).starts_with("MISSED"));
        }
    }

    #[test]
    fn a_target_is_not_met_without_times_that_count() {
        assert!(verdict(Target::FasterThanPyTorch, Some(1), "another op", |_| {}).starts_with("not judged"));
        assert!(verdict(Target::FasterThanPyTorch, None, "op", |_| {}).starts_with("MISSED"));
        let doubts: [fn(&mut Table<'_>); 3] = [
            |table| table.caveat = Some("the sizes are small"),
            |table| table.has_failures = true,
            |table| table.has_checked_every_network = false,
        ];
        for doubt in doubts {
            assert!(verdict(Target::FasterThanPyTorch, Some(1), "op", doubt).starts_with("not judged"));
        }
    }
}
