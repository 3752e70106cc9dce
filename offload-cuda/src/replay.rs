//! Runs the same ops again as one graph launch.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::driver::Graph;
use crate::memory::Address;
use crate::queue::{Queue, lock};
use crate::{Cuda, Result};

/// Far more than a camera's ring has buffers. Past it, the oldest graph goes.
const MAX_GRAPHS: usize = 64;

/// A graph fixes its pointers, so there is one for each set of buffers.
#[derive(Default)]
pub struct Recording(VecDeque<Recorded>);

struct Recorded {
    pointers: Vec<u64>,
    graph: Graph,
    /// It keeps the graph's kernels loaded.
    queue: Arc<Queue>,
}

impl Recording {
    /// # Safety
    /// As for `Execute::replay`.
    pub(crate) unsafe fn replay(
        &mut self,
        gpu: &Cuda,
        buffers: impl Iterator<Item = Address> + Clone,
        work: impl FnOnce(&mut Cuda) -> Result<()>,
    ) -> Result<()> {
        let pointers = buffers.clone().map(Address::pointer);
        let fits = |recorded: &Recorded| {
            Arc::ptr_eq(&recorded.queue, &gpu.queue) && recorded.pointers.iter().copied().eq(pointers.clone())
        };
        let index = match self.0.iter().position(fits) {
            Some(index) => index,
            None => self.record(gpu, pointers.collect(), work)?,
        };
        // SAFETY: `work` would launch these very kernels, on buffers that are borrowed now.
        unsafe { gpu.using(buffers, || gpu.queue.stream.launch_graph(&mut self.0[index].graph)) }
    }

    /// Gives the new graph's index.
    fn record(
        &mut self,
        gpu: &Cuda,
        pointers: Vec<u64>,
        work: impl FnOnce(&mut Cuda) -> Result<()>,
    ) -> Result<usize> {
        let script = Arc::default();
        work(&mut Cuda { script: Some(Arc::clone(&script)), ..gpu.clone() })?;
        // SAFETY: the queue loaded each kernel, and keeps it.
        let graph = unsafe { Graph::new(&gpu.queue.stream.context, &lock(&script).nodes) }?;
        if self.0.len() == MAX_GRAPHS {
            self.0.pop_front();
        }
        self.0.push_back(Recorded { pointers, graph, queue: Arc::clone(&gpu.queue) });
        Ok(self.0.len() - 1)
    }
}
