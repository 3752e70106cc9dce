//! Runs nodes one at a time on `Reference`, each operand in memory of its own. It folds constants and
//! makes tables, and is what optimised plans are tested against.

use std::collections::HashMap;
use std::ops::Range;

use tensorlet::hook::{Execute, Kernels, Machine, Overlap, Place, REGION_ALIGNMENT, Regions};
use tensorlet::{Error, Reference};

use crate::graph::{AnyBound, BufferId, Content, Graph, Node, Site, Value};
use crate::host_memory::HostMemory;

/// The bytes of each buffer that has been written.
#[derive(Default)]
pub(crate) struct Interpreter(pub(crate) HashMap<BufferId, Vec<u8>>);

impl Interpreter {
    pub(crate) fn run(&mut self, graph: &Graph, node: &Node) -> Result<(), Error> {
        let mut bound = node.bind()?;
        let (mut kernel, mut packed) = (None, HostMemory::new(0));
        if let AnyBound::Conv(conv) = &mut bound {
            let (weights, choice);
            weights = node.weights(conv)?;
            (choice, *conv) = Reference.choose_conv(conv, &weights);
            packed = HostMemory::new(conv.needs().packed_bytes());
            Reference.pack_conv(kernel.insert(choice), conv, &weights, packed.view_mut())?;
        }

        let values: Vec<_> = node.inputs.iter().chain([&node.output]).collect();
        let (mut starts, mut end) = (Vec::new(), bound.needs().scratch_bytes());
        for value in &values {
            starts.push(end.next_multiple_of(REGION_ALIGNMENT));
            end = end.next_multiple_of(REGION_ALIGNMENT) + byte_span(value).len();
        }
        let mut arena = HostMemory::new(end);
        for (value, &start) in values.iter().zip(&starts) {
            if let Some(bytes) = self.bytes(graph, value) {
                arena.as_bytes_mut()[start..][..bytes.len()].copy_from_slice(bytes);
            }
        }

        let mut inputs: Vec<_> = starts.iter().map(|&start| Place::Arena(start)).collect();
        let site = Site { output: inputs.remove(node.inputs.len()), inputs, scratch: 0, packed: 0 };
        let step =
            bound.place(&site, Regions { arena: end, constants: bound.needs().packed_bytes(), state: 0 })?;
        let outcome = step.run(
            &node.op,
            kernel.as_ref(),
            &mut Machine::new(&mut Reference, arena.view_mut(), packed.view_mut().view()),
        );

        let is_written =
            bound.overlaps().into_iter().map(|overlap| overlap == Overlap::Updated).chain([true]);
        for ((value, &start), _) in
            values.iter().zip(&starts).zip(is_written).filter(|&(_, is_written)| is_written)
        {
            let buffer = self.0.entry(value.buffer).or_insert_with(|| match &graph[value.buffer].content {
                Content::Constant(bytes) | Content::State(bytes) => bytes.to_vec(),
                Content::Computed => vec![0; graph[value.buffer].bytes()],
            });
            buffer[byte_span(value)]
                .copy_from_slice(&arena.as_bytes_mut()[start..][..byte_span(value).len()]);
        }
        outcome
    }

    /// The bytes that `value` spans, unless nothing has written its buffer.
    pub(crate) fn bytes<'a>(&'a self, graph: &'a Graph, value: &Value) -> Option<&'a [u8]> {
        let buffer: &[u8] = match (self.0.get(&value.buffer), &graph[value.buffer].content) {
            (Some(bytes), _) => bytes,
            (None, Content::Constant(bytes) | Content::State(bytes)) => bytes,
            (None, Content::Computed) => return None,
        };
        Some(&buffer[byte_span(value)])
    }
}

fn byte_span(value: &Value) -> Range<usize> {
    let (span, size) = (value.span(), value.dtype().size());
    span.start * size..span.end * size
}
