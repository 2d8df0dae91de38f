//! Makes an access of some elements of a vector touch only those.
//!
//! For `p->y = e`, clang loads the whole vector and stores it again:
//!
//! ```text
//! %0 = load <4 x i32>, ptr addrspace(1) %p, align 16
//! %1 = insertelement <4 x i32> %0, i32 %e, i64 1
//! store <4 x i32> %1, ptr addrspace(1) %p, align 16
//! ```
//!
//! That overwrites what other work-items have put into the other elements meanwhile. Once the
//! optimiser has merged two such stores, nobody can tell any more which elements were meant. So
//! before it runs, each element that is set gets a store of its own:
//!
//! ```text
//! %element.1 = getelementptr inbounds <4 x i32>, ptr addrspace(1) %p, i64 0, i64 1
//! store i32 %e, ptr addrspace(1) %element.1, align 4
//! ```
//!
//! To load more elements than the source reads is harmless, and often quicker. So loads are only
//! narrowed where somebody would see them: if they are volatile, or in code for the checks.

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::syntax::{instruction, local_names, split_list, split_metadata};

pub(super) fn access_singly(text: &str, optimises: bool) -> String {
    let mut rewritten = String::with_capacity(text.len());
    let lines = Vec::from_iter(text.lines());
    // Names are local to a function, and each ends with this line.
    for lines in lines.split_inclusive(|line| *line == "}") {
        let mut function = Function::new(lines);
        for (at, line) in lines.iter().enumerate() {
            let Some((result, load)) = Access::load(line) else {
                continue;
            };
            // A private vector is nobody else's, and whole it can live in registers.
            if optimises && !load.pointer_type.contains("addrspace") {
                continue;
            }
            let is_seen = !optimises || load.is_volatile;
            if function.is_overwritten(at, result, &load) {
                function.replacements.insert(at, load.no_load(result));
            } else if function.narrow_store(at, result, &load).is_none() && is_seen {
                function.narrow_load(at, result, &load);
            }
        }
        for (at, line) in lines.iter().enumerate() {
            match function.replacements.get(&at) {
                Some(replacement) => rewritten.push_str(replacement),
                None => rewritten.extend([line, "\n"]),
            }
        }
    }
    rewritten
}

/// A type such as `<4 x i32>`.
#[derive(Clone, Copy, PartialEq)]
struct Vector<'t> {
    text: &'t str,
    length: u32,
    element: &'t str,
    element_bytes: u32,
}

impl<'t> Vector<'t> {
    /// The type that an operand begins with, and the rest of the operand.
    fn take(operand: &'t str) -> Option<(Self, &'t str)> {
        let (text, rest) = operand.split_at(operand.find('>')? + 1);
        let (length, element) = text
            .strip_prefix('<')?
            .strip_suffix('>')?
            .split_once(" x ")?;
        let element_bytes = match element {
            "i8" => 1,
            "i16" | "half" => 2,
            "i32" | "float" => 4,
            "i64" | "double" => 8,
            _ => return None,
        };
        let length = length.parse().ok()?;
        Some((
            Self {
                text,
                length,
                element,
                element_bytes,
            },
            rest.trim_start(),
        ))
    }
}

/// A load or store of a whole vector.
struct Access<'t> {
    is_volatile: bool,
    vector: Vector<'t>,
    /// The operand, with its type.
    pointer: &'t str,
    pointer_type: &'t str,
    alignment: u32,
    metadata: &'t str,
}

impl<'t> Access<'t> {
    /// With its result.
    fn load(line: &'t str) -> Option<(&'t str, Self)> {
        let (result, operands) = instruction(line, "load")?;
        let (rest, load) = Self::parse(operands)?;
        rest.is_empty().then_some((result, load))
    }

    /// With its value.
    fn store(line: &'t str) -> Option<(&'t str, Self)> {
        Self::parse(line.strip_prefix("  store ")?)
    }

