//! Optimised plans of random graphs, against each node run on `Reference` in buffers of its own.

mod control;
mod generate;
#[cfg(feature = "onnx")]
mod networks;
mod schedules;
mod streaming;

use tensorlet::hook::Fusion;
use tensorlet::op::Binary;
use tensorlet::{Backend, Cpu, DType, Host, Reference};
use tensorlet_suite::Random;

use super::dead_nodes::remove_dead_nodes;
use super::*;
use crate::graph::{Advance, Content, Graph, MapOp, Node, Op, Port, TensorInfo, Value};
use crate::interpreter::Interpreter;
use crate::plan::Settings;
use crate::{Error, HostMemory, Model, Plan, Runner, schedule};

const GRAPHS: u32 = 2000;
const GRAPHS_WITH_LOOPS: u32 = 300;
const GRAPHS_WITH_QUANTIZATIONS: u32 = 400;
const GRAPHS_WITH_FLOAT_OPS: u32 = 300;
const RUNS: usize = 3;

/// The bytes of each input or output, in each run.
type Runs = Vec<Vec<Vec<u8>>>;

fn random_bytes(random: &mut Random, len: usize) -> Vec<u8> {
    (0..len).map(|_| random.bits() as u8).collect()
}

fn interpreted(graph: &Graph, inputs: &Runs) -> Result<Runs, Error> {
    let mut interpreter = Interpreter::default();
    let run = |inputs: &Vec<Vec<u8>>| {
        interpreter.0.extend(graph.inputs.iter().map(|port| port.value.buffer).zip(inputs.clone()));
        control::run_nodes(&mut interpreter, graph)?;
        Ok(graph.outputs.iter().map(|port| interpreter.bytes(graph, &port.value).unwrap().to_vec()).collect())
    };
    inputs.iter().map(run).collect()
}

fn random_inputs(graph: &Graph, random: &mut Random) -> Runs {
    (0..RUNS)
        .map(|_| graph.inputs.iter().map(|port| random_bytes(random, port.info.bytes())).collect())
        .collect()
}

fn planned(model: &Model, backend: impl Backend<Memory = Host>, inputs: &Runs) -> Result<Runs, Error> {
    results_of(&Plan::of(model.graph.clone(), model.settings, &backend)?, backend, inputs)
}

/// It runs in junk, and is reset after a run that does not count. Unless it reuses its inputs, the first run that
/// counts takes them as that one left them.
fn results_of(plan: &Plan<'_>, backend: impl Backend<Memory = Host>, inputs: &Runs) -> Result<Runs, Error> {
    let mut memory = HostMemory::new(plan.memory_bytes());
    Random::new(0).fill(memory.as_bytes_mut());
    let mut runner = Runner::new(backend, plan, memory.view_mut())?;
    let write = |runner: &mut Runner<'_, _>, inputs: &[Vec<u8>]| {
        inputs.iter().enumerate().try_for_each(|(index, bytes)| runner.write_input_bytes(index, bytes))
    };
    write(&mut runner, &inputs[0])?;
    runner.run()?;
    runner.reset()?;
    let run = |(number, inputs): (usize, &Vec<Vec<u8>>)| {
        if number > 0 || plan.reuses_inputs {
            write(&mut runner, inputs)?;
        }
        runner.run()?;
        let mut outputs: Vec<_> =
            plan.graph.outputs.iter().map(|output| vec![0; output.info.bytes()]).collect();
        outputs
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, bytes)| runner.read_output_bytes(index, bytes))?;
        Ok(outputs)
    };
    inputs.iter().enumerate().map(run).collect()
}

#[test]
fn optimising_changes_no_result() -> Result<(), Error> {
    check_results(GRAPHS, |seed| generate::graph(seed, false))
}

#[test]
fn rolling_loops_changes_no_result() -> Result<(), Error> {
    check_results(GRAPHS_WITH_LOOPS, |seed| generate::graph(seed, true))
}

#[test]
fn moves_between_quantizations_keep_their_bits_as_integers() -> Result<(), Error> {
    let floats = |graph: &Graph| graph.nodes.iter().filter(|node| node.output.dtype() == DType::F32).count();
    let mut counts = [0; 2];
    for seed in 0..GRAPHS_WITH_QUANTIZATIONS {
        let mut graph = generate::graph_with_quantizations(seed)?;
        remove_dead_nodes(&mut graph);
        counts[0] += floats(&graph);
        integers::replace_floats(&mut graph);
        counts[1] += floats(&graph);
    }
    // The other operators have floats too.
    assert!(counts[1] < counts[0] / 2, "{counts:?}");
    check_results(GRAPHS_WITH_QUANTIZATIONS, generate::graph_with_quantizations)
}

