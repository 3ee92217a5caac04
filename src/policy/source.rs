//! The text of a policy, which knows the line of each setting.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use sha2::{Digest, Sha256};
use toml::de::{DeTable, DeValue};

use super::error::Mistake;

#[derive(Default)]
pub struct Source {
    /// `None` for the policy of a bare URL.
    file: Option<PathBuf>,
    text: String,
    /// Worked out for the first mistake, so that a sound policy never pays for it.
    lines: OnceLock<HashMap<Vec<String>, usize>>,
}

impl Source {
    pub fn new(file: &Path, text: &str) -> Self {
        let text = text.trim_prefix('\u{feff}').replace("\r\n", "\n");
        Self { file: Some(file.to_owned()), text, lines: OnceLock::new() }
    }

    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn hash(&self) -> String {
        hex::encode(Sha256::digest(&self.text))
    }

    /// A mistake in the setting that `keys` lead to. In a list, text is its own key, and a table's is its position.
    pub fn mistake(&self, keys: &[&str], message: impl Into<String>) -> Mistake {
        let lines = self.lines.get_or_init(|| self.index_lines());
        let keys: Vec<_> = keys.iter().map(|&key| key.to_owned()).collect();
        let line = (1..=keys.len()).rev().find_map(|length| lines.get(&keys[..length])).copied();
        Mistake { file: self.file.clone(), line, ..Mistake::new(message) }
    }

    pub fn mistake_at(&self, offset: usize, message: impl Into<String>) -> Mistake {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Mistake { file: self.file.clone(), line: Some(line), ..Mistake::new(message) }
    }

    fn index_lines(&self) -> HashMap<Vec<String>, usize> {
        let line_ends: Vec<_> = memchr::memchr_iter(b'\n', self.text.as_bytes()).collect();
        let root = DeValue::Table(DeTable::parse_recoverable(&self.text).0.into_inner());
        let mut lines = HashMap::new();
        let mut pending = vec![(Vec::new(), &root)];
        while let Some((keys, value)) = pending.pop() {
            for (key, offset, child) in children(value) {
                let keys = [keys.as_slice(), &[key]].concat();
                lines.entry(keys.clone()).or_insert(1 + line_ends.partition_point(|&end| end < offset));
                pending.push((keys, child));
            }
        }
        lines
    }
}

fn children<'a, 'text>(value: &'a DeValue<'text>) -> Vec<(String, usize, &'a DeValue<'text>)> {
    match value {
        DeValue::Table(table) => {
            table.iter().map(|(key, child)| (key.get_ref().to_string(), key.span().start, child.get_ref())).collect()
        }
        DeValue::Array(items) => items
            .iter()
            .enumerate()
            .map(|(position, item)| {
                let key = item.get_ref().as_str().map_or_else(|| position.to_string(), str::to_owned);
                (key, item.span().start, item.get_ref())
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// The text may hold passwords.
impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Source").field("file", &self.file).finish_non_exhaustive()
    }
}
