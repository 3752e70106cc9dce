//! A run that stops after each layer, to read what it wrote.

use tensorlet::Backend;
use tensorlet::hook::Place;

use super::Runner;
use crate::error::Error;
use crate::graph::Value;
use crate::host_memory::part;

impl<B: Backend> Runner<'_, B> {
    /// As [`run`](Self::run), and gives the output of each of the plan's [steps](crate::Plan::steps), in row-major
    /// order.
    #[doc(hidden)]
    pub fn run_traced(&mut self) -> Result<Vec<Vec<u8>>, Error> {
        self.begin_run()?;
        let (mut regions, mut outputs) = (self.regions.lend()?, Vec::new());
        for step in self.order.steps() {
            self.program.run(step, &mut regions.machine(&mut self.backend)).map_err(Error::backend)?;

            let (layer, site) = self.program.layer(step.layer);
            let (region, offset) = match site.output {
                Place::Arena(offset) => (&mut regions.arena, offset),
                Place::State(offset) => (&mut regions.state, offset),
                Place::Constants(_) => unreachable!("no layer writes a constant"),
            };
            let value = &layer.node.output;
            let mut span = vec![0; value.span().len() * value.dtype().size()];
            self.backend.read(&part(region, offset, span.len())?, &mut span).map_err(Error::backend)?;
            outputs.push(if value.is_contiguous() { span } else { gathered(value, &span) });
        }
        Ok(outputs)
    }
}

/// The elements of a strided value, from the bytes that it spans.
fn gathered(value: &Value, span: &[u8]) -> Vec<u8> {
    let (first, size) = (value.offset() - value.span().start, value.dtype().size());
    let position = |mut index: usize| {
        value.long_axes().rev().fold(first, |position, (len, stride)| {
            let coordinate = index % len;
            index /= len;
            position.wrapping_add_signed(coordinate as isize * stride)
        })
    };
    (0..value.elements()).flat_map(|index| &span[position(index) * size..][..size]).copied().collect()
}
