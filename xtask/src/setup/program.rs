//! Programs from the system's packages.

use std::io::IsTerminal;
use std::process::Command;

use anyhow::{Result, bail};

use crate::workspace;

/// A program, and its packages under each of [`MANAGERS`]. An empty entry means that there is none.
#[derive(PartialEq, Eq)]
pub struct Program {
    pub name: &'static str,
    packages: [&'static str; MANAGERS.len()],
}

/// A package manager: its name, and the commands that install a package named after them.
const MANAGERS: [(&str, &[&str]); 4] = [
    ("apt-get", &["update", "install --yes --no-install-recommends"]),
    ("dnf", &["install --assumeyes"]),
    ("pacman", &["--sync --needed --noconfirm"]),
    ("brew", &["install"]),
];

pub const QEMU_ARM: Program = Program {
    name: "qemu-system-arm",
    packages: ["qemu-system-arm", "qemu-system-arm", "qemu-system-arm", "qemu"],
};
pub const QEMU_RISCV: Program = Program {
    name: "qemu-system-riscv32",
    packages: ["qemu-system-misc", "qemu-system-riscv", "qemu-system-riscv", "qemu"],
};
pub const QEMU_AARCH64: Program =
    Program { name: "qemu-aarch64", packages: ["qemu-user", "qemu-user", "qemu-user", ""] };
/// It comes with the glibc that qemu-user runs programs on.
pub const AARCH64_LOADER: Program = Program {
    name: "/usr/aarch64-linux-gnu/lib/ld-linux-aarch64.so.1",
    packages: ["libc6-arm64-cross", "", "aarch64-linux-gnu-glibc", ""],
};
pub const AARCH64_OBJDUMP: Program = Program {
    name: "aarch64-linux-gnu-objdump",
    packages: ["binutils-aarch64-linux-gnu", "binutils-aarch64-linux-gnu", "aarch64-linux-gnu-binutils", ""],
};
/// The C example needs no C library, which would double the download.
pub const ARM_GCC: Program = Program {
    name: "arm-none-eabi-gcc",
    packages: ["gcc-arm-none-eabi", "arm-none-eabi-gcc-cs", "arm-none-eabi-gcc", "arm-none-eabi-gcc"],
};
pub const ARM_OBJDUMP: Program = Program {
    name: "arm-none-eabi-objdump",
    packages: [
        "binutils-arm-none-eabi",
        "arm-none-eabi-binutils-cs",
        "arm-none-eabi-binutils",
        "arm-none-eabi-binutils",
    ],
};
pub const MAKE: Program = Program { name: "make", packages: ["make", "make", "make", ""] };

impl Program {
    pub fn ensure(&self) -> Result<()> {
        // Two installers cannot run at once, and a program that another is installing may not work yet.
        let _lock = workspace::lock(&workspace::output_folder("programs")?)?;
        if is_installed(self.name) {
            return Ok(());
        }
        let mut choices = MANAGERS.into_iter().zip(self.packages);
        let Some(((manager, steps), packages)) =
            choices.find(|((manager, _), packages)| !packages.is_empty() && is_installed(manager))
        else {
            bail!(
                "{} is missing. Install it and put it on PATH; on Debian: sudo apt-get install {}",
                self.name,
                self.packages[0]
            );
        };
        let sudo = if manager == "brew" || is_root() { "" } else { "sudo " };
        let steps: Vec<_> = steps.iter().map(|step| format!("{sudo}{manager} {step}")).collect();
        // `;` because an index that fails to refresh may still do.
        let command = format!("{} {packages}", steps.join("; "));

        if sudo.is_empty() || can_sudo() {
            eprintln!("Installing {}: {command}", self.name);
            Command::new("sh").args(["-c", &command]).stdout(std::io::stderr()).status()?;
        }
        if !is_installed(self.name) {
            bail!("{} is missing, and could not be installed. Run:\n\n    {command}\n", self.name);
        }
        Ok(())
    }
}

pub fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}

fn is_root() -> bool {
    Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout.trim_ascii() == b"0")
}

/// Whether `sudo` needs no password, or has someone to ask for one.
fn can_sudo() -> bool {
    let unattended =
        || Command::new("sudo").args(["-n", "true"]).output().is_ok_and(|run| run.status.success());
    is_installed("sudo") && (std::io::stdin().is_terminal() || unattended())
}
