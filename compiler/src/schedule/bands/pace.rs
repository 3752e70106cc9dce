//! Which rows each node of a stretch computes in each turn, and the memory that this takes.

use std::ops::Range;
use std::rc::Rc;

use super::stretch::{Link, Stretch};
use crate::graph::{Chase, Value};

/// Each turn outside the repeat takes flash of its own.
const MAX_WRITTEN_TURNS: usize = 16;

/// A stretch with a height for its bands. Turn 0 gives the first band of the last node, so earlier turns are negative.
pub(crate) struct Banding<'g> {
    pub(super) stretch: Rc<Stretch<'g>>,
    /// One for each of the stretch's tensors.
    pub(super) paces: Vec<Pace>,
    pub(super) turns: Range<isize>,
    /// Those that differ only in their place, unless there is only one.
    pub(super) steady: Range<isize>,
}

/// How a tensor advances.
#[derive(Clone)]
pub(super) struct Pace {
    /// The rows that a turn writes, which are the last that it holds.
    pub(super) hop: isize,
    /// The rows that turn 0 reads or writes. Some may be past an end.
    held: Range<isize>,
}

impl Pace {
    pub(super) fn held(&self, turn: isize) -> Range<isize> {
        self.held.start + turn * self.hop..self.held.end + turn * self.hop
    }

    /// The rows that one turn leaves for the next.
    pub(super) fn kept(&self) -> usize {
        self.held.len() - self.hop.cast_unsigned()
    }

    /// The indices of a node's output that a turn would write, if there were no ends.
    fn indices(&self, link: &Link<'_>, turn: isize) -> Range<isize> {
        let end = self.held(turn).end - link.stage.first_row.cast_signed();
        end - self.hop..end
    }
}

impl<'g> Banding<'g> {
    /// Has the last node compute `height` rows in a turn. `None` if two readers of a tensor would go at different speeds,
    /// or if too many turns are unlike the rest.
    pub(crate) fn new(stretch: &Rc<Stretch<'g>>, height: usize) -> Option<Self> {
        let mut paces: Vec<Option<Pace>> = vec![None; stretch.tensors.len()];
        for link in stretch.links.iter().rev() {
            let rows = stretch.tensors[link.writes].axis.rows;
            // What no later node reads keeps up with the last.
            let hop = (rows * height).div_ceil(stretch.rows()).cast_signed();
            let pace = paces[link.writes].get_or_insert(Pace { hop, held: 0..hop }).clone();
            for &(tensor, track) in link.reads.iter().flatten() {
                let read = track.rows(link.stage.reach.under(pace.indices(link, 0)));
                let hop = pace.hop.checked_mul((link.stage.reach.stride * track.step).cast_signed())?;
                let theirs = paces[tensor].get_or_insert(Pace { hop, held: read.clone() });
                let end = theirs.held.end.max(read.end);
                theirs.held = theirs.held.start.min(read.start).min(end - hop)..end;
                (theirs.hop == hop && hop <= stretch.tensors[tensor].axis.rows.cast_signed()).then_some(())?;
            }
        }
        let paces = paces.into_iter().collect::<Option<Vec<_>>>()?;
        let (mut turns, mut steady) = (0..0, isize::MIN..isize::MAX);
        for link in &stretch.links {
            let (pace, reach) = (&paces[link.writes], link.stage.reach);
            let outputs = pace.indices(link, 0);
            turns.start = turns.start.min((-outputs.end).div_euclid(pace.hop) + 1);
            turns.end = turns.end.max((link.stage.len() - 1 - outputs.start).div_euclid(pace.hop) + 1);
            let inputs = (reach.under(outputs.clone()), reach.len as isize, pace.hop * reach.stride as isize);
            for (indices, len, hop) in [inputs, (outputs, link.stage.len(), pace.hop)] {
                steady.start = steady.start.max(-indices.start.div_euclid(hop));
                steady.end = steady.end.min((len - indices.end).div_euclid(hop) + 1);
            }
        }
        let steady = if steady.len() > 1 { steady } else { turns.end..turns.end };
        let is_compact = turns.len() - steady.len() <= MAX_WRITTEN_TURNS;
        is_compact.then(|| Self { stretch: Rc::clone(stretch), paces, turns, steady })
    }

    pub(crate) fn nodes(&self) -> Range<usize> {
        self.stretch.nodes.clone()
    }

    /// The indices of its output that a node computes in a turn, which may be none.
    pub(super) fn outputs(&self, link: &Link<'_>, turn: isize) -> Range<isize> {
        let (indices, len) = (self.paces[link.writes].indices(link, turn), link.stage.len());
        indices.start.clamp(0, len)..indices.end.clamp(0, len)
    }

