//! Finds the registers that can share rows. A compiler names thousands, which would not fit the host's cache.

use std::collections::{HashMap, HashSet};

/// The registers whose whole life is a run of statements that nothing jumps into, with the last of those.
pub(super) fn find<'s>(
    statements: impl Iterator<Item = &'s str>,
    labels: &HashSet<usize>,
) -> HashMap<&'s str, usize> {
    // Where each was set for sure, unless it was first met in another way or has outlived a label.
    let mut lives: HashMap<&str, Option<(usize, usize)>> = HashMap::new();
    let mut last_label = 0;
    for (index, text) in statements.enumerate() {
        if labels.contains(&index) {
            last_label = index;
        }
        let (results, operands) = text.split_at(end_of_results(text));
        for (text, is_set) in [(operands, false), (results, true)] {
            for name in registers(text) {
                let life = lives.entry(name).or_insert(is_set.then_some((index, index)));
                *life = life.filter(|&(first, _)| first >= last_label).map(|(first, _)| (first, index));
            }
        }
    }
    lives.into_iter().filter_map(|(name, life)| Some((name, life?.1))).collect()
}

/// It is 0 for a statement that may set no register, such as a store or one with a guard.
fn end_of_results(text: &str) -> usize {
    let Some(comma) = text.find(',') else { return 0 };
    match &text[..comma] {
        first if first.contains(['@', '[']) => 0,
        first if first.contains('{') => text.find('}').unwrap_or(0),
        _ => comma,
    }
}

fn registers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '%' | '_' | '$'));
    words.filter(|word| word.starts_with('%'))
}
