//! Builds a [`Graph`](crate::graph::Graph) from values and plain parameters. It knows no file format.
//!
//! An importer decodes an operator's operands and attributes, and calls one method of [`Builder`]. The method
//! infers the result's shape, adds nodes, and returns the result, or a [`Refusal`] for the user.

pub(crate) mod batch;
mod builder;
mod folding;
pub(crate) mod limits;
mod ports;
mod refusal;
mod variables;
mod weights;

pub(crate) use self::builder::Builder;
pub use self::ports::{DeclaredInput, Signatures};
pub(crate) use self::refusal::{Refusal, Result, brief, damaged, unsupported};
pub(crate) use self::variables::Handle;
pub(crate) use self::weights::{Scales, Weights};
