//! Estimates the code and the stack of a model in firmware, built for release with fat LTO.
//!
//! Each layer names its routine, and a table has what each routine was measured to cost. An image holds a
//! routine once, a function that several routines call once, and a step and a call for each layer.

mod routine;
mod table;

use std::collections::{HashMap, HashSet};

use tensorlet::DType;
use tensorlet::hook::Motion;

use self::routine::PLAIN_COPY;
use self::table::Table;
use super::lasting::Region;
use super::layer::Layer;
use super::lookalikes::lookalikes;
use crate::graph::Graph;

/// The optimiser inlines and unrolls a little differently in each image. These cover that for the whole image,
/// and for each routine.
const IMAGE_MARGIN_BYTES: usize = 560;
const ROUTINE_MARGIN_BYTES: usize = 64;

/// A table's call was measured in a function of its own, and a layer in a model has none.
const ENTRY_AND_EXIT_BYTES: usize = 8;

/// To note a fault, or to reach a place that is far away.
const SHARED_CALL_MARGIN_BYTES: usize = 4;

/// What the functions that layers share call in turn, to check a place.
const PLACE_CHECK_BYTES: usize = 360;

/// A shared function is lent the model's regions, so the other layers must then load and check them again.
const REGION_CHECK_BYTES_ON_ARM: usize = 64;
const REGION_CHECK_BYTES_ELSEWHERE: usize = 120;

/// A C library runs a layer at a time, so each has an arm of a `match`, and shares no work with the last.
const STEPPING_BYTES: usize = 24;

/// A repeat's counter and branch, or in a C library the division that finds a step's layer and iteration.
const REPEAT_BYTES: usize = 64;

/// To read a condition and jump, and to count a loop's iterations.
const BRANCH_BYTES: usize = 48;
const LOOP_BYTES: usize = 96;

/// To call the function of a custom operator, and to describe and lend it each operand.
const CUSTOM_BYTES: usize = 128;
const CUSTOM_OPERAND_BYTES: usize = 96;

/// To work out where an operand is in this iteration.
const STRIDE_BYTES: usize = 24;
const RING_BYTES: usize = 48;

/// The code that fills an input, or makes an output's `bool`s valid.
const PORT_LOOP_BYTES: usize = 40;

/// The layers' calls are inlined into one function, whose frame also holds what it keeps between them.
const STACK_MARGIN_BYTES: usize = 640;

/// What a Rust target says of its code, beyond its kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Target {
    /// Kernels that only microcontrollers run are then for their usual target, with an FPU if a core may have one.
    #[default]
    UnknownOrHosted,
    HardFloat,
    SoftFloat,
}

impl Target {
    pub(crate) fn of(triple: &str) -> Self {
        match (triple.contains("-none") || triple.starts_with("thumb"), triple.ends_with("hf")) {
            (false, _) => Self::UnknownOrHosted,
            (true, true) => Self::HardFloat,
            (true, false) => Self::SoftFloat,
        }
    }

    pub(crate) fn is_microcontroller(self, kernels: &'static str) -> bool {
        Table::of(kernels, self).is_some()
    }
}

/// What a plan puts in an image.
pub(super) struct Firmware<'a> {
    pub(super) kernels: &'static str,
    pub(super) target: Target,
    pub(super) is_for_c: bool,
    pub(super) graph: &'a Graph,
    pub(super) layers: &'a [Layer<'a>],
    pub(super) state: &'a Region,
    pub(super) state_bytes: usize,
}

/// Both are zero unless the plan is for a microcontroller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Footprint {
    pub(super) code: usize,
    pub(super) stack: usize,
}

impl Footprint {
    pub(super) fn of(plan: &Firmware<'_>) -> Self {
        Table::of(plan.kernels, plan.target).map(|table| Self::by(&table, plan)).unwrap_or_default()
    }

