//! Any text as the name of one file.

use std::fmt::Write;

const LONGEST: usize = 120;

/// `text` with every byte but letters, digits, `_`, and `-` or `.` inside it written as `%XX`, and
/// cut to a length that file systems take.
pub(crate) fn file_name(text: &str) -> String {
    let mut name = String::new();
    for (place, byte) in text.bytes().enumerate() {
        let is_inside = place > 0 && place + 1 < text.len();
        if name.len() >= LONGEST {
            break;
        } else if byte.is_ascii_alphanumeric()
            || byte == b'_'
            || (is_inside && b"-.".contains(&byte))
        {
            name.push(char::from(byte));
        } else {
            let _ = write!(name, "%{byte:02X}");
        }
    }
    name
}
