//! The bytes of global memory that a kernel touched.

use std::collections::BTreeMap;

/// An aligned access lies within one word of a page.
const WORD_BYTES: u64 = u64::BITS as u64;
const PAGE_WORDS: usize = 256;
const PAGE_BYTES: u64 = WORD_BYTES * PAGE_WORDS as u64;

/// A bit for each byte.
#[derive(Clone, Copy, Default)]
struct Word {
    used: u64,
    written: u64,
}

#[derive(Default)]
pub(crate) struct Footprint(BTreeMap<u64, Box<[Word; PAGE_WORDS]>>);

/// What a kernel of a graph touched.
#[derive(Default)]
pub(crate) struct Footprints {
    pub(crate) whole: Footprint,
    /// Before it waited for the kernel that it overlaps, if there is one.
    pub(crate) early: Option<Footprint>,
    pub(crate) has_waited: bool,
}

impl Footprints {
    pub(super) fn note(&mut self, at: u64, len: usize, writes: bool, is_early: bool) {
        self.whole.note(at, len, writes);
        if let Some(early) = self.early.as_mut().filter(|_| is_early) {
            early.note(at, len, writes);
        }
    }
}

impl Footprint {
    fn note(&mut self, at: u64, len: usize, writes: bool) {
        let page = self.0.entry(at / PAGE_BYTES).or_insert_with(|| Box::new([Word::default(); PAGE_WORDS]));
        let (word, bits) =
            (&mut page[(at % PAGE_BYTES / WORD_BYTES) as usize], ((1 << len) - 1) << (at % WORD_BYTES));
        word.used |= bits;
        word.written |= if writes { bits } else { 0 };
    }

    /// A byte that one of the two wrote, and the other read or wrote.
    pub(crate) fn first_race_with(&self, other: &Self) -> Option<u64> {
        self.0.iter().find_map(|(number, page)| {
            let words = page.iter().zip(other.0.get(number)?.iter());
            let races = words.map(|(ours, theirs)| ours.used & theirs.written | ours.written & theirs.used);
            let (word, bits) = (0..).zip(races).find(|&(_, bits)| bits != 0)?;
            Some(number * PAGE_BYTES + word * WORD_BYTES + u64::from(bits.trailing_zeros()))
        })
    }
}
