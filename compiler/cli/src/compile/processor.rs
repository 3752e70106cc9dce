//! Whether a `--cpu` belongs to a `--target`. Rustc takes any Arm or RISC-V core for any such target.

use anyhow::{Result, bail, ensure};

use super::rustc;

/// How the targets of each Cortex-M architecture start, and its cores.
const CORTEX_M: [(&str, &[&str]); 5] = [
    ("thumbv6m", &["cortex-m0", "cortex-m0plus", "cortex-m1", "sc000"]),
    ("thumbv7m", &["cortex-m3", "sc300"]),
    ("thumbv7em", &["cortex-m4", "cortex-m7"]),
    ("thumbv8m.base", &["cortex-m23"]),
    ("thumbv8m.main", &["cortex-m33", "cortex-m35p", "cortex-m52", "cortex-m55", "cortex-m85", "star-mc1"]),
];

/// Parts of the names of the 32-bit RISC-V cores. Rustc lists them among the 64-bit ones.
const RV32: [&str; 7] = ["rv32", "sifive-e", "andes-a25", "andes-a45", "andes-n45", "hazard3", "scr1"];

pub fn check(triple: &str, cpu: &str) -> Result<()> {
    let cpus = rustc::print("target-cpus", &[format!("--target={triple}")])?;
    ensure!(
        cpus.lines().skip(1).any(|line| line.split_whitespace().next() == Some(cpu)),
        "{triple} has no processor {cpu:?}; give the --target that has it, or see `rustc --print target-cpus --target {triple}`"
    );
    match triple.split('-').next().unwrap_or_default() {
        _ if cpu == "generic" => Ok(()),
        riscv if riscv.starts_with("riscv") => check_riscv(triple, riscv, cpu),
        arm if arm.starts_with("thumb") || arm.starts_with("arm") => check_arm(triple, arm, cpu),
        _ => Ok(()),
    }
}

fn check_arm(triple: &str, architecture: &str, cpu: &str) -> Result<()> {
    if let Some((own, _)) = CORTEX_M.iter().find(|(_, cores)| cores.contains(&cpu)) {
        let is_hard = triple.ends_with("hf") && matches!(*own, "thumbv7em" | "thumbv8m.main");
        let abi = if is_hard { "eabihf" } else { "eabi" };
        ensure!(*own == architecture, "--cpu {cpu} contradicts --target {triple}: it takes {own}-none-{abi}");
    } else if let Some((_, cores)) = CORTEX_M.iter().find(|(own, _)| *own == architecture) {
        bail!("--cpu {cpu} contradicts --target {triple}, whose cores are {}", cores.join(", "));
    } else if cpu.starts_with("cortex-") {
        ensure!(
            cpu.starts_with("cortex-r") == architecture.ends_with('r'),
            "--cpu {cpu} contradicts --target {triple}: only one of them is of Arm's R profile"
        );
    }
    Ok(())
}

fn check_riscv(triple: &str, architecture: &str, cpu: &str) -> Result<()> {
    let is_rv32 = RV32.iter().any(|part| cpu.contains(part));
    let contradiction = format!("--cpu {cpu} contradicts --target {triple}");
    ensure!(
        is_rv32 == architecture.starts_with("riscv32"),
        "{contradiction}: their registers differ in width"
    );
    // These name no extensions, and leave them to the target.
    if !is_rv32 || cpu.starts_with("generic") || cpu.starts_with("rocket") {
        return Ok(());
    }
    let of_core = ["--target=riscv32i-unknown-none-elf".to_owned(), format!("-Ctarget-cpu={cpu}")];
    let (of_core, of_target) =
        (rustc::Cfg::new(&of_core)?, rustc::Cfg::new(&[format!("--target={triple}")])?);
    let is_missing = |feature: &&str| !of_core.values("target_feature").any(|it| it == *feature);
    match of_target.values("target_feature").filter(|feature| feature.len() == 1).find(is_missing) {
        Some(letter) => bail!("{contradiction}: it lacks the {} extension", letter.to_uppercase()),
        None => Ok(()),
    }
}