    /// Also gives what follows the vector type in the first operand.
    fn parse(operands: &'t str) -> Option<(&'t str, Self)> {
        let plain = operands.strip_prefix("volatile ");
        let (list, metadata) = split_metadata(plain.unwrap_or(operands));
        let [first, pointer, alignment] = split_list(list)[..] else {
            return None;
        };
        let (vector, rest) = Vector::take(first)?;
        let type_length = if pointer.starts_with("ptr addrspace(") {
            pointer.find(')')? + 1
        } else if pointer.starts_with("ptr ") {
            "ptr".len()
        } else {
            pointer.find('*')? + 1
        };
        let access = Self {
            is_volatile: plain.is_some(),
            vector,
            pointer,
            pointer_type: &pointer[..type_length],
            alignment: alignment.strip_prefix("align ")?.parse().ok()?,
            metadata,
        };
        Some((rest, access))
    }

    fn qualifier(&self) -> &'static str {
        if self.is_volatile { "volatile " } else { "" }
    }

    /// A line that takes the place of the load of `result`, as unnamed values must keep their numbers.
    fn no_load(&self, result: &str) -> String {
        format!("  {result} = bitcast {0} undef to {0}\n", self.vector.text)
    }
}

/// Which element of a vector is meant.
#[derive(Clone, Copy)]
enum Index<'t> {
    Constant(u32),
    /// The type and the value.
    Variable(&'t str, &'t str),
}

impl<'t> Index<'t> {
    fn parse(operand: &'t str) -> Option<Self> {
        let (ty, value) = operand.split_once(' ')?;
        Some(
            value
                .parse()
                .map_or(Self::Variable(ty, value), Self::Constant),
        )
    }
}

/// An `extractelement`, `insertelement` or `shufflevector`.
struct VectorOperation<'t> {
    result: &'t str,
    /// The value of the first operand.
    vector: &'t str,
    /// The others, with their types.
    operands: Vec<&'t str>,
}

impl<'t> VectorOperation<'t> {
    fn parse(line: &'t str, opcode: &str) -> Option<Self> {
        let (result, rest) = instruction(line, opcode)?;
        let mut operands = split_list(split_metadata(rest).0);
        let (_, vector) = Vector::take(operands.remove(0))?;
        Some(Self {
            result,
            vector,
            operands,
        })
    }

    /// For each element of a shuffle's result, its source, unless it is undefined.
    fn mask(&self) -> Option<Vec<Option<u32>>> {
        let (ty, mask) = Vector::take(self.operands.get(1)?)?;
        if mask == "zeroinitializer" {
            return Some(vec![Some(0); ty.length as usize]);
        }
        let items = split_list(mask.strip_prefix('<')?.strip_suffix('>')?).into_iter();
        Some(
            items
                .map(|it| it.strip_prefix("i32 ")?.parse().ok())
                .collect(),
        )
    }
}

struct Function<'t> {
    lines: &'t [&'t str],
    /// For each value, the lines that use it, once for each time.
    uses: FxHashMap<&'t str, Vec<usize>>,
    replacements: FxHashMap<usize, String>,
    name_count: usize,
}

