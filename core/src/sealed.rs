//! Keeps the public traits closed.

/// Keeps a trait closed, so that adding a method breaks nobody. Backends in other crates implement it, so
/// soundness never rests on it.
pub trait Sealed {}

/// Seals the traits whose answers `unsafe` code trusts. Unlike [`Sealed`], no other crate can name it.
pub trait Closed {}
