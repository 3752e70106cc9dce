//! Programs for other Linux machines: built for an old glibc, and run under qemu-user.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use object::Endianness;
use object::read::elf::ElfFile64;

use crate::{setup, workspace};

pub const AARCH64: &str = "aarch64-unknown-linux-gnu";
pub const X86_64: &str = "x86_64-unknown-linux-gnu";

/// JetPack 5 is Ubuntu 20.04, which has this glibc.
const OLDEST_GLIBC: &str = "2.31";

/// Every build names all, so that their dependencies have one set of features and are built once.
const PACKAGES: [&str; 3] = ["cuda-sim", "tensorlet-cli", "tensorlet-suite"];

/// Settings for a program that only an emulator runs. The kernels are compiled as users get them, and the rest in
/// a third of the time. Its symbols stay, to name the loops of its disassembly.
pub const FOR_EMULATOR: &[&str] = &[
    "strip=false",
    "opt-level=1",
    "package.'*'.opt-level=0",
    "package.tensorlet.opt-level=3",
    "package.libm.opt-level=3",
];

/// Builds `targets`, such as `--bin=tensorlet`, optimised and stripped, and gives the folder of the results.
/// Zig links them, since it can do so for any glibc. `settings` change the release profile.
pub fn build(triple: &str, targets: &[&str], settings: &[&str]) -> Result<PathBuf> {
    let zig = setup::wheel("ziglang", "0.15.2")?.join("ziglang/zig");
    let zigbuild = setup::wheel("cargo-zigbuild", "0.24.1")?.join("bin/cargo-zigbuild");
    let with_glibc =
        |argument| if argument == triple { format!("{triple}.{OLDEST_GLIBC}") } else { argument };
    let outputs = workspace::output_folder("linux")?;
    workspace::shell("")?
        .cmd(zigbuild)
        .args(["zigbuild", "--quiet", "--locked", "--release", "--config=profile.release.strip=true"])
        .args(settings.iter().map(|setting| format!("--config=profile.release.{setting}")))
        .args(PACKAGES.map(|package| format!("--package={package}")))
        .arg("--features=tensorlet-suite/std")
        .args(targets)
        .args(setup::target_arguments(triple)?.into_iter().map(with_glibc))
        .arg("--target-dir")
        .arg(&outputs)
        .env("CARGO_ZIGBUILD_ZIG_PATH", zig)
        .quiet()
        .run()?;
    Ok(outputs.join(triple).join("release"))
}

/// Fails if the program asks for a symbol version that the oldest glibc lacks.
pub fn check_glibc(program: &Path) -> Result<()> {
    let too_new: Vec<_> = glibc_needs(program)?.into_iter().filter(|need| !oldest_glibc_has(need)).collect();
    ensure!(
        too_new.is_empty(),
        "{} needs glibc {}, and may need only {OLDEST_GLIBC}",
        program.display(),
        too_new.join(" and ")
    );
    Ok(())
}

/// The ELF file's version needs, without `GLIBC_`.
fn glibc_needs(program: &Path) -> Result<Vec<String>> {
    let bytes = fs::read(program)?;
    let elf = ElfFile64::<Endianness>::parse(&*bytes)?;
    let (sections, endian) = (elf.elf_section_table(), elf.endian());
    let (libraries, names) =
        sections.gnu_verneed(endian, &*bytes)?.context("the program has no version needs")?;
    let names = sections.strings(endian, &*bytes, names)?;
    let mut needs = Vec::new();
    for library in libraries {
        for version in library?.1 {
            let name = str::from_utf8(version?.name(endian, names)?)?;
            needs.extend(name.strip_prefix("GLIBC_").map(str::to_owned));
        }
    }
    Ok(needs)
}

/// A need that is no number, such as `ABI_DT_RELR`, is taken to be new.
fn oldest_glibc_has(need: &str) -> bool {
    let numbers =
        |version: &str| version.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>();
    numbers(need).is_some_and(|need| Some(need) <= numbers(OLDEST_GLIBC))
}

/// The target with this machine's processor.
pub fn native_triple() -> &'static str {
    if env::consts::ARCH == "aarch64" { AARCH64 } else { X86_64 }
}

/// A command that runs an aarch64 program under qemu-user.
pub fn emulate(program: &Path) -> Result<Command> {
    setup::QEMU_AARCH64.ensure()?;
    setup::AARCH64_LOADER.ensure()?;
    let mut command = Command::new(setup::QEMU_AARCH64.name);
    command.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program);
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn glibc_versions_compare_as_numbers() {
        let needs = ["2.2.5", "2.4", "2.31", "2.32", "2.100", "ABI_DT_RELR"];
        assert_eq!(needs.map(oldest_glibc_has), [true, true, true, false, false, false]);
    }
}
