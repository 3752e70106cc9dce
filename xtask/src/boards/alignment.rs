//! Runs firmware so that a misaligned Helium access fails, as it does on a chip.

use anyhow::{Result, ensure};

use crate::boards::bench::Report;
use crate::boards::board::{M55, Printed};
use crate::boards::firmware::Firmware;
use crate::boards::plugins;

pub fn run_checked(firmware: &Firmware) -> Result<Printed> {
    let Some(plugin) = plugins::build("alignment", firmware, M55)? else {
        println!("NOT RUN: the alignment of Helium's accesses, which needs QEMU 8 or older with plugins");
        return firmware.run(M55);
    };
    let printed = M55.run_with(&firmware.elf(), firmware.folder(), &["-plugin", &plugin])?;
    let report = Report(printed.console.clone());
    let checked: u64 = report.field("aligned")?.parse()?;
    ensure!(checked > 0, "the plugin saw no access");
    println!("{checked} accesses by Helium and the FPU were aligned");
    Ok(printed)
}
