//! Finds the layers that a GPU could run at once, so that the arena's reuse of memory does not put them in order.

use crate::graph::Node;

/// A bit for each of the nodes just before one, with the latest lowest. Its width bounds how long memory is held.
type Recent = u32;

/// For each node, the last of those soon after it that need nothing that comes from it, or else the node itself.
pub(super) fn last_beside(nodes: &[Node]) -> Vec<usize> {
    let (mut last, mut ancestors): (Vec<_>, Vec<Recent>) = ((0..nodes.len()).collect(), Vec::new());
    for (index, node) in nodes.iter().enumerate() {
        let mut own = 0;
        for (age, earlier) in (0..Recent::BITS).zip((0..index).rev()) {
            if node.inputs.iter().any(|input| input.buffer == nodes[earlier].output.buffer) {
                own |= (ancestors[earlier] << 1 | 1) << age;
            } else if own >> age & 1 == 0 {
                last[earlier] = index;
            }
        }
        ancestors.push(own);
    }
    last
}
