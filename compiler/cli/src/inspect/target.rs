//! The flags that choose which kernels to plan for.

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use tensorlet::KernelSet;
use tensorlet_cli::compile::{self, cores};

#[derive(clap::Args)]
#[group(skip)]
pub struct Target {
    /// The core to plan for; this machine by default
    #[arg(long, value_name = "CORE", value_parser = PossibleValuesParser::new(cores().map(|(core, _)| core)))]
    cpu: Option<String>,
    /// Rust's name for the target, as for `compile`, such as thumbv7em-none-eabihf
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// The kernels to plan for, in place of a core or a target
    #[arg(long, value_parser = kernel_set(), conflicts_with_all = ["cpu", "target"])]
    kernels: Option<KernelSet>,
}

impl Target {
    pub fn triple(&self) -> Option<&str> {
        self.target.as_deref()
    }

    pub fn kernels(&self) -> Result<KernelSet> {
        let cpu = self.cpu.as_deref();
        if let Some(triple) = &self.target {
            return Ok(compile::Target::new(Some(triple), cpu)?.kernels);
        }
        let of_core = cores().find(|&(core, _)| Some(core) == cpu).map(|(_, set)| set);
        Ok(of_core.or(self.kernels).unwrap_or_else(KernelSet::detect))
    }
}

fn kernel_set() -> impl TypedValueParser<Value = KernelSet> {
    let described = |set: &KernelSet| PossibleValue::new(set.name()).help(format!("For {}", set.cores()));
    PossibleValuesParser::new(KernelSet::ALL.iter().map(described)).try_map(|name| {
        KernelSet::ALL.iter().copied().find(|set| set.name() == name).ok_or("no such kernels")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_set_has_the_cortex_m_cores_that_it_claims() {
        for set in KernelSet::ALL {
            let claimed =
                set.cores().strip_prefix("Cortex-").unwrap_or_default().to_lowercase().replace('+', "plus");
            let claimed: Vec<_> = claimed.split([',', ' ']).filter(|word| word.starts_with('m')).collect();
            let listed = set.target_cpus().iter().filter_map(|core| core.strip_prefix("cortex-"));
            assert_eq!(listed.filter(|core| core.starts_with('m')).collect::<Vec<_>>(), claimed);
        }
    }
}
