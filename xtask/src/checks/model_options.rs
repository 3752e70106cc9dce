//! The model options reach a firmware's build and the command under qemu-user.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tensorlet_cli::budgets::Budgets;
use tensorlet_cli::host::HostTarget;
use tensorlet_cli::job::Job;
use tensorlet_cli::model_options::{ModelOptions, Shape, State};
use tensorlet_cli::samples::Samples;
use tensorlet_compiler::Plan;

use crate::boards::board::Board;
use crate::models::run::Target;
use crate::workspace;

/// Each option but a budget changes its model's outputs, or their size, or else the model does not build without it.
/// Outputs are compared bit for bit, so no model here sums floats.
pub fn check(target: Target) -> Result<()> {
    let none = ModelOptions::default;
    let table = [
        ("models/two_signatures.tflite", ModelOptions { signature: Some("decode".into()), ..none() }),
        ("cases/onnx_movement/model.onnx", ModelOptions { dim: vec![("width".into(), 4)], ..none() }),
        ("cases/conv_1d_dynamic_batch/model.tflite", ModelOptions { batch: Some(3), ..none() }),
        (
            "cases/conv_1d_dynamic_batch/model.tflite",
            ModelOptions { shape: vec![Shape(vec![2, 12, 2])], ..none() },
        ),
        (
            "cases/lstm_int8/model.tflite",
            ModelOptions { state: Some(State::Reset), reuse_inputs: true, ..none() },
        ),
    ];
    let job = |(path, options): (&str, ModelOptions)| {
        let path = workspace::root().join("host-tests").join(path);
        let model = options.load(&path)?;
        // As float32, these bytes are an ordinary number.
        let inputs = Samples::filled(model.inputs(), Some(2), || 0x40);
        Ok(Job { path, options, model, inputs })
    };
    let mut jobs = table.into_iter().map(job).collect::<Result<Vec<_>>>()?;
    let motion = workspace::root().join("firmware-examples/motion/model/motion.tflite");
    jobs.push(on_noise(motion, ModelOptions { stream: Some(8), ..none() })?);
    if let Target::Board(board) = target {
        jobs.push(in_bands(board)?);
    }
    for (job, outputs) in jobs.iter().zip(target.run(1, &jobs)?) {
        let expected = HostTarget::Reference.run(&job.model, &job.inputs)?;
        ensure!(outputs == expected, "with {:?}, the outputs are not the host's", job.options.flags());
    }
    Ok(())
}

/// It has samples enough to fill a stream's window. The host runs it with no budget.
fn on_noise(path: PathBuf, options: ModelOptions) -> Result<Job> {
    let (model, mut state) = (options.without_budgets().load(&path)?, 1_u32);
    let inputs = Samples::filled(model.inputs(), Some(20), || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    });
    Ok(Job { path, options, model, inputs })
}

/// A residual network, in the least RAM that it fits.
fn in_bands(board: Board) -> Result<Job> {
    let path = workspace::root().join("host-tests/cases/residual/model.tflite");
    let within =
        |bytes| ModelOptions { budgets: Budgets { ram: Some(bytes), flash: None }, ..Default::default() };
    let least = Plan::closest(&within(1).load(&path)?.for_target(board.triple), &board.kernels)?;
    ensure!(least.bands().count() > 0 && least.repeats().count() > 0, "no layers repeat in bands");
    on_noise(path, within(least.ram_bytes()))
}
