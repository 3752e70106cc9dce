//! The model's inputs and outputs: their shapes, and their names in its signature.

use std::collections::{HashMap, VecDeque};

use super::importer::Importer;
use super::limits;
use super::refusal::{Result, unsupported};
use super::schema::{self, Tables};
use super::stored::Stored;
use crate::graph::{Port, Value};
use crate::{Options, TensorInfo};

/// By tensor. One that is listed twice has two.
type Names = HashMap<usize, VecDeque<String>>;

pub(super) fn add_inputs(importer: &mut Importer<'_>, options: &Options) -> Result<()> {
    limits::PORTS.check(schema::len(importer.scope.subgraph.inputs()?))?;
    let (indices, mut names) =
        (schema::items(importer.scope.subgraph.inputs()?), names(importer, schema::Signature::inputs)?);
    let tensors = indices.into_iter().map(|index| importer.stored(index)).collect::<Result<Vec<_>>>()?;
    if let Some(position) = options.input_shapes.keys().find(|&&position| position >= tensors.len()) {
        return Err(unsupported!(
            "a shape was given for input {position}, but the model has {}",
            tensors.len()
        ));
    }
    if let Some(batch) = options.batch
        && !tensors
            .iter()
            .any(|it| it.is_dynamic(0) || it.shape().is_ok_and(|shape| shape.first() == Some(&batch)))
    {
        return Err(unsupported!(
            "its batch is fixed, and cannot be {batch}; export it with that batch size, or with none"
        ));
    }
    for (position, stored) in tensors.iter().enumerate() {
        let value = input_shape(stored, position, options).and_then(|shape| importer.define(stored, &shape));
        match value {
            Ok(value) => importer.graph.inputs.push(port(stored, value, &mut names)),
            Err(refusal) => {
                importer.note(Err(refusal), || format!("input {position}"))?;
                importer.make_up(stored, false);
            }
        }
    }
    Ok(())
}

fn input_shape(stored: &Stored, position: usize, options: &Options) -> Result<Vec<usize>> {
    let mut shape = stored.shape()?;
    let open: Vec<_> =
        (0..shape.len()).map(|axis| (!stored.is_dynamic(axis)).then_some(shape[axis])).collect();
    let described = open
        .iter()
        .map(|len| len.map_or("?".to_owned(), |len| len.to_string()))
        .collect::<Vec<_>>()
        .join(", ");
    match options.input_shapes.get(&position) {
        Some(given)
            if given.len() == open.len()
                && given.iter().zip(&open).all(|(&len, fixed)| fixed.is_none_or(|fixed| fixed == len)) =>
        {
            Ok(given.clone())
        }
        Some(given) => Err(unsupported!("{stored} has shape [{described}], which cannot be {given:?}")),
        None => {
            if open.first() == Some(&None) {
                shape[0] = options.batch.unwrap_or(1);
            }
            Ok(shape)
        }
    }
}

pub(super) fn add_outputs(importer: &mut Importer<'_>) -> Result<()> {
    limits::PORTS.check(schema::len(importer.scope.subgraph.outputs()?))?;
    let (indices, mut names) =
        (schema::items(importer.scope.subgraph.outputs()?), names(importer, schema::Signature::outputs)?);
    if indices.is_empty() {
        return Err(unsupported!("it has no outputs"));
    }
    let last = schema::len(importer.scope.subgraph.operators()?);
    for index in indices {
        let stored = importer.stored(index)?;
        let mut value = importer.value(&stored)?;
        // The caller finds every output in the arena.
        if !importer.graph.is_computed(&value) {
            let copy = importer.graph.add_like(&value);
            importer.graph.copy(("output", last), &value, &copy)?;
            value = copy;
        }
        importer.graph.outputs.push(port(&stored, value, &mut names));
    }
    Ok(())
}

fn port(stored: &Stored, value: Value, names: &mut Names) -> Port {
    let name =
        names.get_mut(&stored.index).and_then(VecDeque::pop_front).unwrap_or_else(|| stored.name.clone());
    Port { info: TensorInfo::of(&value, name), value }
}

/// The names that the signature gives to tensors on one side.
fn names<'a>(
    importer: &Importer<'a>,
    side: fn(schema::Signature<'a>) -> planus::Result<Option<Tables<'a, schema::NamedTensor<'a>>>>,
) -> Result<Names> {
    let mut names = Names::new();
    let tensors = importer.signature.map(side).transpose()?.flatten();
    limits::PORTS.check(schema::len(tensors))?;
    for named in tensors.into_iter().flatten() {
        let named = named?;
        names.entry(named.tensor()? as usize).or_default().push_back(limits::name(named.name()?));
    }
    Ok(names)
}
