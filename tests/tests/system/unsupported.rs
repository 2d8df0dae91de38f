//! An instruction that the finalizer lacks is refused by name.

use crate::common::{source, start};

const INSTRUCTION: &str = "queryimage";

#[test]
fn an_image_instruction_is_named_with_its_line() {
    let text = source("image.hsail");
    let line = 1 + text
        .lines()
        .position(|line| line.contains(INSTRUCTION))
        .unwrap();
    let result = start("default").agent().compile("image.hsail", text);
    let message = result.expect_err("images are not supported").to_string();
    assert!(message.contains(INSTRUCTION), "{message}");
    let mut numbers = message.split(|c: char| !c.is_ascii_alphanumeric());
    assert!(
        numbers.any(|number| number == line.to_string()),
        "{message}"
    );
}

#[test]
fn declaring_the_image_extension_is_not_enough_to_be_refused() {
    let text = source("ids.hsail").replace("prog kernel", "extension \"IMAGE\";\nprog kernel");
    let executable = start("default").agent().compile("ids.hsail", text).unwrap();
    assert_eq!(executable.kernel("ids").unwrap().name(), "&ids");
}
