//! The little of LLVM's syntax that the rewrites need.

/// Splits a list at the commas that are outside all brackets.
pub(super) fn split_list(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut is_in_string = false;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            b',' if depth == 0 => {
                items.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    items.push(text[start..].trim());
    items
}

/// The result and the operands of a line such as `  %result = OPCODE operands`.
pub(super) fn instruction<'t>(line: &'t str, opcode: &str) -> Option<(&'t str, &'t str)> {
    let (result, rest) = line.strip_prefix("  ")?.split_once(" = ")?;
    Some((result, rest.strip_prefix(opcode)?.strip_prefix(' ')?))
}

/// Splits an instruction before its metadata, such as `, !dbg !7`.
pub(super) fn split_metadata(text: &str) -> (&str, &str) {
    text.split_at(text.find(", !").unwrap_or(text.len()))
}

/// Every `%name` in a line, without those in quotes.
pub(super) fn local_names(line: &str) -> impl Iterator<Item = &str> {
    line.match_indices('%').map(|(start, _)| {
        let rest = &line[start + 1..];
        let end = rest.find(|it: char| !it.is_ascii_alphanumeric() && !"-$._".contains(it));
        &line[start..=start + end.unwrap_or(rest.len())]
    })
}

/// The name of the first `@symbol` in a line.
pub(super) fn symbol(line: &str) -> Option<String> {
    let (_, rest) = line.split_once('@')?;
    let Some(quoted) = rest.strip_prefix('"') else {
        return Some(rest.split(['(', ' ']).next()?.to_owned());
    };
    unescaped(quoted.split('"').next()?)
}

/// The contents of a string, in which a backslash and two hexadecimal digits stand for a byte.
pub(super) fn unescaped(text: &str) -> Option<String> {
    let text = text.replace(r"\\", r"\5C");
    let mut pieces = text.split('\\');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, plain) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(plain.bytes());
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The value of `name: value` in a metadata node.
pub(super) fn field<'t>(node: &'t str, name: &str) -> Option<&'t str> {
    let (_, fields) = node.strip_suffix(')')?.split_once('(')?;
    let mut fields = split_list(fields).into_iter();
    fields.find_map(|field| field.strip_prefix(name)?.strip_prefix(": "))
}

/// Puts in place of each line what `rewrite` gives for it, if anything.
pub(super) fn rewrite_lines<'t>(
    text: &'t str,
    mut rewrite: impl FnMut(&'t str) -> Option<String>,
) -> String {
    let mut rewritten = String::with_capacity(text.len());
    for line in text.lines() {
        rewritten.push_str(rewrite(line).as_deref().unwrap_or(line));
        rewritten.push('\n');
    }
    rewritten
}
