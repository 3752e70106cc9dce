//! The `tensorlet` binary, as a user runs it.

#[cfg(target_os = "linux")]
mod bench;
mod budgets;
mod compile;
mod cuda;
mod help;
mod hostile;
mod inputs;
mod inspect;
#[cfg(target_os = "linux")]
mod limits;
mod names;
mod output_files;
mod page;
mod pipes;
mod refusals;
mod run;
mod summary;
mod support;
mod trace;
