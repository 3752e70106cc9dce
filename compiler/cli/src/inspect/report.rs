//! The figures that `inspect` shows. Their fields are those of `--json`.

use std::ops::Range;

use serde::{Serialize, Serializer};
use tensorlet_cli::text::grouped;
use tensorlet_compiler::{DeclaredInput, Layer, Model, Plan, TensorInfo};

use super::choices::Choices;
use super::schedule::{self, Bands};

#[derive(Serialize)]
pub struct Report<'a> {
    pub kernels: &'a str,
    pub macs: u64,
    pub ram_bytes: usize,
    pub flash_bytes: usize,
    pub arena_bytes: usize,
    pub state_bytes: usize,
    pub stack_bytes: usize,
    pub weight_bytes: usize,
    pub code_bytes: usize,
    #[serde(flatten)]
    pub choices: Choices,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Tensor>,
    pub layers: Vec<LayerReport<'a>>,
    pub bands: Vec<Bands>,
    /// A sentence for each choice of the schedule, and for each loop, branch and custom operator.
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct LayerReport<'a> {
    /// The operator's, in the model file.
    pub index: usize,
    pub operator: &'a str,
    pub kernel: Option<&'a str>,
    /// The one that was given up for memory.
    pub faster_kernel: Option<&'a str>,
    pub inputs: Vec<Tensor>,
    pub output: Tensor,
    /// The MACs are of all of them.
    pub iterations: usize,
    pub macs: u64,
    pub weight_bytes: usize,
    pub scratch_bytes: usize,
    pub live_bytes: usize,
}

#[derive(Serialize)]
pub struct Input {
    #[serde(flatten)]
    tensor: Tensor,
    open_axes: Vec<usize>,
}

pub struct Tensor(pub TensorInfo);

impl<'a> Report<'a> {
    pub fn new(model: &Model, plan: &'a Plan<'_>, choices: Choices) -> Self {
        let input = |(tensor, declared): (&TensorInfo, &DeclaredInput)| Input {
            tensor: Tensor(tensor.clone()),
            open_axes: declared.open_axes.clone(),
        };
        Self {
            kernels: plan.kernels(),
            macs: plan.layers().iter().map(Layer::macs).sum(),
            ram_bytes: plan.ram_bytes(),
            flash_bytes: plan.flash_bytes(),
            arena_bytes: plan.arena_bytes(),
            state_bytes: plan.state_bytes(),
            stack_bytes: plan.stack_bytes(),
            weight_bytes: plan.constant_bytes(),
            code_bytes: plan.code_bytes(),
            inputs: model.inputs().zip(&choices.inputs).map(input).collect(),
            choices,
            outputs: model.outputs().cloned().map(Tensor).collect(),
            layers: plan.layers().iter().zip(plan.live_bytes()).map(LayerReport::new).collect(),
            bands: Bands::of(plan),
            notes: (schedule::notes(model, plan).into_iter())
                .chain(plan.repeats().map(describe_repeat))
                .chain(plan.tests().map(describe_test))
                .chain(plan.layers().iter().enumerate().filter_map(describe_custom))
                .collect(),
        }
    }

    /// Each input and then each output, with its side and its index there.
    pub fn ports(&self) -> impl Iterator<Item = (&'static str, usize, &TensorInfo)> {
        let inputs = self.inputs.iter().enumerate().map(|(index, input)| ("input", index, &input.tensor.0));
        inputs.chain(self.outputs.iter().enumerate().map(|(index, output)| ("output", index, &output.0)))
    }

    /// What the RAM consists of, in words.
    pub fn ram_parts(&self) -> String {
        self.parts(("arena", self.arena_bytes), ("stack", self.stack_bytes))
    }

    /// What the flash consists of, in words.
    pub fn flash_parts(&self) -> String {
        self.parts(("weights", self.weight_bytes), ("code", self.code_bytes))
    }

    fn parts(&self, (known, bytes): (&str, usize), (estimated, at_most): (&str, usize)) -> String {
        let state = match self.state_bytes {
            0 => String::new(),
            state => format!(", {} of state", grouped(state)),
        };
        let estimate = match at_most {
            0 => format!("without {estimated}"),
            _ => format!("up to {} of {estimated}", grouped(at_most)),
        };
        format!("{} of {known}{state}, {estimate}", grouped(bytes))
    }

    /// The number of the first layer with the greatest cost, unless none has any.
    pub fn costliest(&self, cost: impl Fn(&LayerReport<'_>) -> u64) -> Option<usize> {
        let most = self.layers.iter().map(&cost).max().filter(|&most| most > 0)?;
        self.layers.iter().position(|layer| cost(layer) == most)
    }
}

fn describe_repeat((layers, iterations): (Range<usize>, usize)) -> String {
    let subject = match layers.len() {
        1 => format!("Layer {} is", layers.start),
        _ => format!("Layers {} to {} are", layers.start, layers.end - 1),
    };
    format!("{subject} a loop of {} iterations, all of which count in the MACs.", grouped(iterations))
}

fn describe_test((test, [then, otherwise], bound): (usize, [Range<usize>; 2], Option<u32>)) -> String {
    let [then, otherwise] = [then, otherwise].map(|layers| match layers.len() {
        0 => "nothing".to_owned(),
        1 => format!("layer {}", layers.start),
        _ => format!("layers {} to {}", layers.start, layers.end - 1),
    });
    match bound.map(|bound| grouped(u64::from(bound))) {
        Some(bound) => {
            format!("Layer {test} repeats {then} up to {bound} times. One iteration counts in the MACs.")
        }
        None => format!("Layer {test} chooses between {then} and {otherwise}. Both count in the MACs."),
    }
}

fn describe_custom((number, layer): (usize, &Layer<'_>)) -> Option<String> {
    Some(format!(
        "Layer {number} calls your function for {:?}, whose own costs are not counted.",
        layer.custom_name()?
    ))
}

impl<'a> LayerReport<'a> {
    fn new((layer, live_bytes): (&'a Layer<'_>, usize)) -> Self {
        Self {
            index: layer.index(),
            operator: layer.operator(),
            kernel: layer.kernel(),
            faster_kernel: layer.faster_kernel(),
            inputs: layer.inputs().map(Tensor).collect(),
            output: Tensor(layer.output()),
            iterations: layer.iterations(),
            macs: layer.macs(),
            weight_bytes: layer.constant_bytes(),
            scratch_bytes: layer.needs().scratch_bytes(),
            live_bytes,
        }
    }
}

impl Serialize for Tensor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            name: &'a str,
            dtype: String,
            shape: &'a [usize],
            scale: Option<f32>,
            zero_point: Option<i32>,
        }
        let (tensor, params) = (&self.0, self.0.quantization());
        let fields = Fields {
            name: tensor.name(),
            dtype: tensor.dtype().to_string(),
            shape: tensor.shape(),
            scale: params.map(|params| params.scale()),
            zero_point: params.map(|params| params.zero_point()),
        };
        fields.serialize(serializer)
    }
}
