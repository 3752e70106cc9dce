//! Records the ops of a model's run, already cut, so that every later run is one job for the threads.

use core::cell::RefCell;
use core::ops::Range;
use std::boxed::Box;
use std::collections::VecDeque;
use std::vec::Vec;

use super::crew;
use crate::Error;

/// A long loop could take any amount of memory. A run with more parts than this hands its ops over one by one.
const MAX_PARTS: usize = 1 << 14;

/// Enough for buffers that take turns. Past it, the oldest script goes.
const MAX_SCRIPTS: usize = 8;

/// Runs an op's part, given its index.
pub(super) type Parts = Box<dyn Fn(usize) -> Result<(), Error> + Send + Sync>;

std::thread_local! {
    /// While there is one, this thread's ops go into it and do not run.
    static DRAFT: RefCell<Option<Script>> = const { RefCell::new(None) };
}

/// What [`Cpu`](crate::Cpu) keeps from one run of a model to the next.
#[derive(Default)]
pub struct Recording {
    /// Each with the addresses of the buffers that it is for.
    scripts: VecDeque<(Vec<usize>, Script)>,
    is_too_long: bool,
}

#[derive(Default)]
struct Script {
    threads: usize,
    ops: Vec<Parts>,
    /// A stage is one op that is cut, or several in a row that are not.
    ops_of_stages: Vec<Range<usize>>,
    parts_of_stages: Vec<usize>,
    parts: usize,
}

impl Recording {
    /// # Safety
    /// As [`Execute::replay`](crate::backend::Execute::replay).
    pub(super) unsafe fn replay(
        &mut self,
        threads: usize,
        buffers: impl Iterator<Item = usize> + Clone,
        work: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        /// Ends the recording, even after a panic.
        struct Drafting;
        impl Drop for Drafting {
            fn drop(&mut self) {
                DRAFT.take();
            }
        }

        let fits = |(own, _): &&(Vec<usize>, Script)| own.iter().copied().eq(buffers.clone());
        if let Some((_, script)) = self.scripts.iter().find(fits) {
            return script.play();
        }
        // A thread that is ending may have no draft any more.
        if self.is_too_long || DRAFT.try_with(|_| ()).is_err() {
            return work();
        }
        let _drafting = Drafting;
        DRAFT.set(Some(Script { threads, ..Script::default() }));
        match (work(), DRAFT.take()) {
            (Ok(()), Some(script)) => {
                let outcome = script.play();
                self.scripts.truncate(MAX_SCRIPTS - 1);
                self.scripts.push_front((buffers.collect(), script));
                outcome
            }
            (refusal, Some(script)) => script.play().and(refusal),
            (outcome, None) => {
                self.is_too_long = true;
                outcome
            }
        }
    }
}

pub(super) fn is_recording() -> bool {
    DRAFT.try_with(|draft| draft.borrow().is_some()).unwrap_or(false)
}

/// Adds an op to the draft. If that makes it too long, the recording ends, and its ops run now.
pub(super) fn record(parts: usize, op: Parts) -> Result<(), Error> {
    let too_long = DRAFT.with_borrow_mut(|draft| {
        draft.as_mut()?.push(parts, op);
        draft.take_if(|script| script.parts > MAX_PARTS)
    });
    too_long.map_or(Ok(()), |script| script.play())
}

impl Script {
    fn push(&mut self, parts: usize, op: Parts) {
        self.ops.push(op);
        self.parts += parts;
        match (self.ops_of_stages.last_mut(), self.parts_of_stages.last(), parts) {
            (Some(ops), Some(1), 1) => ops.end += 1,
            _ => {
                self.ops_of_stages.push(self.ops.len() - 1..self.ops.len());
                self.parts_of_stages.push(parts);
            }
        }
    }

    /// Runs every op, even after one has failed, and gives the first failure.
    fn play(&self) -> Result<(), Error> {
        crew::run(self.threads, &self.parts_of_stages, &|stage, part| {
            let mut outcome = Ok(());
            for op in &self.ops[self.ops_of_stages[stage].clone()] {
                if let Err(error) = op(part) {
                    outcome = outcome.and(Err(error));
                }
            }
            outcome
        })
    }
}
