//! What the function for an operator works with.

use std::collections::HashMap;
use std::sync::Arc;

use tensorlet::op::Convert;
use tensorlet::{DType, Element, Quantization};

use crate::graph::{Bytes, Content, Op, Origin, Value, spelled};
use crate::import::tflite::folding;
use crate::import::tflite::importer::{Importer, Slot};
use crate::import::tflite::refusal::{Result, damaged, unsupported};
use crate::import::tflite::schema;
use crate::import::tflite::stored::Stored;
use crate::import::tflite::variables::Variables;

/// One operator on its way into the graph.
pub(in crate::import::tflite) struct Lowering<'i, 'a> {
    pub(super) importer: &'i mut Importer<'a>,
    pub(super) origin: Origin,
    pub(super) operator: schema::Operator<'a>,
    /// Each uint8 output that is being computed as int8: that, and then the output.
    unsigned_outputs: Vec<[Value; 2]>,
}

pub(in crate::import::tflite) type Function = fn(&mut Lowering<'_, '_>) -> Result<()>;

pub(in crate::import::tflite) fn lower<'a>(
    importer: &mut Importer<'a>,
    origin: Origin,
    operator: schema::Operator<'a>,
    function: Function,
) -> Result<()> {
    let first_node = importer.graph.nodes.len();
    let mut it = Lowering { importer, origin, operator, unsigned_outputs: Vec::new() };
    function(&mut it)?;
    for [signed, unsigned] in std::mem::take(&mut it.unsigned_outputs) {
        it.requantize(&signed, &unsigned)?;
    }
    it.name_nodes(first_node)?;
    folding::fold(it.importer, first_node)
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn options<T: schema::Options<'a>>(&self) -> Result<T> {
        Ok(self.operator.options()?)
    }

    pub(super) fn input_count(&self) -> Result<usize> {
        Ok(schema::len(self.operator.inputs()?))
    }

    pub(super) fn output_count(&self) -> Result<usize> {
        Ok(schema::len(self.operator.outputs()?))
    }

    pub(super) fn optional_input(&self, position: usize) -> Result<Option<Stored>> {
        let index = self.operator.inputs()?.and_then(|inputs| inputs.get(position));
        index.filter(|&index| index != -1).map(|index| self.importer.stored(index)).transpose()
    }

    pub(super) fn stored_input(&self, position: usize) -> Result<Stored> {
        self.optional_input(position)?
            .ok_or_else(|| damaged!("operator {} lacks input {position}", self.origin.1))
    }

    pub(super) fn stored_output(&self) -> Result<Stored> {
        self.stored_output_at(0)
    }

    pub(super) fn stored_output_at(&self, position: usize) -> Result<Stored> {
        let index = self.operator.outputs()?.and_then(|outputs| outputs.get(position));
        self.importer
            .stored(index.ok_or_else(|| damaged!("operator {} lacks output {position}", self.origin.1))?)
    }

    /// A contiguous input of any type, quantised or not.
    pub(super) fn any_input(&mut self, position: usize) -> Result<Value> {
        self.importer.value(&self.stored_input(position)?)
    }

    /// A contiguous input of one of these types, quantised if it holds codes. Uint8 can stand in for int8.
    pub(super) fn input(&mut self, position: usize, dtypes: &[DType]) -> Result<Value> {
        let is_shifted = check_numeric(&self.stored_input(position)?, dtypes)?;
        let input = self.any_input(position)?;
        if !is_shifted {
            return Ok(input);
        }
        let (signed, first_node) = (self.signed_like(&input), self.importer.graph.nodes.len());
        self.requantize(&input, &signed)?;
        folding::fold(self.importer, first_node)?;
        Ok(signed)
    }

    /// A variable tensor, which keeps what is written to it from one run to the next.
    pub(super) fn state(&mut self, position: usize) -> Result<Value> {
        let (stored, state) = (self.stored_input(position)?, self.any_input(position)?);
        if !stored.is_variable {
            return Err(damaged!("{stored} must be a variable"));
        }
        if self.importer.graph.is_state(&state) {
            return Ok(state);
        }
        // An operator makes it anew in every run, and others may still read what that wrote.
        let blank =
            Variables::blank(state.dtype(), state.shape(), state.quantization(), &self.importer.spent)?;
        let own = self.importer.graph.add(
            state.dtype(),
            state.shape(),
            state.quantization(),
            Content::State(blank),
        );
        self.copy(&state, &own)?;
        self.importer.scope.slots.insert(stored.index, Slot::Value(own.clone()));
        Ok(own)
    }

    /// An input of int32 or int64 that is known when the model is compiled.
    pub(super) fn integers(&mut self, position: usize) -> Result<Vec<i64>> {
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
    pub(super) fn bytes_of(&self, value: &Value) -> Option<Bytes> {
        self.importer.graph.constant(value)
    }

    /// The shape of an image: `[batch, height, width, channels]`.
    pub(super) fn image_dims(&self, image: &Value) -> Result<[usize; 4]> {
        image.shape().try_into().map_err(|_| unsupported!("its input is {image} but must have 4 axes"))
    }

    /// As [`any_input`](Self::any_input), for an output of this shape.
    pub(super) fn any_output_at(&mut self, position: usize, shape: &[usize]) -> Result<Value> {
        self.importer.define(&self.stored_output_at(position)?, shape)
    }

    pub(super) fn output(&mut self, dtypes: &[DType], shape: &[usize]) -> Result<Value> {
        self.output_at(0, dtypes, shape)
    }

    /// As [`input`](Self::input), for an output of this shape.
    pub(super) fn output_at(&mut self, position: usize, dtypes: &[DType], shape: &[usize]) -> Result<Value> {
        let is_shifted = check_numeric(&self.stored_output_at(position)?, dtypes)?;
        let output = self.any_output_at(position, shape)?;
        if !is_shifted {
            return Ok(output);
        }
        let signed = self.signed_like(&output);
        self.unsigned_outputs.push([signed.clone(), output]);
        Ok(signed)
    }

    /// Asks leave to make `count` values now, where a file decides how many.
    pub(super) fn make<T>(&self, count: usize) -> Result<()> {
        self.importer.spent.made_bytes.add(count.saturating_mul(size_of::<T>()))
    }

    pub(super) fn temporary(
        &mut self,
        dtype: DType,
        shape: &[usize],
        quantization: Option<Quantization>,
    ) -> Value {
        self.importer.graph.add(dtype, shape, quantization, Content::Computed)
    }

    pub(super) fn constant<T: Element>(&mut self, shape: &[usize], values: &[T]) -> Value {
        self.constant_bytes(T::DTYPE, shape, bytemuck::cast_slice(values).to_vec().into())
    }

    pub(super) fn constant_bytes(&mut self, dtype: DType, shape: &[usize], bytes: Bytes) -> Value {
        let value = self.importer.graph.add(dtype, shape, None, Content::Constant(bytes.clone()));
        assert_eq!(
            bytes.len(),
            self.importer.graph[value.buffer].bytes(),
            "a constant has its shape's bytes"
        );
        value
    }

    /// Adds a node, if the core accepts it.
    pub(super) fn push(&mut self, op: Op, inputs: &[&Value], output: &Value) -> Result<()> {
        if let Op::Conv(layer) = &op {
            self.importer.spent.weights.add(layer.layout.weights())?;
        }
        Ok(self.importer.graph.push(self.origin, op, inputs, output)?)
    }

    /// Copies the bits of `from`, which broadcasts to `to`. They may have any number of axes.
    pub(super) fn copy(&mut self, from: &Value, to: &Value) -> Result<()> {
        Ok(self.importer.graph.copy(self.origin, from, to)?)
    }

    fn signed_like(&mut self, unsigned: &Value) -> Value {
        let codes = Quantization::new(unsigned.codes().scale(), unsigned.codes().zero_point() - 128);
        self.temporary(DType::I8, unsigned.shape(), Some(codes))
    }

    fn requantize(&mut self, from: &Value, to: &Value) -> Result<()> {
        self.push(Op::Convert(spelled!(Convert::requantize(from.codes(), to.codes())?)), &[from], to)
    }

    /// Names the nodes from `first` on that write one of the operator's outputs.
    fn name_nodes(&mut self, first: usize) -> Result<()> {
        let mut names = HashMap::new();
        for index in schema::items(self.operator.outputs()?) {
            if let Some(Slot::Value(value)) = self.importer.scope.slots.get(&(index as usize)) {
                names.insert(value.buffer, Arc::<str>::from(self.importer.stored(index)?.name));
            }
        }
        for node in self.importer.graph.nodes[first..].iter_mut().filter(|node| node.name.is_none()) {
            node.name = names.get(&node.output.buffer).cloned();
        }
        Ok(())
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
