//! C libraries need no more of a core than their headers check.

pub mod guards;
pub mod libraries;
