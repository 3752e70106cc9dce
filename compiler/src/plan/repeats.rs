//! Finds the layers that differ only in their place, as an unrolled loop's do.

use std::collections::HashMap;

use tensorlet::KernelSet;

use super::Plan;

/// In firmware, such layers share one function from this many on. It checks each place again as it runs,
/// which costs far less flash than a step for each.
pub const REPEATS_TO_SHARE: usize = 8;

/// How a layer stands among those that differ from it only in their place.
#[derive(Clone, Copy)]
pub(crate) struct Repeat {
    /// The number of the earliest, which may be this layer.
    pub(crate) first: usize,
    /// Whether they share one function.
    pub(crate) is_shared: bool,
}

impl Plan<'_> {
    /// An entry for each layer.
    pub(crate) fn repeats(&self) -> Vec<Repeat> {
        let (mut first_by_key, mut counts) = (HashMap::new(), vec![0; self.layers.len()]);
        let mut firsts = Vec::new();
        for (number, layer) in self.layers.iter().enumerate() {
            let kernel = format!("{:?}", layer.conv_kernel::<KernelSet>());
            let first = *first_by_key.entry((layer.node.key_apart_from_place(), kernel)).or_insert(number);
            counts[first] += 1;
            firsts.push(first);
        }
        firsts
            .into_iter()
            .map(|first| Repeat { first, is_shared: counts[first] >= REPEATS_TO_SHARE })
            .collect()
    }
}
