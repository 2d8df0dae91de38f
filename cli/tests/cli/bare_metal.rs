//! `asm`, `disasm` and `exec` of Nyuzi programs.

use std::process::Stdio;

use crate::Folder;

const HELLO: &str = r#"
        .data
text:   .asciz "héllo\n"
        .text
_start: lea s0, text
        li s1, 0xffff0048
1:      load_u8 s2, (s0)
        bz s2, 2f
        store_32 s2, (s1)
        add_i s0, s0, 1
        b 1b
2:      li s0, 0x1000
        store_32 s1, (s0)
        move s0, -1
        setcr s0, 20
        b .
"#;

const ENDLESS: &str = "li s1, 0xffff0048; move s0, 'y'; 1: store_32 s0, (s1); b 1b";

#[test]
fn a_program_runs_in_every_format() {
    let folder = Folder::new().with("hello.s", HELLO);
    folder.run("asm hello.s -o hello.hex");
    folder.run("asm hello.s -o hello.elf");
    folder.run("asm hello.s -o nameless --format hex");
    let listing = folder.run("disasm hello.elf");
    let folder = folder.with("again.s", listing);
    for file in ["hello.s", "hello.hex", "hello.elf", "nameless", "again.s"] {
        assert_eq!(folder.run(&format!("exec {file}")), "héllo\n");
    }
    assert_eq!(folder.json("exec hello.s")["console"], "héllo\n");
}

/// It maps only the console, and the pages where LLVM's linker puts code and data.
const PAGED: &str = "
_start: li s0, 0x1000; or s1, s0, 5; itlbinsert s0, s1
        li s0, 0x2000; or s1, s0, 1; dtlbinsert s0, s1
        li s0, 0xffff0000; or s1, s0, 3; dtlbinsert s0, s1
        move s0, 6; setcr s0, 4; b 1f
1:      lea s0, letter; load_u8 s2, (s0)
        li s1, 0xffff0048; store_32 s2, (s1)
        move s0, -1; setcr s0, 20; b .
        .data
letter: .byte 'k'
";

#[test]
fn a_program_is_linked_where_it_expects_to_be() {
    let folder = Folder::new().with("paged.s", PAGED);
    folder.refuses("exec paged.s", 1, "TLB miss");
    folder.run("asm paged.s -o paged.hex --link-address 0x1000");
    folder.run("asm paged.s -o paged.elf --link-address 4096");
    for file in ["paged.s --link-address 0x1000", "paged.hex", "paged.elf"] {
        for mode in ["fast", "timed"] {
            let report = folder.json(&format!("exec {file} --mode {mode}"));
            assert_eq!(report["console"], "k", "{file} {mode}");
        }
    }
    for (line, cause) in [
        ("exec paged.hex --link-address 0x1000", "for Nyuzi assembly"),
        ("exec paged.s --link-address 0x1002", "multiple of 4"),
        ("exec paged.s --link-address 0x1000000", "16 MiB"),
        (
            "asm paged.s -o a --link-address 0xfffffff0",
            "address space",
        ),
    ] {
        folder.refuses(line, 1, cause);
    }
}

#[test]
fn an_included_file_is_found_and_never_replaced() {
    let folder = Folder::new().with("main.s", ".include \"hello.inc\"");
    std::fs::create_dir(folder.0.path().join("library")).unwrap();
    let folder = folder.with("library/hello.inc", HELLO);
    folder.refuses("exec main.s", 1, "no file `hello.inc`");
    assert_eq!(folder.run("exec main.s -I library"), "héllo\n");
    folder.refuses("asm main.s -I library -o library/hello.inc", 1, "input");
    folder.refuses(
        "exec main.s -I library -d library/hello.inc,0,4",
        1,
        "input",
    );
    assert_eq!(folder.read("library/hello.inc"), HELLO.as_bytes());
}

#[test]
fn memory_is_dumped() {
    let folder = Folder::new().with("hello.s", HELLO);
    folder.run("exec hello.s --dump a,b.bin,0x1000,4 --dump c.bin,4097,2");
    assert_eq!(folder.read("a,b.bin"), [0x48, 0, 0xff, 0xff]);
    assert_eq!(folder.read("c.bin"), [0, 0xff]);
}

#[test]
fn a_failure_names_its_cause_and_keeps_existing_files() {
    let folder = Folder::new()
        .with("hello.s", HELLO)
        .with("typo.s", "nop\n  add_j s0, s0, 1")
        .with("trap.s", "break")
        .with("spin.s", "b .")
        .with("bad.hex", "00000000\nnonsense")
        .with("cut.elf", b"\x7fELF\x01\x01")
        .with("old", "precious");
    for (line, status, cause) in [
        ("asm typo.s -o old", 1, "typo.s:2:3"),
        ("asm hello.s -o hello.s", 1, "already an input"),
        ("asm hello.s -o no/folder.hex", 1, "cannot write no/folder"),
        ("asm hello.s -o a.brig", 1, "only HSAIL"),
        ("exec trap.s --dump old,0,4", 1, "breakpoint"),
        (
            "exec spin.s -d old,0,4 --max-instructions 99",
            1,
            "not ended",
        ),
        ("exec hello.s -d old,0,4 -d b,0xffffff,2", 1, "16 MiB"),
        ("exec hello.s --dump old", 2, "out.bin,0x10000,256"),
        ("exec bad.hex", 1, "line 2"),
        ("exec cut.elf", 1, "damaged ELF"),
        ("exec missing.hex", 1, "cannot read missing.hex"),
        ("run hello.s --grid 1", 1, "use `nyuzi-hsa exec`"),
    ] {
        folder.refuses(line, status, cause);
    }
    assert_eq!(folder.read("old"), b"precious");
    assert_eq!(folder.read("hello.s"), HELLO.as_bytes());
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::new().with("yes.s", ENDLESS);
    for line in ["exec yes.s", "disasm yes.s", "info"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(line);
        let output = command.stdout(writer).stderr(Stdio::piped()).output();
        let output = output.unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_does_not_exist_yet_is_known_by_all_its_names() {
    let folder = Folder::new().with("hello.s", HELLO);
    let path = |name| folder.0.path().join(name);
    std::fs::create_dir(path("sub")).unwrap();
    for (target, link) in [("new", "link"), ("circle", "circle")] {
        std::os::unix::fs::symlink(target, path(link)).unwrap();
    }
    for (alias, cause) in [
        ("sub/../new", "already"),
        ("link", "already"),
        ("circle", "symbolic links"),
        ("other/", "directory"),
    ] {
        let line = format!("exec hello.s -d new,0,4 -d {alias},4,4");
        folder.refuses(&line, 1, cause);
    }
    folder.run("exec hello.s -d link,0x1000,1");
    assert!(path("link").is_symlink());
    assert_eq!(folder.read("new"), [0x48]);
}

#[cfg(unix)]
#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new().with("a.s", "ret").with("real", "");
    let [real, link] = ["real", "link.hex"].map(|name| folder.0.path().join(name));
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real", &link).unwrap();
    folder.run("asm a.s -o link.hex");
    assert!(link.is_symlink());
    assert_eq!(folder.read("real"), b"1f0000f0\n");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(
        folder.run("asm a.s -o /dev/stdout --format hex"),
        "1f0000f0\n"
    );
}