    fn by(table: &Table, plan: &Firmware<'_>) -> Self {
        let (mut routines, mut names) = (HashMap::new(), HashMap::new());
        let (lookalikes, mut calls, mut frames) = (lookalikes(plan.layers), 0, 0);
        for (number, (layer, lookalike)) in plan.layers.iter().zip(&lookalikes).enumerate() {
            if layer.is_opaque() {
                calls += opaque_bytes(layer);
                continue;
            }
            let name = names.entry(lookalike.first).or_insert_with(|| layer.routine(plan.kernels));
            let routine = routines.entry(name.clone()).or_insert_with_key(|name| table.routine(name));
            let shared = table.shared(layer.node.inputs.len());
            let call = routine.call.saturating_sub(ENTRY_AND_EXIT_BYTES);
            frames += if lookalike.shares_with.is_some() { 0 } else { routine.frame };
            calls += if lookalike.first == number { routine.bound } else { 0 };
            calls += match lookalike.shares_with {
                None => call,
                Some(first) if first == number => routine.call + shared.check + shared.call,
                Some(_) => shared.call + SHARED_CALL_MARGIN_BYTES,
            };
        }
        let is_arm = table.triple.starts_with("thumb");
        let region_check = if is_arm { REGION_CHECK_BYTES_ON_ARM } else { REGION_CHECK_BYTES_ELSEWHERE };
        let unshared = lookalikes.iter().filter(|lookalike| lookalike.shares_with.is_none()).count();
        calls += if unshared < lookalikes.len() { PLACE_CHECK_BYTES + unshared * region_check } else { 0 };
        calls += if plan.is_for_c { plan.layers.len() * STEPPING_BYTES } else { 0 };
        calls += repeat_bytes(plan);
        // Resetting the state copies memory.
        if plan.state_bytes > 0 {
            routines.insert(PLAIN_COPY.to_owned(), table.routine(PLAIN_COPY));
        }
        let parts: HashSet<_> = routines.values().flat_map(|routine| &routine.parts).collect();
        let own = routines.values().map(|routine| routine.own);
        let linked: usize = parts.into_iter().map(|&part| table.parts[part]).chain(own).sum();
        let code = table.image + linked + calls + loops_over_ports(plan) * PORT_LOOP_BYTES;
        // One instruction reaches only so far into a frame, so each call grows with a large one. Thumb-1's
        // reach is the shortest, and RISC-V's is 2 kB.
        let far_accesses = match is_arm {
            true if table.triple.starts_with("thumbv6m") => frames / 3,
            true => 0,
            false => frames.saturating_sub(2048) / 4,
        };
        let margin = IMAGE_MARGIN_BYTES + routines.len() * ROUTINE_MARGIN_BYTES + far_accesses;
        let deepest = routines.values().map(|routine| routine.stack).max().unwrap_or(0);
        Self {
            code: code + margin + first_values_to_reset(plan),
            stack: deepest + frames + STACK_MARGIN_BYTES,
        }
    }
}

/// It leaves out the user's own functions.
fn opaque_bytes(layer: &Layer<'_>) -> usize {
    match (layer.node.custom(), layer.node.test()) {
        (Some(custom), _) => {
            let operands = custom.inputs.len() + custom.outputs.len();
            CUSTOM_BYTES + operands * CUSTOM_OPERAND_BYTES + custom.settings.bytes()
        }
        (_, Some(test)) if test.bound.is_some() => LOOP_BYTES,
        _ => BRANCH_BYTES,
    }
}

fn repeat_bytes(plan: &Firmware<'_>) -> usize {
    let motions = plan.layers.iter().flat_map(|layer| &layer.motions).map(|motion| match motion {
        Motion::Fixed => 0,
        Motion::Stride(_) => STRIDE_BYTES,
        Motion::Ring { .. } => RING_BYTES,
    });
    plan.graph.repeats.len() * REPEAT_BYTES + motions.sum::<usize>()
}

fn loops_over_ports(plan: &Firmware<'_>) -> usize {
    let bools = plan.graph.outputs.iter().filter(|port| port.value.dtype() == DType::Bool);
    plan.graph.inputs.len() + bools.count()
}

/// A `static` state starts from one copy of its first values, and is reset from another. Zeros need neither.
fn first_values_to_reset(plan: &Firmware<'_>) -> usize {
    let is_zero = plan.state.parts().iter().all(|(_, bytes)| bytes.iter().all(|&byte| byte == 0));
    if is_zero { 0 } else { plan.state_bytes }
}
