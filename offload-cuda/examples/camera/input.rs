//! The frames on standard input.

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result};

/// Says whether there was one.
pub fn read_frame(frame: &mut [u8]) -> Result<bool> {
    let mut stream = io::stdin().lock();
    if stream.fill_buf()?.is_empty() {
        return Ok(false);
    }
    stream
        .read_exact(frame)
        .with_context(|| format!("the stream ends within a frame of {} bytes", frame.len()))?;
    Ok(true)
}
