//! `KEY=VALUE` overrides.

use toml::{Table, Value};

use super::{MemoryModel, Platform, PlatformError, from_table, memory_of};

impl Platform {
    /// Applies `KEY=VALUE` overrides in order, and validates the result.
    ///
    /// A key is a field's path, such as `memory.banks` or, for the second `[[nyuzi]]` table alone,
    /// `nyuzi.1.cores`. Leaving out the index or the table's name sets the field wherever it is.
    /// Naming a kind of core that the platform lacks adds one, and `memory=PRESET` takes all of
    /// that preset's memory, before any other override. `units=fma+div` chooses the units.
    pub fn with_overrides(
        mut self,
        settings: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Self, PlatformError> {
        let _floats = host::DefaultFloats::enter();
        let original_memory = self.memory;
        let original_data_bits = self.bus.data_bits;
        let mut settings = Vec::from_iter(settings);
        settings.sort_by_key(|it| it.as_ref().split('=').next().map(str::trim) != Some("memory"));
        for setting in settings {
            let setting = setting.as_ref();
            self = apply(&self, setting).map_err(|reason| {
                let setting = setting.into();
                PlatformError::Override { setting, reason }
            })?;
        }
        let is_fixed = original_memory.model == MemoryModel::Testbench
            && self.memory.model == MemoryModel::Testbench;
        let has_changed =
            original_memory != self.memory || original_data_bits != self.bus.data_bits;
        if is_fixed && has_changed {
            let reason = "the testbench's bus and memory are fixed; set model=dram to change them";
            return Err(self.impossible(reason.into()));
        }
        self.validate()?;
        Ok(self)
    }
}

impl Platform {
    /// Each field with its table, as in `memory.banks`, and its value.
    pub(super) fn settings(&self) -> Vec<(String, String)> {
        let mut table =
            Table::try_from(self).expect("a platform has only tables, strings and numbers");
        spell_out_defaults(&mut table);
        let setting = |field: Field| {
            let path = field.table.into_iter().chain([field.name]);
            (path.collect::<Vec<_>>().join("."), field.value.to_string())
        };
        fields(&mut table).into_iter().map(setting).collect()
    }
}

fn apply(platform: &Platform, setting: &str) -> Result<Platform, String> {
    let (key, text) = setting.split_once('=').ok_or("write it as KEY=VALUE")?;
    let key = key.trim();
    let text = text.trim();
    let mut platform = platform.clone();
    match key.split_once('.') {
        None if key == "memory" => {
            platform.memory = memory_of(text.trim_matches('"'))?;
            return Ok(platform);
        }
        None if key == "units" => {
            platform.choose_units(text.trim_matches('"'))?;
            return Ok(platform);
        }
        Some(("histogram", _)) if platform.histogram.is_empty() => {
            platform.histogram.push(Default::default());
        }
        Some(("traffic", _)) if platform.traffic.is_empty() => {
            platform.traffic.push(Default::default());
        }
        _ => {}
    }
    let mut table = Table::try_from(&platform).map_err(|error| error.to_string())?;
    spell_out_defaults(&mut table);
    let mut fields = fields(&mut table);
    if !fields.iter().any(|field| field.is_named(key)) {
        let mut names: Vec<_> = fields.iter().map(|field| field.name).collect();
        names.push("units");
        names.sort_unstable();
        names.dedup();
        return Err(format!(
            "the platform has no `{key}`; its keys are {}",
            names.join(", ")
        ));
    }
    for field in fields.iter_mut().filter(|field| field.is_named(key)) {
        // A shell takes the quotes off a string, so they are optional.
        let parsed = text.parse::<Value>().ok();
        let parsed = parsed.filter(|new| new.is_str() || !field.value.is_str());
        *field.value = parsed.unwrap_or_else(|| text.into());
    }
    let mut changed = from_table(table)?;
    // A table cannot hold the units' functions.
    for (new, old) in changed.units.iter_mut().zip(platform.units) {
        new.function = old.function;
    }
    Ok(changed)
}

/// These are written only if they are set, so that other platforms stay as the first release has them.
fn spell_out_defaults(platform: &mut Table) {
    let tables = platform.get_mut("nyuzi").and_then(Value::as_array_mut);
    for nyuzi in tables.into_iter().flatten().filter_map(Value::as_table_mut) {
        nyuzi.entry("relaxed_math").or_insert(false.into());
        nyuzi.entry("seed").or_insert(0.into());
    }
}

struct Field<'a> {
    table: Option<&'a str>,
    index: Option<usize>,
    name: &'a str,
    value: &'a mut Value,
}

impl Field<'_> {
    fn is_named(&self, key: &str) -> bool {
        let in_table = |table| self.table == Some(table);
        match key.split('.').collect::<Vec<_>>()[..] {
            // The platform has a name of its own.
            ["name"] => self.name == "name" && self.table.is_none(),
            [name] => name == self.name,
            [table, name] => name == self.name && in_table(table),
            [table, index, name] => {
                let at_index = index.parse().is_ok_and(|index| self.index == Some(index));
                name == self.name && in_table(table) && at_index
            }
            _ => false,
        }
    }
}

/// Every field that may be set.
fn fields(platform: &mut Table) -> Vec<Field<'_>> {
    let mut fields = Vec::new();
    for (key, value) in platform.iter_mut().filter(|(key, _)| *key != "version") {
        let tables = match value {
            Value::Table(table) => vec![(None, table)],
            Value::Array(entries) => (entries.iter_mut().enumerate())
                .filter_map(|(index, entry)| Some((Some(index), entry.as_table_mut()?)))
                .collect(),
            value => {
                fields.push(Field {
                    table: None,
                    index: None,
                    name: key,
                    value,
                });
                continue;
            }
        };
        for (index, inner) in tables {
            let table = Some(key.as_str());
            fields.extend(inner.iter_mut().map(|(name, value)| Field {
                table,
                index,
                name,
                value,
            }));
        }
    }
    fields
}
