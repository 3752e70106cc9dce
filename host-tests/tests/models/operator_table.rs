//! Keeps the tables in `docs/operators.md` true. They have each operator that the compiler lowers, and a recorded
//! case must use it. TFLite's has a tick for each precision in which a case passes. `TABLE=overwrite` rewrites them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use host_tests::{Case, Loaded};
use tensorlet_cli::host::HostTarget;

const START: &str = "<!-- table of operators: start -->\n";
const END: &str = "<!-- table of operators: end -->";
const PRECISIONS: [&str; 7] = ["int8", "int16", "float32", "uint8", "int32", "int64", "bool"];
/// Formats of weights, and a type that few operators take.
const OTHERS: [&str; 4] = ["int4", "float16", "hybrid", "complex64"];

type Coverage = BTreeMap<String, BTreeSet<String>>;

#[test]
fn the_table_shows_what_the_cases_cover() -> Result<()> {
    let coverage = coverage()?;
    let uncovered: Vec<_> =
        tensorlet_compiler::operators().filter(|&name| !coverage.contains_key(name)).collect();
    ensure!(uncovered.is_empty(), "no recorded case uses {uncovered:?}");

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/operators.md");
    let page = fs::read_to_string(&path)?;
    let (before, rest) = page.split_once(START).context("the table's first marker is missing")?;
    let (written, after) = rest.split_once(END).context("the table's last marker is missing")?;
    let table = format!("{}\n{}", table(&coverage)?, onnx_table()?);
    if env::var_os("TABLE").is_some_and(|value| value == "overwrite") {
        return Ok(fs::write(path, [before, START, &table, END, after].concat())?);
    }
    let (lacking, untrue) = (rows_only_in(&table, written), rows_only_in(written, &table));
    ensure!(
        written == table,
        "the table lacks {lacking:#?} and has {untrue:#?}; `TABLE=overwrite` rewrites it"
    );
    Ok(())
}

fn coverage() -> Result<Coverage> {
    let mut coverage = Coverage::new();
    for case in Case::own()?.into_iter().filter(|case| !case.is_onnx()) {
        let Some(Loaded { model, inputs, .. }) = case.load().with_context(|| case.name())? else { continue };
        case.compare(&model, &HostTarget::Reference.run(&model, &inputs)?).with_context(|| case.name())?;
        ensure!(!case.precisions().is_empty(), "{} lists no precisions; record it again", case.name());
        for (operator, precisions) in case.precisions() {
            coverage.entry(operator.clone()).or_default().extend(precisions.iter().cloned());
        }
    }
    Ok(coverage)
}

fn table(coverage: &Coverage) -> Result<String> {
    let mut table = format!("| TFLite operator | {} | Also |\n", PRECISIONS.join(" | "));
    table += &format!("|---|{}---|\n", ":-:|".repeat(PRECISIONS.len()));
    for (operator, covered) in coverage {
        let unknown =
            covered.iter().find(|name| !PRECISIONS.iter().chain(&OTHERS).any(|known| known == name));
        ensure!(unknown.is_none(), "the table has no place for {operator} in {unknown:?}");
        // Control operators have no precision of their own.
        let blank = if covered.is_empty() { "n/a" } else { "" };
        let ticks = PRECISIONS.map(|precision| if covered.contains(precision) { "✓" } else { blank });
        let others: Vec<_> = OTHERS.into_iter().filter(|&format| covered.contains(format)).collect();
        table += &format!("| {operator} | {} | {} |\n", ticks.join(" | "), others.join(", "));
    }
    Ok(table)
}

/// A row for each domain. `cases.rs` runs the cases.
fn onnx_table() -> Result<String> {
    let cases = Case::own()?;
    let used: BTreeSet<_> = cases.iter().filter(|case| case.is_onnx()).flat_map(Case::operators).collect();
    let (mut domains, mut uncovered) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for operator in tensorlet_compiler::onnx_operators() {
        let (domain, name) = operator.split_once("::").unwrap_or(("ai.onnx", operator));
        domains.entry(domain).or_default().push(name);
        uncovered.extend((!used.contains(&operator.to_owned())).then_some(operator));
    }
    ensure!(uncovered.is_empty(), "no recorded case uses {uncovered:?}");
    let rows = domains.iter().map(|(domain, names)| format!("| `{domain}` | {} |\n", names.join(", ")));
    Ok(format!("| ONNX domain | Operators |\n|---|---|\n{}", rows.collect::<String>()))
}

fn rows_only_in<'a>(table: &'a str, other: &str) -> Vec<&'a str> {
    table.lines().filter(|&row| other.lines().all(|known| known != row)).collect()
}
