//! The aliases that we generate: `_t1` for a source, `_c1` for a result column, `_w1` for a CTE.

use std::fmt::NumBuffer;

use crate::catalog::Catalog;
use crate::guard::tree::{Bound, CteId, Origin, OutputId, SourceId};

#[derive(Debug, Clone)]
pub struct Names {
    prefix: String,
}

impl Names {
    /// Inside a shelter, and in a row filter, the governed table itself.
    pub const SHELTERED: &str = "_row";

    pub fn for_query(bound: &Bound, catalog: &Catalog) -> Self {
        Self::avoiding_columns("_", bound, catalog)
    }

    /// A filter's CTEs and tables can then neither capture the query's nor be captured by them.
    pub fn for_filter(bound: &Bound, catalog: &Catalog) -> Self {
        Self::avoiding_columns("_f", bound, catalog)
    }

    /// Aliases of results and whole rows stand without a qualifier, so no column may share one, a hidden one least.
    fn avoiding_columns(prefix: &str, bound: &Bound, catalog: &Catalog) -> Self {
        let mut names = Self { prefix: prefix.to_owned() };
        let is_taken = |names: &Self| {
            bound.sources.iter().any(|source| {
                let hidden =
                    if let Origin::Table(id) = source.origin { catalog.table(id).columns.as_slice() } else { &[] };
                let mut all =
                    source.columns.iter().map(|column| &*column.name).chain(hidden.iter().map(|column| &*column.name));
                all.any(|name| name.starts_with('_') && names.parse(&name.to_ascii_lowercase()).is_some())
            })
        };
        for attempt in 1.. {
            if !is_taken(&names) {
                break;
            }
            names.prefix = format!("{prefix}{attempt}");
        }
        names
    }

    pub fn push_source(&self, sql: &mut String, id: SourceId) {
        self.push(sql, 't', id.0);
    }

    pub fn push_output(&self, sql: &mut String, id: OutputId) {
        self.push(sql, 'c', id.0);
    }

    pub fn push_cte(&self, sql: &mut String, id: CteId) {
        self.push(sql, 'w', id.0);
    }

    fn push(&self, sql: &mut String, letter: char, index: usize) {
        sql.push_str(&self.prefix);
        sql.push(letter);
        sql.push_str(index.wrapping_add(1).format_into(&mut NumBuffer::new()));
    }

    fn parse(&self, word: &str) -> Option<(&'static str, usize)> {
        let rest = word.strip_prefix(&self.prefix)?;
        ["t", "c", "w"]
            .into_iter()
            .find_map(|letter| Some((letter, rest.strip_prefix(letter)?.parse::<usize>().ok()?.checked_sub(1)?)))
    }

    /// The source that this alias was generated for.
    pub fn source(&self, word: &str, bound: &Bound) -> Option<SourceId> {
        self.parse(word)
            .filter(|&(letter, index)| letter == "t" && index < bound.sources.len())
            .map(|(_, index)| SourceId(index))
    }

    /// An engine's message, with the caller's own names in place of ours.
    pub fn restore(&self, message: &str, bound: &Bound) -> String {
        let is_boundary = |character: char| !character.is_ascii_alphanumeric() && character != '_';
        let mut restored = String::with_capacity(message.len());
        for piece in message.split_inclusive(is_boundary) {
            let word = piece.trim_end_matches(is_boundary);
            let own = self.parse(word).and_then(|(letter, index)| match letter {
                "t" => bound
                    .sources
                    .get(index)
                    .map(|source| if source.name.is_empty() { "subquery" } else { &source.name }),
                "c" => bound.outputs.get(index).map(|output| output.label.as_str()),
                _ => bound.ctes.get(index).map(|cte| cte.name.as_str()),
            });
            restored.extend([own.unwrap_or(word), &piece[word.len()..]]);
        }
        restored
    }
}
