//! Mistakes are reported with their cause and place.

use crate::*;

fn refusal(source: impl AsRef<[u8]>) -> hsail::Error {
    let source = source.as_ref();
    hsail::load("bad.hsail", source).expect_err(&String::from_utf8_lossy(source))
}

#[test]
fn each_mistake_is_named_at_its_place() {
    for case in include_str!("../sources/mistakes.txt")
        .lines()
        .filter(|it| !it.starts_with('#'))
    {
        let (text, message) = case.split_once(" => ").unwrap();
        let line = match text.strip_prefix('|') {
            Some(items) => items.to_owned(),
            None => format!("function &f()(arg_u32 %in) {{ {text} }};"),
        };
        let error = refusal(format!("{HEADER}\n{}\n", line.replace('»', "")));
        assert!(error.message().contains(message), "{case}\n{error}");
        assert_eq!(
            (error.line(), error.column()),
            (Some(2), line.find('»').map(|it| it + 1)),
            "{case}\n{error}"
        );
    }
}

#[test]
fn an_error_shows_an_excerpt() {
    let error = refusal(format!(
        "{HEADER}\r\nkernel &k() {{\r\n  /* é */ add_u32 $s0, $d1, 1;\r\n}};"
    ));
    let expected = "\
u32 needs a $s register, not $d1
 --> bad.hsail:3:24
  |
3 |   /* é */ add_u32 $s0, $d1, 1;
  |                        ^^^";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn other_kinds_of_file_are_named() {
    let brig = parse(SMALL_BASE).to_brig();
    let cases: [(&[u8], _); 7] = [
        (b"// old\nversion 0:20140528:$full:$large;", "before 1.0"),
        (b"module &m:1:1:$full:$large:$default;", "HSAIL 1.1"),
        (b"kernel &k() {};", "module &name"),
        (b"", "`module` line is missing"),
        (b"\xff\xfem\0", "UTF-16"),
        (b"\x7fELF\x02", "ELF"),
        (&brig[..200], "bad.hsail: invalid BRIG: it is cut short"),
    ];
    for (content, message) in cases {
        let error = refusal(content).to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn the_base_profile_is_enforced() {
    for (from, to, message) in [
        ("mul_ftz_f32", "mul_f32", "needs ftz"),
        ("mul_ftz_f32", "mul_ftz_up_f32", "no rounding mode `up`"),
        ("ld_global_f32 $s2", "ld_global_f64 $d2", "has no f64"),
    ] {
        assert!(
            refusal(SMALL_BASE.replace(from, to))
                .message()
                .contains(message),
            "{to}"
        );
    }
}

#[test]
fn a_rule_broken_in_brig_names_the_statement() {
    let mut module = parse(SMALL_BASE);
    let Statement::Instruction(first) = &mut module.executables[0].body[0] else {
        panic!()
    };
    first.operands.pop();
    assert_eq!(
        hsail::read_brig(&module.to_brig()).unwrap_err().message(),
        "invalid BRIG: this `workitemabsid` takes 2 operands, not 1 (at `workitemabsid_u32 $s0;` in `&scale`)"
    );
}

#[test]
fn limits_are_stated() {
    let named = |length| format!("{HEADER} global_u8 &{};", "x".repeat(length));
    assert_round_trips(&parse(&named(16_383)));
    let error = refusal(named(16_384)).to_string();
    assert!(
        error.contains("limited to 16384") && error.len() < 1000,
        "{error}"
    );
    assert!(
        refusal(format!("{HEADER} pragma {}", "{".repeat(100_000)))
            .message()
            .contains("typed constant")
    );
    assert!(
        hsail::parse("huge", &vec![0; (128 << 20) + 1])
            .unwrap_err()
            .message()
            .contains("128 MiB")
    );
}

#[test]
fn shared_data_cannot_blow_up_a_module() {
    let pragma = format!("pragma \"{}\";", "x".repeat(1 << 16));
    let brig = parse(&format!("{HEADER}{}", pragma.repeat(400))).to_brig();
    assert!(brig.len() < 1 << 17);
    assert!(
        hsail::read_brig(&brig)
            .unwrap_err()
            .message()
            .contains("limit on size")
    );
}

#[test]
fn a_long_statement_is_abbreviated_in_a_message() {
    let labels = vec!["@target"; 1000].join(",");
    let mut module = parse(&format!(
        "{HEADER} kernel &k() {{ sbr_u32 0 [{labels}]; @target: }};"
    ));
    let Statement::Instruction(switch) = &mut module.executables[0].body[0] else {
        panic!()
    };
    switch.ty = hsail::Type::F32;
    let error = hsail::read_brig(&module.to_brig()).unwrap_err().to_string();
    assert!(
        error.len() < 250 && error.ends_with("...` in `&k`)"),
        "{error}"
    );
}

#[test]
fn lines_are_counted_whatever_ends_them() {
    for end in ["\n", "\r\n", "\r"] {
        let source = format!("// a{end}/* b{end}*/{end} wrong");
        let error = hsail::parse("a.hsail", source.as_bytes()).unwrap_err();
        assert_eq!(
            (error.line(), error.column()),
            (Some(4), Some(2)),
            "{end:?}"
        );
    }
}
