//! Text for a terminal or a log.

/// Text from files, schemas and callers must not steer a terminal or forge a line of a log.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        // These reverse the text after them, so that it reads as something else.
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders {
            shown.extend(character.escape_default())
        } else {
            shown.push(character)
        }
    }
    shown
}
