//! Chooses among a model's signatures, each of which is a function with a subgraph of its own.

use super::schema;
use crate::build::{Refusal, Result, Signatures, brief, limits};
use crate::graph::Bytes;

const DEFAULT: &str = "serving_default";

pub(crate) fn list(file: &Bytes) -> Result<Signatures> {
    let all = schema::Model::root(file)?.signatures()?;
    limits::SIGNATURES.check(schema::len(all))?;
    let names = all.into_iter().flatten().map(|signature| Ok(limits::name(signature?.key()?)));
    let names = names.collect::<Result<Vec<_>>>()?;
    let default = names.iter().find(|&name| name == DEFAULT || names.len() == 1).cloned();
    Ok(Signatures { names, default })
}

/// The signature to run. An older file has none, and runs its first subgraph.
pub(crate) fn choose<'a>(file: &'a Bytes, wanted: Option<&str>) -> Result<Option<schema::Signature<'a>>> {
    let Signatures { names, default } = list(file)?;
    if let Some(position) = names.iter().position(|name| Some(&name[..]) == wanted.or(default.as_deref())) {
        return Ok(schema::Model::root(file)?.signatures()?.and_then(|all| all.get(position)).transpose()?);
    }
    let listed = brief(format!("{names:?}"));
    Err(Refusal::Undecided(match wanted {
        None if names.is_empty() => return Ok(None),
        None => format!(
            "the model has the signatures {listed}, and none is {DEFAULT:?}; choose one with --signature NAME, or \
             `Options::signature`"
        ),
        Some(wanted) if names.is_empty() => {
            format!("the model has no signatures, so it cannot run {wanted:?}")
        }
        Some(wanted) => format!("the model has no signature {wanted:?}; it has {listed}"),
    }))
}
