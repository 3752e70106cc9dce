//! Why an operator or a tensor is turned down.

pub(super) enum Refusal {
    /// The file breaks the format's rules, so reading stops.
    Damaged(String),
    /// This part cannot run. Reading goes on, to find the other reasons.
    Unsupported(String),
    /// The model as a whole asks for too much, so reading stops.
    PastLimit(String),
    /// The options do not say which part of the file to read, so reading cannot start.
    Undecided(String),
}

pub(super) type Result<T> = std::result::Result<T, Refusal>;

impl From<planus::Error> for Refusal {
    fn from(error: planus::Error) -> Self {
        let planus::errors::ErrorLocation { type_, method, byte_offset } = error.source_location;
        Self::Damaged(format!("cannot read {type_}.{method} near byte {byte_offset}"))
    }
}

impl From<tensorlet::Error> for Refusal {
    fn from(error: tensorlet::Error) -> Self {
        Self::Unsupported(error.kind().to_string())
    }
}

/// A message may quote a constant of any length.
pub(super) fn brief(message: String) -> String {
    const MAX_BYTES: usize = 2000;
    if message.len() <= MAX_BYTES {
        return message;
    }
    let ends = [
        message.floor_char_boundary(MAX_BYTES / 2),
        message.ceil_char_boundary(message.len() - MAX_BYTES / 2),
    ];
    format!("{} ... {}", &message[..ends[0]], &message[ends[1]..])
}

macro_rules! damaged {
    ($($message:tt)*) => { $crate::import::tflite::refusal::Refusal::Damaged($crate::import::tflite::refusal::brief(format!($($message)*))) };
}

macro_rules! unsupported {
    ($($message:tt)*) => { $crate::import::tflite::refusal::Refusal::Unsupported($crate::import::tflite::refusal::brief(format!($($message)*))) };
}

pub(super) use {damaged, unsupported};
