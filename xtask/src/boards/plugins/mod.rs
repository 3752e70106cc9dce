//! Builds the QEMU plugins in this folder.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::boards::board::Board;
use crate::boards::firmware::Firmware;
use crate::workspace;

/// Builds `NAME.c` into the firmware's folder, and gives its path from there: QEMU would split a longer one at any
/// comma. `None` if the board's emulator does not take it.
pub fn build(name: &str, firmware: &Firmware, board: Board) -> Result<Option<String>> {
    board.set_up()?;
    let (shell, qemu, plugin) = (Shell::new()?, board.emulator(), format!("./{name}.so"));
    shell.change_dir(firmware.folder());
    let banner = cmd!(shell, "{qemu} --version").read()?;
    let major = banner.split_once("version ").and_then(|(_, rest)| rest.split('.').next());
    let major = major.context("QEMU gives no version")?;

    let source = workspace::root().join(format!("xtask/src/boards/plugins/{name}.c"));
    let symbols_from_qemu = cfg!(target_os = "macos").then_some("-Wl,-undefined,dynamic_lookup");
    cmd!(shell, "cc -O2 -shared -fPIC -DQEMU_MAJOR={major} {symbols_from_qemu...} {source} -o {plugin}")
        .quiet()
        .run()?;
    let trial = cmd!(shell, "{qemu} -M none -display none -monitor stdio -plugin {plugin}").stdin("quit\n");
    Ok(trial.ignore_status().output()?.status.success().then_some(plugin))
}
