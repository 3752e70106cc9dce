//! What the function for an operator works with.

use std::collections::HashMap;
use std::sync::Arc;

use tensorlet::op::Convert;
use tensorlet::{DType, Element, Quantization};

use super::importer::{Importer, Slot};
use super::schema;
use super::stored::Stored;
use crate::build::{Builder, Result, damaged, unsupported};
use crate::graph::{BufferId, Bytes, Op, Origin, Value, spelled};

/// One operator on its way into the graph.
pub(crate) struct Lowering<'i, 'a> {
    pub(crate) importer: &'i mut Importer<'a>,
    pub(crate) origin: Origin,
    pub(crate) operator: schema::Operator<'a>,
    /// Each uint8 output that is being computed as int8: that, and then the output.
    unsigned_outputs: Vec<[Value; 2]>,
}

/// The function that lowers an operator.
#[derive(Clone, Copy)]
pub(crate) enum Lower {
    /// It assigns the operator's outputs itself.
    Assigning(fn(&mut Lowering<'_, '_>) -> Result<()>),
}

pub(super) fn lower<'a>(
    importer: &mut Importer<'a>,
    origin: Origin,
    operator: schema::Operator<'a>,
    lower: Lower,
) -> Result<()> {
    let started = importer.builder.start_operator(origin);
    let mut it = Lowering { importer, origin, operator, unsigned_outputs: Vec::new() };
    let outcome = it.run(lower).and_then(|()| it.output_names());
    importer.builder.finish_operator(started, outcome)
}

