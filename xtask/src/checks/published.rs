//! The crates that are published, as their manifests describe them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use crate::workspace;

/// How the features start that choose one of cudarc's versions, which exclude each other.
const CUDARC_VERSION: &str = "cudarc-";

#[derive(Deserialize)]
pub struct Crate {
    pub name: String,
    manifest_path: PathBuf,
    features: BTreeMap<String, Vec<String>>,
    /// The registries that it may go to, unless that is any.
    publish: Option<Vec<String>>,
}

pub fn crates() -> Result<Vec<Crate>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Crate>,
    }
    let json = workspace::cargo(&workspace::shell("")?)
        .args(["metadata", "--no-deps", "--format-version=1"])
        .read()?;
    let mut crates = serde_json::from_str::<Metadata>(&json)?.packages;
    crates.retain(|member| member.publish.is_none());
    Ok(crates)
}

impl Crate {
    /// From the repository's root.
    pub fn folder(&self) -> Result<PathBuf> {
        Ok(self.manifest_path.strip_prefix(workspace::root())?.with_file_name(""))
    }

    /// The features that can be on together.
    pub fn additive_features(&self) -> impl Iterator<Item = &str> {
        self.feature_names().filter(|name| *name != "default" && !name.starts_with(CUDARC_VERSION))
    }

    pub fn cudarc_versions(&self) -> impl Iterator<Item = &str> {
        self.feature_names().filter(|name| name.starts_with(CUDARC_VERSION))
    }

    fn feature_names(&self) -> impl Iterator<Item = &str> {
        self.features.keys().map(String::as_str)
    }
}
