//! What a model is compiled for.

use anyhow::{Context, Result, ensure};
use tensorlet::KernelSet;

use super::{processor, rustc};
use crate::messages::say;

// The core's build script chooses with the same code.
include!(concat!(env!("OUT_DIR"), "/kernel_choice.rs"));

/// The best kernels of each core, by the names that rustc's `target-cpu` takes.
pub fn cores() -> impl Iterator<Item = (&'static str, KernelSet)> {
    KernelSet::ALL.iter().flat_map(|&set| set.target_cpus().iter().map(move |&cpu| (cpu, set)))
}

pub struct Target {
    pub triple: String,
    /// What rustc needs to be given beside the triple.
    pub flags: Vec<String>,
    pub kernels: KernelSet,
}

impl Target {
    pub fn new(triple: Option<&str>, cpu: Option<&str>) -> Result<Self> {
        let triple =
            triple.map_or_else(|| rustc::print("host-tuple", &[]), |triple| Ok(triple.to_owned()))?;
        ensure!(
            rustc::print("target-list", &[])?.lines().any(|known| known == triple),
            "Rust has no target {triple:?}; `rustc --print target-list` names them, such as thumbv7em-none-eabihf"
        );
        let mut arguments = vec![format!("--target={triple}")];
        cpu.map_or(Ok(()), |cpu| processor::check(&triple, cpu))?;
        let flags = Vec::from_iter(cpu.map(|cpu| format!("-Ctarget-cpu={cpu}")));
        arguments.extend(flags.clone());

        let cfg = rustc::Cfg::new(&arguments)?;
        let [arch, endian, features] = ["target_arch", "target_endian", "target_feature"]
            .map(|key| cfg.values(key).collect::<Vec<_>>().join(","));
        ensure!(endian == "little", "{triple} is big-endian, and models need a little-endian target");
        let choice::Choice { kernels, advice, float_kernels: _float_kernels, is_dual_issue: _is_dual_issue } =
            choice::choose(&triple, flags.iter().map(String::as_str));
        if advice.is_some() && cpu.is_none() {
            say(&format!(
                "warning: {triple} has faster kernels for a --cpu such as cortex-m33 or cortex-m55"
            ));
        }
        let chosen = choice::with_vector_registers(&arch, &endian, &features).unwrap_or(kernels);
        let kernels = KernelSet::ALL.iter().copied().find(|set| set.name() == chosen);
        let kernels = kernels.with_context(|| format!("there are no {chosen} kernels"))?;
        // A Cortex-A also suits a 32-bit target, which has other kernels.
        if let Some((core, best)) = cores().find(|&(core, _)| Some(core) == cpu) {
            ensure!(
                best == kernels,
                "{triple} takes the {kernels} kernels, but {core} the {best}; give its own --target"
            );
        }
        Ok(Self { kernels, triple, flags })
    }

    /// The flags for a C library, whose code must need no more of a chip than its header checks.
    /// `wants_fpu` asks for the FPU on a soft-float target.
    pub fn library_flags(&self, wants_fpu: bool) -> Result<Vec<String>> {
        let Self { triple, flags, kernels } = self;
        let is_cortex_m_with_fpu = kernels.has_optional_fpu();
        let is_soft_arm = triple.ends_with("-eabi");
        ensure!(
            !wants_fpu || is_cortex_m_with_fpu || kernels == &KernelSet::Portable && triple.contains("eabi"),
            "--fpu is for Arm cores whose floating-point unit is optional, and not for {triple}"
        );
        // A core's name would add every extension that it can have, its FPU among them.
        if flags.is_empty() || triple.starts_with("riscv") {
            return Ok(Vec::new());
        }
        let without = if is_soft_arm && !wants_fpu {
            // Vector kernels are assembly, and stay. LLVM cannot compile casts for integer vectors with no FPU.
            // Without `-vfp2`, rustc would still try to allocate the registers that the assembly clobbers.
            Some("-fpregs,-vfp2")
        } else if triple.starts_with("thumbv7em") {
            // No macro tells an M7's FPU from an M4's, so keep to what both have.
            Some("-fp64,-fp-armv8d16sp")
        } else {
            // Double precision is optional on every Cortex-M.
            is_cortex_m_with_fpu.then_some("-fp64")
        };
        Ok(flags.iter().cloned().chain(without.map(|it| format!("-Ctarget-feature={it}"))).collect())
    }
}
