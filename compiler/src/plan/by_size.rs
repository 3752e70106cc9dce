//! Places buffers for threads: a buffer only ever takes the place of one of its own size.
//!
//! Each thread writes the same share of every tensor. So a cache line is then written by one core all through a run,
//! where otherwise it would first have to be fetched from the core that used it last.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use tensorlet::hook::Overlap;

use super::arena::Buffer;

/// The offset of each buffer, and the arena's size.
pub(super) fn place(buffers: &[Buffer]) -> (Vec<usize>, usize) {
    let alignment = buffers.iter().map(|buffer| buffer.alignment).max().unwrap_or(1);
    let mut by_birth: Vec<_> = (0..buffers.len()).filter(|&index| buffers[index].bytes > 0).collect();
    by_birth.sort_by_key(|&index| buffers[index].alive.start());

    let (mut offsets, mut is_replaced, mut size) =
        (vec![0; buffers.len()], vec![false; buffers.len()], 0_usize);
    // The last that was freed comes first, since it is the likeliest to be in a cache.
    let (mut free_by_size, mut by_death) =
        (HashMap::<_, Vec<_>>::new(), BinaryHeap::<Reverse<(_, usize)>>::new());
    for index in by_birth {
        let Buffer { bytes, alive, may_overlap, .. } = &buffers[index];
        while let Some(&Reverse((death, dead))) = by_death.peek()
            && death < *alive.start()
        {
            by_death.pop();
            if !is_replaced[dead] {
                free_by_size.entry(buffers[dead].bytes).or_default().push(offsets[dead]);
            }
        }
        let can_replace = |&&(input, rule): &&(usize, Overlap)| {
            rule == Overlap::InPlace
                && buffers[input].bytes == *bytes
                && buffers[input].alive.start() < alive.start()
        };
        offsets[index] = if let Some(&(input, _)) = may_overlap.iter().find(can_replace) {
            is_replaced[input] = true;
            offsets[input]
        } else if let Some(offset) = free_by_size.get_mut(bytes).and_then(Vec::pop) {
            offset
        } else {
            let offset = size;
            size = size.saturating_add(bytes.checked_next_multiple_of(alignment).unwrap_or(usize::MAX));
            offset
        };
        by_death.push(Reverse((*alive.end(), index)));
    }
    (offsets, size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_buffer_of_the_same_size_takes_a_dead_or_a_replaced_ones_place() {
        let mut chain: Vec<_> = (0..)
            .zip([16, 64, 16, 16, 32, 16, 64, 16])
            .map(|(time, bytes)| Buffer {
                bytes,
                alignment: 4,
                alive: time..=time + 1,
                may_overlap: Vec::new(),
            })
            .collect();
        chain[3].may_overlap.push((2, Overlap::InPlace));
        chain[3].alive = 3..=5;
        assert_eq!(place(&chain), (vec![0, 16, 0, 0, 80, 112, 16, 112], 128));
    }
}
