//! What the front end says about where code comes from.

use hsail::source_info::{AccessMarks, Frame, LocationTracker};
use hsail::{Opcode, Statement};
use opencl::Compiler;

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn inlined_code_has_its_file_line_column_and_calls() {
    let source = "#line 1 \"a.h\"
int inner(int x) { return x / 7; }
#line 10 \"k.cl\"
int outer(int x) { return 1 + inner(x); }
kernel void k(global int *o) {
    *o = outer(*o);
}";
    let module = Compiler::new().compile("k.cl", source.as_bytes()).unwrap();
    let module = hsail::read_brig(&module.to_brig()).unwrap();
    let mut tracker = LocationTracker::default();
    let mut location = None;
    for statement in &module.executables[0].body {
        match statement {
            Statement::Annotation(it) => location = tracker.advance(it).or(location),
            Statement::Instruction(it) if it.opcode == Opcode::Div => break,
            _ => {}
        }
    }
    let location = location.unwrap();
    let show = |it: &Frame| format!("{} {}:{}:{}", it.function, it.file, it.line, it.column);
    assert_eq!(show(&location.frame), "inner a.h:1:29");
    assert_eq!(
        Vec::from_iter(location.inlined_at.iter().map(show)),
        ["outer k.cl:10:31", "k k.cl:12:10"]
    );
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn volatile_accesses_are_marked_and_kept() {
    let source = "kernel void k(volatile global int4 *v, global int *plain) {
        int unused = v->y; *plain = 1; v->z = 2;
    }";
    let module = Compiler::new().compile("k.cl", source.as_bytes()).unwrap();
    let body = &module.executables[0].body;
    let accesses = body
        .iter()
        .enumerate()
        .filter_map(|(at, statement)| match statement {
            Statement::Instruction(it) if it.segment == hsail::Segment::Global => {
                Some((it.opcode, AccessMarks::of(body, at).is_volatile))
            }
            _ => None,
        });
    assert_eq!(
        Vec::from_iter(accesses),
        [(Opcode::Ld, true), (Opcode::St, false), (Opcode::St, true)]
    );
}
