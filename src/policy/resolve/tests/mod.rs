//! Resolution against schemas that are built by hand. `tests/suite/policy` does the same against real engines.

mod roads;
mod rules;

use std::path::Path;
use std::sync::Arc;

use super::{Closed, Resolution};
use crate::catalog::{Catalog, Column, QualifiedName, Schema, Table, TableKind, TypeKind};
use crate::dialect::Dialect;
use crate::guard::{Value, Values};
use crate::policy::Policy;

/// `name` may start with `schema/`. Columns named `id` or `…_id` are integers, and the others text.
fn table(name: &str, columns: &str) -> Table {
    let (schema, name) = name.split_once('/').unwrap_or(("main", name));
    let column = |name: &str| {
        let (kind, type_name) =
            if name.ends_with("id") { (TypeKind::Integer, "int") } else { (TypeKind::Text, "char") };
        Column { name: name.into(), kind, type_name: type_name.into(), ..Column::default() }
    };
    Table {
        schema: schema.into(),
        name: name.into(),
        columns: columns.split(',').map(column).collect(),
        ..Table::default()
    }
}

fn view(name: &str, columns: &str, definition: &str) -> Table {
    let definition = (!definition.is_empty()).then(|| definition.to_owned());
    Table { kind: TableKind::View, definition, ..table(name, columns) }
}

fn child(kind: TableKind, name: &str, columns: &str, parents: &[&str]) -> Table {
    let parents = parents.iter().map(|&name| QualifiedName { schema: "main".into(), name: name.into() }).collect();
    Table { kind, parents, ..table(name, columns) }
}

struct Database(Arc<Catalog>);

impl Database {
    fn new(dialect: Dialect, tables: impl Into<Vec<Table>>) -> Self {
        Self(Arc::new(Catalog::new(Schema {
            dialect,
            version: [20, 0, 0],
            database: "main".into(),
            search_path: vec!["main".into()],
            case_sensitive_tables: dialect != Dialect::Sqlite,
            tables: tables.into().into_iter().map(Arc::new).collect(),
            routines: Vec::new(),
            types: Vec::new(),
            operators: Vec::new(),
        })))
    }

    /// Rules with no `allow` allow everything.
    fn resolve(&self, rules: &str) -> Result<Resolution, Closed> {
        let allow = if rules.contains("allow") { "" } else { "allow = ['*']" };
        let text = format!("masks.key = 'k'\ndatabases.db.url = 'x'\n[roles.r.databases.db]\n{rules}\n{allow}");
        let policy = Policy::parse(&text, Path::new("p.toml")).unwrap();
        let attributes = Values::from([("tenant".to_owned(), Value::Integer(1))]);
        policy.role(None).unwrap().access(None).unwrap().resolve(&self.0, &attributes)
    }

    #[track_caller]
    fn tables(&self, rules: &str) -> String {
        let grant = self.resolve(rules).unwrap().grant;
        grant.tables().map(|table| self.0.shown_name(table.id)).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn columns(&self, name: &str, rules: &str) -> String {
        let grant = self.resolve(rules).unwrap().grant;
        let table = grant.tables().find(|table| self.0.shown_name(table.id) == name).unwrap();
        let shown = table.columns.iter().map(|column| {
            let mask = column.mask.map_or_default(|mask| format!(":{mask}"));
            format!("{}{mask}", self.0.table(table.id).columns[column.position].name)
        });
        shown.collect::<Vec<_>>().join(",")
    }

    #[track_caller]
    fn mistake(&self, rules: &str) -> String {
        self.resolve(rules).unwrap_err().detail.to_string()
    }
}
