//! The flags that answer what a model file leaves open. Every command that reads a model takes them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tensorlet_compiler::{DeclaredInput, Model, Options};

use crate::budgets::Budgets;
use crate::messages::say;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Model options")]
pub struct ModelOptions {
    /// The batch of a model that leaves it open; 1 by default
    #[arg(long, value_name = "N")]
    pub batch: Option<usize>,
    /// The whole shape of each input in turn, such as 1,49,40
    #[arg(long, value_name = "DIMS", value_parser = shape, conflicts_with = "batch")]
    pub shape: Vec<Shape>,
    /// The length of an ONNX model's named axis, such as sequence=128
    #[arg(long, value_name = "NAME=N", value_parser = dim)]
    pub dim: Vec<(String, usize)>,
    /// Which of the model's signatures; its only one or serving_default by default
    #[arg(long, value_name = "NAME")]
    pub signature: Option<String>,
    /// Whether state lasts from one run to the next. A fused LSTM over several steps has no default
    #[arg(long, value_enum)]
    pub state: Option<State>,
    /// The type of a float model's weights and activations on a GPU; the model's own by default
    #[arg(long, value_enum)]
    pub precision: Option<Precision>,
    /// The most iterations of a loop whose trip count depends on the data; 10000 by default
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<u32>,
    /// Each output in turn of an operator that a function of yours computes, such as Atan=input0 or Peak=int32:1,2
    #[arg(long, value_name = "NAME=SHAPE", value_parser = custom_output)]
    pub custom_output: Vec<String>,
    /// Let a run overwrite its inputs, for a smaller arena
    #[arg(long)]
    pub reuse_inputs: bool,
    /// Call a function of yours for the input's rows, so that under --ram the input need not be whole
    #[arg(long)]
    pub input_by_rows: bool,
    /// Take only the N newest frames of the window in each run, and keep the rest as state
    #[arg(long, value_name = "N")]
    pub stream: Option<usize>,
    /// The input's axis of time; by default the first past the batch that a convolution or a pool slides along
    #[arg(long, value_name = "AXIS", requires = "stream")]
    pub stream_axis: Option<usize>,
    #[command(flatten)]
    pub budgets: Budgets,
}

#[derive(Clone)]
pub struct Shape(pub Vec<usize>);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum State {
    /// Each run goes on from the last
    Keep,
    /// Each run starts afresh
    Reset,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Precision {
    /// On tensor cores, with float32 sums
    F16,
    /// Float32 throughout
    F32,
}

impl ModelOptions {
    /// As another process takes them: the command, or a firmware's build script.
    pub fn flags(&self) -> Vec<String> {
        let Self {
            batch,
            shape,
            dim,
            signature,
            state,
            precision,
            max_iterations,
            custom_output,
            reuse_inputs,
            input_by_rows,
            stream,
            stream_axis,
            budgets,
        } = self;
        let lengths = |Shape(shape): &Shape| shape.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
        let state = state.map(|state| match state {
            State::Keep => "--state=keep",
            State::Reset => "--state=reset",
        });
        let precision = precision.map(|precision| match precision {
            Precision::F16 => "--precision=f16",
            Precision::F32 => "--precision=f32",
        });
        (batch.iter().map(|batch| format!("--batch={batch}")))
            .chain(shape.iter().map(|shape| format!("--shape={}", lengths(shape))))
            .chain(dim.iter().map(|(name, len)| format!("--dim={name}={len}")))
            .chain(signature.iter().map(|name| format!("--signature={name}")))
            .chain(max_iterations.iter().map(|bound| format!("--max-iterations={bound}")))
            .chain(custom_output.iter().map(|output| format!("--custom-output={output}")))
            .chain(stream.iter().map(|frames| format!("--stream={frames}")))
            .chain(stream_axis.iter().map(|axis| format!("--stream-axis={axis}")))
            .chain(budgets.flags())
            .chain(
                state
                    .into_iter()
                    .chain(precision)
                    .chain(reuse_inputs.then_some("--reuse-inputs"))
                    .chain(input_by_rows.then_some("--input-by-rows"))
                    .map(String::from),
            )
            .collect()
    }

    /// They go by way of their flags, so that a board's build cannot get other options than the host does.
    pub fn options(&self) -> Result<Options> {
        Ok(Options::from_flags(self.flags())?)
    }

    pub fn load(&self, model: &Path) -> Result<Model> {
        Ok(Model::load_with(model, &self.options()?)?)
    }

    /// Gives a shape to each of `inputs` that has none yet. `open_shape` gives it for one with free axes.
    pub fn complete_shapes(
        &mut self,
        inputs: &[DeclaredInput],
        open_shape: impl Fn(usize, &DeclaredInput) -> Result<Vec<usize>>,
    ) -> Result<()> {
        for (index, input) in inputs.iter().enumerate().skip(self.shape.len()) {
            let is_fixed = input.free_axes().is_empty();
            self.shape.push(Shape(if is_fixed { input.shape.clone() } else { open_shape(index, input)? }));
        }
        // The shapes now hold it, and the command takes only one of the two.
        self.batch = None;
        Ok(())
    }

    /// For the commands that run a model, and so would have to supply its rows.
    pub fn check_input_is_whole(&self) -> Result<()> {
        ensure!(
            !self.input_by_rows,
            "--input-by-rows needs a function of yours, so only inspect and compile take it"
        );
        Ok(())
    }

    /// For a target that is no GPU, whose results would otherwise pass for those of half precision.
    pub fn warn_if_half_precision(&self) {
        if self.precision == Some(Precision::F16) {
            say("warning: --precision f16 is for a GPU, and this target computes in float32");
        }
    }

    /// For the host's run of a model whose budgets are a board's.
    pub fn without_budgets(&self) -> Self {
        Self { budgets: Budgets::default(), ..self.clone() }
    }

    /// For a benchmark or a single sample, where the choice of `--state` changes no result that is shown.
    pub fn with_any_state(&self) -> Self {
        Self { state: self.state.or(Some(State::Keep)), ..self.clone() }
    }
}

/// It also takes a shape as Python or Rust prints one, and `1x49x40`.
fn shape(text: &str) -> Result<Shape> {
    let dims =
        text.trim().trim_matches(['[', ']', '(', ')']).split([',', 'x', ' ']).filter(|dim| !dim.is_empty());
    dims.map(|dim| dim.parse().with_context(|| format!("{dim:?} is not a length")))
        .collect::<Result<_>>()
        .map(Shape)
}

fn dim(text: &str) -> Result<(String, usize)> {
    let (name, len) =
        text.rsplit_once('=').context("it must be a name and a length, such as sequence=128")?;
    Ok((name.trim().to_owned(), len.trim().parse().with_context(|| format!("{len:?} is not a length"))?))
}

fn custom_output(text: &str) -> Result<String> {
    Options::from_flags([format!("--custom-output={text}")]).ok().map(|_| text.to_owned()).context(
        "it must be a name and a shape, such as Peak=1,2, or the input that has that shape, as in Atan=input0. \
         A type may come first, as in Peak=int32:1,2",
    )
}
