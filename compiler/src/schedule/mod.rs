//! The choices that depend on the target. They change a model's speed and size, and never its integers.

mod fusion;
mod half_range;
mod inline;
mod kernels;
mod precision;

pub(crate) use fusion::fuse;
#[cfg(test)]
pub(crate) use fusion::fuse_for;
pub(crate) use inline::inline_subgraphs;
pub(crate) use kernels::{choose_conv, choose_fused_conv};
pub(crate) use precision::halve;
