//! How much a file may ask for. A small file can ask for any amount, since loops are unrolled, constants are
//! folded, and a flatbuffer's tables can share their lists. `docs/operators.md` states each limit.

use std::cell::Cell;
use std::fmt;

use tensorlet::MAX_RANK;

use super::refusal::{Refusal, Result, unsupported};

pub(crate) const MAX_FILE_BYTES: u64 = 1 << 30;
/// Low enough that no size overflows 32 bits.
const MAX_ELEMENTS: usize = 1 << 28;
/// The converter joins the names of all that it fuses, so a longer one is cut, not refused.
const MAX_NAME_CHARACTERS: usize = 256;

/// The most that there may be of something. Past it, reading stops.
#[derive(Clone, Copy)]
pub(super) struct Limit(u64, &'static str);

pub(super) const PORTS: Limit = Limit(1024, "inputs, or outputs");
pub(super) const SIGNATURES: Limit = Limit(1024, "signatures");
pub(super) const OPERANDS: Limit = Limit(100_000, "inputs, or outputs, of one operator");
pub(super) const STEPS: Limit = Limit(100_000, "steps, with its loops unrolled");
pub(super) const TENSORS: Limit = Limit(500_000, "tensors, with its loops unrolled");
pub(super) const NESTING: Limit = Limit(8, "subgraphs within each other");
pub(super) const VARIABLE_NAME: Limit = Limit(4096, "bytes in a variable's name");
pub(super) const REASONS: Limit = Limit(1000, "reasons to list");
const WEIGHTS: Limit = Limit(1 << 32, "weights and constants, with its loops unrolled");
const MADE_BYTES: Limit = Limit(1 << 28, "bytes of constants and state that are not in the file as such");
const FOLDED: Limit = Limit(1 << 27, "operations on constants alone");
const ENTRIES: Limit = Limit(1 << 27, "entries of the file to read, with its loops unrolled");

impl Limit {
    pub(super) fn check(self, count: usize) -> Result<()> {
        self.check_wide(count as u64)
    }

    fn check_wide(self, count: u64) -> Result<()> {
        let Self(most, what) = self;
        if count > most {
            return Err(Refusal::PastLimit(format!("the model passes the limit of {most} {what}")));
        }
        Ok(())
    }
}

/// A running total. Add to it before doing the work, so that a refusal costs nothing.
pub(super) struct Meter(Limit, Cell<u64>);

impl Meter {
    pub(super) fn add(&self, count: usize) -> Result<()> {
        self.1.update(|total| total.saturating_add(count as u64));
        self.0.check_wide(self.1.get())
    }
}

/// What a model has asked for so far.
pub(super) struct Spent {
    /// What planning will go through, whether or not layers share it.
    pub(super) weights: Meter,
    /// Anything that is copied, converted or computed, whether or not it is kept.
    pub(super) made_bytes: Meter,
    pub(super) folded: Meter,
    /// The items of the file's lists, each time that they are read.
    pub(super) entries: Meter,
}

impl Default for Spent {
    fn default() -> Self {
        let [weights, made_bytes, folded, entries] =
            [WEIGHTS, MADE_BYTES, FOLDED, ENTRIES].map(|limit| Meter(limit, Cell::new(0)));
        Self { weights, made_bytes, folded, entries }
    }
}

pub(super) fn check_shape(what: &impl fmt::Display, shape: &[usize]) -> Result<()> {
    if shape.len() > MAX_RANK {
        return Err(unsupported!("{what} has {} axes, and the limit is {MAX_RANK}", shape.len()));
    }
    if shape.iter().fold(1_usize, |product, &dim| product.saturating_mul(dim.max(1))) > MAX_ELEMENTS {
        return Err(unsupported!("{what} has shape {shape:?}, and the limit is {MAX_ELEMENTS} elements"));
    }
    Ok(())
}

/// The start of a name in the file.
pub(super) fn name(bytes: &[u8]) -> String {
    let enough = &bytes[..bytes.len().min(MAX_NAME_CHARACTERS * char::MAX_LEN_UTF8)];
    String::from_utf8_lossy(enough).chars().take(MAX_NAME_CHARACTERS).collect()
}
