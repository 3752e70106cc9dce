//! Runs many samples, several at once where the model has no state.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tensorlet_compiler::Model;

use crate::host::{AnyRunner, HostTarget, Instance};
use crate::samples::{Batch, Samples};

/// What the instances of a model may take together, unless their number is given.
const MAX_BYTES: usize = 1 << 30;

/// The work that an instance takes at a time: enough to pay for the lock, and little to wait for at the end.
const BATCH_TIME: Duration = Duration::from_micros(500);

/// How a machine's cores are used.
#[derive(Clone, Copy, Debug)]
pub struct Parallelism {
    /// The most threads that share one sample's layers.
    pub threads: usize,
    /// The most samples that run at once. `None` leaves that to the cores, the memory and the work that there is.
    pub jobs: Option<usize>,
}

/// A failure, with the sample that met it.
type Failure = (usize, anyhow::Error);

/// Gives what running the samples in order on one instance gives: the outputs, or the first sample's error that has
/// one. `progress` is told of samples as they finish, by their number.
pub fn run(
    target: HostTarget,
    parallelism @ Parallelism { threads, jobs: given_jobs }: Parallelism,
    model: &Model,
    inputs: &Samples,
    progress: &(dyn Fn(usize) + Sync),
) -> Result<Samples> {
    target.with_instance(threads, model, |Instance { runner, plan, preparing }| {
        let (mut outputs, start) = (inputs.blank_outputs(model), Instant::now());
        runner.infer(inputs, &mut outputs, 0)?;
        let (each, rest) = (start.elapsed().max(Duration::from_nanos(1)), inputs.count() - 1);
        progress(1);

        // A GPU is filled by one instance, and state passes from each sample to the next.
        let jobs = if target == HostTarget::Cuda || plan.state_bytes() > 0 {
            1
        } else {
            let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
            parallelism
                .jobs(cores, plan.memory_bytes(), each.mul_f64(rest as f64), preparing)
                .min(rest)
                .max(1)
        };
        let len = (BATCH_TIME.div_duration_f64(each) as usize).min(rest / jobs).max(1);
        let queue =
            Queue { batches: Mutex::new(outputs.batches(1, len)), has_failed: AtomicBool::new(false) };
        let failures = thread::scope(|scope| {
            let help = || {
                target.with_instance(threads, model, |other| Ok(queue.work(other.runner, inputs, progress)))
            };
            let mut others = Vec::new();
            for _ in 1..jobs {
                match thread::Builder::new().spawn_scoped(scope, help) {
                    Ok(other) => others.push(other),
                    // Nobody asked for the thread, and the outputs do not need it.
                    Err(_) if given_jobs.is_none() => break,
                    Err(refusal) => {
                        queue.has_failed.store(true, Relaxed);
                        return Err(refusal)
                            .with_context(|| format!("cannot start the threads for --jobs {jobs}"));
                    }
                }
            }
            let mut failures = Vec::from_iter(queue.work(runner, inputs, progress));
            for other in others {
                failures.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok(failures)
        })?;
        drop(queue);
        failures.into_iter().min_by_key(|&(sample, _)| sample).map_or(Ok(outputs), |(_, error)| Err(error))
    })
}

impl Parallelism {
    /// How many instances of so many `bytes` to have, for `work` that one would take so long over.
    fn jobs(self, cores: usize, bytes: usize, work: Duration, preparing: Duration) -> usize {
        // Each should run for about as long as it takes to prepare, or more.
        let worthwhile = work.div_duration_f64(preparing + BATCH_TIME) as usize;
        self.jobs.unwrap_or((cores / self.threads).min(MAX_BYTES / bytes.max(1)).min(worthwhile).max(1))
    }
}

/// The samples that no instance has taken yet.
struct Queue<I> {
    batches: Mutex<I>,
    has_failed: AtomicBool,
}

impl<'a, I: Iterator<Item = Batch<'a>>> Queue<I> {
    /// Batches are taken in order, and none is dropped for another's failure. So every sample before a failure runs.
    fn work(
        &self,
        runner: &mut dyn AnyRunner,
        inputs: &Samples,
        progress: &dyn Fn(usize),
    ) -> Option<Failure> {
        while !self.has_failed.load(Relaxed) {
            let mut batch = self.batches.lock().ok()?.next()?;
            for sample in batch.samples() {
                if let Err(error) = runner.infer_into(inputs, sample, &mut batch.sample_mut(sample)) {
                    self.has_failed.store(true, Relaxed);
                    return Some((sample, error));
                }
            }
            progress(batch.samples().len());
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_memory_and_work_each_limit_the_jobs_unless_they_are_given() {
        let jobs = |threads, jobs, megabytes: usize, work_ms| {
            let [work, preparing] = [work_ms, 10].map(Duration::from_millis);
            Parallelism { threads, jobs }.jobs(8, megabytes << 20, work, preparing)
        };
        assert_eq!([1, 3, 16].map(|threads| jobs(threads, None, 1, 1000)), [8, 2, 1]);
        assert_eq!([300, 2000].map(|megabytes| jobs(1, None, megabytes, 1000)), [3, 1]);
        assert_eq!([0, 20, 45].map(|work_ms| jobs(1, None, 1, work_ms)), [1, 1, 4]);
        assert_eq!(jobs(16, Some(5), 2000, 0), 5);
    }
}
