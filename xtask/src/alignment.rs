//! Runs firmware so that a misaligned Helium access fails, as it does on a chip.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::bench::Report;
use crate::board::{M55, Printed};
use crate::firmware::Firmware;
use crate::workspace;

pub fn run_checked(firmware: &Firmware) -> Result<Printed> {
    M55.set_up()?;
    let (shell, plugin) = (workspace::shell("xtask/src")?, firmware.folder().join("alignment.so"));
    let loads_plugin = cmd!(shell, "cc -O2 -shared -fPIC alignment.c -o {plugin}").quiet().run().is_ok()
        && cmd!(shell, "qemu-system-arm -M none -display none -monitor stdio -plugin {plugin}")
            .stdin("quit\n")
            .output()
            .is_ok();
    if !loads_plugin {
        println!("NOT RUN: the alignment of Helium's accesses, which needs QEMU 8 or older with plugins");
        return firmware.run(M55);
    }
    let printed = M55.run_with(&firmware.elf(), firmware.folder(), &["-plugin", "./alignment.so"])?;
    let report = Report(printed.console.clone());
    let checked: u64 = report.field("aligned")?.parse()?;
    ensure!(checked > 0, "the plugin saw no access");
    println!("{checked} accesses by Helium and the FPU were aligned");
    Ok(printed)
}
