//! Gives buffers offsets in one arena, so that those alive together do not collide.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use tensorlet::hook::Overlap;

use super::sweep;

/// Bytes that are needed for a span of steps.
#[derive(Clone, Debug)]
pub(super) struct Buffer {
    pub(super) bytes: usize,
    pub(super) alignment: usize,
    pub(super) alive: RangeInclusive<usize>,
    /// The buffers that die as this one is written, by a layer or by layers in bands, and how it may overlap each.
    pub(super) may_overlap: Vec<(usize, Overlap)>,
}

/// The offset of each buffer, and the arena's size. No one greedy order suits every model, so a
/// few are tried.
pub(super) fn place(buffers: &[Buffer]) -> (Vec<usize>, usize) {
    let Some(neighbours) = neighbours(buffers) else { return sweep::place(buffers) };
    let sorted_by = |key: fn(&Buffer) -> [usize; 2]| {
        let mut order: Vec<_> = (0..buffers.len()).collect();
        order.sort_by_key(|&index| Reverse(key(&buffers[index])));
        order
    };
    let orders = [
        sorted_by(|buffer| [buffer.bytes, 0]),
        sorted_by(|buffer| [buffer.bytes, *buffer.alive.end()]),
        sorted_by(|buffer| [*buffer.alive.end(), buffer.bytes]),
    ];
    let attempts = orders.iter().flat_map(|order| {
        [(false, true), (true, true), (true, false)].map(|(overlap, moves_scratch)| {
            improved(buffers, &neighbours, order.clone(), overlap, moves_scratch)
        })
    });
    attempts.min_by_key(|&(_, size)| size).unwrap_or_default()
}

/// The best of several fits. After each, the buffer that ended highest goes first. Scratch that goes first
/// can push a chain of overlaps up, so unless `moves_scratch` it is passed over.
fn improved(
    buffers: &[Buffer],
    neighbours: &[Vec<usize>],
    mut order: Vec<usize>,
    overlap: bool,
    moves_scratch: bool,
) -> (Vec<usize>, usize) {
    const MAX_ROUNDS: usize = 24;
    // A fit looks at every pair of neighbours. Large graphs get fewer, so that builds stay quick.
    const PAIRS_TO_VISIT: usize = 200_000;
    let pairs: usize = neighbours.iter().map(Vec::len).sum();
    let fits = (0..(PAIRS_TO_VISIT / pairs.max(1)).clamp(1, MAX_ROUNDS)).map(|_| {
        let (offsets, size) = first_fit(buffers, neighbours, &order, overlap);
        let may_move = |&rank: &usize| {
            moves_scratch || buffers[order[rank]].alive.start() != buffers[order[rank]].alive.end()
        };
        let end = |&rank: &usize| offsets[order[rank]] + buffers[order[rank]].bytes;
        if let Some(highest) = (0..order.len()).filter(may_move).max_by_key(end) {
            order[..=highest].rotate_right(1);
        }
        (offsets, size)
    });
    fits.min_by_key(|&(_, size)| size).unwrap_or_default()
}

/// For each buffer, the others that are alive with it, unless hundreds are: pairs grow as the square of that.
fn neighbours(buffers: &[Buffer]) -> Option<Vec<Vec<usize>>> {
    let mut pairs_left = 100_000 + 16 * buffers.len();
    let mut by_birth: Vec<_> = (0..buffers.len()).filter(|&index| buffers[index].bytes > 0).collect();
    by_birth.sort_by_key(|&index| buffers[index].alive.start());
    let mut neighbours = vec![Vec::new(); buffers.len()];
    let mut alive = Vec::new();
    for index in by_birth {
        alive.retain(|&other: &usize| buffers[other].alive.end() >= buffers[index].alive.start());
        pairs_left = pairs_left.checked_sub(alive.len())?;
        for &other in &alive {
            neighbours[other].push(index);
            neighbours[index].push(other);
        }
        alive.push(index);
    }
    Some(neighbours)
}

/// Puts each buffer in turn at the lowest offset that those before it leave.
fn first_fit(
    buffers: &[Buffer],
    neighbours: &[Vec<usize>],
    order: &[usize],
    overlap: bool,
) -> (Vec<usize>, usize) {
    let rule = |output: usize, input| {
        let allowed = buffers[output].may_overlap.iter().find(|&&(other, _)| overlap && other == input);
        allowed.map_or(Overlap::Never, |&(_, rule)| rule)
    };
    let mut offsets = vec![None; buffers.len()];
    let mut size = 0;
    for &index in order {
        let Buffer { bytes, alignment, .. } = buffers[index];
        // Half-open ranges of offsets that this buffer may not start at.
        let mut barred = Vec::new();
        for &other in &neighbours[index] {
            let Some::<usize>(start) = offsets[other] else { continue };
            let end = start + buffers[other].bytes;
            let reaching = |bytes| (start + 1).saturating_sub(bytes);
            match (rule(index, other), rule(other, index)) {
                (Overlap::InPlace, _) | (_, Overlap::InPlace) => {
                    barred.extend([(reaching(bytes), start), (start + 1, end)])
                }
                (Overlap::Lead(lead), _) => barred.push((reaching(bytes.min(lead)), end)),
                (_, Overlap::Lead(lead)) => {
                    barred.push((reaching(bytes), end.min(start.saturating_add(lead))))
                }
                _ => barred.push((reaching(bytes), end)),
            }
        }
        barred.sort_unstable();
        let offset = barred.into_iter().fold(0, |offset, (from, to)| {
            if (from..to).contains(&offset) { to.next_multiple_of(alignment) } else { offset }
        });
        offsets[index] = Some(offset);
        size = size.max(offset + bytes);
    }
    (offsets.into_iter().flatten().collect(), size)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A chain of tensors, each of which may overlap the one before as `rule` says.
    fn links(sizes: &[usize], rule: Overlap) -> Vec<Buffer> {
        let link = |(index, &bytes): (usize, &usize)| Buffer {
            bytes,
            alignment: 4,
            alive: index..=index + 1,
            may_overlap: index.checked_sub(1).map(|input| (input, rule)).into_iter().collect(),
        };
        sizes.iter().enumerate().map(link).collect()
    }

    fn chain(sizes: &[usize], rule: Overlap) -> usize {
        place(&links(sizes, rule)).1
    }

    #[test]
    fn a_chain_needs_only_its_largest_neighbouring_pair() {
        assert_eq!(chain(&[100, 400, 200, 400, 40], Overlap::Never), 600);
    }

    #[test]
    fn a_large_buffer_leaves_room_for_what_overlaps_it() {
        assert_eq!(chain(&[200, 800, 200, 400, 400, 400, 100, 40], Overlap::Lead(8)), 808);
    }

    #[test]
    fn scratch_does_not_keep_a_chain_from_overlapping() {
        let mut buffers = links(&[200, 800, 200, 400, 400, 400, 100, 40], Overlap::Lead(8));
        buffers.push(Buffer { bytes: 20, alignment: 4, alive: 2..=2, may_overlap: Vec::new() });
        assert_eq!(place(&buffers).1, 808 + 20);
    }

    #[test]
    fn overlaps_shrink_the_arena() {
        assert_eq!(chain(&[400; 5], Overlap::InPlace), 400);
        assert_eq!(chain(&[400; 5], Overlap::Lead(8)), 400 + 4 * 8);
        assert_eq!(chain(&[400; 5], Overlap::Lead(usize::MAX)), 800);
    }
}
