//! Reads a `.tflite` file into a [`Graph`].

mod batch;
pub(crate) mod file;
mod folding;
mod foreign;
mod importer;
mod limits;
mod lower;
mod names;
mod ports;
mod refusal;
mod schema;
mod signatures;
mod stored;
mod variables;
mod weights;

use self::importer::Importer;
pub use self::lower::operators;
use self::refusal::{Refusal, Result};
use crate::error::Cause;
use crate::graph::{Bytes, Graph};
use crate::{DeclaredInput, Options, Signatures};

pub(crate) fn import(file: &Bytes, options: &Options) -> std::result::Result<Graph, Cause> {
    read(file, options, batch::is_batched(file, options)?)
}

/// The inputs as the file declares them, even if the model cannot run.
pub(crate) fn declared_inputs(
    file: &Bytes,
    options: &Options,
) -> std::result::Result<Vec<DeclaredInput>, Cause> {
    let inputs =
        ports::declared_inputs(&Importer::new(file, options)?, options, batch::is_batched(file, options)?)?;
    Ok(inputs.into_iter().map(|(_, input)| input).collect())
}

pub(crate) fn signatures(file: &Bytes) -> std::result::Result<Signatures, Cause> {
    Ok(signatures::list(file)?)
}

fn read(file: &Bytes, options: &Options, is_batched: bool) -> std::result::Result<Graph, Cause> {
    let mut importer = Importer::new(file, options)?;
    match add_all(&mut importer, options, is_batched) {
        Ok(()) if importer.reasons.is_empty() => Ok(importer.graph),
        Ok(()) => Err(Cause::Unsupported(importer.reasons)),
        Err(refusal) => Err(cause(importer.reasons, refusal)),
    }
}

impl From<Refusal> for Cause {
    fn from(refusal: Refusal) -> Self {
        cause(Vec::new(), refusal)
    }
}

/// Why the import stopped, given the `reasons` that it had found by then.
fn cause(mut reasons: Vec<String>, last: Refusal) -> Cause {
    match last {
        Refusal::Damaged(how) => Cause::Damaged(how),
        Refusal::Undecided(question) => Cause::Usage(question),
        Refusal::Unsupported(reason) | Refusal::PastLimit(reason) => {
            reasons.push(reason);
            Cause::Unsupported(reasons)
        }
    }
}

fn add_all(importer: &mut Importer<'_>, options: &Options, is_batched: bool) -> Result<()> {
    ports::add_inputs(importer, options, is_batched)?;
    importer.add_operators()?;
    // After a refusal, whatever is wrong with an output most likely follows from it.
    if importer.reasons.is_empty() {
        ports::add_outputs(importer)?;
        importer.variables.write_back(&mut importer.graph)?;
    }
    importer.check_size()
}
