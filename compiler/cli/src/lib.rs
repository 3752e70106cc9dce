//! The parts of the `tensorlet` command that the project's own tools share. Not a stable API.

#![doc(hidden)]

pub mod arguments;
pub mod budgets;
pub mod compile;
pub mod escape;
pub mod gpu;
pub mod host;
pub mod input;
pub mod job;
mod messages;
pub mod model_options;
pub mod npy;
mod number;
pub mod parallel;
pub mod samples;
pub mod summary;
pub mod table;
pub mod text;
pub mod writing;

pub use messages::{allow_closed_pipe, parse_arguments, report};
