//! How much a host and a board can afford.

/// A host has more cases than a board, and larger ones, for its vector kernels.
pub(crate) const ON_HOST: bool = cfg!(not(target_os = "none"));

/// The memory that [`check`](crate::check()) wants from the backend under test. Vector kernels fill their panels up with zeros.
pub const DEVICE_BYTES: usize = if ON_HOST { 192 * 1024 } else { 48 * 1024 };

pub(crate) const REFERENCE_BYTES: usize = if ON_HOST { 112 * 1024 } else { DEVICE_BYTES };
