//! From a sensor's bytes to a model's input.
//!
//! A *frame* is one sample of each channel, such as x, y and z. A [`Format`] makes frames of bytes, and a
//! [`Window`] keeps the latest, wherever they come from. With the feature `embedded-hal`, a `Burst`
//! reads the bytes from an `I2c` bus or an `SpiDevice`.

#[cfg(feature = "embedded-hal")]
mod burst;
mod format;
mod span;
mod window;

#[cfg(feature = "embedded-hal")]
pub use burst::{Burst, ReadError};
pub use format::{Encoding, Format, Frames};
pub use span::{ChannelsFirst, ChannelsLast, InputOrder, Order, Span};
pub use window::Window;

use crate::{Dims, Error, ErrorKind};

fn check_shape(op: &'static str, found: [usize; 2], expected: [usize; 2]) -> Result<(), Error> {
    let kind = ErrorKind::Shape { what: "output", found: Dims::new(&found), expected: Dims::new(&expected) };
    ensure!(found == expected, op, kind);
    Ok(())
}
