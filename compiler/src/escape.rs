//! Keeps other people's text, such as the names of tensors and files, from steering a terminal or a browser.

use std::path::Path;

/// Whether it would be obeyed rather than shown: a control, a line separator, or one of Unicode's `Bidi_Control`.
pub fn is_command(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text, with what would move the cursor or turn the writing's direction spelled out.
pub fn line(text: &str) -> String {
    text.chars().map(|it| if is_command(it) { it.escape_default().to_string() } else { it.into() }).collect()
}

/// As [`line`], for a path.
pub fn path(path: &Path) -> String {
    line(&path.to_string_lossy())
}