impl<'t> Function<'t> {
    fn new(lines: &'t [&'t str]) -> Self {
        let mut uses = FxHashMap::<_, Vec<_>>::default();
        for (at, line) in lines
            .iter()
            .enumerate()
            .filter(|(_, it)| it.starts_with("  "))
        {
            let results = usize::from(line.starts_with("  %"));
            for name in local_names(line).skip(results) {
                uses.entry(name).or_default().push(at);
            }
        }
        Self {
            lines,
            uses,
            replacements: FxHashMap::default(),
            name_count: 0,
        }
    }

    fn only_use(&self, value: &str) -> Option<usize> {
        match self.uses.get(value)?[..] {
            [at] => Some(at),
            _ => None,
        }
    }

    fn new_name(&mut self) -> String {
        self.name_count += 1;
        format!("%element.{}", self.name_count)
    }

    /// Adds to `code` the address of an element, and gives the operands that access it.
    fn address(&mut self, code: &mut String, access: &Access, index: Index) -> String {
        let Access {
            vector,
            pointer,
            metadata,
            ..
        } = *access;
        let (index, offset) = match index {
            Index::Constant(index) => (index.to_string(), index.wrapping_mul(vector.element_bytes)),
            Index::Variable("i64", value) => (value.to_owned(), vector.element_bytes),
            // An address would extend a narrow index by its sign.
            Index::Variable(ty, value) => {
                let wide = self.new_name();
                let _ = writeln!(code, "  {wide} = zext {ty} {value} to i64");
                (wide, vector.element_bytes)
            }
        };
        let name = self.new_name();
        let _ = writeln!(
            code,
            "  {name} = getelementptr inbounds {}, {pointer}, i64 0, i64 {index}",
            vector.text
        );
        let pointer_type = access.pointer_type.replace(vector.text, vector.element);
        let alignment = 1_u32 << (access.alignment | offset).trailing_zeros();
        format!("{pointer_type} {name}, align {alignment}{metadata}")
    }

    /// Whether the load on line `at` begins an assignment such as `p->wzyx = v`, which sets all
    /// elements and has no use for the old ones.
    fn is_overwritten(&self, at: usize, old: &str, load: &Access) -> bool {
        let Some([shuffle, store]) = self.lines.get(at + 1..at + 3) else {
            return false;
        };
        !self.uses.contains_key(old)
            && instruction(shuffle, "shufflevector").is_some()
            && Access::store(store).is_some_and(|(_, store)| store.pointer == load.pointer)
    }

    /// Rewrites the assignment of elements that begins with the load on line `at`, if it is one.
    fn narrow_store(&mut self, at: usize, old: &str, load: &Access) -> Option<()> {
        let merge_at = self.only_use(old).filter(|&it| it > at)?;
        // At most the right-hand side is brought to the vector's length in between.
        let mut between = self.lines[at + 1..merge_at].iter();
        if !between.all(|line| instruction(line, "shufflevector").is_some()) {
            return None;
        }
        let (new, store) = Access::store(self.lines.get(merge_at + 1)?)?;
        if store.pointer != load.pointer || store.vector != load.vector {
            return None;
        }
        let merges = |it: &VectorOperation| {
            it.vector == old && it.result == new && self.only_use(new).is_some()
        };
        let merge = |opcode| VectorOperation::parse(self.lines[merge_at], opcode).filter(merges);

        let mut code = String::new();
        let mut elements = Vec::new();
        if let Some(insert) = merge("insertelement") {
            let [value, index] = insert.operands[..] else {
                return None;
            };
            elements.push((Index::parse(index)?, value.to_owned()));
        } else {
            for (index, source) in (0..).zip(merge("shufflevector")?.mask()?) {
                if source? >= load.vector.length {
                    let name = self.new_name();
                    let _ = writeln!(
                        code,
                        "  {name} = extractelement {} {new}, i32 {index}",
                        load.vector.text
                    );
                    elements.push((
                        Index::Constant(index),
                        format!("{} {name}", load.vector.element),
                    ));
                } else if source != Some(index) {
                    return None;
                }
            }
        }
        for (index, value) in elements {
            let address = self.address(&mut code, &store, index);
            let _ = writeln!(code, "  store {}{value}, {address}", store.qualifier());
        }
        self.replacements.insert(at, load.no_load(old));
        self.replacements.insert(merge_at + 1, code);
        Some(())
    }

    /// Rewrites the load on line `at`, if only some of its elements are used.
    fn narrow_load(&mut self, at: usize, result: &str, load: &Access) -> Option<()> {
        let vector = load.vector;
        let mut code = String::new();
        if let Some((extract_at, element, index)) = self.subscript(result) {
            // The index is computed after the vector is loaded.
            let address = self.address(&mut code, load, index);
            let _ = writeln!(
                code,
                "  {element} = load {}{}, {address}",
                load.qualifier(),
                vector.element
            );
            self.replacements.insert(at, load.no_load(result));
            self.replacements.insert(extract_at, code);
            return Some(());
        }

        let used = self.used_elements(result)?;
        let used = Vec::from_iter(used.range(..vector.length).copied());
        if used.len() == vector.length as usize {
            return None;
        }
        let mut partial = "undef".to_owned();
        for index in used {
            let address = self.address(&mut code, load, Index::Constant(index));
            let element = self.new_name();
            let fuller = self.new_name();
            let Vector {
                text, element: ty, ..
            } = vector;
            let _ = writeln!(
                code,
                "  {element} = load {}{ty}, {address}",
                load.qualifier()
            );
            let _ = writeln!(
                code,
                "  {fuller} = insertelement {text} {partial}, {ty} {element}, i32 {index}"
            );
            partial = fuller;
        }
        let _ = writeln!(
            code,
            "  {result} = bitcast {0} {partial} to {0}",
            vector.text
        );
        self.replacements.insert(at, code);
        Some(())
    }

    /// If all that happens to a vector is `vector[index]`: the line, result and index of that.
    fn subscript(&self, vector: &str) -> Option<(usize, &'t str, Index<'t>)> {
        let at = self.only_use(vector)?;
        // Three elements are loaded as four, and then cut down.
        if let Some(shuffle) = VectorOperation::parse(self.lines[at], "shufflevector") {
            let is_cut = shuffle.vector == vector && shuffle.mask()? == [0, 1, 2].map(Some);
            return self.subscript(Some(shuffle.result).filter(|_| is_cut)?);
        }
        let extract = VectorOperation::parse(self.lines[at], "extractelement")?;
        Some((at, extract.result, Index::parse(extract.operands.first()?)?))
    }

    /// The indices by which a vector is used, unless it is used in some other way.
    fn used_elements(&self, vector: &str) -> Option<BTreeSet<u32>> {
        let mut used = BTreeSet::new();
        for &at in self.uses.get(vector)? {
            let operation = |opcode| VectorOperation::parse(self.lines[at], opcode);
            if let Some(extract) = operation("extractelement") {
                let Index::Constant(index) = Index::parse(extract.operands.first()?)? else {
                    return None;
                };
                used.insert(index);
            } else {
                let shuffle = operation("shufflevector")?;
                if local_names(shuffle.operands.first()?).any(|name| name == vector) {
                    return None;
                }
                used.extend(shuffle.mask()?.into_iter().flatten());
            }
        }
        Some(used)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn setting_all_elements_by_a_swizzle_reads_none() {
        let rest = "
  %1 = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  store <2 x i32> %1, ptr addrspace(1) %p, align 8
";
        let text = format!("  %0 = load <2 x i32>, ptr addrspace(1) %p, align 8{rest}");
        let expected = format!("  %0 = bitcast <2 x i32> undef to <2 x i32>{rest}");
        assert_eq!(super::access_singly(&text, false), expected);
    }

    #[test]
    fn opaque_pointers_are_understood() {
        let text = "  %0 = load <4 x i16>, ptr addrspace(1) %p, align 8, !dbg !1
  %1 = insertelement <4 x i16> %0, i16 %e, i64 2, !dbg !1
  store <4 x i16> %1, ptr addrspace(1) %p, align 8, !dbg !1";
        let expected = "  %0 = bitcast <4 x i16> undef to <4 x i16>
  %1 = insertelement <4 x i16> %0, i16 %e, i64 2, !dbg !1
  %element.1 = getelementptr inbounds <4 x i16>, ptr addrspace(1) %p, i64 0, i64 2
  store i16 %e, ptr addrspace(1) %element.1, align 4, !dbg !1
";
        assert_eq!(super::access_singly(text, true), expected);
    }
}
