//! Operators that only move elements. They copy bits, whatever the output's scale and zero point.

mod batch_space;
mod gather;
mod join;
mod nearest;
mod pad;
mod reorder;
mod reshape;
mod slice;
mod tile;

pub(crate) use self::batch_space::Blocks;
pub(crate) use self::pad::PadMode;
pub(crate) use self::slice::{End, Range, Slice};
