//! Loops and resource variables.

use crate::build::{Handle, Loop, Result, damaged, limits, unsupported};
use crate::import::tflite::decode::importer::{Slot, loop_subgraphs};
use crate::import::tflite::decode::lowering::Lower::{self, Assigning};
use crate::import::tflite::decode::lowering::Lowering;
use crate::import::tflite::decode::schema::{self, CallOnceOptions, VarHandleOptions};
use crate::import::tflite::decode::stored::VALUE_TYPES;

pub(super) const OPERATORS: &[(&str, Lower)] = &[
    ("ASSIGN_VARIABLE", Assigning(assign_variable)),
    ("CALL_ONCE", Assigning(call_once)),
    ("READ_VARIABLE", Assigning(read_variable)),
    ("VAR_HANDLE", Assigning(var_handle)),
    ("WHILE", Assigning(while_loop)),
];

fn while_loop(it: &mut Lowering<'_, '_>) -> Result<()> {
    let [test, body] = loop_subgraphs(it.operator)?;
    let mut slots = (0..it.input_count()?)
        .map(|position| it.importer.slot(&it.stored_input(position)?))
        .collect::<Result<Vec<_>>>()?;
    let mut open = Loop::default();
    loop {
        let Some(condition) = it.importer.call(it.origin, test, &slots)? else {
            return Ok(());
        };
        let [Slot::Value(condition)] = &condition[..] else {
            return Err(damaged!("a loop's condition must be one value"));
        };
        match it.builder().iterates(&mut open, condition)? {
            Some(true) => {}
            Some(false) => break,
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

fn call_once(it: &mut Lowering<'_, '_>) -> Result<()> {
    let subgraph = it.options::<CallOnceOptions<'_>>()?.subgraph()?;
    let was_initializing = it.builder().set_initializing(true);
    let outcome = it.importer.call(it.origin, subgraph, &[]);
    it.builder().set_initializing(was_initializing);
    outcome.map(drop)
}

fn var_handle(it: &mut Lowering<'_, '_>) -> Result<()> {
    let options = it.options::<VarHandleOptions<'_>>()?;
    let parts = [options.container()?, options.shared_name()?];
    let bytes = parts[0].len() + parts[1].len();
    limits::VARIABLE_NAME.check(bytes)?;
    it.builder().charge::<u8>(bytes)?;
    it.importer.assign(&it.stored_output()?, Slot::Handle(parts.map(<[u8]>::to_vec).into()))
}

fn read_variable(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (handle, stored) = (handle(it)?, it.stored_output()?);
    let value = match it.builder().read_variable(&handle) {
        Some(value) => value,
        None => {
            let (dtype, shape) = (stored.dtype_among(VALUE_TYPES)?, stored.shape()?);
            it.builder().create_variable(&handle, dtype, &shape, stored.quantization()?)?
        }
    };
    it.importer.assign(&stored, Slot::Value(value))
}

fn assign_variable(it: &mut Lowering<'_, '_>) -> Result<()> {
    let (handle, value) = (handle(it)?, it.any_input(1)?);
    it.builder().assign_variable(&handle, value)
}

fn handle(it: &Lowering<'_, '_>) -> Result<Handle> {
    let stored = it.stored_input(0)?;
    match it.importer.scope.slots.get(&stored.index) {
        Some(Slot::Handle(handle)) => Ok(handle.clone()),
        _ => Err(damaged!("{stored} is not a variable")),
    }
}
