//! Embeds the core's source and the lock file, so that `tensorlet compile` works however the command was installed.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use walkdir::{DirEntry, WalkDir};

fn main() -> Result<(), Box<dyn Error>> {
    let core = PathBuf::from(env::var("DEP_TENSORLET_SOURCE")?);
    let is_needed = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() != 1 || ["src", "build", "LICENSE"].iter().any(|start| name.starts_with(start))
    };
    let mut files = String::new();
    for entry in
        WalkDir::new(&core).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_needed)
    {
        let path = entry?.into_path();
        if path.is_file() {
            let name = path.strip_prefix(&core)?.to_string_lossy().replace('\\', "/");
            files += &format!("({name:?}, include_bytes!({path:?})),\n");
        }
    }
    println!("cargo::rerun-if-changed={}", core.display());

    // A packaged core inherits nothing, and has no workspace above it.
    let (manifest, workspace) = (core.join("Cargo.toml"), core.with_file_name("Cargo.toml"));
    let workspace =
        if workspace.exists() { format!("include_str!({workspace:?})") } else { r#""""#.to_owned() };
    let choice = core.join("build/choice.rs");
    let source = format!(
        "const FILES: &[(&str, &[u8])] = &[\n{files}];
        const MANIFEST: &str = include_str!({manifest:?});
        const WORKSPACE_MANIFEST: &str = {workspace};"
    );
    // The workspace's, or that of the command's own package.
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let lock_file = package.ancestors().map(|folder| folder.join("Cargo.lock")).find(|file| file.exists());
    println!("cargo::rustc-env=TENSORLET_LOCK_FILE={}", lock_file.ok_or("there is no Cargo.lock")?.display());

    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("core_source.rs"), source)?;
    Ok(fs::write(out.join("kernel_choice.rs"), format!("#[path = {choice:?}]\nmod choice;"))?)
}
