//! Reads what each file of a crate imports, and holds that to the rules in `docs/architecture.md`.

mod imports;
mod rules;

pub use imports::Crate;
