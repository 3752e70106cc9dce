//! Loops become repeats, whose size does not grow with their length.

use anyhow::Result;
use tensorlet::{Cpu, KernelSet};
use tensorlet_compiler::{Generated, Layer, Model, Plan};

fn load(path: &str) -> Result<Model> {
    Ok(Model::load(format!("{}/{path}", env!("CARGO_MANIFEST_DIR")))?)
}

/// The layers and the iterations of each repeat.
fn repeats(case: &str) -> Result<Vec<(usize, usize)>> {
    let plan = Plan::new(&load(&format!("cases/{case}/model.tflite"))?, &Cpu::new())?;
    Ok(plan.repeats().map(|(layers, iterations)| (layers.len(), iterations)).collect())
}

#[test]
fn the_recorded_loops_are_rolled() -> Result<()> {
    // Two iterations read the model's input where later ones read a ring, and the last reads an output.
    assert_eq!(repeats("while_with_rings_and_strides")?, [(4, 8)]);
    // The outer loop, with three inner iterations in its body. Then the inner loop, once for each outer iteration.
    assert_eq!(repeats("while_within_while")?, [(4, 5), (1, 5), (1, 6)]);
    assert_eq!(repeats("while_three_turns")?, []);
    Ok(())
}

#[test]
fn a_long_lstm_is_a_few_layers_that_count_every_iteration() -> Result<()> {
    let model = load("models/lstm_2000_steps.tflite")?;
    let plan = Plan::new(&model, &KernelSet::Dsp)?;
    // The first iteration's product of a state of zeros is folded, so that iteration stands apart.
    assert_eq!(Vec::from_iter(plan.repeats()), [(12..25, 1999)]);
    assert_eq!((plan.layers().len(), plan.steps().count()), (26, 26_000));
    let macs: u64 = plan.layers().iter().map(Layer::macs).sum();
    assert_eq!(macs, 2000 * 128 * 8 + 1999 * 128 * 32 + 4 * 32);
    // The input, and a few rows of gates.
    assert!(plan.arena_bytes() < 2000 * 8 * 4 + 4 * 128 * 4, "{}", plan.arena_bytes());
    assert!(
        Generated::new("lstm", &model, KernelSet::Dsp)?.source().contains("pub const LAYERS: usize = 26000;")
    );
    Ok(())
}
