//! Loops become repeats, whose size does not grow with their length.

use anyhow::Result;
use tensorlet::{Cpu, KernelSet};
use tensorlet_compiler::{Generated, Layer, Model, Options, Plan};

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
    assert_eq!(Vec::from_iter(plan.repeats()), [(5..11, 1999)]);
    assert_eq!((plan.layers().len(), plan.steps().count()), (12, 12_000));
    let macs: u64 = plan.layers().iter().map(Layer::macs).sum();
    assert_eq!(macs, 2000 * 128 * 8 + 1999 * 128 * 32 + 4 * 32);
    // The input, and a few rows of gates.
    assert!(plan.arena_bytes() < 2000 * 8 * 4 + 4 * 128 * 4, "{}", plan.arena_bytes());
    assert!(
        Generated::new("lstm", &model, KernelSet::Dsp)?.source().contains("pub const LAYERS: usize = 12000;")
    );
    Ok(())
}

#[test]
fn a_recurrence_that_the_file_unrolled_is_rolled() -> Result<()> {
    // The input's product is in the body only where each step has its own scales.
    assert_eq!(repeats("unrolled_int8")?, [(9, 5)]);
    assert_eq!(repeats("unrolled_int16")?, [(7, 4)]);
    assert_eq!(repeats("unrolled_float32")?, [(5, 5)]);
    assert_eq!(repeats("unrolled_layers")?, [(5, 4); 3]);
    Ok(())
}

#[test]
fn an_unrolled_int8_gru_holds_its_matrix_once() -> Result<()> {
    let plan = Plan::new(&load("models/torch_gru_int8.tflite")?, &KernelSet::Dsp)?;
    assert_eq!(Vec::from_iter(plan.repeats()), [(12..23, 30)]);
    // Of the 32 steps' results only the last is read.
    assert!(plan.layers().iter().all(|layer| layer.operator() != "QUANTIZE"));
    // Each step has 452 bytes of requantisation for its product, where packing would take 1,348.
    let products = plan.layers().iter().filter(|layer| layer.index() == 82);
    assert_eq!(products.map(Layer::constant_bytes).sum::<usize>(), 48 * 16 + 31 * 452);
    assert!(plan.constant_bytes() <= 48_000, "{}", plan.constant_bytes());
    assert!(plan.flash_bytes() <= 100_000, "{}", plan.flash_bytes());
    Ok(())
}

#[test]
fn the_inputs_share_is_one_product_where_ram_allows() -> Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/models/lstm_200_steps_returned.tflite");
    let most_rows = |plan: Plan<'_>| {
        plan.layers().iter().filter(|it| it.macs() > 0).map(|it| it.output().shape()[0]).max()
    };
    let model = Model::load(path)?;
    let small = Plan::new(&model, &KernelSet::Dsp)?;
    // The two matrices take 24,576 bytes. The zeros that the results start as are never read, so are not stored.
    assert!(small.constant_bytes() < 28_000 && small.flash_bytes() <= 96_000, "{}", small.flash_bytes());
    assert_eq!(most_rows(small), Some(1));
    assert_eq!(most_rows(Plan::new(&model, &Cpu::new())?), Some(200));
    for (budget, rows) in [(110_000, 1), (160_000, 200)] {
        let model = Model::load_with(path, &Options::new().ram_budget(budget))?;
        assert_eq!(most_rows(Plan::new(&model, &KernelSet::Dsp)?), Some(rows));
    }
    Ok(())
}
