//! Moves the constant parts of mixed initializers into the constant address space.
//!
//! For `int table[2][8] = {{1, 2, 3, 4, 5, 6, 7, 8}, {i}}`, clang copies the first row from a global
//! variable in the private address space, which SPIR-V does not have:
//!
//! ```text
//! @constinit = private global [8 x i32] [...]
//! call void @llvm.memcpy.p0.p0.i64(ptr %row, ptr @constinit, i64 32, i1 false)
//! ```
//!
//! The variable and the source of the copy go to address space 2.

use std::collections::BTreeSet;

use super::syntax::{rewrite_lines, split_list};

const NAME: &str = "@constinit";

pub(super) fn make_constant(text: &str) -> String {
    // Only clang's own are private. A user's variable may have the same name.
    let variables = Vec::from_iter(text.lines().filter_map(|line| Some(definition(line)?.0)));
    let mut declarations = BTreeSet::new();
    let mut rewritten = rewrite_lines(text, |line| {
        if let Some((name, value)) = definition(line) {
            return Some(format!(
                "{name} = private unnamed_addr addrspace(2) constant {value}"
            ));
        }
        let (call, callee, declaration) = copy(line, &variables)?;
        if !text.contains(&format!("{callee}(")) {
            declarations.insert(declaration);
        }
        Some(call)
    });
    rewritten.extend(declarations);
    rewritten
}

/// The name of such a variable, and its type and value.
fn definition(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line
        .split_once(" = private ")
        .filter(|_| line.starts_with(NAME))?;
    let value = rest
        .strip_prefix("global ")
        .or(rest.strip_prefix("constant "))?;
    Some((name, value))
}

/// For a copy from one of the variables: the new call, its intrinsic, and the declaration of that.
fn copy(line: &str, variables: &[&str]) -> Option<(String, String, String)> {
    let (types, rest) = line
        .strip_prefix("  call void @llvm.memcpy.")?
        .split_once('(')?;
    let (arguments, metadata) = rest.rsplit_once(')')?;
    let [target, source, length, is_volatile] = split_list(arguments)[..] else {
        return None;
    };
    source
        .split([' ', ',', ')'])
        .find(|word| variables.contains(word))?;
    let [target_type, source_type, length_type] = Vec::from_iter(types.split('.'))[..] else {
        return None;
    };

    let (source, pointer) = match source.strip_prefix("ptr ") {
        Some(rest) => (format!("ptr addrspace(2) {rest}"), "ptr addrspace(2)"),
        None => {
            // These are the operand's own type, and those of the cast or the `getelementptr` in it.
            let source = source.replacen("i8*", "i8 addrspace(2)*", 1);
            let source = source.replace("* @", " addrspace(2)* @");
            (
                source.replace(" to i8*)", " to i8 addrspace(2)*)"),
                "i8 addrspace(2)*",
            )
        }
    };
    let source_type = source_type.replacen("p0", "p2", 1);
    let callee = format!("@llvm.memcpy.{target_type}.{source_type}.{length_type}");
    let (target_pointer, _) = target.split_once(" align ")?;
    let call =
        format!("  call void {callee}({target}, {source}, {length}, {is_volatile}){metadata}");
    let declaration =
        format!("declare void {callee}({target_pointer}, {pointer}, {length_type}, i1)\n");
    Some((call, callee, declaration))
}

#[cfg(test)]
mod tests {
    #[test]
    fn opaque_pointers_are_understood() {
        let text = "@constinit.1 = private constant [2 x i32] [i32 1, i32 2], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %a, ptr align 4 @constinit.1, i64 8, i1 false), !dbg !3";
        let expected = "\
@constinit.1 = private unnamed_addr addrspace(2) constant [2 x i32] [i32 1, i32 2], align 4
  call void @llvm.memcpy.p0.p2.i64(ptr align 4 %a, ptr addrspace(2) align 4 @constinit.1, i64 8, i1 false), !dbg !3
declare void @llvm.memcpy.p0.p2.i64(ptr, ptr addrspace(2), i64, i1)
";
        assert_eq!(super::make_constant(text), expected);
    }
}
