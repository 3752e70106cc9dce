//! Times work by the host's clock, as `python/peer.py` does.

use std::time::{Duration, Instant};

use anyhow::Result;
use tensorlet::Backend;
use tensorlet_cuda::Cuda;

#[derive(Clone, Copy)]
pub(crate) struct Timer {
    /// How long to warm up, which raises the GPU's clocks, and then to measure.
    period: Duration,
    fewest_samples: usize,
    /// Ops queued for each wait, which hides the cost of launching and waiting.
    batch: u32,
}

impl Timer {
    pub(crate) const STEADY: Self = Self { period: Duration::from_millis(300), fewest_samples: 5, batch: 20 };
    pub(crate) const ONCE: Self = Self { period: Duration::ZERO, fewest_samples: 1, batch: 1 };

    /// The median time of `work`, which waits for the GPU itself.
    pub(crate) fn median(self, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        self.samples(1, work)?;
        let mut times = self.samples(self.fewest_samples, work)?;
        times.sort_unstable();
        Ok(times[times.len() / 2])
    }

    /// The median time of an op that `launch` only queues.
    pub(crate) fn of_op(
        self,
        cuda: &Cuda,
        launch: &mut dyn FnMut(&mut Cuda) -> Result<()>,
    ) -> Result<Duration> {
        let mut cuda = cuda.clone();
        let batch = self.median(&mut || {
            (0..self.batch).try_for_each(|_| launch(&mut cuda))?;
            Ok(cuda.sync()?)
        })?;
        Ok(batch / self.batch)
    }

    fn samples(self, fewest: usize, work: &mut dyn FnMut() -> Result<()>) -> Result<Vec<Duration>> {
        let (began, mut times) = (Instant::now(), Vec::new());
        while times.len() < fewest || began.elapsed() < self.period {
            let start = Instant::now();
            work()?;
            times.push(start.elapsed());
        }
        Ok(times)
    }
}
