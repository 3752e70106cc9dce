//! Lints each published crate with every combination of its features.

use anyhow::{Context, Result};

use crate::checks::published::{self, Crate};
use crate::workspace;

/// What an application turns on in place of our default, to have another version.
const APPLICATIONS_CUDARC: &str = "cudarc/cuda-12080";

pub fn check() -> Result<()> {
    let shell = workspace::shell("")?;
    for published @ Crate { name, .. } in &published::crates()? {
        for features in combinations(published) {
            // One package at a time, so that no other turns a feature on.
            workspace::cargo(&shell)
                .args(["clippy", "--quiet", "--locked", "--no-default-features", "--package", name])
                .args(["--features", &features.join(","), "--", "--deny", "warnings"])
                .run()
                .with_context(|| format!("{name} with {features:?}"))?;
            println!("{name} with {features:?}: no warnings");
        }
    }
    Ok(())
}

fn combinations(published: &Crate) -> Vec<Vec<&str>> {
    let mut sets = vec![Vec::new()];
    for feature in published.additive_features() {
        sets.extend(with(&sets, feature));
    }
    let versioned: Vec<_> = published.cudarc_versions().flat_map(|version| with(&sets, version)).collect();
    // cudarc does not build without a version.
    sets.iter_mut().filter(|set| set.contains(&"cuda")).for_each(|set| set.push(APPLICATIONS_CUDARC));
    [sets, versioned].concat()
}

fn with<'a>(sets: &[Vec<&'a str>], feature: &'a str) -> Vec<Vec<&'a str>> {
    sets.iter().map(|set| [set, &[feature][..]].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_subset_comes_once_and_cudarc_has_one_version() -> Result<()> {
        let features = r#"{"default": [], "a": [], "cuda": [], "cudarc-1": [], "cudarc-2": []}"#;
        let published =
            serde_json::from_str(&format!(r#"{{"name": "", "manifest_path": "", "features": {features}}}"#))?;
        let sets: Vec<_> = combinations(&published).iter().map(|set| set.join(" ")).collect();
        assert_eq!(
            sets.join(", "),
            ", a, cuda cudarc/cuda-12080, a cuda cudarc/cuda-12080, \
             cudarc-1, a cudarc-1, cuda cudarc-1, a cuda cudarc-1, \
             cudarc-2, a cudarc-2, cuda cudarc-2, a cuda cudarc-2"
        );
        Ok(())
    }
}
