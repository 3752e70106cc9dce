//! A sliding window over a stream of frames.

use super::Span;
use crate::Element;

/// The latest `LEN` frames of a stream. It is due once it is full, and then after every `HOP` frames.
///
/// A push takes constant time, so an interrupt handler may do it, with the window in a mutex.
///
/// ```
/// use tensorlet::sensor::Window;
///
/// let mut window = Window::<i16, 3, 1, 2>::new();
/// let mut sums = Vec::new();
/// for sample in 1..=7 {
///     window.push([sample]);
///     if let Some(span) = window.take() {
///         sums.push(span.frames().flatten().sum::<i16>());
///     }
/// }
/// assert_eq!(sums, [1 + 2 + 3, 3 + 4 + 5, 5 + 6 + 7]);
/// ```
#[derive(Clone, Debug)]
pub struct Window<T, const LEN: usize, const CHANNELS: usize, const HOP: usize> {
    ring: [[T; CHANNELS]; LEN],
    /// Where the next frame goes, which is where the oldest is.
    oldest: usize,
    /// The frames pushed since the last span was taken.
    fresh: usize,
    was_taken: bool,
}

impl<T: Element, const LEN: usize, const CHANNELS: usize, const HOP: usize> Window<T, LEN, CHANNELS, HOP> {
    /// An empty window. A `static` one takes no flash. A size or a hop of zero does not compile.
    pub const fn new() -> Self {
        const { assert!(LEN > 0 && CHANNELS > 0 && HOP > 0, "a window's sizes and hop must be above zero") };
        Self { ring: [[T::ZERO; CHANNELS]; LEN], oldest: 0, fresh: 0, was_taken: false }
    }

    /// Adds a frame in place of the oldest.
    pub fn push(&mut self, frame: [T; CHANNELS]) {
        if let Some(slot) = self.ring.get_mut(self.oldest) {
            *slot = frame;
        }
        self.oldest = if self.oldest + 1 < LEN { self.oldest + 1 } else { 0 };
        self.fresh = self.fresh.saturating_add(1);
    }

    /// How many more frames make it due. Zero means that [`take`](Self::take) will give a span.
    pub const fn frames_until_due(&self) -> usize {
        self.frames_to_wait().saturating_sub(self.fresh)
    }

    /// The latest `LEN` frames, if the window is due. The next hop counts from here.
    pub fn take(&mut self) -> Option<Span<'_, T, LEN, CHANNELS>> {
        let late_by = self.fresh.checked_sub(self.frames_to_wait())?;
        (self.fresh, self.was_taken) = (0, true);
        Some(Span::new(&self.ring, self.oldest, late_by))
    }

    /// Forgets every frame, so that no span reaches across a gap in the stream.
    pub const fn clear(&mut self) {
        (self.fresh, self.was_taken) = (0, false);
    }

    const fn frames_to_wait(&self) -> usize {
        if self.was_taken { HOP } else { LEN }
    }
}

impl<T: Element, const LEN: usize, const CHANNELS: usize, const HOP: usize> Default
    for Window<T, LEN, CHANNELS, HOP>
{
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Element, const LEN: usize, const CHANNELS: usize, const HOP: usize> Extend<[T; CHANNELS]>
    for Window<T, LEN, CHANNELS, HOP>
{
    fn extend<I: IntoIterator<Item = [T; CHANNELS]>>(&mut self, frames: I) {
        frames.into_iter().for_each(|frame| self.push(frame));
    }
}
