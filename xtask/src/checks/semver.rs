//! Compares each library's API with an earlier revision's, through cargo-semver-checks.

use anyhow::{Context, Result};
use xshell::cmd;

use crate::checks::published::{self, Crate};
use crate::checks::tally::Tally;
use crate::{setup, workspace};

/// Its library is for the project's own tools.
const COMMAND: &str = "tensorlet-cli";

pub fn check(base: &str) -> Result<()> {
    let (shell, revision) = (workspace::shell("")?, format!("{base}^{{commit}}"));
    // A slip is reported before anything is built.
    let commit = cmd!(shell, "git rev-parse --quiet --verify --end-of-options {revision}")
        .read()
        .ok()
        .with_context(|| format!("git has no revision {base:?}"))?;
    let checker = setup::cargo_program("cargo-semver-checks", "0.51.0")?;

    let mut tally = Tally::default();
    for library @ Crate { name, .. } in published::crates()?.iter().filter(|it| it.name != COMMAND) {
        // With only the first, an item could go from a feature. With only the second, it could go behind one.
        for features in [Vec::new(), library.additive_features().collect()] {
            tally.check(&format!("{name} with its default features and {features:?}"), || {
                // As for a minor release, whatever the versions say: a new major one would excuse any break.
                let command = cmd!(shell, "{checker} semver-checks --package {name} --baseline-rev {commit}")
                    .args(["--release-type=minor", "--default-features"])
                    .args(features.iter().map(|feature| format!("--features={feature}")));
                Ok(command.quiet().run()?)
            });
        }
    }
    tally.finish(&format!("the API since {base}"))
}
