//! Operators that a function of the user's computes.

use std::sync::Arc;

use tensorlet::DType;

use super::builder::Builder;
use super::output::Output;
use super::refusal::{Result, unsupported};
use crate::graph::{Custom, CustomSettings, Opaque, TensorInfo, Value};
use crate::options::{CustomOutput, CustomShape};

/// How to run an operator that is not supported. `shapes` are likely ones for its outputs, as the flag takes them.
pub(crate) fn custom_advice(name: &str, shapes: impl Iterator<Item = String>) -> String {
    let flags: Vec<_> =
        shapes.map(|shape| format!("--custom-output {:?}", format!("{name}={shape}"))).collect();
    format!(
        "to compute it with a function of your own, call `Options::custom_output` or give {}",
        flags.join(" ")
    )
}

impl Builder {
    /// What the user has said of the outputs of the operator with this name and index, if anything.
    pub(crate) fn custom_outputs(&self, name: &str, index: usize) -> Option<Vec<CustomOutput>> {
        let given = &self.options.custom_outputs;
        given.get(&format!("{name}#{index}")).or_else(|| given.get(name)).cloned()
    }

    /// `inputs` has `None` for one that is left out. `stored` has an entry for each output, with its type if the file
    /// has that.
    pub(crate) fn custom(
        &mut self,
        settings: CustomSettings,
        inputs: Vec<Option<Value>>,
        stored: Vec<Option<Output>>,
    ) -> Result<Vec<Value>> {
        self.charge::<u8>(settings.bytes())?;
        let given = self.custom_outputs(&settings.name, self.origin.1).unwrap_or_default();
        if given.len() != stored.len() || given.is_empty() {
            return Err(unsupported!(
                "it has {} outputs, and was given shapes for {}",
                stored.len(),
                given.len()
            ));
        }
        let absent = self.temporary(DType::U8, &[0], None);
        let inputs: Vec<_> =
            inputs.into_iter().map(|input| input.unwrap_or_else(|| absent.clone())).collect();
        let output = |(given, stored)| self.custom_output(given, stored, &inputs);
        let results = given.iter().zip(stored).map(output).collect::<Result<Vec<_>>>()?;
        let infos =
            |values: &[Value]| values.iter().map(|value| TensorInfo::of(value, String::new())).collect();
        let custom = Custom {
            id: absent.buffer.0,
            settings,
            inputs: infos(&inputs),
            outputs: infos(&results),
            gives_rows: false,
        };
        self.graph.add_opaque(self.origin, Opaque::Custom(Arc::new(custom)), inputs, &results);
        Ok(results)
    }

    fn custom_output(
        &mut self,
        given: &CustomOutput,
        stored: Option<Output>,
        inputs: &[Value],
    ) -> Result<Value> {
        let (shape, like) = match &given.shape {
            CustomShape::Fixed(shape) => (&shape[..], inputs.first()),
            &CustomShape::LikeInput(index) => {
                let input = inputs.get(index);
                let missing =
                    || unsupported!("an output is to be like input {index}, and it has {}", inputs.len());
                (input.ok_or_else(missing)?.shape(), input)
            }
        };
        let output = match (stored, given.dtype) {
            (Some(stored), Some(dtype)) if stored.dtype != dtype => {
                return Err(unsupported!("{stored} is {}, and was given the type {dtype}", stored.dtype));
            }
            (Some(stored), _) => stored,
            (None, dtype) => Output::plain(dtype.or(like.map(Value::dtype)).unwrap_or(DType::F32)),
        };
        if !CustomOutput::DTYPES.contains(&output.dtype) {
            return Err(unsupported!("{output} cannot be {}", output.dtype));
        }
        self.define(&output, shape)
    }
}
