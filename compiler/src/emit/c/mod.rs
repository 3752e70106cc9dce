//! A generated model as C calls it.

mod exports;
mod guards;
mod header;

pub use self::guards::CTarget;
use crate::{Error, Model, Plan};

/// What a model's handle holds beside its state: a pointer, a count and two flags, on any target.
const HANDLE_BYTES: usize = 32;

/// The two sides of a model's C interface.
#[derive(Debug)]
pub struct CInterface {
    /// The header, for C99 and C++.
    pub header: String,
    /// Rust that defines what the header declares, as a child of the module that includes the model.
    pub exports: String,
}

impl CInterface {
    /// Every name in C starts with `prefix`, which is a lower-case identifier.
    ///
    /// # Errors
    /// As [`Plan::new`].
    pub fn new(prefix: &str, model: &Model, target: CTarget<'_>) -> Result<Self, Error> {
        let plan = Plan::new(model, &target.kernels)?;
        let header = header::source(&plan, prefix, target.triple, &guards::source(prefix, target));
        Ok(Self { header, exports: exports::source(&plan, prefix) })
    }
}
