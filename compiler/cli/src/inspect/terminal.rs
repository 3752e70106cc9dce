//! The report as text.

use std::io::{self, Write};

use tensorlet::KernelSet;
use tensorlet_cli::budgets::Budgets;
use tensorlet_cli::table;
use tensorlet_cli::table::Align::{Left, Right};
use tensorlet_cli::text::{described, grouped};

use super::report::{LayerReport, Report};

pub fn print(
    out: &mut impl Write,
    report: &Report<'_>,
    kernels: KernelSet,
    budgets: &Budgets,
) -> io::Result<()> {
    for (side, index, tensor) in report.ports() {
        writeln!(out, "{:8}  {}", format!("{side} {index}"), described(tensor))?;
    }
    report.choices.notes().iter().try_for_each(|note| writeln!(out, "{note}"))?;

    let columns = [
        ("layer", Right),
        ("#", Right),
        ("operator", Left),
        ("kernel", Left),
        ("MACs", Right),
        ("weights", Right),
        ("live RAM", Right),
        ("shapes", Left),
    ];
    writeln!(out)?;
    table::print(out, columns, report.layers.iter().enumerate().map(row))?;
    report.notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;

    writeln!(out, "\nWith the {kernels} kernels, which are for {}:", kernels.cores())?;
    writeln!(out, "  {:>13} MACs", grouped(report.macs))?;
    let totals = [
        ("RAM", report.ram_bytes, report.ram_parts(), budgets.ram),
        ("flash", report.flash_bytes, report.flash_parts(), budgets.flash),
    ];
    for (memory, bytes, parts, budget) in totals {
        let room = budget.map(|budget| match budget.checked_sub(bytes) {
            Some(spare) => format!("; {} to spare", grouped(spare)),
            None => format!("; {} too many", grouped(bytes - budget)),
        });
        let (bytes, room) = (grouped(bytes), room.unwrap_or_default());
        writeln!(out, "  {bytes:>13} bytes of {memory} ({parts}){room}")?;
    }
    Ok(())
}

fn row((number, layer): (usize, &LayerReport<'_>)) -> [String; 8] {
    let inputs: Vec<_> = layer.inputs.iter().map(|input| input.0.to_string()).collect();
    [
        number.to_string(),
        layer.index.to_string(),
        layer.operator.to_owned(),
        layer.kernel.unwrap_or("-").to_owned(),
        grouped(layer.macs),
        grouped(layer.weight_bytes),
        grouped(layer.live_bytes),
        format!("{} -> {}", inputs.join(", "), layer.output.0),
    ]
}
