//! Picks at most one saving from each group, to save enough bytes for the fewest cycles.

use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Saving {
    pub(super) bytes: usize,
    pub(super) cycles: u64,
}

/// With more ways to save than this, of which none beats another, near neighbours are merged.
const MAX_WAYS: usize = 512;

/// The position of each group that is picked from, and of the pick. If all are not `enough`, it saves the most.
pub(super) fn pick(groups: &[Vec<Saving>], enough: usize) -> Vec<[usize; 2]> {
    // A way to save has its last pick, which has the one before it.
    let (mut ways, mut picks) = (vec![(Saving::default(), None)], Vec::new());
    for (group, savings) in groups.iter().enumerate().filter(|(_, savings)| !savings.is_empty()) {
        let mut longer: Vec<_> = ways.iter().map(|&(total, last)| (total, last, None)).collect();
        for (position, saving) in savings.iter().enumerate() {
            longer.extend(ways.iter().map(|&(Saving { bytes, cycles }, last)| {
                let bytes = enough.min(bytes + saving.bytes);
                (
                    Saving { bytes, cycles: cycles.saturating_add(saving.cycles) },
                    last,
                    Some([group, position]),
                )
            }));
        }
        longer.sort_by_key(|(total, ..)| (Reverse(total.bytes), total.cycles));
        let gap = if longer.len() > MAX_WAYS { longer[0].0.bytes / MAX_WAYS } else { 0 };
        longer.dedup_by(|(less, ..), (more, ..)| less.cycles >= more.cycles || more.bytes - less.bytes < gap);
        ways.clear();
        for (total, last, pick) in longer {
            picks.extend(pick.map(|pick| (pick, last)));
            ways.push((total, pick.map_or(last, |_| Some(picks.len() - 1))));
        }
    }
    let chain = std::iter::successors(ways[0].1, |&last: &usize| picks[last].1);
    chain.map(|last| picks[last].0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picked(enough: usize) -> Vec<[usize; 2]> {
        let groups: [&[(usize, u64)]; 4] = [&[(90, 100)], &[(10, 20), (30, 70)], &[], &[(10, 25)]];
        pick(&groups.map(|it| it.iter().map(|&(bytes, cycles)| Saving { bytes, cycles }).collect()), enough)
    }

    #[test]
    fn a_small_excess_does_not_take_the_saving_with_the_best_rate() {
        assert_eq!(picked(5), [[1, 0]]);
        assert_eq!(picked(20), [[3, 0], [1, 0]]);
        assert_eq!(picked(41), [[0, 0]]);
    }

    #[test]
    fn an_excess_beyond_reach_takes_the_most_of_each_group() {
        assert_eq!(picked(1000), [[3, 0], [1, 1], [0, 0]]);
    }
}
