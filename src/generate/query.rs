//! Queries: CTEs, set operations, select lists, grouping and limits.

use super::Writer;
use super::scope::{Column, Joined, Kind, Relation, Scope, Term};
use crate::dialect::Dialect;

/// What a query's place asks of its columns.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Outermost,
    /// Any columns with different names.
    Table,
    Kinds(&'a [Kind]),
    /// One column and at most one row.
    Scalar(Kind),
    /// One column and, since MySQL takes none under IN, no LIMIT.
    List(Kind),
}

impl Writer {
    pub(super) fn query(&mut self, outer: &Scope, shape: Shape) -> Relation {
        self.nested("query", 10, |writer, form| {
            let tables = writer.tables.clone();
            let with = if form >= 8 { writer.with(matches!(shape, Shape::Outermost)) } else { String::new() };
            let is_compound = matches!(form, 6..=8) && !matches!(shape, Shape::Scalar(_));
            let mut query =
                if is_compound { writer.set_operation(outer, shape) } else { writer.select(outer, shape, true) };
            writer.tables = tables;
            query.sql.insert_str(0, &with);
            query
        })
    }

    fn with(&mut self, is_outermost: bool) -> String {
        // Where an inner CTE shadows a name, MySQL lets it shadow that name outside its query too.
        let may_shadow = is_outermost || !self.dialect.is_mysql_family();
        // MariaDB loses sight of an outer CTE in an inner one that is read twice.
        if self.dialect == Dialect::MariaDb && !is_outermost {
            return String::new();
        }
        let shadowed =
            self.sometimes(2, |writer| writer.choices.pick_any(writer.tables.iter().map(|table| table.name.clone())));
        let name = shadowed.flatten().filter(|_| may_shadow).unwrap_or_else(|| format!("w{}", self.depth));
        let is_recursive = self.choices.one_in(6);
        // Here the name already means the CTE in its own body.
        if is_recursive || self.dialect == Dialect::Sqlite {
            self.tables.retain(|table| table.sql != name);
        }
        let (sql, columns) = if is_recursive { self.recursive_cte(&name) } else { self.plain_cte(&name) };
        self.tables.retain(|table| table.sql != name);
        // First and several times, so that it is likely to be read.
        self.tables.splice(0..0, vec![Relation { sql: name.clone(), name, columns }; 3]);
        sql
    }

    fn plain_cte(&mut self, name: &str) -> (String, Vec<Column>) {
        let body = self.query(&Scope::default(), Shape::Table);
        let hint = self.choices.pick(&["", "", "MATERIALIZED ", "NOT MATERIALIZED "]);
        let hint = if self.dialect.is_mysql_family() { "" } else { hint };
        (format!("WITH {name} AS {hint}({}) ", body.sql), body.columns)
    }

    fn recursive_cte(&mut self, name: &str) -> (String, Vec<Column>) {
        let start = self.select(&Scope::default(), Shape::Kinds(&[Kind::Integer]), false).sql;
        let step = format!("SELECT n + 1 FROM {name} WHERE n BETWEEN 0 AND 3");
        let column = Column { name: "n".into(), kind: Kind::Integer, is_key: false };
        (format!("WITH RECURSIVE {name} (n) AS ({start} UNION {step}) "), vec![column])
    }

    fn set_operation(&mut self, outer: &Scope, shape: Shape) -> Relation {
        let kinds = match shape {
            Shape::Kinds(kinds) => kinds.to_vec(),
            Shape::Scalar(kind) | Shape::List(kind) => vec![kind],
            Shape::Outermost | Shape::Table => self.kinds(),
        };
        let mut query = self.select(outer, Shape::Kinds(&kinds), false);
        for _ in 0..=usize::from(self.choices.one_in(4)) {
            let operator = self.choices.pick(&["UNION ALL", "UNION", "UNION ALL", "EXCEPT", "INTERSECT"]);
            query.sql += &format!(" {operator} {}", self.select(outer, Shape::Kinds(&kinds), false).sql);
        }
        query.sql += &self.ending(shape, None, kinds.len());
        query
    }

    fn kinds(&mut self) -> Vec<Kind> {
        (0..=self.choices.below(3)).map(|_| self.choices.pick(&Kind::COMPARABLE)).collect()
    }

