//! Makes and checks the committed PTX.

#[path = "../../../../offload-cuda/tests/ptx/module.rs"]
mod module;
mod nvrtc;
#[path = "../../../../offload-cuda/src/driver/overlap.rs"]
mod overlap;
mod ptxas;

use std::fs;

use anyhow::{Result, ensure};

use self::module::Module;
use self::nvrtc::Nvrtc;
use crate::workspace;

/// Compiles the modules with these names, or all of them.
pub fn regenerate(names: &[String]) -> Result<()> {
    let (modules, nvrtc) = (select(names)?, Nvrtc::load()?);
    for module in modules {
        let change = changed_ptx(&nvrtc, &module)?;
        println!("{}.ptx: {}", module.name, if change.is_some() { "written" } else { "unchanged" });
        if let Some(ptx) = change {
            fs::write(module.ptx_path(), ptx)?;
        }
    }
    Ok(())
}

/// Fails if [`regenerate`] would change a file.
pub fn check_regeneration() -> Result<()> {
    let nvrtc = Nvrtc::load()?;
    for module @ Module { name, .. } in &select(&[])? {
        ensure!(changed_ptx(&nvrtc, module)?.is_none(), "`cargo xtask ptx` would change {name}.ptx");
        println!("{name}.ptx: unchanged");
    }
    Ok(())
}

/// Assembles the modules with these names, or all of them.
pub fn check_assembly(names: &[String], for_every_gpu: bool) -> Result<()> {
    ptxas::check(&select(names)?, for_every_gpu)
}

/// The module's new PTX, unless its file already holds that.
fn changed_ptx(nvrtc: &Nvrtc, module: &Module) -> Result<Option<String>> {
    let sources = module.sources()?;
    let ptx = sources.stamp(&nvrtc.compile(&format!("{}.cu", module.name), &sources)?);
    Ok((!fs::read_to_string(module.ptx_path()).is_ok_and(|old| old == ptx)).then_some(ptx))
}

fn select(names: &[String]) -> Result<Vec<Module>> {
    let mut modules = Module::all(&workspace::root().join("offload-cuda"))?;
    let known: Vec<_> = modules.iter().map(|module| module.name.clone()).collect();
    for name in names {
        ensure!(known.contains(name), "there is no module {name:?}, only {}", known.join(", "));
    }
    modules.retain(|module| names.is_empty() || names.contains(&module.name));
    Ok(modules)
}
