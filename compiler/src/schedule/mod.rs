//! The choices that depend on the target, the budgets and how the inputs arrive. They change a model's speed and size, and never its integers.

mod bands;
mod fusion;
mod half_range;
mod inline;
mod input_rows;
mod kernels;
mod precision;
mod rows;
mod stream;

pub(crate) use bands::{Banding, Stages, Stretch, run_in_bands};
pub(crate) use fusion::fuse;
#[cfg(test)]
pub(crate) use fusion::fuse_for;
pub(crate) use inline::inline_subgraphs;
pub(crate) use input_rows::take_input_by_rows;
pub(crate) use kernels::{choose_fused_conv, ranked_convs};
pub(crate) use precision::halve;
pub(crate) use stream::stream;
