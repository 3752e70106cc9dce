//! Reads a `.tflite` file into a [`Graph`].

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
use crate::Options;
use crate::error::Cause;
use crate::graph::Graph;

pub(crate) fn import(file: Vec<u8>, options: &Options) -> std::result::Result<Graph, Cause> {
    file::check(&file, file.len() as u64)?;
    let file = file.into();
    let mut importer = Importer::new(&file, options).map_err(|refusal| cause(Vec::new(), refusal))?;
    match read(&mut importer, options) {
        Ok(()) if importer.reasons.is_empty() => Ok(importer.graph),
        Ok(()) => Err(Cause::Unsupported(importer.reasons)),
        Err(refusal) => Err(cause(importer.reasons, refusal)),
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

fn read(importer: &mut Importer<'_>, options: &Options) -> Result<()> {
    ports::add_inputs(importer, options)?;
    importer.add_operators()?;
    // After a refusal, whatever is wrong with an output most likely follows from it.
    if importer.reasons.is_empty() {
        ports::add_outputs(importer)?;
        importer.variables.write_back(&mut importer.graph)?;
    }
    importer.check_size()
}