    /// How often each node runs.
    pub(crate) fn runs(&self) -> impl Iterator<Item = usize> {
        let runs = |link: &Link<'_>| {
            let (pace, last) = (&self.paces[link.writes], link.stage.len() - 1);
            let [first, last] = [0, last].map(|it| (it - pace.indices(link, 0).start).div_euclid(pace.hop));
            (last - first + 1).cast_unsigned()
        };
        self.stretch.links.iter().map(runs)
    }

    fn row_bytes(&self, tensor: usize) -> usize {
        let tensor = &self.stretch.tensors[tensor];
        tensor.axis.pitch * self.stretch.graph[tensor.buffer].element_bytes
    }

    fn inner_tensors(&self) -> impl Iterator<Item = (usize, &Pace)> {
        self.paces.iter().enumerate().filter(|&(tensor, _)| self.stretch.tensors[tensor].is_inner)
    }

    /// About how many copies move rows up in a run, and their bytes.
    pub(crate) fn copies(&self) -> (usize, usize) {
        self.inner_tensors().fold((0, 0), |(copies, bytes), (tensor, pace)| {
            let turns = self.stretch.tensors[tensor].axis.rows.div_ceil(pace.hop.cast_unsigned());
            let each = pace.kept().div_ceil(pace.hop.cast_unsigned());
            (copies + turns * each, bytes + turns * pace.kept() * self.row_bytes(tensor))
        })
    }

    /// For each node, the bytes of inner tensors that are held while it runs.
    pub(crate) fn held_bytes(&self) -> Vec<usize> {
        let links = &self.stretch.links;
        let mut bytes = vec![0; links.len()];
        for (tensor, pace) in self.inner_tensors() {
            let uses =
                |it: &Link<'_>| it.writes == tensor || it.reads.iter().flatten().any(|it| it.0 == tensor);
            let alive = match (pace.kept(), links.iter().position(uses), links.iter().rposition(uses)) {
                (0, Some(first), Some(last)) => first..last + 1,
                _ => 0..links.len(),
            };
            bytes[alive].iter_mut().for_each(|bytes| *bytes += pace.held.len() * self.row_bytes(tensor));
        }
        bytes
    }

    /// How each whole tensor that the stretch writes may run over each that it only reads.
    pub(crate) fn chases(&self) -> Vec<Chase> {
        let Stretch { graph, links, tensors, .. } = &*self.stretch;
        let mut chases: Vec<Chase> = Vec::new();
        for (writing, writer) in links.iter().enumerate().filter(|(_, it)| !tensors[it.writes].is_inner) {
            for (reading, reader) in links.iter().enumerate() {
                let cuttable = &reader.stage.cuttable;
                let whole = cuttable.inputs().iter().zip(&reader.reads).filter(|(_, read)| read.is_none());
                let cut =
                    whole.map(|(input, _)| (input, self.lead(writer, reader, input, reading < writing)));
                let all = cut.chain(cuttable.uncut_inputs().iter().map(|input| (input, usize::MAX)));
                for (input, lead) in all.filter(|(input, _)| graph.is_computed(input)) {
                    let (input, output) = (input.buffer, tensors[writer.writes].buffer);
                    match chases.iter_mut().find(|it| (it.input, it.output) == (input, output)) {
                        Some(chase) => chase.lead = chase.lead.max(lead),
                        None => chases.push(Chase { input, output, lead }),
                    }
                }
            }
        }
        chases
    }

    /// The most bytes by which what `writer` has written ever passes what `reader` has yet to read of `input`, each
    /// counted from the start of its buffer.
    fn lead(&self, writer: &Link<'_>, reader: &Link<'_>, input: &Value, reads_first: bool) -> usize {
        let output = writer.stage.cuttable.output();
        let (input_stride, output_stride) =
            (input.strides()[reader.stage.axis].max(0), output.strides()[writer.stage.axis]);
        let (input_start, output_end) = (input.span().start.cast_signed(), output.span().end.cast_signed());
        let leads = self.turns.clone().filter_map(|turn| {
            let written = self.outputs(writer, turn).end;
            let unread = self.outputs(reader, turn + isize::from(reads_first)).start;
            (written > 0 && unread < reader.stage.len()).then(|| {
                let end = output_end - (writer.stage.len() - written) * output_stride;
                let start =
                    input_start + reader.stage.reach.under(unread..unread).start.max(0) * input_stride;
                end * output.dtype().size().cast_signed() - start * input.dtype().size().cast_signed()
            })
        });
        leads.fold(0, isize::max).cast_unsigned()
    }
}
