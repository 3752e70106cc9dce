//! An operator that a function of the user's computes.

use std::fmt;

use super::{Bytes, TensorInfo, Value};

pub(crate) struct Custom {
    /// Tells it from every other.
    pub(crate) id: usize,
    pub(crate) settings: CustomSettings,
    pub(crate) inputs: Vec<TensorInfo>,
    /// At least one.
    pub(crate) outputs: Vec<TensorInfo>,
    /// Whether it gives the next rows of the model's input, and so may be called for any number at a time.
    pub(crate) gives_rows: bool,
}

impl Custom {
    /// The operator that fills `rows`, which are some or all of the model's input.
    pub(crate) fn giving_rows(rows: &Value) -> Self {
        let settings = CustomSettings {
            name: "input_rows".to_owned(),
            options: Vec::new().into(),
            attributes: Vec::new(),
        };
        let outputs = vec![TensorInfo::of(rows, String::new())];
        Self { id: rows.buffer.0, settings, inputs: Vec::new(), outputs, gives_rows: true }
    }
}

/// What the model file says of a custom operator, beside its operands.
pub(crate) struct CustomSettings {
    pub(crate) name: String,
    pub(crate) options: Bytes,
    pub(crate) attributes: Vec<(String, CustomAttribute)>,
}

/// As `tensorlet::custom::Attribute`.
#[derive(Debug, PartialEq)]
pub(crate) enum CustomAttribute {
    Integers(Vec<i64>),
    Floats(Vec<f32>),
    Text(String),
}

impl CustomSettings {
    /// About what they take in firmware.
    pub(crate) fn bytes(&self) -> usize {
        const ENTRY_BYTES: usize = 24;
        let attribute = |(name, attribute): &(String, CustomAttribute)| {
            let value = match attribute {
                CustomAttribute::Integers(values) => size_of_val(&values[..]),
                CustomAttribute::Floats(values) => size_of_val(&values[..]),
                CustomAttribute::Text(text) => text.len(),
            };
            ENTRY_BYTES + name.len() + value
        };
        self.options.len() + self.attributes.iter().map(attribute).sum::<usize>()
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "custom {}", self.id)
    }
}
