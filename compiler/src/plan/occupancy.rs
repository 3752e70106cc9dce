//! What the arena holds while each layer runs.

use std::ops::{Range, RangeInclusive};

use super::Plan;
use super::lifetimes::Lifetimes;

/// A part of the arena, for as long as one tensor or one layer's scratch needs it.
#[derive(Clone, Debug)]
pub struct Block {
    /// Its place in the arena.
    pub bytes: Range<usize>,
    /// Inputs are written at time 0, layer `i` runs at time `i + 1`, and then outputs are read.
    pub alive: RangeInclusive<usize>,
    /// Whether it is a layer's scratch.
    pub is_scratch: bool,
}

/// `offsets` has the place of each of the buffers, of which the first `layers` are scratch.
pub(super) fn blocks(lifetimes: &Lifetimes<'_>, offsets: &[usize], layers: usize) -> Vec<Block> {
    let blocks = lifetimes.buffers.iter().zip(offsets).enumerate().map(|(index, (buffer, &start))| Block {
        bytes: start..start + buffer.bytes,
        alive: buffer.alive.clone(),
        is_scratch: index < layers,
    });
    blocks.filter(|block| !block.bytes.is_empty()).collect()
}

/// Where an output runs over an input during several layers, as only one that is written in bands does.
pub(super) fn shared_in_bands(lifetimes: &Lifetimes<'_>, offsets: &[usize]) -> Vec<Block> {
    let buffers = &lifetimes.buffers;
    let pairs = buffers
        .iter()
        .enumerate()
        .flat_map(|(output, it)| it.may_overlap.iter().map(move |it| [it.0, output]));
    let blocks = pairs.map(|pair @ [input, output]| {
        let [a, b] = pair.map(|index| offsets[index]..offsets[index] + buffers[index].bytes);
        let alive = *buffers[output].alive.start()..=*buffers[input].alive.end();
        Block { bytes: a.start.max(b.start)..a.end.min(b.end), alive, is_scratch: false }
    });
    blocks.filter(|block| !block.bytes.is_empty() && block.alive.start() < block.alive.end()).collect()
}

impl Plan<'_> {
    /// Everything that the arena ever holds.
    #[doc(hidden)]
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// For each layer, the bytes of the arena that are in use while it runs.
    #[doc(hidden)]
    pub fn live_bytes(&self) -> Vec<usize> {
        let mut live = covered(&self.blocks, self.layers.len() + 2);
        for block in &self.shared_in_bands {
            live[block.alive.clone()].iter_mut().for_each(|bytes| *bytes -= block.bytes.len());
        }
        live[1..=self.layers.len()].to_vec()
    }
}

/// The bytes under some block, at each time. Those that an output shares with an input count once.
fn covered(blocks: &[Block], times: usize) -> Vec<usize> {
    let (mut born, mut dying) = (vec![Vec::new(); times], vec![Vec::new(); times]);
    for block in blocks {
        born[*block.alive.start()].push(block);
        dying[*block.alive.end()].push(block);
    }
    let bytes = |blocks: &[&Block]| blocks.iter().map(|block| block.bytes.len()).sum::<usize>();
    let mut alive = 0;
    let total = |(time, (born, dying)): (usize, (&Vec<&Block>, &Vec<&Block>))| {
        let inputs = dying.iter().filter(|block| *block.alive.start() < time);
        let pairs = inputs.flat_map(|input| born.iter().map(|output| [&input.bytes, &output.bytes]));
        let shared: usize = pairs.map(|[a, b]| a.end.min(b.end).saturating_sub(a.start.max(b.start))).sum();
        let all = alive + bytes(born);
        alive = all - bytes(dying);
        all - shared
    };
    born.iter().zip(&dying).enumerate().map(total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_bytes_count_once_and_gaps_not_at_all() {
        let blocks = [(8..108, 0..=1), (0..50, 1..=2), (200..220, 1..=1), (10..20, 2..=3)]
            .map(|(bytes, alive)| Block { bytes, alive, is_scratch: false });
        assert_eq!(covered(&blocks, 4), [100, 108 + 20, 50, 10]);
    }
}
