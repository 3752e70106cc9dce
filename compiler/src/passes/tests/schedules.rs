//! Any kernels and any row bands give the same results, and budgets choose among them.

use std::rc::Rc;

use tensorlet::KernelSet;
use tensorlet::hook::Kernels;

use super::generate::{RowPadding, network};
use super::*;
use crate::plan::{Schedule, Trials};
use crate::schedule::{Banding, Stages};

const GRAPHS: u32 = 60;
const GRAPHS_WITH_BUDGETS: u32 = 8;

/// With random kernels and bands. `None` if a band is all padding, and so has no layer.
fn random_plan(
    mut graph: Graph,
    kernels: &impl Kernels,
    random: &mut Random,
) -> Result<Option<Plan<'static>>, Error> {
    roll_loops(&mut graph);
    let settings = Settings { reuse_inputs: !random.one_in(3), ..Settings::default() };
    let graph = Plan::of(graph, settings, kernels)?.graph;
    let (stages, mut trials) = (Stages::of(&graph), Trials::new(&graph, settings, kernels));

    let (mut bandings, mut start) = (Vec::new(), 0);
    while start < graph.nodes.len() {
        let (longest, height) = (graph.nodes.len().min(start + random.size(1..=12)), random.size(1..=4));
        let banding = (start + 1..=longest).rev().find_map(|end| {
            Banding::new(&Rc::new(stages.stretch(start..end).filter(|it| height < it.rows())?), height)
        });
        start = banding.as_ref().map_or(start + 1, |banding| banding.nodes().end);
        bandings.extend(banding.map(Rc::new));
    }
    let ranks = trials.offers.iter().map(|offers| random.size(0..=offers.len().max(1) - 1)).collect();
    Ok(trials.plan(Schedule { ranks, bandings }).map(|trial| trial.plan))
}

/// Counts the stretches in bands, those among them with a repeat, and the plans in which an output runs over an input.
fn check_random_schedule<B: Backend<Memory = Host>>(
    mut graph: Graph,
    seed: u32,
    backend: fn() -> B,
    counts: &mut [u32; 3],
) -> Result<(), Error> {
    let mut random = Random::new(!seed);
    let inputs = random_inputs(&graph, &mut random);
    let Ok(expected) = interpreted(&graph, &inputs) else { return Ok(()) };
    optimize(&mut graph);
    let Some(plan) = &random_plan(graph, &backend(), &mut random)? else { return Ok(()) };
    assert!(results_of(plan, backend(), &inputs)? == expected, "seed {seed}, on {}", plan.kernels());
    assert!(plan.live_bytes().into_iter().all(|bytes| bytes <= plan.arena_bytes()), "seed {seed}");

    let has_repeat =
        |nodes: &std::ops::Range<usize>| plan.repeats().any(|(body, _)| nodes.contains(&body.start));
    let together = |time| plan.blocks().iter().filter(move |block| block.alive.contains(&time));
    let overlaps = |time| together(time).map(|block| block.bytes.len()).sum::<usize>() > plan.arena_bytes();
    counts[0] += plan.bands().count() as u32;
    counts[1] += plan.bands().filter(|(nodes, ..)| has_repeat(nodes)).count() as u32;
    counts[2] += u32::from(plan.repeats().any(|(body, _)| overlaps(body.end)));
    Ok(())
}

#[test]
fn a_network_gives_the_same_bits_under_every_schedule() -> Result<(), Error> {
    let mut counts = [0; 3];
    for seed in 0..GRAPHS {
        let (graph, _) = network(seed, RowPadding::Anywhere)?;
        match seed % 4 {
            0 => check_random_schedule(graph, seed, || Reference, &mut counts)?,
            _ => check_random_schedule(graph, seed, Cpu::new, &mut counts)?,
        }
    }
    assert!(counts[0] > GRAPHS && counts[1] > GRAPHS / 2 && counts[2] > GRAPHS / 10, "{counts:?}");
    Ok(())
}

#[test]
fn any_graph_gives_the_same_bits_under_every_schedule() -> Result<(), Error> {
    let mut counts = [0; 3];
    for seed in 0..GRAPHS {
        let graph = if seed % 3 == 0 {
            generate::graph_with_control(seed)
        } else {
            generate::graph(seed, seed % 3 == 1)
        };
        check_random_schedule(graph?, seed, Cpu::new, &mut counts)?;
    }
    assert!(counts[0] > GRAPHS, "{counts:?}");
    Ok(())
}

#[test]
fn the_least_that_a_refusal_names_fits() -> Result<(), Error> {
    let mut smaller = [0; 2];
    for seed in 0..GRAPHS_WITH_BUDGETS {
        let (mut graph, _) = network(seed, RowPadding::Anywhere)?;
        let inputs = random_inputs(&graph, &mut Random::new(!seed));
        let expected = interpreted(&graph, &inputs)?;
        optimize(&mut graph);
        let within = |ram_budget, flash_budget| Model {
            graph: graph.clone(),
            settings: Settings { ram_budget, flash_budget, reuse_inputs: true, ..Settings::default() },
        };

        let least = Plan::closest(&within(Some(1), None), &Cpu::new())?.ram_bytes();
        let plan = Plan::new(&within(Some(least), None), &Cpu::new())?;
        assert!(results_of(&plan, Cpu::new(), &inputs)? == expected, "seed {seed}");
        smaller[0] += u32::from(least < Plan::new(&within(None, None), &Cpu::new())?.ram_bytes());

        let least = Plan::closest(&within(None, Some(1)), &KernelSet::Dsp)?.flash_bytes();
        Plan::new(&within(None, Some(least)), &KernelSet::Dsp)?;
        smaller[1] += u32::from(least < Plan::new(&within(None, None), &KernelSet::Dsp)?.flash_bytes());
    }
    assert!(smaller.iter().all(|&graphs| graphs > GRAPHS_WITH_BUDGETS / 4), "{smaller:?}");
    Ok(())
}

#[test]
fn an_input_by_rows_is_asked_for_each_row_once_in_order() -> Result<(), Error> {
    let mut in_repeats = 0;
    for seed in 0..GRAPHS / 3 {
        let (mut graph, _) = network(seed, RowPadding::Anywhere)?;
        let inputs = random_inputs(&graph, &mut Random::new(!seed));
        let expected = interpreted(&graph, &inputs)?;
        optimize(&mut graph);
        schedule::take_input_by_rows(&mut graph)?;
        let Some(plan) = random_plan(graph, &Cpu::new(), &mut Random::new(seed))? else { continue };
        in_repeats +=
            u32::from(plan.layers().iter().any(|layer| layer.is_opaque() && layer.iterations() > 1));

        let mut memory = HostMemory::new(plan.memory_bytes());
        let mut runner = Runner::new(Cpu::new(), &plan, memory.view_mut())?;
        let mut bytes = inputs.concat().concat().into_iter();
        runner.define("input_rows", move |mut call| {
            for element in call.output::<i8>(0)? {
                *element = bytes.next().ok_or("it asks for too much")?.cast_signed();
            }
            Ok(())
        })?;
        for outputs in &expected {
            runner.run()?;
            for (index, expected) in outputs.iter().enumerate() {
                let mut output = vec![0; expected.len()];
                runner.read_output_bytes(index, &mut output)?;
                assert!(output == *expected, "seed {seed}");
            }
        }
    }
    assert!(in_repeats > GRAPHS / 3 / 5, "{in_repeats}");
    Ok(())
}
