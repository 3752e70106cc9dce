//! Chooses among a model's signatures, each of which is a function with a subgraph of its own.

use super::refusal::{Refusal, Result, brief};
use super::{limits, schema};

const DEFAULT: &str = "serving_default";

/// Each signature's name and table, in the file's order.
pub(super) fn all(model: schema::Model<'_>) -> Result<Vec<(String, schema::Signature<'_>)>> {
    limits::SIGNATURES.check(schema::len(model.signatures()?))?;
    let signatures = model.signatures()?.into_iter().flatten();
    signatures.map(|signature| Ok(signature.and_then(|it| Ok((limits::name(it.key()?), it)))?)).collect()
}

/// The signature to run. An older file has none, and runs its first subgraph.
pub(super) fn choose<'a>(
    model: schema::Model<'a>,
    wanted: Option<&str>,
) -> Result<Option<schema::Signature<'a>>> {
    let all = all(model)?;
    if wanted.is_none() && all.len() <= 1 {
        return Ok(all.first().map(|&(_, signature)| signature));
    }
    if let Some(&(_, signature)) = all.iter().find(|(name, _)| name == wanted.unwrap_or(DEFAULT)) {
        return Ok(Some(signature));
    }
    let names = brief(all.iter().map(|(name, _)| format!("{name:?}")).collect::<Vec<_>>().join(", "));
    Err(Refusal::Undecided(match wanted {
        Some(wanted) if all.is_empty() => format!("the model has no signatures, so it cannot run {wanted:?}"),
        Some(wanted) => format!("the model has no signature {wanted:?}; it has {names}"),
        None => format!(
            "the model has the signatures {names}, and none is {DEFAULT:?}; choose one with --signature NAME, or \
             `Options::signature`"
        ),
    }))
}
