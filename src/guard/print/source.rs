//! The entries of FROM, and references to their columns.

use super::{Names, Printer};
use crate::catalog::{Table, TypeKind};
use crate::dialect::Dialect;
use crate::guard::dialect::SQLITE_SERIES_FUNCTION;
use crate::guard::tree::{
    Body, Call, ColumnRef, Expr, IndexHint, Join, JoinKind, Origin, OutputId, Query, Relation, Shelter, Source,
    SourceId, SourceInfo, SourceKind, Stored, TableCall, TableOptions,
};

impl Printer<'_> {
    pub(super) fn relation(&mut self, relation: &Relation) {
        match relation {
            Relation::Source(source) => self.source(source),
            Relation::Group(inner, _) => self.parenthesized(|printer| printer.relation(inner)),
            Relation::Join(join) if join.needs_key => self.keyed_full_join(join),
            Relation::Join(join) => {
                self.relation(&join.left);
                self.push(match join.kind {
                    JoinKind::Inner => " JOIN ",
                    JoinKind::Cross => " CROSS JOIN ",
                    JoinKind::Straight => " STRAIGHT_JOIN ",
                    JoinKind::Left => " LEFT JOIN ",
                    JoinKind::Right => " RIGHT JOIN ",
                    JoinKind::Full => " FULL JOIN ",
                });
                self.relation(&join.right);
                self.clause(" ON ", &join.on);
            }
        }
    }

    fn keyed_full_join(&mut self, join: &Join) {
        // No other join has this source first on its right.
        let mut stem = String::new();
        self.names.push_source(&mut stem, join.right.sources()[0].id);
        self.separated(" FULL JOIN ", [(&join.left, "left"), (&join.right, "right")], |printer, (relation, side)| {
            printer.push("(");
            printer.relation(relation);
            printer.push(&format!(" CROSS JOIN (SELECT 1 AS one) AS {stem}_{side})"));
        });
        self.push(&format!(" ON {stem}_left.one = {stem}_right.one AND "));
        self.parenthesized(|printer| printer.clause("", &join.on));
    }

    /// The shelters that stand in WITH, each under its source's alias. Returns whether there are any.
    pub(super) fn hoisted_shelters(&mut self) -> bool {
        let bound = self.bound;
        let hoisted = bound.sources.iter().enumerate().filter_map(|(id, info)| {
            let Origin::Table(table) = info.origin else { return None };
            Some((SourceId(id), table, info.shelter.as_ref().filter(|shelter| shelter.is_hoisted)?))
        });
        let start = self.sql.len();
        self.list(hoisted, |printer, (id, table, shelter)| {
            let Some(SourceKind::Named(_, options)) = printer.definitions().source(id).map(|source| &source.kind)
            else {
                return printer.is_unbound = true;
            };
            printer.source_alias(id);
            printer.push(" AS ");
            printer.parenthesized(|printer| printer.shelter(printer.catalog.table(table), id, options, shelter));
        });
        self.sql.len() > start
    }

    fn source(&mut self, source: &Source) {
        let Some(info) = self.bound.sources.get(source.id.0) else { return self.is_unbound = true };
        match (&source.kind, info.origin, &info.shelter) {
            (SourceKind::Named(_, options), Origin::Table(id), None) => {
                return self.table(self.catalog.table(id), source.id, options);
            }
            (SourceKind::Named(..), Origin::Table(_), Some(shelter)) if shelter.is_hoisted => {
                self.source_alias(source.id)
            }
            (SourceKind::Named(_, options), Origin::Table(id), Some(shelter)) => {
                self.parenthesized(|printer| printer.shelter(printer.catalog.table(id), source.id, options, shelter));
            }
            (SourceKind::Named(..), Origin::Cte(id), _) => self.names.push_cte(&mut self.sql, id),
            (SourceKind::Derived { query, lateral }, Origin::Derived, _) => {
                self.push(if *lateral { "LATERAL " } else { "" });
                self.parenthesized(|printer| printer.derived(query, info));
            }
            (SourceKind::Functions { calls, ordinality }, Origin::Function, _) => self.functions(calls, *ordinality),
            _ => self.is_unbound = true,
        }
        self.push(" AS ");
        self.source_alias(source.id);
        let lists_values =
            matches!(&source.kind, SourceKind::Derived { query, lateral: _ } if starts_with_values(query));
        let has_list = match self.dialect {
            Dialect::Postgres => lists_values || info.whole_row || info.origin == Origin::Function,
            Dialect::MySql => lists_values,
            Dialect::Sqlite | Dialect::MariaDb => false,
        };
        if has_list {
            self.column_list(source.id);
        }
    }

    fn column_list(&mut self, source: SourceId) {
        let columns = self.bound.source(source).columns.iter().enumerate();
        let mut listed =
            columns.filter(|(_, column)| !matches!(column.stored, Stored::Whole | Stored::System(_))).peekable();
        if listed.peek().is_some() {
            self.parenthesized(|printer| {
                printer.list(listed, |printer, (column, _)| printer.column_name(source, column))
            });
        }
    }

    /// SQLite and MariaDB take no list of names for the columns of VALUES. SQLite gets them from a CTE. MariaDB, whose
    /// inner CTEs cannot read outer ones, gets them from a first arm with no rows.
    fn derived(&mut self, query: &Query, info: &SourceInfo) {
        if !starts_with_values(query) || matches!(self.dialect, Dialect::Postgres | Dialect::MySql) {
            return self.query(query);
        }
        let output = |stored| if let Stored::Output(output) = stored { Some(output) } else { None };
        let outputs: Vec<_> = info.columns.iter().filter_map(|column| output(column.stored)).collect();
        if self.dialect == Dialect::MariaDb {
            return self.query_with_head(query, |printer| {
                printer.push("SELECT ");
                printer.list(outputs, |printer, output| {
                    printer.push("NULL AS ");
                    printer.output(output);
                });
                printer.push(" FROM DUAL WHERE FALSE UNION ALL ");
            });
        }
        self.push("WITH _values");
        self.output_list(&outputs);
        self.push(" AS ");
        self.parenthesized(|printer| printer.query(query));
        self.push(" SELECT * FROM _values");
    }

    fn functions(&mut self, calls: &[TableCall], ordinality: bool) {
        if let (Dialect::Sqlite, [TableCall { call, definitions: _ }]) = (self.dialect, calls)
            && call.name().eq_ignore_ascii_case("generate_series")
            && matches!(call.arguments().count(), 2 | 3)
        {
            return self.sqlite_series(call);
        }
        let is_plain = matches!(calls, [only] if only.definitions.is_empty());
        self.push(if is_plain { "" } else { "ROWS FROM (" });
        self.list(calls, |printer, TableCall { call, definitions }| {
            printer.call(call);
            if !definitions.is_empty() {
                printer.push(" AS (");
                printer.list(definitions, |printer, (name, type_name)| {
                    printer.identifier(&name.text);
                    printer.push(" ");
                    printer.type_name(type_name);
                });
                printer.push(")");
            }
        });
        self.sql.extend([if is_plain { "" } else { ")" }, if ordinality { " WITH ORDINALITY" } else { "" }]);
    }

    fn sqlite_series(&mut self, call: &Call) {
        // Each level of nesting triples the text.
        const LONGEST_SQL: usize = 1 << 20;
        let start = self.sql.len();
        self.list(call.arguments(), |printer, argument| printer.expr(argument));
        self.push(if call.arguments().count() == 2 { ", 1" } else { "" });
        let arguments = self.sql.split_off(start);
        if start + arguments.len() > LONGEST_SQL {
            return self.is_unbound = true;
        }
        let places = [0, 1, 2].map(|place| format!("{SQLITE_SERIES_FUNCTION}({place}, {arguments})"));
        self.sql.extend(["generate_series(", &places.join(", "), ")"]);
    }

    fn table(&mut self, table: &Table, source: SourceId, options: &TableOptions) {
        let TableOptions { only, partitions, index_hints, sample, arguments } = options;
        self.push(if *only { "ONLY " } else { "" });
        self.separated(".", [&table.schema, &table.name], |printer, name| printer.identifier(name));
        if !arguments.is_empty() {
            self.exprs_in_parentheses(arguments);
        }
        if !partitions.is_empty() {
            self.push(" PARTITION ");
            self.parenthesized(|printer| printer.list(partitions, |printer, name| printer.identifier(&name.text)));
        }
        self.push(" AS ");
        self.source_alias(source);
        // SQLite takes one hint, so there a filter's own gives way.
        let ours = &self.bound.source(source).index_hint;
        let written = if self.dialect == Dialect::Sqlite && ours.is_some() { &[] } else { index_hints.as_slice() };
        written.iter().chain(ours).for_each(|hint| self.index_hint(hint));
        if let Some(sample) = sample {
            self.sql.extend([" TABLESAMPLE ", sample.method]);
            self.parenthesized(|printer| printer.expr(&sample.percent));
            if let Some(seed) = &sample.seed {
                self.push(" REPEATABLE");
                self.parenthesized(|printer| printer.literal(seed));
            }
        }
    }

    fn index_hint(&mut self, hint: &IndexHint) {
        let has_list = self.dialect.is_mysql_family();
        self.sql.extend([" ", hint.words, " ", hint.purpose, if has_list { " (" } else { "" }]);
        self.list(&hint.indexes, |printer, index| printer.identifier(index));
        self.push(if has_list { ")" } else { "" });
    }

    fn shelter(&mut self, table: &Table, source: SourceId, options: &TableOptions, shelter: &Shelter) {
        let (outside, start) = (self.sheltered.replace(source), self.sql.len());
        let used: Vec<_> = self.bound.source(source).read_columns().collect();
        // PostgreSQL has rows of no columns, and a whole row must have no more than it should.
        self.push(if used.is_empty() && self.dialect != Dialect::Postgres { "SELECT 1" } else { "SELECT " });
        let has_columns = !used.is_empty();
        self.list(used, |printer, column| {
            let name = stored_name(table, column.stored).unwrap_or(&column.name);
            let plain = format!("{}.{}", Names::SHELTERED, printer.dialect.identifier(name));
            match column.stored {
                Stored::Table { position, mask: Some(mask) } => {
                    printer.masked(&plain, &table.columns[position], mask, source)
                }
                Stored::Table { position, mask: None }
                    if printer.hides_statistics(shelter, table.columns[position].kind) =>
                {
                    printer.sql.extend(["coalesce(", &plain, ")"]);
                }
                _ => printer.push(&plain),
            }
            printer.push(" AS ");
            printer.identifier(name);
        });
        if shelter.has_typed_row {
            // The cast fails if the table has gained a column, which a rule might hide.
            self.push(if has_columns { ", CAST(ROW(" } else { "CAST(ROW(" });
            self.list(&table.columns, |printer, column| {
                printer.sql.extend([Names::SHELTERED, "."]);
                printer.identifier(&column.name);
            });
            self.push(") AS ");
            self.separated(".", [&table.schema, &table.name], |printer, name| printer.identifier(name));
            self.push(") AS ");
            self.names.push_source(&mut self.sql, source);
        }
        self.push(" FROM ");
        self.table(table, source, options);
        self.shelter_conditions(table, shelter);
        if shelter.fenced {
            self.sql.extend([self.no_limit(), " OFFSET 0"]);
        }
        self.sheltered = outside;
        if self.is_for_plan {
            self.name_sheltered(source, start);
        }
    }

    /// A filter is text already, so this works on text. It only lengthens a word, which cannot change how SQL is split.
    fn name_sheltered(&mut self, source: SourceId, start: usize) {
        let mut alias = String::new();
        self.names.push_source(&mut alias, source);
        let renamed = [(" AS ", ""), ("", ".")].iter().fold(self.sql.split_off(start), |sql, (before, after)| {
            let name = Names::SHELTERED;
            sql.replace(&format!("{before}{name}{after}"), &format!("{before}{alias}{name}{after}"))
        });
        self.push(&renamed);
    }

    /// PostgreSQL's planner tries the caller's operators on a column's commonest values, filtered rows' included, and
    /// even through the fence. The operators of these kinds cannot fail, and joins need their statistics.
    fn hides_statistics(&self, shelter: &Shelter, kind: TypeKind) -> bool {
        use TypeKind::{Boolean, Date, Integer, Timestamp, Uuid};
        self.dialect == Dialect::Postgres
            && shelter.fenced
            && !matches!(kind, Integer | Boolean | Uuid | Date | Timestamp)
    }

    fn shelter_conditions(&mut self, table: &Table, shelter: &Shelter) {
        let mut keyword = " WHERE (";
        let mut condition = |printer: &mut Self, print: &dyn Fn(&mut Self)| {
            printer.push(std::mem::replace(&mut keyword, " AND ("));
            print(printer);
            printer.push(")");
        };
        shelter.filter.iter().for_each(|filter| condition(self, &|printer| printer.push(filter.sql())));
        shelter.copies.iter().for_each(|copy| condition(self, &|printer| printer.expr(copy)));
        for &position in &shelter.touched {
            let column = self.dialect.identifier(&table.columns[position].name);
            condition(self, &|printer| printer.sql.extend(["typeof(", Names::SHELTERED, ".", &column, ") <> ''"]));
        }
    }

    pub(super) fn source_alias(&mut self, source: SourceId) {
        if self.sheltered == Some(source) {
            self.push(Names::SHELTERED)
        } else {
            self.names.push_source(&mut self.sql, source)
        }
    }

    /// SQLite gives it the affinity and collation of its first column, which a call would lose. A subquery has the
    /// value of its first row, and the affinity of its last arm.
    pub(super) fn merged_column(&mut self, call: &Call) {
        let Some(first) = call.arguments().find_map(Expr::as_column) else { return self.is_unbound = true };
        let stored = self.definitions().traced(first).ok().and_then(|column| self.bound.table_column(column));
        let collation = stored.map(|(table, position)| self.catalog.table(table).columns[position].sqlite_collation());
        self.push("((SELECT coalesce(");
        self.list(call.arguments(), Self::expr);
        self.push(") UNION ALL SELECT ");
        self.column(first);
        self.push(")");
        self.sql.extend(collation.filter(|&name| name != "BINARY").into_iter().flat_map(|name| [" COLLATE ", name]));
        self.push(")");
    }

    pub(super) fn whole_row(&mut self, source: SourceId) {
        self.source_alias(source);
        if self.bound.source(source).shelter.as_ref().is_some_and(|shelter| shelter.has_typed_row) {
            self.push(".");
            self.source_alias(source);
        }
    }

    pub(super) fn column(&mut self, column: ColumnRef) {
        self.source_alias(column.source);
        if self.bound.column(column).stored != Stored::Whole {
            self.push(".");
            self.column_name(column.source, column.column);
        }
    }

    fn column_name(&mut self, source: SourceId, position: usize) {
        let info = self.bound.source(source);
        let column = &info.columns[position];
        // A whole row shows the names of its columns. Of namesakes, a later one that `*` reads needs one of its own.
        let is_listed = info.whole_row
            && self.sheltered != Some(source)
            && (info.shelter.is_some() || !matches!(info.origin, Origin::Table(_)));
        let is_namesake = || column.used && info.columns.iter().filter(|other| other.name == column.name).count() > 1;
        match (column.stored, info.origin) {
            (Stored::Output(output), _) if !is_listed || is_namesake() => self.output(output),
            (stored, Origin::Table(id)) if !is_listed => {
                self.identifier(stored_name(self.catalog.table(id), stored).unwrap_or(&column.name));
            }
            _ => self.identifier(&column.name),
        }
    }

    pub(super) fn output(&mut self, output: OutputId) {
        self.names.push_output(&mut self.sql, output);
    }

    pub(super) fn output_list(&mut self, outputs: &[OutputId]) {
        if !outputs.is_empty() {
            self.parenthesized(|printer| printer.list(outputs, |printer, &output| printer.output(output)));
        }
    }
}

fn starts_with_values(query: &Query) -> bool {
    matches!(query.body.first(), Body::Values(_))
}

/// The engine's name for a table's column, which the caller may have renamed.
fn stored_name(table: &Table, stored: Stored) -> Option<&str> {
    match stored {
        Stored::Table { position, mask: _ } => Some(&table.columns[position].name),
        Stored::System(name) => Some(name),
        Stored::Output(_) | Stored::Fixed | Stored::Whole => None,
    }
}
