//! Writes the nodes of a stretch's turns.

use super::pace::Banding;
use crate::graph::{Advance, Bands, Content, Graph, Node, Repeat, Value};

/// Adds to the nodes of `graph`, and to `sources` the old node that each is for.
pub(super) fn write(banding: &Banding<'_>, graph: &mut Graph, sources: &mut Vec<usize>) -> Option<()> {
    let Banding { stretch, paces, turns, steady } = banding;
    let (start, mut buffers) = (graph.nodes.len(), vec![None; paces.len()]);
    for turn in (turns.start..steady.start).chain(steady.clone().take(1)).chain(steady.end..turns.end) {
        // Rows that no later turn reads get a new buffer, whose memory is free for the rest of the turn.
        for link in stretch.links.iter().filter(|link| stretch.tensors[link.writes].is_inner) {
            let (pace, like) = (&paces[link.writes], link.stage.cuttable.output());
            if buffers[link.writes].is_none() || pace.kept() == 0 {
                let shape = [pace.held(0).len(), stretch.tensors[link.writes].axis.pitch];
                buffers[link.writes] =
                    Some(graph.add(like.dtype(), &shape, like.quantization(), Content::Computed));
            }
        }
        let first = graph.nodes.len();
        for (source, node) in
            parts(banding, &buffers, turn)?.into_iter().chain(copies(banding, &buffers, turn))
        {
            graph.nodes.push(node);
            sources.push(stretch.nodes.start + source);
        }
        if steady.contains(&turn) {
            graph.repeats.push(Repeat { body: first..graph.nodes.len(), iterations: steady.len() });
        }
    }
    let (nodes, height) = (start..graph.nodes.len(), paces[paces.len() - 1].hop.cast_unsigned());
    graph.bands.push(Bands { nodes, height, rows: stretch.rows(), chases: banding.chases() });
    Some(())
}

/// What each node computes in a turn, with its position in the stretch. `buffers` has one for each inner tensor.
fn parts(banding: &Banding<'_>, buffers: &[Option<Value>], turn: isize) -> Option<Vec<(usize, Node)>> {
    let Banding { stretch, paces, steady, .. } = banding;
    let links = stretch.links.iter().enumerate().filter(|(_, link)| !banding.outputs(link, turn).is_empty());
    let parts = links.map(|(position, link)| {
        let (stage, hop) = (link.stage, paces[link.writes].hop);
        let place = |operand: usize, mut value: Value| {
            let (tensor, hop) = match link.reads.get(operand) {
                Some(read) => (read.map(|(tensor, _)| tensor), hop * stage.reach.stride.cast_signed()),
                None => (Some(link.writes), hop),
            };
            if let Some((tensor, buffer)) = tensor.and_then(|it| Some((it, buffers[it].as_ref()?))) {
                return stretch.tensors[tensor].axis.moved(&value, buffer.buffer, &paces[tensor].held(turn));
            }
            let distance = hop * value.strides()[stage.axis];
            if steady.contains(&turn) && distance != 0 {
                value.advance = Advance::Elements(distance);
            }
            value
        };
        Some((position, stage.cuttable.part(stage.axis, banding.outputs(link, turn), place)?))
    });
    parts.collect()
}

/// The copies that move up the rows which later turns read. None moves more than a hop, or it would overlap itself.
fn copies(banding: &Banding<'_>, buffers: &[Option<Value>], turn: isize) -> Vec<(usize, Node)> {
    let Banding { stretch, paces, steady, .. } = banding;
    let mut copies = Vec::new();
    for (tensor, (buffer, pace)) in buffers.iter().zip(paces).enumerate() {
        let writer = stretch.links.iter().position(|link| link.writes == tensor);
        let (Some(buffer), Some(writer)) = (buffer, writer) else { continue };
        let mut readers =
            stretch.links.iter().filter(|it| it.reads.iter().flatten().any(|it| it.0 == tensor));
        let is_read_later = readers.any(|reader| banding.outputs(reader, turn).end < reader.stage.len());
        let (hop, rows) = (pace.hop.cast_unsigned(), stretch.tensors[tensor].axis.rows.cast_signed());
        for to in (0..pace.kept()).step_by(hop) {
            let (len, first_row) = (hop.min(pace.kept() - to), pace.held(turn + 1).start + to.cast_signed());
            if steady.contains(&turn) || is_read_later && first_row < rows && first_row + len as isize > 0 {
                let origin = stretch.links[writer].stage.cuttable.node.origin;
                let [from, to] = [to + hop, to].map(|first| buffer.narrowed(0, first, len));
                copies.push((writer, Node::copy(origin, from, to)));
            }
        }
    }
    copies
}