#[test]
fn joining_elementwise_ops_changes_no_result() -> Result<(), Error> {
    let (fusion, mut chains) = (Fusion { constants: true, chains: true, ..Fusion::default() }, 0);
    check_schedule(GRAPHS_WITH_FLOAT_OPS, generate::graph_with_float_ops, |graph| {
        schedule::fuse_for(graph, fusion, &|_| true);
        chains += graph.nodes.iter().filter(|node| matches!(node.op, Op::Chain(_))).count();
    })?;
    assert!(chains > GRAPHS_WITH_FLOAT_OPS as usize / 2, "{chains}");
    Ok(())
}

#[test]
fn joining_layers_keeps_the_order_of_writes_to_state_that_starts_afresh() -> Result<(), Error> {
    for seed in 0..GRAPHS_WITH_LOOPS / 2 {
        let mut graph = generate::graph(seed, true)?;
        optimize(&mut graph);
        start_afresh(&mut graph);
        let inputs = random_inputs(&graph, &mut Random::new(!seed));
        let mut model = Model { graph, settings: Settings::default() };
        let (expected, graph) = (planned(&model, Reference, &inputs)?, &mut model.graph);
        schedule::fuse_for(graph, Fusion { epilogues: true, ..Fusion::default() }, &|_| false);
        copies::read_sources_where(graph, copies::between_settled_buffers(graph));
        assert!(planned(&model, Reference, &inputs)? == expected, "seed {seed}");
    }
    Ok(())
}

type Generate = fn(u32) -> Result<Graph, tensorlet::Error>;

fn check_results(graphs: u32, generate: Generate) -> Result<(), Error> {
    check_schedule(graphs, generate, |_| {})
}

/// `schedule` rewrites each graph once it is optimised.
fn check_schedule(
    graphs: u32,
    generate: Generate,
    mut schedule: impl FnMut(&mut Graph),
) -> Result<(), Error> {
    for seed in 0..graphs {
        let (mut graph, mut random) = (generate(seed)?, Random::new(!seed));
        let inputs = random_inputs(&graph, &mut random);
        let expected = interpreted(&graph, &inputs)?;
        optimize(&mut graph);
        hoist_products(&mut graph, usize::MAX);
        schedule(&mut graph);
        roll_loops(&mut graph);
        let mut model = Model { graph, settings: Settings { reuse_inputs: true, ..Settings::default() } };
        let reusing = [
            ("Reference", planned(&model, Reference, &inputs)),
            ("Cpu", planned(&model, Cpu::new(), &inputs)),
        ];
        model.settings.reuse_inputs = false;
        for (name, outputs) in
            reusing.into_iter().chain([("Cpu, with inputs kept", planned(&model, Cpu::new(), &inputs))])
        {
            assert!(outputs.as_ref().ok() == Some(&expected), "seed {seed}, on {name}: {:?}", outputs.err());
        }
    }
    Ok(())
}

#[test]
fn the_random_graphs_give_every_pass_work() -> Result<(), Error> {
    let passes: [fn(&mut Graph); 10] = [
        epilogues::fold_into_layers,
        layout::move_channels_last,
        copies::read_sources,
        padding::fold_into_convolutions,
        tables::tabulate,
        channels::prune,
        copies::write_destinations,
        channels::multipliers::split,
        state::store_early,
        columns::turn_into_rows,
    ];
    let outline = |graph: &Graph| -> Vec<_> {
        graph.nodes.iter().map(|node| (node.inputs.clone(), node.output.clone())).collect()
    };
    let (mut changed, mut copies) = ([0; 10], [0; 2]);
    let count_copies =
        |graph: &Graph| graph.nodes.iter().filter(|node| matches!(node.op, Op::Map(MapOp::Copy))).count();
    for seed in 0..GRAPHS / 4 {
        let mut graph = generate::graph(seed, false)?;
        copies[0] += count_copies(&graph);
        for (pass, changed) in passes.iter().zip(&mut changed) {
            remove_dead_nodes(&mut graph);
            let before = outline(&graph);
            pass(&mut graph);
            *changed += u32::from(outline(&graph) != before);
        }
        copies[1] += count_copies(&graph);
    }
    assert!(changed.iter().all(|&graphs| graphs > GRAPHS / 4 / 20), "{changed:?}");
    assert!(copies[1] < copies[0] / 2, "{copies:?}");
    Ok(())
}