    fn select(&mut self, outer: &Scope, shape: Shape, has_ending: bool) -> Relation {
        let from = self.from(outer);
        let mut scope = outer.enter(&from);
        let mut clauses = if from.sql.is_empty() { String::new() } else { format!(" FROM {}", from.sql) };
        if !from.sql.is_empty() {
            clauses.extend(self.sometimes(2, |writer| format!(" WHERE {}", writer.conjunction(&scope))));
            clauses.extend(self.sometimes(4, |writer| writer.grouping(&from, &mut scope)));
        }
        // The two together crash MySQL.
        let is_distinct =
            self.choices.one_in(8) && !(self.dialect == Dialect::MySql && clauses.contains("WITH ROLLUP"));
        // MySQL takes no window in a set operation under IN.
        scope.allows_windows = self.choices.one_in(4) && (has_ending || self.dialect != Dialect::MySql);
        let outer_windows = std::mem::take(&mut self.windows);
        let (items, columns) = self.select_list(&from, &scope, shape);
        let windows = std::mem::replace(&mut self.windows, outer_windows).into_iter();
        let windows: Vec<_> = windows.filter_map(|(clauses, name)| Some(format!("{} AS ({clauses})", name?))).collect();
        if self.dialect.is_mysql_family() && scope.ungrouped.is_none() && !scope.allows_windows {
            // Here HAVING needs no groups, and sees the columns that are selected.
            let own = scope.own.iter().filter(|term| term.source.is_some() && items.contains(&term.sql()));
            let selected = Scope { own: own.cloned().collect(), ..Scope::default() };
            if !selected.own.is_empty() {
                clauses.extend(self.sometimes(4, |writer| format!(" HAVING {}", writer.conjunction(&selected))));
            }
        }
        if !windows.is_empty() {
            clauses += &format!(" WINDOW {}", windows.join(", "));
        }
        let mut sql = format!("SELECT {}{}{clauses}", if is_distinct { "DISTINCT " } else { "" }, items.join(", "));
        if has_ending {
            sql += &self.ending(shape, (!is_distinct).then_some(&scope), columns.len());
        }
        Relation { sql, name: String::new(), columns }
    }

    /// GROUP BY and HAVING. Narrows `scope` to what may be read after them.
    fn grouping(&mut self, from: &Joined, scope: &mut Scope) -> String {
        let rows = std::mem::take(&mut scope.own);
        let comparable = || rows.iter().filter(|term| term.column.kind != Kind::Other).cloned();
        let mut keys: Vec<Term> =
            (0..self.choices.below(3)).filter_map(|_| self.choices.pick_any(comparable())).collect();
        scope.own = keys.clone();
        // A table's primary key stands for all its columns.
        if let Some(source) = self.sometimes(4, |writer| writer.choices.pick(&from.sources)) {
            let terms = rows.iter().filter(|term| term.source.as_ref() == Some(&source.name)).cloned();
            keys.extend(terms.clone().filter(|term| term.column.is_key));
            scope.own.extend(terms.filter(|_| source.columns.iter().any(|column| column.is_key)));
        }
        scope.ungrouped = Some(rows.clone());
        if keys.is_empty() {
            return String::new();
        }
        let mut list = keys.iter().map(Term::sql).collect::<Vec<_>>().join(", ");
        if self.dialect == Dialect::Postgres && self.choices.one_in(4) {
            let totalled: Vec<_> =
                (0..=self.choices.below(2)).filter_map(|_| self.choices.pick_any(comparable())).collect();
            let terms = totalled.iter().map(Term::sql).collect::<Vec<_>>().join(", ");
            list = match self.choices.pick(&["ROLLUP", "CUBE", ""]) {
                "" => format!("GROUPING SETS (({list}), ({list}, {terms}))"),
                word => format!("{list}, {word} ({terms})"),
            };
            scope.own.extend(totalled);
        } else if self.dialect.is_mysql_family() && self.choices.one_in(6) {
            list += " WITH ROLLUP";
            // A total has no key.
            scope.own = keys.clone();
        }
        // MySQL's HAVING knows only the keys themselves, and loses one that shares its name with another.
        let names: Vec<_> = keys.iter().map(|key| key.column.name.clone()).collect();
        keys.retain(|key| names.iter().filter(|name| **name == key.column.name).count() == 1);
        let scope = if self.dialect.is_mysql_family() { &Scope { own: keys, ..scope.clone() } } else { &*scope };
        let having = self.sometimes(2, |writer| format!(" HAVING {}", writer.conjunction(scope))).unwrap_or_default();
        format!(" GROUP BY {list}{having}")
    }

