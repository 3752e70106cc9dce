//! Rewrites of a graph that change none of its results, but for the rounding of layers that are stated in floats.

mod afresh;
mod channel_axis;
mod channels;
mod columns;
pub(crate) mod copies;
mod dead_nodes;
mod epilogues;
mod integers;
mod layout;
mod loop_nest;
mod padding;
mod pipeline;
mod recognition;
mod recurrence;
mod relocation;
mod rolling;
mod state;
mod subgraphs;
pub(crate) mod tables;
#[cfg(test)]
mod tests;
mod updates;
pub(crate) mod uses;

pub(crate) use self::afresh::start_afresh;
pub(crate) use self::loop_nest::LoopNest;
pub(crate) use self::pipeline::optimize;
pub(crate) use self::recurrence::hoist_products;
pub(crate) use self::relocation::Relocation;
pub(crate) use self::rolling::{UNROLLED_LAYER_BYTES, roll_loops};
