//! FROM: tables, derived tables and joins.

use super::Writer;
use super::query::Shape;
use super::scope::{Column, Joined, Kind, Relation, Scope};
use crate::dialect::Dialect;

impl Writer {
    /// Empty once the query has enough sources.
    pub(super) fn from(&mut self, outer: &Scope) -> Joined {
        let Some(mut from) = self.source(outer, &Joined::default(), &[]) else { return Joined::default() };
        while from.sources.len() < 3 {
            match self.sometimes(2 + from.sources.len() / 2, |writer| writer.join(outer, &from, &[])).flatten() {
                Some(joined) => from = joined,
                None => break,
            }
        }
        from
    }

    /// `taken` are the other sources of the same FROM, beyond `left`.
    fn source(&mut self, outer: &Scope, left: &Joined, taken: &[Relation]) -> Option<Joined> {
        self.sources_left = self.sources_left.checked_sub(1)?;
        let mut source = self.nested("source", 6, |writer, form| match form {
            4 if matches!(writer.dialect, Dialect::Postgres | Dialect::MySql) && !left.sources.is_empty() => {
                Some(writer.derived("LATERAL ", &outer.enter(left).beside(taken)))
            }
            // MariaDB's derived tables see no outer query.
            4 | 5 if writer.dialect == Dialect::MariaDb => Some(writer.derived("", &Scope::default())),
            4 | 5 => Some(writer.derived("", outer)),
            _ => writer.choices.pick_any(&writer.tables).cloned(),
        })?;
        // Aliases repeat those of outer queries, and the names of other tables.
        let alias = match self.choices.below(6) {
            0 | 1 => source.name.clone(),
            2 => self.choices.pick_any(&self.tables).map_or_default(|table| table.name.clone()),
            _ => self.choices.pick(&["p", "q", "r"]).to_owned(),
        };
        let is_taken = alias.is_empty() || left.sources.iter().chain(taken).any(|other| other.name == alias);
        let alias = if is_taken { format!("s{}_{}", self.depth, self.sources_left) } else { alias };
        if alias != source.name {
            source = Relation { sql: format!("{} {alias}", source.sql), name: alias, columns: source.columns };
        }
        Some(Joined {
            sql: source.sql.clone(),
            columns: source.columns.clone(),
            sources: vec![source],
            has_group: false,
        })
    }

    fn derived(&mut self, prefix: &str, outer: &Scope) -> Relation {
        let query = self.query(outer, Shape::Table);
        Relation { sql: format!("{prefix}({})", query.sql), ..query }
    }

    fn join(&mut self, outer: &Scope, left: &Joined, taken: &[Relation]) -> Option<Joined> {
        let mut right = self.source(outer, left, taken)?;
        let is_lateral = right.sql.starts_with("LATERAL ");
        if taken.is_empty() && !is_lateral {
            let group = self.sometimes(8, |writer| writer.join(outer, &right, &left.sources)).flatten();
            right = group.map_or(right, |group| Joined { sql: format!("({})", group.sql), has_group: true, ..group });
        }
        let kind = match self.choices.pick(&[
            "JOIN",
            "LEFT JOIN",
            "JOIN",
            "LEFT JOIN",
            "RIGHT JOIN",
            "FULL JOIN",
            "CROSS JOIN",
        ]) {
            "RIGHT JOIN" | "FULL JOIN" if is_lateral => "JOIN",
            "FULL JOIN" if self.dialect.is_mysql_family() => "RIGHT JOIN",
            kind => kind,
        };
        let mut joined = Joined {
            sql: String::new(),
            sources: [&left.sources[..], &right.sources].concat(),
            columns: [&left.columns[..], &right.columns].concat(),
            has_group: left.has_group || right.has_group,
        };
        let (words, condition) = match self.sometimes(4, |writer| writer.using(left, &right)).flatten() {
            _ if kind == "CROSS JOIN" => (kind.to_owned(), String::new()),
            Some((merged, is_natural)) => {
                let names: Vec<&str> = merged.iter().map(|column| column.name.as_str()).collect();
                joined.columns.retain(|column| !names.contains(&column.name.as_str()));
                let using = format!(" USING ({})", names.join(", "));
                joined.columns.splice(0..0, merged);
                if is_natural { (format!("NATURAL {kind}"), String::new()) } else { (kind.to_owned(), using) }
            }
            None => (kind.to_owned(), format!(" ON {}", self.on(outer.enter(&joined), left, &right))),
        };
        joined.sql = format!("{} {words} {}{condition}", left.sql, right.sql);
        Some(joined)
    }

    /// The columns to join on, and whether NATURAL says the same.
    fn using(&mut self, left: &Joined, right: &Joined) -> Option<(Vec<Column>, bool)> {
        let shared = left.columns.iter().filter(|column| right.columns.iter().any(|other| other.name == column.name));
        let fits = |column: &&Column| {
            let is_sole = |side: &Joined| side.sole(&column.name).is_some_and(|sole| sole.kind == column.kind);
            column.kind != Kind::Other && is_sole(left) && is_sole(right)
        };
        let merged = |column: &Column| Column { is_key: false, ..column.clone() };
        if self.choices.one_in(3) && shared.clone().all(|column| fits(&column)) {
            return Some((shared.map(merged).collect(), true));
        }
        Some((vec![merged(self.choices.pick_any(shared.filter(fits))?)], false))
    }

    /// Starts with an equality of the two sides, which PostgreSQL's FULL JOIN needs.
    fn on(&mut self, mut scope: Scope, left: &Joined, right: &Joined) -> String {
        // SQLite's ON also sees the sources that follow, which would make a bare name ambiguous.
        if self.dialect == Dialect::Sqlite {
            scope.own.retain(|term| term.source.is_some());
            scope.outer.retain(|term| term.source.is_some());
        }
        let kind = self.choices.pick(&[Kind::Integer, Kind::Integer, Kind::Integer, Kind::Text]);
        let [left, right] = [left, right].map(|side| {
            let terms = side.terms().into_iter().filter(|term| term.source.is_some() && term.column.kind == kind);
            self.choices.pick_any(terms).map(|term| term.sql())
        });
        let equality = left.zip(right).map_or("TRUE".to_owned(), |(left, right)| format!("{left} = {right}"));
        let more = self.sometimes(3, |writer| format!(" AND {}", writer.condition(&scope)));
        equality + &more.unwrap_or_default()
    }
}
