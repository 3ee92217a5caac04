//! How the names in rules find tables and columns.
//!
//! Rules spell names as `list_tables` shows them, so a dot may part two names or belong to one. Every reading is
//! tried. Quotes, as in SQL, settle on one.

use foldhash::HashSet;
use wildmatch::WildMatchPattern;

use crate::catalog::{Catalog, Table, TableId};
use crate::dialect::Dialect;

/// What a rule is for. In doubt, a wildcard that protects matches more, and one that grants matches less.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Grant,
    Protect,
}

pub fn has_wildcard(name: &str) -> bool {
    let mut open_quote = None;
    name.chars().any(|character| {
        match (open_quote, character) {
            (None, '"' | '`') => open_quote = Some(character),
            (Some(quote), _) if quote == character => open_quote = None,
            _ => {}
        }
        character == '*' && open_quote.is_none()
    })
}

/// The tables that a rule names, in the catalog's order.
pub fn tables(catalog: &Catalog, name: &str, purpose: Purpose) -> Vec<TableId> {
    let mut found: Vec<_> = readings(name).flat_map(|reading| reading.find(catalog, purpose)).collect();
    found.sort_unstable();
    found.dedup();
    found
}

/// The columns that a `table.column` rule protects.
pub fn columns(catalog: &Catalog, name: &str) -> Vec<(TableId, usize)> {
    let mut found = Vec::new();
    for (table, column) in splits(name) {
        let column = Part::new(column);
        // `*.ssn` is meant for every spelling of that name.
        let pattern = has_wildcard(name).then(|| column.pattern(false));
        for id in tables(catalog, table, Purpose::Protect) {
            let positions = positions(catalog.table(id), |found| match &pattern {
                Some(pattern) => pattern(found),
                None => catalog.dialect.same_name(found, &column.text),
            });
            found.extend(positions.map(|position| (id, position)));
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// The columns of one table that an entry of an `only` list grants.
pub fn columns_of(catalog: &Catalog, table: TableId, name: &str) -> Vec<usize> {
    let column = Part::new(name);
    let pattern = column.pattern(catalog.dialect == Dialect::Postgres);
    let matches =
        |found: &str| if column.wild { pattern(found) } else { catalog.dialect.same_name(found, &column.text) };
    positions(catalog.table(table), matches).collect()
}

fn positions(table: &Table, matches: impl Fn(&str) -> bool) -> impl Iterator<Item = usize> {
    (0..table.columns.len()).filter(move |&position| matches(&table.columns[position].name))
}

/// How a rule must spell a table's name to find it and no other.
pub fn of_table(catalog: &Catalog, id: TableId) -> String {
    let (shown, table) = (catalog.shown_name(id), catalog.table(id));
    if !has_wildcard(shown) && !shown.contains("${") && tables(catalog, shown, Purpose::Protect) == [id] {
        return shown.to_owned();
    }
    [&table.schema, &table.name].map(|part| Dialect::Postgres.identifier(part)).join(".")
}

/// How a rule must spell a column's name to find it and no other.
pub fn of_column(catalog: &Catalog, id: TableId, position: usize) -> String {
    let (table, column) = (of_table(catalog, id), &catalog.table(id).columns[position].name);
    if column.contains(['*', '.', '"', '`']) || column.contains("${") {
        format!("{table}.{}", Dialect::Postgres.identifier(column))
    } else {
        format!("{table}.{column}")
    }
}

/// The schemas that a rule may be naming.
pub fn qualifiers(name: &str, ends_in_column: bool) -> Vec<String> {
    let tables = if ends_in_column { splits(name).map(|(table, _)| table).collect() } else { vec![name] };
    tables.into_iter().flat_map(splits).map(|(schema, _)| Part::new(schema).text).collect()
}

/// The names that stand before a dot in a filter, since its subqueries may read other schemas.
pub fn qualifiers_in_sql(sql: &str) -> HashSet<String> {
    let last_name = |text: &str| match text.strip_suffix('`') {
        Some(quoted) => quoted.rsplit('`').next().map(str::to_owned),
        None => text.rsplit(|last: char| !last.is_alphanumeric() && !"_$".contains(last)).next().map(str::to_owned),
    };
    let names = sql.match_indices('.').filter_map(|(dot, _)| last_name(sql[..dot].trim_end()));
    names.filter(|name| !name.is_empty()).collect()
}

/// Each way to cut a name in two at a dot.
pub fn splits(name: &str) -> impl Iterator<Item = (&str, &str)> {
    name.match_indices('.').map(|(dot, _)| (&name[..dot], &name[dot + 1..]))
}

fn readings(name: &str) -> impl Iterator<Item = Reading> {
    let qualified = splits(name).map(|(schema, table)| (Some(schema), table));
    let all = qualified.chain([(None, name)]);
    all.map(|(schema, table)| Reading { schema: schema.map(Part::new), table: Part::new(table) })
}

struct Reading {
    schema: Option<Part>,
    table: Part,
}

impl Reading {
    fn find(&self, catalog: &Catalog, purpose: Purpose) -> Vec<TableId> {
        let Self { schema, table } = self;
        if !table.wild && !schema.as_ref().is_some_and(|schema| schema.wild) {
            return Vec::from_iter(catalog.find(schema.as_ref().map(|schema| schema.text.as_str()), &table.text));
        }
        let exact_case = purpose == Purpose::Grant && catalog.case_sensitive_tables;
        let (schema, name) = (schema.as_ref().map(|schema| schema.pattern(exact_case)), table.pattern(exact_case));
        let matches = |id: TableId, found: &Table| match (&schema, purpose) {
            (Some(schema), _) => schema(&found.schema) && name(&found.name),
            (None, Purpose::Protect) => name(&found.name) || name(catalog.shown_name(id)),
            (None, Purpose::Grant) if table.text == "*" && catalog.dialect == Dialect::Postgres => true,
            (None, Purpose::Grant) => catalog.shown_name(id) == found.name && name(&found.name),
        };
        catalog.entries().filter(|(id, found)| matches(*id, found)).map(|(id, _)| id).collect()
    }
}

/// The name of one schema, table or column.
struct Part {
    text: String,
    wild: bool,
}

impl Part {
    fn new(text: &str) -> Self {
        match ["\"", "`"].into_iter().find_map(|quote| unquoted(text, quote)) {
            Some(text) => Self { text, wild: false },
            None => Self { text: text.to_owned(), wild: has_wildcard(text) },
        }
    }

    fn pattern(&self, exact_case: bool) -> impl Fn(&str) -> bool {
        // `?` is a character like any other, and no name holds a NUL.
        type Pattern = WildMatchPattern<'*', '\0'>;
        let pattern = if exact_case { Pattern::new(&self.text) } else { Pattern::new_case_insensitive(&self.text) };
        move |name| match self.text.as_str() {
            "*" if self.wild => true,
            text if !self.wild && text.contains('*') => name == text,
            _ => pattern.matches(name),
        }
    }
}

fn unquoted(text: &str, quote: &str) -> Option<String> {
    let inside = text.strip_circumfix(quote, quote)?;
    let doubled = quote.repeat(2);
    (!inside.replace(&doubled, "").contains(quote)).then(|| inside.replace(&doubled, quote))
}