/// The state is in the arena here, where the planner must keep it from one iteration to the next.
#[test]
fn an_observer_sees_the_same_layers_in_a_rolled_loop() -> Result<(), Error> {
    let traced = |graph: &Graph, seed| {
        let plan = Plan::of(graph.clone(), Settings::default(), &Cpu::new())?;
        let (mut memory, mut random) = (HostMemory::new(plan.memory_bytes()), Random::new(seed));
        let mut runner = Runner::new(Cpu::new(), &plan, memory.view_mut())?;
        for (index, port) in graph.inputs.iter().enumerate() {
            runner.write_input_bytes(index, &random_bytes(&mut random, port.info.bytes()))?;
        }
        Ok::<_, Error>((runner.run_traced()?, plan.layers().iter().map(|layer| layer.macs()).sum::<u64>()))
    };
    for seed in 0..GRAPHS_WITH_LOOPS / 2 {
        let mut graph = generate::graph(seed, true)?;
        optimize(&mut graph);
        start_afresh(&mut graph);
        let unrolled = traced(&graph, seed)?;
        roll_loops(&mut graph);
        assert!(traced(&graph, seed)? == unrolled, "seed {seed}");
    }
    Ok(())
}

/// Each iteration reads all of the last one's result, so it needs two slots. Unrolled, the input is one of them.
#[test]
fn a_loop_stays_unrolled_if_its_ring_takes_more_than_rolling_saves() -> Result<(), Error> {
    let repeats_and_arena = |len: usize, iterations: usize| {
        let port = |value: &Value| Port { info: TensorInfo::of(value, String::new()), value: value.clone() };
        let mut graph = Graph::default();
        let mut carried = graph.add(DType::I8, &[len], None, Content::Computed);
        graph.inputs.push(port(&carried));
        for _ in 0..iterations {
            let (reversed, next) = (carried.stepped(0, len - 1, len, -1), graph.add_like(&carried));
            graph.push(("SUB", 0), Op::Map(MapOp::Binary(Binary::Sub)), &[&carried, &reversed], &next)?;
            carried = next;
        }
        graph.mark_loop(&Vec::from_iter(0..=iterations));
        graph.outputs.push(port(&carried));
        let model = Model { graph, settings: Settings { reuse_inputs: true, ..Settings::default() } };
        let plan = Plan::new(&model, &Reference)?;
        Ok::<_, Error>((plan.repeats().count(), plan.arena_bytes()))
    };
    assert_eq!(repeats_and_arena(4096, 6)?, (0, 2 * 4096));
    assert_eq!(repeats_and_arena(4096, 600)?, (1, 3 * 4096));
    assert_eq!(repeats_and_arena(32, 6)?, (1, 3 * 32));
    Ok(())
}

#[test]
fn the_random_loops_move_operands_in_every_way() -> Result<(), Error> {
    let ways: [fn(&Graph, &Node, &Value) -> bool; 7] = [
        |graph, _, value| value.advance == Advance::Slot && graph[value.buffer].slots == 2,
        |graph, _, value| value.advance == Advance::Slot && graph[value.buffer].slots > 2,
        |graph, _, value| matches!(value.advance, Advance::Elements(1..)) && graph.is_constant(value),
        |_, _, value| matches!(value.advance, Advance::Elements(..0)),
        |_, node, _| matches!(node.output.advance, Advance::Elements(_)),
        |graph, node, _| graph.is_state(&node.output) || matches!(node.op, Op::Lstm(_)),
        |_, node, _| {
            node.inputs.iter().any(|it| {
                (it.buffer, it.slot, it.span()) == (node.output.buffer, node.output.slot, node.output.span())
            })
        },
    ];
    let mut graphs = [0; 7];
    for seed in 0..GRAPHS_WITH_LOOPS {
        let mut graph = generate::graph(seed, true)?;
        optimize(&mut graph);
        roll_loops(&mut graph);
        let bodies = graph.repeats.iter().flat_map(|repeat| &graph.nodes[repeat.body.clone()]);
        for (way, graphs) in ways.iter().zip(&mut graphs) {
            *graphs +=
                u32::from(bodies.clone().any(|node| node.values().any(|value| way(&graph, node, value))));
        }
    }
    assert!(graphs.iter().all(|&graphs| graphs >= GRAPHS_WITH_LOOPS / 100), "{graphs:?}");
    Ok(())
}

#[test]
fn the_random_recurrences_are_rolled_in_every_way() -> Result<(), Error> {
    let mut graphs = [0; 3];
    for seed in 0..GRAPHS_WITH_LOOPS {
        let mut graph = generate::graph(seed, true)?;
        optimize(&mut graph);
        let is_hoisted = hoist_products(&mut graph, usize::MAX);
        roll_loops(&mut graph);
        let bodies = graph.repeats.iter().flat_map(|repeat| &graph.nodes[repeat.body.clone()]);
        let has_tables = bodies.clone().any(|node| matches!(node.op, Op::Scaled(_)));
        let is_joined = bodies.clone().any(|node| matches!(node.op, Op::Gate(_)));
        graphs
            .iter_mut()
            .zip([is_hoisted, has_tables, is_joined])
            .for_each(|(count, is)| *count += u32::from(is));
    }
    assert!(graphs.iter().all(|&graphs| graphs >= GRAPHS_WITH_LOOPS / 100), "{graphs:?}");
    Ok(())
}
