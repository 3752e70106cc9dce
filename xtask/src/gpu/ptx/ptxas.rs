//! Assembles the PTX as each GPU's driver would, and reads off its use of registers.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::module::Module;
use super::overlap;
use crate::setup;

/// Xavier, Orin, Hopper and Thor.
const GPUS: [u32; 4] = [72, ORIN, 90, 110];
const ORIN: u32 = 87;

/// What each kernel of a module needs, by name.
type Kernels = BTreeMap<String, Usage>;

#[derive(Debug, PartialEq)]
struct Usage {
    registers: u32,
    /// Stores and loads together.
    spilled_bytes: u32,
}

pub fn check(modules: &[Module], for_every_gpu: bool) -> Result<()> {
    let mut jobs = Vec::new();
    for sm in GPUS.into_iter().filter(|&sm| for_every_gpu || sm == ORIN) {
        let ptxas = ptxas_for(sm)?;
        let fitting = modules.iter().filter(|module| module.oldest_sm() <= sm);
        jobs.extend(fitting.map(|module| (module, sm, ptxas.clone())));
    }
    let assembled = jobs
        .par_iter()
        .with_max_len(1)
        .map(|(module, sm, ptxas)| Ok(((&*module.name, *sm), assemble(ptxas, &module.ptx_path(), *sm)?)))
        .collect::<Result<BTreeMap<_, _>>>()?;

    let print_row = |title: &str, cells: [String; GPUS.len()]| {
        println!("{title:44}{}", cells.map(|cell| format!("{cell:>10}")).concat());
    };
    print_row("Registers (+ bytes spilled)", GPUS.map(|sm| format!("sm_{sm}")));
    let mut spilling = Vec::new();
    for Module { name: module, .. } in modules {
        for (kernel, on_orin) in &assembled[&(&**module, ORIN)] {
            let cell = |sm| match assembled.get(&(&**module, sm)).and_then(|kernels| kernels.get(kernel)) {
                None => "-".to_owned(),
                Some(Usage { registers, spilled_bytes: 0 }) => registers.to_string(),
                Some(Usage { registers, spilled_bytes }) => format!("{registers}+{spilled_bytes}"),
            };
            print_row(&format!("{module}: {kernel}"), GPUS.map(cell));
            if on_orin.spilled_bytes > 0 {
                spilling.push(&**kernel);
            }
        }
    }
    ensure!(spilling.is_empty(), "these kernels spill registers on sm_{ORIN}: {}", spilling.join(", "));
    Ok(())
}

/// No one release knows both Xavier and Thor.
fn ptxas_for(sm: u32) -> Result<PathBuf> {
    Ok(match sm {
        ..=90 => setup::wheel("nvidia-cuda-nvcc-cu12", "12.6.85")?.join("nvidia/cuda_nvcc/bin/ptxas"),
        _ => setup::wheel("nvidia-cuda-nvcc", "13.0.88")?.join("nvidia/cu13/bin/ptxas"),
    })
}

fn assemble(ptxas: &Path, ptx: &Path, sm: u32) -> Result<Kernels> {
    let folder = tempfile::tempdir()?;
    let (text, loaded) = (fs::read_to_string(ptx)?, folder.path().join("ptx"));
    let overlaps = (sm / 10, sm % 10) >= overlap::OLDEST_DEVICE;
    fs::write(&loaded, if overlaps { overlap::with_waits(&text) } else { text })?;
    let output = Command::new(ptxas)
        .args(["--verbose", &format!("--gpu-name=sm_{sm}"), "--output-file"])
        .args([&folder.path().join("cubin"), &loaded])
        .output()
        .with_context(|| format!("cannot start {}", ptxas.display()))?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} does not assemble for sm_{sm}:\n{log}", ptx.display());
    read_log(&log).with_context(|| format!("cannot find the kernels of {} in:\n{log}", ptx.display()))
}

fn read_log(log: &str) -> Option<Kernels> {
    let kernel = |report: &str| {
        let before = |unit| report.split_once(unit)?.0.rsplit(' ').next()?.parse::<u32>().ok();
        let spilled_bytes = before(" bytes spill stores")? + before(" bytes spill loads")?;
        Some((
            report.split_once('\'')?.0.to_owned(),
            Usage { registers: before(" registers")?, spilled_bytes },
        ))
    };
    let kernels: Kernels =
        log.split("Compiling entry function '").skip(1).map(kernel).collect::<Option<_>>()?;
    (!kernels.is_empty()).then_some(kernels)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spills_are_read_and_an_unknown_log_is_refused() {
        let log = "ptxas info    : Compiling entry function 'tight' for 'sm_87'
            ptxas info    : Function properties for tight
                16 bytes stack frame, 12 bytes spill stores, 20 bytes spill loads
            ptxas info    : Used 24 registers, used 0 barriers, 360 bytes cmem[0]";
        assert_eq!(read_log(log).unwrap()["tight"], Usage { registers: 24, spilled_bytes: 32 });
        assert_eq!(read_log(&log.replace("spill", "other")), None);
        assert_eq!(read_log(""), None);
    }
}
