//! Text files, as any editor saves them.

/// The text without a byte-order mark, and with every line ending in `\n`.
pub(crate) fn decode(file: &[u8]) -> String {
    let text = String::from_utf8_lossy(file);
    let text = text.trim_start_matches('\u{feff}');
    text.replace("\r\n", "\n").replace('\r', "\n")
}
