//! Loops, which are unrolled, and resource variables.

use super::Lowering;
use crate::import::tflite::importer::Slot;
use crate::import::tflite::limits;
use crate::import::tflite::refusal::{Result, damaged, unsupported};
use crate::import::tflite::schema::{self, CallOnceOptions, VarHandleOptions, WhileOptions};
use crate::import::tflite::variables::Handle;

/// A `WHILE`'s condition and body.
pub(in crate::import::tflite) fn loop_subgraphs(operator: schema::Operator<'_>) -> Result<[i32; 2]> {
    let options: WhileOptions<'_> = operator.options()?;
    Ok([options.condition()?, options.body()?])
}

/// The counter is a constant in each turn, so the condition folds, and so do the indices made from it.
pub(super) fn while_loop(it: &mut Lowering<'_, '_>) -> Result<()> {
    let [test, body] = loop_subgraphs(it.operator)?;
    let mut slots = (0..it.input_count()?)
        .map(|position| it.importer.slot(&it.stored_input(position)?))
        .collect::<Result<Vec<_>>>()?;
    loop {
        let Some(condition) = it.importer.call(it.origin, test, &slots)? else {
            return Ok(());
        };
        let [Slot::Value(condition)] = &condition[..] else {
            return Err(damaged!("a loop's condition must be one value"));
        };
        match it.importer.graph.constant(condition).as_deref() {
            Some([0]) => break,
            Some([_]) => {}
            Some(_) => return Err(damaged!("a loop's condition is {condition}")),
            None => {
                return Err(unsupported!(
                    "its trip count depends on the inputs (it makes {}); give the loop a fixed count, and export with a fixed batch size and sequence length",
                    it.stored_output()?
                ));
            }
        }
        let Some(next) = it.importer.call(it.origin, body, &slots)? else { return Ok(()) };
        slots = next;
    }
    let outputs = schema::items(it.operator.outputs()?);
    if outputs.len() != slots.len() {
        return Err(damaged!("a loop carries {} values, but has {} outputs", slots.len(), outputs.len()));
    }
    outputs
        .into_iter()
        .zip(slots)
        .try_for_each(|(index, slot)| it.importer.assign(&it.importer.stored(index)?, slot))
}

pub(super) fn call_once(it: &mut Lowering<'_, '_>) -> Result<()> {
    let subgraph = it.options::<CallOnceOptions<'_>>()?.subgraph()?;
    let were_starting = std::mem::replace(&mut it.importer.variables.are_starting, true);
    let outcome = it.importer.call(it.origin, subgraph, &[]);
    it.importer.variables.are_starting = were_starting;
    outcome.map(drop)
}

pub(super) fn var_handle(it: &mut Lowering<'_, '_>) -> Result<()> {
    let options = it.options::<VarHandleOptions<'_>>()?;
    let parts = [options.container()?, options.shared_name()?];
    let bytes = parts[0].len() + parts[1].len();
    limits::VARIABLE_NAME.check(bytes)?;
    it.make::<u8>(bytes)?;
    it.importer.assign(&it.stored_output()?, Slot::Handle(parts.map(<[u8]>::to_vec).into()))
}

pub(super) fn read_variable(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (handle, stored) = (handle(it)?, it.stored_output()?);
    let value = match it.importer.variables.read(&handle) {
        Some(value) => value,
        None => {
            let like = it.temporary(
                stored.dtype_among(super::VALUE_TYPES)?,
                &stored.shape()?,
                stored.quantization()?,
            );
            it.importer.variables.create(&mut it.importer.graph, &handle, &like, &it.importer.spent)?
        }
    };
    it.importer.assign(&stored, Slot::Value(value))
}

pub(super) fn assign_variable(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (handle, value) = (handle(it)?, it.any_input(1)?);
    it.importer.variables.assign(&mut it.importer.graph, it.origin, &handle, value, &it.importer.spent)
}

fn handle(it: &Lowering<'_, '_>) -> Result<Handle> {
    let stored = it.stored_input(0)?;
    match it.importer.scope.slots.get(&stored.index) {
        Some(Slot::Handle(handle)) => Ok(handle.clone()),
        _ => Err(damaged!("{stored} is not a variable")),
    }
}
