//! The check that guards the tensor-core kernels, which have not run on a Jetson.

mod attention;
mod noise;
mod product;

use crate::{Cuda, Error, Result, TensorCores};

pub(crate) fn check(gpu: &Cuda) -> Result<TensorCores> {
    if gpu.compute_capability() < (8, 0) {
        return Ok(TensorCores::Absent);
    }
    if std::env::var_os("TENSORLET_NO_TENSOR_CORES").is_some() {
        return Ok(TensorCores::Declined);
    }
    let checks = [product::first_wrong, attention::first_wrong];
    let outcome = checks.iter().find_map(|check| check(gpu).transpose()).transpose();
    match outcome {
        Ok(wrong) => Ok(wrong.map_or(TensorCores::Used, TensorCores::Failed)),
        // A fault that ended the context fails the wait too.
        Err(error @ Error::Driver { .. }) => match gpu.queue.stream.wait() {
            Ok(()) => Ok(TensorCores::Failed(error.to_string())),
            Err(_) => Err(Error::TensorCoreFault(Box::new(error))),
        },
        Err(error) => Err(error),
    }
}
