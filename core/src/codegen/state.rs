//! A generated model's state.

use crate::Arena;

/// What a model remembers. `FLAGS` is 1, or 0 if `BYTES` is, so that a model with no state takes no room.
pub struct ModelState<const BYTES: usize, const FLAGS: usize> {
    values: Arena<BYTES>,
    /// Whether a run has taken some of its steps but not all, so that only some of the values are new.
    is_partway: [bool; FLAGS],
}

impl ModelState<0, 0> {
    /// The state of a model that has none.
    #[inline(always)]
    pub fn none<'a>() -> &'a mut Self {
        // SAFETY: a value of no size needs only an aligned pointer.
        unsafe { core::ptr::NonNull::dangling().as_mut() }
    }
}

impl<const BYTES: usize, const FLAGS: usize> ModelState<BYTES, FLAGS> {
    /// The state before the first run.
    pub const fn new(initial: &[u8; BYTES]) -> Self {
        Self { values: Arena::from_bytes(*initial), is_partway: [false; FLAGS] }
    }

    /// Makes it as [`new`](Self::new) does, in place.
    #[inline(always)]
    pub fn reset(&mut self, initial: &[u8; BYTES]) {
        self.values.as_bytes_mut().copy_from_slice(initial);
        self.set_partway(false);
    }

    /// Resets it if the last run was given up partway, since a mix of old and new values means nothing.
    #[inline(always)]
    pub fn begin_run(&mut self, initial: &[u8; BYTES]) {
        if self.is_partway.first() == Some(&true) {
            // Unlike `reset`, this is in every image with state, where a `memcpy` would cost a kilobyte.
            for (byte, &first) in self.values.as_bytes_mut().iter_mut().zip(initial) {
                *byte = first;
                keep_rolled!();
            }
            self.set_partway(false);
        }
    }

    /// Notes after a step whether any are left.
    #[inline(always)]
    pub fn set_partway(&mut self, is_partway: bool) {
        self.is_partway = [is_partway; FLAGS];
    }

    /// The values, for the layers.
    #[inline(always)]
    pub fn values(&mut self) -> &mut Arena<BYTES> {
        &mut self.values
    }
}
