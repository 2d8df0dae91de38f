//! How `test` finds its files.

use crate::Folder;

#[test]
fn the_case_of_a_name_does_not_matter() {
    let kernel = "module &m:1:0:$full:$large:$default; kernel &k(kernarg_u64 %a) { ret; };";
    let case = |expected: u32| {
        format!("version = 1\n[[case]]\nname = 'k'\nargs.a = 'zeros:u8'\nexpect.a = {expected}")
    };
    let folder = Folder::new()
        .with("a.hsail", kernel)
        .with("a.Test.toml", case(0))
        .with("B.HSAIL", kernel)
        .with("B.TEST.TOML", case(1));
    let (report, _) = folder.output("test .", 1);
    assert!(report.contains("a[0] is 0, not 1"), "{report}");
    assert!(report.ends_with("1 passed, 1 failed\n"), "{report}");
}
