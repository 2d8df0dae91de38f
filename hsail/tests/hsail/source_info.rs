//! Facts that travel as pragmas.

use hsail::source_info::{
    self, AccessMarks, AddressSpace, Argument, Fact, Frame, Location, LocationTracker,
};
use hsail::{Statement, Type};

use crate::{HEADER, parse};

/// Every kind of fact as version 1 spells it, among pragmas that must be skipped.
const SOURCE: &str = r#"module &m:1:0:$full:$large:$default;
global_u64 &other;
global_u64 &text[4];
pragma "nyuzi.source.1", "printf_buffer", &text;
kernel &k(kernarg_u64 %in, kernarg_u32 %plain, kernarg_u32 %scratch) {
    pragma "nyuzi.source.1", "argument", %scratch, "local", "Pair*", "volatile", "", 0, 8;
    pragma "nyuzi.source.1", "argument", %in, "global", "real4*", "const restrict", "f32", 4, 16;
    pragma "nyuzi.source.1", "uniform_groups";
    pragma "nyuzi.source.2", "argument", %plain, "global", "int*", "", "s32", 1, 4;
    pragma "nyuzi.source.1", "argument", %plain, "global";
    loc 2 1 "a.cl";
    ld_kernarg_u64 $d0, [%in];
    pragma "nyuzi.source.1", "scope", "inner", "k", "a.cl", 7, 3;
    pragma "nyuzi.source.1", "copy";
    pragma "nyuzi.source.1", "volatile";
    loc 5 10 "a.h";
    ld_global_u32 $s0, [$d0];
    st_global_u32 $s0, [$d0];
    ret;
};"#;

fn marks(body: &[Statement]) -> Vec<(bool, bool)> {
    let instructions = (0..body.len()).filter(|&at| matches!(body[at], Statement::Instruction(_)));
    let marks = instructions.map(|at| AccessMarks::of(body, at));
    marks.map(|it| (it.is_copy, it.is_volatile)).collect()
}

#[test]
fn facts_are_read_from_brig() {
    let module = hsail::read_brig(&parse(SOURCE).to_brig()).unwrap();
    let kernel = &module.executables[0];
    let input = Argument {
        address_space: AddressSpace::Global,
        type_name: "real4*".into(),
        is_const: true,
        is_restrict: true,
        is_volatile: false,
        element: Some((Type::F32, 4)),
        alignment: 16,
    };
    let scratch = Argument {
        address_space: AddressSpace::Local,
        type_name: "Pair*".into(),
        is_volatile: true,
        alignment: 8,
        ..Argument::default()
    };
    assert_eq!(
        source_info::arguments(kernel),
        [Some(input), None, Some(scratch)]
    );
    assert!(source_info::needs_uniform_groups(kernel));
    let buffer = source_info::printf_buffer(&module).unwrap();
    assert_eq!(module[buffer].name, "&text");
    assert_eq!(
        marks(&kernel.body),
        [(false, false), (true, true), (false, false), (false, false)]
    );

    let mut tracker = LocationTracker::default();
    let locations = kernel.body.iter().filter_map(|statement| match statement {
        Statement::Annotation(annotation) => tracker.advance(annotation),
        _ => None,
    });
    let frame = |function: &str, file: &str, line, column| Frame {
        function: function.into(),
        file: file.into(),
        line,
        column,
    };
    let expected = [
        Location {
            frame: frame("", "a.cl", 2, 1),
            inlined_at: [].into(),
        },
        Location {
            frame: frame("inner", "a.h", 5, 10),
            inlined_at: [frame("k", "a.cl", 7, 3)].into(),
        },
    ];
    assert_eq!(Vec::from_iter(locations), expected);
}

#[test]
fn facts_are_written_as_they_are_read() {
    let mut count = 0;
    for statement in &parse(SOURCE).executables[0].body {
        if let Statement::Annotation(annotation) = statement
            && let Some(fact) = Fact::from_annotation(annotation)
        {
            assert_eq!(fact.to_annotation(), *annotation);
            count += 1;
        }
    }
    assert_eq!(count, 6);
}

#[test]
fn modules_without_versioned_facts_are_understood() {
    let module = parse(&format!(
        r#"{HEADER} global_u64 &__opencl_printf_1[4];
        kernel &k() {{ pragma "nyuzi.copy"; ld_group_u32 $s0, [0]; ret; }};"#
    ));
    let kernel = &module.executables[0];
    assert_eq!(marks(&kernel.body), [(true, false), (false, false)]);
    assert!(source_info::printf_buffer(&module).is_some());
    assert!(!source_info::needs_uniform_groups(kernel));
}

#[test]
#[ignore = "needs HSAILasm"]
fn the_reference_assembler_keeps_facts() {
    crate::reference::compare("facts.hsail", SOURCE.as_bytes()).unwrap();
}
