//! Keeps other people's text, such as the names of tensors and files, from steering a terminal or a browser.

use tensorlet_compiler::escape::is_command;
pub use tensorlet_compiler::escape::{line, path};

/// As [`line`], for a message of several lines.
pub fn lines(text: &str) -> String {
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// One line of JSON that is safe to show. JSON itself escapes only the controls below the space.
pub fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let escaped = |it: char| if is_command(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() };
    Ok(serde_json::to_string(value)?.chars().map(escaped).collect())
}
