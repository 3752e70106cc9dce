//! Runs Cargo so that a library's code depends on nothing in the user's settings. Their registries, proxies
//! and wrappers still apply.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

/// The command's own, whose versions of the core's dependencies are the tested ones.
const LOCK_FILE: &str = include_str!(env!("TENSORLET_LOCK_FILE"));

/// Fat LTO hides the panic handler and the rest of Rust's runtime, so that the library links beside other Rust.
const PROFILE: [&str; 5] = ["lto='fat'", "panic='abort'", "debug=false", "strip=false", "rpath=false"];

/// These go to rustc too, whose last flag wins, since a user's profile can override them for one package.
const CODE_SETTINGS: [&str; 4] =
    ["opt-level=3", "codegen-units=1", "debug-assertions=false", "overflow-checks=false"];

/// What the project's own tools add to the build of a C library.
#[derive(Default)]
pub struct CargoSetup {
    /// Such as a sysroot that has the target.
    pub rustc_flags: Vec<String>,
    /// Keeps the core's dependencies for the next build. No other build may use it meanwhile.
    pub target_dir: Option<PathBuf>,
    pub is_quiet: bool,
}

/// A line of Cargo's report.
#[derive(serde::Deserialize)]
struct Message {
    #[serde(default)]
    filenames: Vec<PathBuf>,
}

#[derive(serde::Deserialize)]
struct Lock {
    package: BTreeSet<LockedPackage>,
}

#[derive(serde::Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct LockedPackage {
    name: String,
    version: String,
    checksum: Option<String>,
}

impl CargoSetup {
    /// Builds the package in `project`, and gives its library's bytes.
    pub(super) fn build(&self, project: &Path, triple: &str, flags: &[String]) -> Result<Vec<u8>> {
        self.lock_dependencies(project)?;
        let mut flags = [flags, &self.rustc_flags].concat();
        flags.extend(CODE_SETTINGS.map(|setting| format!("-C{setting}")));
        // Rustc warns of every Arm feature, since none is stable.
        flags.extend(["-Cdebuginfo=0", "-Awarnings"].map(str::to_owned));
        // In a folder that builds share, Cargo would take another model's library of this name for fresh.
        let target_dir = self.target_dir.clone().unwrap_or_else(|| project.join("target"));

        let mut cargo = self.cargo(project, "build");
        cargo
            .args(["--locked", "--release", "--message-format=json-render-diagnostics", "--target", triple])
            .args(PROFILE.iter().chain(&CODE_SETTINGS).map(|it| format!("--config=profile.release.{it}")))
            // This takes the place of every other source of flags.
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
            .env("CARGO_INCREMENTAL", "0")
            .envs(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, &target_dir)));
        let report = output(cargo, &format!("build the library for {triple}"))?;

        let messages = serde_json::Deserializer::from_slice(&report).into_iter::<Message>();
        let built = messages.collect::<Result<Vec<_>, _>>()?.into_iter().flat_map(|it| it.filenames);
        Ok(fs::read(built.last().context("Cargo built nothing")?)?)
    }

    /// Has Cargo cut the command's lock file down to what `project` needs.
    fn lock_dependencies(&self, project: &Path) -> Result<()> {
        let file = project.join("Cargo.lock");
        fs::write(&file, LOCK_FILE)?;
        let mut cargo = self.cargo(project, "update");
        cargo.arg("--workspace").env("CARGO_TERM_QUIET", "true");
        output(cargo, "find the core's dependencies")?;

        let (tested, chosen): (Lock, Lock) =
            (toml::from_str(LOCK_FILE)?, toml::from_str(&fs::read_to_string(file)?)?);
        // Only a package from a registry has a checksum.
        match chosen.package.difference(&tested.package).find(|package| package.checksum.is_some()) {
            Some(LockedPackage { name, version, .. }) => {
                bail!(
                    "Cargo chose {name} {version}, which is not the locked version; does your registry lack that?"
                )
            }
            None => Ok(()),
        }
    }

    fn cargo(&self, project: &Path, subcommand: &str) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        // Away from any project of the user's, whose settings are not meant for this.
        cargo.args(self.is_quiet.then_some("--quiet")).arg(subcommand).current_dir(project);
        cargo
    }
}

fn output(mut cargo: Command, purpose: &str) -> Result<Vec<u8>> {
    let output =
        cargo.stderr(Stdio::inherit()).output().context("cannot run cargo, which builds the library")?;
    ensure!(output.status.success(), "Cargo could not {purpose}");
    Ok(output.stdout)
}
