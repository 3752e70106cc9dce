//! Each rule finds a breach that is planted in a small crate, however the import is written.

use std::fs;

use anyhow::Result;
use architecture::Crate;

const LAYERS: &[&[&str]] = &[&["lib.rs", "low"], &["high"], &["hook.rs"]];

/// `high` imports from `low`, whose file `inner.rs` is this.
fn with_inner(inner: &str) -> Result<Crate> {
    let folder = tempfile::tempdir()?;
    for (file, text) in [
        ("lib.rs", "mod high; mod hook; mod low; pub use high::Top;"),
        ("hook.rs", "pub use crate::high::*; pub use crate::low::Base;"),
        ("low/mod.rs", "mod inner; pub struct Base;"),
        ("low/inner.rs", inner),
        ("high/mod.rs", "use crate::low::Base; pub struct Top;"),
    ] {
        let path = folder.path().join(file);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, text)?;
    }
    Crate::read(&folder.path().join("lib.rs"))
}

#[test]
fn an_upward_import_is_found() -> Result<()> {
    for inner in [
        "use crate::high::Top;",
        "use crate::{Top as Other};",
        "use super::super::high::*;",
        "use crate::hook::Top;",
        "fn f() { use crate::{high::Top, low}; }",
        "fn f(_: crate::Top) {}",
        "macro_rules! top { () => { $crate::high::Top }; }",
    ] {
        let planted = with_inner(inner)?;
        let expected = ["low/inner.rs imports from high/mod.rs".to_owned()].into();
        assert_eq!(planted.imports_against(LAYERS), expected, "{inner}");
        assert_eq!(planted.cycles().len(), 1, "{inner}");
        assert_eq!(planted.imports_between("", &[["high", "low"]]), expected, "{inner}");
    }
    Ok(())
}

#[test]
fn links_tests_and_downward_imports_are_allowed() -> Result<()> {
    let clean =
        with_inner("/// See [`crate::Top`].\nuse super::Base;\n#[cfg(test)] mod tests { use crate::Top; }")?;
    assert!(clean.imports_against(LAYERS).is_empty() && clean.cycles().is_empty());
    assert!(clean.imports_through(&["hook"]).is_empty());
    Ok(())
}

#[test]
fn a_file_in_no_layer_is_found() -> Result<()> {
    assert_eq!(with_inner("")?.imports_against(&LAYERS[..2]), ["hook.rs is in no layer".to_owned()].into());
    Ok(())
}

#[test]
fn an_import_through_a_facade_is_found() -> Result<()> {
    let found = with_inner("use crate::hook::Base;")?.imports_through(&["hook"]);
    assert_eq!(found, ["low/inner.rs uses crate::hook::Base".to_owned()].into());
    Ok(())
}

#[test]
fn a_word_is_found_outside_its_folder() -> Result<()> {
    let planted = with_inner("// Unlike neonatal.\nfn run_NEON() {}")?;
    assert_eq!(planted.mentions(&["neon"], &["high"]), ["low/inner.rs:2 names NEON".to_owned()].into());
    assert!(planted.mentions(&["neon"], &["low"]).is_empty());
    Ok(())
}
