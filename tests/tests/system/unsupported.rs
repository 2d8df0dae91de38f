//! An instruction that the finalizer lacks is refused by name.

use crate::common::{source, start};

const INSTRUCTION: &str = "amd_mipmap_queryimage";

#[test]
fn a_vendors_instruction_is_named_with_its_line() {
    let text = source("mipmap.hsail");
    let line = 1 + text
        .lines()
        .position(|line| line.contains(INSTRUCTION))
        .unwrap();
    let result = start("default").agent().compile("mipmap.hsail", text);
    let message = result.expect_err("mipmaps are not supported").to_string();
    assert!(message.contains(INSTRUCTION), "{message}");
    let mut numbers = message.split(|c: char| !c.is_ascii_alphanumeric());
    assert!(
        numbers.any(|number| number == line.to_string()),
        "{message}"
    );
}

#[test]
fn declaring_an_extension_is_not_enough_to_be_refused() {
    let text = source("ids.hsail").replace("prog kernel", "extension \"amd:gcn\";\nprog kernel");
    let executable = start("default").agent().compile("ids.hsail", text).unwrap();
    assert_eq!(executable.kernel("ids").unwrap().name(), "&ids");
}
