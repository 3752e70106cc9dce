//! Cuts nodes and buffers along one axis, whose indices are called rows here. Streaming and row bands both run a node
//! on a few rows at a time, in a buffer that holds only those.

mod buffer;
mod node;

pub(super) use self::buffer::{RowAxis, Track};
pub(super) use self::node::{Cuttable, Reach};
