//! Which layers the int8 kernels take, their packed weights and their scratch. All of it builds on any host.

pub(super) mod panels;
pub(super) mod scaling;
pub(super) mod sliding;
pub(super) mod widened;
pub(super) mod winograd;