    fn select_list(&mut self, from: &Joined, scope: &Scope, shape: Shape) -> (Vec<String>, Vec<Column>) {
        let kinds = match shape {
            Shape::Kinds(kinds) => kinds.to_vec(),
            Shape::Scalar(kind) | Shape::List(kind) => vec![kind],
            Shape::Outermost | Shape::Table => match self.sometimes(3, |writer| writer.star(from, shape)).flatten() {
                Some((star, columns)) if scope.ungrouped.is_none() => return (vec![star], columns),
                _ => self.kinds(),
            },
        };
        // With no GROUP BY, only an aggregate makes one group of the rows.
        let needs_aggregate = scope.ungrouped.is_some() && scope.own.is_empty();
        let (mut items, mut columns) = (Vec::new(), Vec::<Column>::new());
        for (place, kind) in kinds.into_iter().enumerate() {
            let value =
                if needs_aggregate && place == 0 { self.aggregate(scope, kind) } else { self.value(scope, kind) };
            // An alias is often the name of a column, its own or another.
            let names = from.columns.iter().map(|column| &column.name);
            let own = scope.own.iter().find(|term| term.sql() == value).map(|term| term.column.name.clone());
            let borrowed = self.sometimes(4, |writer| writer.choices.pick_any(names).cloned()).flatten();
            // MySQL's HAVING may take such an alias for a key of that name.
            let borrowed = borrowed.filter(|_| !self.dialect.is_mysql_family() || scope.ungrouped.is_none());
            // MariaDB's windows may take it for the column that they sort by.
            let borrowed = borrowed.filter(|_| self.dialect != Dialect::MariaDb || !value.contains(" OVER "));
            let is_free = |name: &String| columns.iter().all(|column| column.name != *name);
            let name = borrowed.or(own.clone()).filter(is_free).unwrap_or_else(|| format!("v{}_{place}", self.depth));
            items.push(if own.as_ref() == Some(&name) { value } else { format!("{value} AS {name}") });
            columns.push(Column { name, kind, is_key: false });
        }
        (items, columns)
    }

    fn star(&mut self, from: &Joined, shape: Shape) -> Option<(String, Vec<Column>)> {
        // SQLite numbers the namesakes in such a join, so an outer query would not find them.
        if self.dialect == Dialect::Sqlite && from.has_group && !matches!(shape, Shape::Outermost) {
            return None;
        }
        let source = self.choices.pick_any(&from.sources)?;
        let has_namesakes = from.columns.iter().any(|column| from.sole(&column.name).is_none());
        let (sql, columns) = if self.choices.one_in(3) || (has_namesakes && !matches!(shape, Shape::Outermost)) {
            (format!("{}.*", source.name), &source.columns)
        } else {
            ("*".to_owned(), &from.columns)
        };
        Some((sql, columns.iter().map(|column| Column { is_key: false, ..column.clone() }).collect()))
    }

    /// ORDER BY and LIMIT. The order ends with every column, so rows that tie are the same.
    fn ending(&mut self, shape: Shape, scope: Option<&Scope>, columns: usize) -> String {
        let write = |writer: &mut Self| {
            let first = writer.sometimes(2, |writer| {
                let sortable = scope.iter().flat_map(|scope| &scope.own).filter(|term| term.column.kind != Kind::Other);
                writer.choices.pick_any(sortable).map(Term::sql)
            });
            let terms = first.flatten().into_iter().chain((1..=columns).map(|position| position.to_string()));
            let terms: Vec<_> = terms.map(|term| term + writer.choices.pick(&["", " DESC"])).collect();
            let limit = match shape {
                Shape::Scalar(_) => " LIMIT 1",
                _ => writer.choices.pick(&[" LIMIT 3", " LIMIT 1", " LIMIT 4 OFFSET 1", ""]),
            };
            format!(" ORDER BY {}{limit}", terms.join(", "))
        };
        match shape {
            Shape::List(_) => String::new(),
            Shape::Scalar(_) if scope.is_some_and(|scope| scope.ungrouped.is_some() && scope.own.is_empty()) => {
                String::new()
            }
            Shape::Scalar(_) => write(self),
            _ => self.sometimes(3, write).unwrap_or_default(),
        }
    }
}
