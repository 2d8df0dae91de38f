//! The `[config]` and `[test]` sections of a file.

#[derive(Clone, Default)]
pub(crate) struct Section(Vec<(String, String)>);

impl Section {
    pub(crate) fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |pair| pair.0 == key)
            .map(|pair| pair.1.as_str())
    }

    pub(crate) fn get<'a>(&'a self, key: &'a str) -> Option<&'a str> {
        self.all(key).last()
    }
}

pub(crate) struct Description {
    pub(crate) config: Section,
    /// Each starts as a copy of the configuration.
    pub(crate) tests: Vec<Section>,
}

impl Description {
    pub(crate) fn parse(text: &str) -> Self {
        let comment = text
            .split_once("/*!")
            .and_then(|(_, rest)| rest.split_once("!*/"));
        let lines = comment.map_or(text, |(inside, _)| inside).lines();
        let lines = Vec::from_iter(lines.map(|line| line.split('#').next().unwrap_or("").trim()));
        let (mut config, mut tests) = (Section::default(), Vec::new());
        for line in lines.join("\n").replace("\\\n", " ").lines() {
            if line == "[test]" {
                tests.push(config.clone());
            } else if let Some((key, value)) = line.split_once(':') {
                tests
                    .last_mut()
                    .unwrap_or(&mut config)
                    .0
                    .push((key.trim().into(), value.trim().into()));
            }
        }
        Self { config, tests }
    }

    /// Why it is no test of OpenCL 1.2 on buffers, if it is none.
    pub(crate) fn reason_to_skip(&self) -> Option<&'static str> {
        let too_large = |size: &str| {
            size.split_whitespace()
                .any(|side| side.parse().is_ok_and(|side: u64| side > 1024))
        };
        match () {
            () if self.config.get("need_image_support").is_some() => Some("images"),
            () if self.config.get("clc_version_min") == Some("20") => Some("OpenCL 2.0"),
            () if self.config.get("device_regex").is_some() => Some("for one vendor's devices"),
            () if self
                .tests
                .iter()
                .any(|test| test.get("local_size").is_some_and(too_large)) =>
            {
                Some("a work-group beyond the limit")
            }
            () => None,
        }
    }
}
