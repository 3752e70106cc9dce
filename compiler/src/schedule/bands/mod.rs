//! Row bands: consecutive layers take turns on a few rows each, so that the tensors between them are never whole.
//!
//! Such a tensor has a buffer for the rows that one turn reads. After each turn, the rows that the next reads again
//! move up, so no row is computed twice and no kernel meets a wrap. The turns in the middle are a repeat. The first and
//! the last few, in which a layer meets padding or has not begun, are written out.

mod pace;
mod stretch;
mod turns;

use std::mem;

pub(crate) use self::pace::Banding;
pub(crate) use self::stretch::{Stages, Stretch};
use crate::graph::{Graph, Repeat};

/// Runs each of `bandings`, which are in order and apart, in bands. Gives the new graph, and for each of its nodes the
/// old one that it is a part of, or copies rows for. `None` if a node cannot run on some band.
pub(crate) fn run_in_bands(graph: &Graph, bandings: &[&Banding<'_>]) -> Option<(Graph, Vec<usize>)> {
    let (mut banded, mut sources, mut next) = (graph.clone(), Vec::new(), 0);
    let mut old_repeats = mem::take(&mut banded.repeats).into_iter().peekable();
    banded.nodes.clear();
    for banding in bandings.iter().map(Some).chain([None]) {
        let nodes = banding.map_or(graph.nodes.len()..graph.nodes.len(), |it| it.nodes());
        while let Some(Repeat { body, iterations }) = old_repeats.next_if(|it| it.body.start < nodes.start) {
            let start = banded.nodes.len() + body.start - next;
            banded.repeats.push(Repeat { body: start..start + body.len(), iterations });
        }
        banded.nodes.extend_from_slice(&graph.nodes[next..nodes.start]);
        sources.extend(next..nodes.start);
        if let Some(banding) = banding {
            turns::write(banding, &mut banded, &mut sources)?;
        }
        next = nodes.end;
    }
    Some((banded, sources))
}