impl<'a> Lowering<'_, 'a> {
    fn run(&mut self, Lower::Assigning(function): Lower) -> Result<()> {
        function(self)?;
        let outputs = std::mem::take(&mut self.unsigned_outputs);
        outputs.iter().try_for_each(|[signed, unsigned]| self.requantize(signed, unsigned))
    }

    pub(crate) fn builder(&mut self) -> &mut Builder {
        &mut self.importer.builder
    }

    pub(crate) fn options<T: schema::Options<'a>>(&self) -> Result<T> {
        Ok(self.operator.options()?)
    }

    pub(crate) fn input_count(&self) -> Result<usize> {
        Ok(schema::len(self.operator.inputs()?))
    }

    pub(crate) fn output_count(&self) -> Result<usize> {
        Ok(schema::len(self.operator.outputs()?))
    }

    pub(crate) fn optional_input(&self, position: usize) -> Result<Option<Stored>> {
        let index = self.operator.inputs()?.and_then(|inputs| inputs.get(position));
        index.filter(|&index| index != -1).map(|index| self.importer.stored(index)).transpose()
    }

    pub(crate) fn stored_input(&self, position: usize) -> Result<Stored> {
        self.optional_input(position)?
            .ok_or_else(|| damaged!("operator {} lacks input {position}", self.origin.1))
    }

    pub(crate) fn stored_output(&self) -> Result<Stored> {
        self.stored_output_at(0)
    }

    pub(crate) fn stored_output_at(&self, position: usize) -> Result<Stored> {
        let index = self.operator.outputs()?.and_then(|outputs| outputs.get(position));
        self.importer
            .stored(index.ok_or_else(|| damaged!("operator {} lacks output {position}", self.origin.1))?)
    }

    /// A contiguous input of any type, quantised or not.
    pub(crate) fn any_input(&mut self, position: usize) -> Result<Value> {
        self.importer.value(&self.stored_input(position)?)
    }

    /// A contiguous input of one of these types, quantised if it holds codes. Uint8 can stand in for int8.
    pub(crate) fn input(&mut self, position: usize, dtypes: &[DType]) -> Result<Value> {
        let is_shifted = check_numeric(&self.stored_input(position)?, dtypes)?;
        let input = self.any_input(position)?;
        if !is_shifted {
            return Ok(input);
        }
        let (signed, first_node) = (self.signed_like(&input), self.importer.builder.graph.nodes.len());
        self.requantize(&input, &signed)?;
        self.builder().fold(first_node)?;
        Ok(signed)
    }

    /// A variable tensor, which keeps what is written to it from one run to the next.
    pub(crate) fn state(&mut self, position: usize) -> Result<Value> {
        let (stored, state) = (self.stored_input(position)?, self.any_input(position)?);
        if !stored.is_variable {
            return Err(damaged!("{stored} must be a variable"));
        }
        let own = self.builder().updatable(&state)?;
        if own != state {
            self.importer.scope.slots.insert(stored.index, Slot::Value(own.clone()));
        }
        Ok(own)
    }

    /// An input of int32 or int64 that is known when the model is compiled.
    pub(crate) fn integers(&mut self, position: usize) -> Result<Vec<i64>> {
        let (stored, value) = (self.stored_input(position)?, self.any_input(position)?);
        let dtype = stored.dtype_among(&[DType::I32, DType::I64])?;
        let bytes = self
            .bytes_of(&value)
            .ok_or_else(|| unsupported!("{stored} depends on the model's inputs, and must be a constant"))?;
        self.make::<i64>(value.elements())?;
        Ok(match dtype {
            DType::I32 => bytes.as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes).into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes)).collect(),
        })
    }

    /// The bytes of a contiguous value, if it is a constant.
    pub(crate) fn bytes_of(&self, value: &Value) -> Option<Bytes> {
        self.importer.builder.graph.constant(value)
    }

    /// The shape of an image: `[batch, height, width, channels]`.
    pub(crate) fn image_dims(&self, image: &Value) -> Result<[usize; 4]> {
        image.shape().try_into().map_err(|_| unsupported!("its input is {image} but must have 4 axes"))
    }

    /// As [`any_input`](Self::any_input), for an output of this shape.
    pub(crate) fn any_output_at(&mut self, position: usize, shape: &[usize]) -> Result<Value> {
        self.importer.define(&self.stored_output_at(position)?, shape)
    }

    pub(crate) fn output(&mut self, dtypes: &[DType], shape: &[usize]) -> Result<Value> {
        self.output_at(0, dtypes, shape)
    }

    /// As [`input`](Self::input), for an output of this shape.
    pub(crate) fn output_at(&mut self, position: usize, dtypes: &[DType], shape: &[usize]) -> Result<Value> {
        let is_shifted = check_numeric(&self.stored_output_at(position)?, dtypes)?;
        let output = self.any_output_at(position, shape)?;
        if !is_shifted {
            return Ok(output);
        }
        let signed = self.signed_like(&output);
        self.unsigned_outputs.push([signed.clone(), output]);
        Ok(signed)
    }

    pub(crate) fn make<T>(&self, count: usize) -> Result<()> {
        self.importer.builder.charge::<T>(count)
    }

    pub(crate) fn temporary(
        &mut self,
        dtype: DType,
        shape: &[usize],
        quantization: Option<Quantization>,
    ) -> Value {
        self.builder().temporary(dtype, shape, quantization)
    }

    pub(crate) fn constant<T: Element>(&mut self, shape: &[usize], values: &[T]) -> Value {
        self.builder().constant(shape, values)
    }

    pub(crate) fn constant_bytes(&mut self, dtype: DType, shape: &[usize], bytes: Bytes) -> Value {
        self.builder().constant_bytes(dtype, shape, bytes)
    }

    pub(crate) fn push(&mut self, op: Op, inputs: &[&Value], output: &Value) -> Result<()> {
        self.builder().push(op, inputs, output)
    }

    pub(crate) fn copy(&mut self, from: &Value, to: &Value) -> Result<()> {
        self.builder().copy(from, to)
    }

    fn signed_like(&mut self, unsigned: &Value) -> Value {
        let codes = Quantization::new(unsigned.codes().scale(), unsigned.codes().zero_point() - 128);
        self.temporary(DType::I8, unsigned.shape(), Some(codes))
    }

    fn requantize(&mut self, from: &Value, to: &Value) -> Result<()> {
        self.push(Op::Convert(spelled!(Convert::requantize(from.codes(), to.codes())?)), &[from], to)
    }

    fn output_names(&self) -> Result<HashMap<BufferId, Arc<str>>> {
        let mut names = HashMap::new();
        for index in schema::items(self.operator.outputs()?) {
            if let Some(Slot::Value(value)) = self.importer.scope.slots.get(&(index as usize)) {
                names.insert(value.buffer, Arc::<str>::from(self.importer.stored(index)?.name));
            }
        }
        Ok(names)
    }
}

/// Says whether the tensor is uint8 that stands in for int8.
fn check_numeric(stored: &Stored, dtypes: &[DType]) -> Result<bool> {
    let is_shifted =
        stored.dtype()? == DType::U8 && !dtypes.contains(&DType::U8) && dtypes.contains(&DType::I8);
    let dtype = if is_shifted { DType::U8 } else { stored.dtype_among(dtypes)? };
    if matches!(dtype, DType::I8 | DType::U8 | DType::I16) && stored.quantization()?.is_none() {
        return Err(unsupported!("{stored} has no quantisation"));
    }
    Ok(is_shifted)
}
