//! Aligned working memory.

use crate::{View, ViewMut};

/// `BYTES` of memory aligned for every element type: a model's working memory, or the place for
/// a prepared op's weights or scratch.
///
/// It starts as zeros, so a `static` one takes no flash.
#[repr(C, align(8))]
pub struct Arena<const BYTES: usize>([u8; BYTES]);

const _: () = assert!(align_of::<Arena<0>>() == crate::call::REGION_ALIGNMENT);

impl<const BYTES: usize> Arena<BYTES> {
    /// An arena of zeros.
    pub const fn new() -> Self {
        Self([0; BYTES])
    }

    /// An arena that holds `bytes`.
    pub const fn from_bytes(bytes: [u8; BYTES]) -> Self {
        Self(bytes)
    }

    /// The arena's bytes.
    pub const fn as_bytes(&self) -> &[u8; BYTES] {
        &self.0
    }

    /// The arena's bytes, to write.
    pub const fn as_bytes_mut(&mut self) -> &mut [u8; BYTES] {
        &mut self.0
    }

    /// The arena as a tensor of bytes.
    pub fn view(&self) -> View<'_, u8, 1> {
        self.0.as_slice().into()
    }

    /// The arena as a mutable tensor of bytes, which is how backends take memory.
    pub fn view_mut(&mut self) -> ViewMut<'_, u8, 1> {
        self.0.as_mut_slice().into()
    }
}

impl<const BYTES: usize> Default for Arena<BYTES> {
    fn default() -> Self {
        Self::new()
    }
}
