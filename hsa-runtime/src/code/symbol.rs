//! Finding kernels and variables by name.

use nyuzi_isa::code_object::Symbol;

use crate::error::{Error, Result};

pub(crate) fn bare(name: &str) -> &str {
    name.strip_prefix('&').unwrap_or(name)
}

pub(crate) fn is_named(symbol: &Symbol, name: &str) -> bool {
    let (module, name) = name
        .split_once("::")
        .map_or((None, name), |(m, n)| (Some(m), n));
    let in_module = |module| symbol.module.as_deref().map(bare) == Some(bare(module));
    bare(&symbol.name) == bare(name) && module.is_none_or(in_module)
}

/// The one item with this name. A name of program linkage hides those of module linkage.
pub(crate) fn find<'a, T>(
    kind: &str,
    items: impl Iterator<Item = &'a T> + Clone,
    symbol: fn(&T) -> &Symbol,
    name: &str,
) -> Result<&'a T> {
    let named: Vec<_> = items
        .clone()
        .filter(|item| is_named(symbol(item), name))
        .collect();
    let public = named.iter().find(|item| symbol(item).module.is_none());
    let problem = match (public, &named[..]) {
        (Some(item), _) | (None, [item]) => return Ok(item),
        (None, []) => {
            let names: Vec<_> = items.map(|item| symbol(item).name.as_str()).collect();
            let known = if names.is_empty() {
                "none".into()
            } else {
                names.join(", ")
            };
            format!("no {kind} is named {name}; the code has {known}")
        }
        (None, several) => {
            let modules = several
                .iter()
                .filter_map(|item| symbol(item).module.as_ref());
            let names: Vec<_> = modules.map(|module| format!("{module}::{name}")).collect();
            format!(
                "several modules have a {kind} {name}; say {}",
                names.join(" or ")
            )
        }
    };
    Err(Error::Symbol(problem))
}
