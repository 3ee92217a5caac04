//! The SQL for a database account that may do what the policy's roles need, and no more.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::{Catalogs, accesses};
use crate::catalog::{Catalog, Routine, TableId, TableKind};
use crate::dialect::Dialect;
use crate::guard::{self, Values};
use crate::policy::{Closed, Notice, Policy, Resolution};
use crate::printable::printable;

#[derive(Debug, Serialize)]
pub struct Script {
    pub database: String,
    /// What the operator must know or do beyond running the statements.
    pub notes: Vec<String>,
    pub statements: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct Account<'a> {
    pub name: &'a str,
    /// MySQL: where it may connect from.
    pub host: &'a str,
}

/// What the roles of one database read, between them.
#[derive(Default)]
struct Needs<'a> {
    columns: BTreeMap<TableId, BTreeSet<usize>>,
    routines: BTreeSet<(&'a str, &'a str)>,
    /// What the policy allows, and is left out since the present account may not read it.
    gaps: BTreeSet<String>,
}

/// One script for each database.
pub fn scripts(policy: &Policy, catalogs: &Catalogs, account: Account<'_>) -> Result<Vec<Script>, Closed> {
    let script = |(database, catalog): (&String, &Arc<Catalog>)| {
        let needs = needs(policy, catalogs, database)?;
        let (mut notes, statements) = match catalog.dialect {
            Dialect::Postgres => for_postgres(catalog, &needs, account),
            Dialect::MySql | Dialect::MariaDb => for_mysql(catalog, &needs, account),
            Dialect::Sqlite => {
                (vec!["SQLite has no accounts. Run sqlward as a user who may only read the file.".into()], vec![])
            }
        };
        notes.extend(needs.gaps);
        Ok(Script { database: database.clone(), notes, statements })
    };
    catalogs.iter().map(script).collect()
}

impl Script {
    pub fn sql(&self) -> String {
        let heading = format!("For the database {}.", self.database);
        let comments = [&heading].into_iter().chain(&self.notes).map(|note| format!("-- {}\n", printable(note)));
        comments.chain(self.statements.iter().map(|statement| format!("{statement};\n"))).collect()
    }
}

fn needs<'a>(policy: &'a Policy, catalogs: &'a Catalogs, database: &str) -> Result<Needs<'a>, Closed> {
    let mut needs = Needs::default();
    for (_, access, catalog) in accesses(policy, catalogs).filter(|(_, access, _)| access.database == database) {
        let Resolution { grant, notices } = access.resolve_for_anyone(catalog, &Values::new())?;
        let gaps = notices.iter().filter(|notice| matches!(notice, Notice::Unreadable(_)));
        needs.gaps.extend(gaps.map(|gap| format!("LEFT OUT, {gap}")));
        for table in grant.tables() {
            needs.columns.entry(table.id).or_default().extend(table.columns.iter().map(|column| column.position));
            let Some(reads) = table.filter.as_ref().map(|filter| filter.reads()) else { continue };
            for &id in &reads.tables {
                needs.columns.entry(id).or_default();
            }
            for &(id, position) in &reads.columns {
                needs.columns.entry(id).or_default().insert(position);
            }
        }
        let in_filters = access.rules.filter.values().filter_map(|sql| guard::names_in(sql, catalog.dialect)).flatten();
        let in_filters: BTreeSet<_> = in_filters.map(|name| name.to_lowercase()).collect();
        let is_used = |routine: &&Routine| {
            grant.adds_function(&routine.name)
                || grant.adds_function(&format!("{}.{}", routine.schema, routine.name))
                || in_filters.contains(&routine.name.to_lowercase())
        };
        let routines = catalog.routines.iter().filter(is_used);
        needs.routines.extend(routines.map(|routine| (routine.schema.as_str(), routine.name.as_str())));
    }
    Ok(needs)
}

const ONLY_ADDS: &str =
    "These statements only add rights. After narrowing the policy, drop the account and run them anew.";

fn for_postgres(catalog: &Catalog, needs: &Needs<'_>, account: Account<'_>) -> (Vec<String>, Vec<String>) {
    let quoted = |name: &str| Dialect::Postgres.identifier(name);
    let (role, database) = (quoted(account.name), quoted(&catalog.database));
    let create = format!("BEGIN CREATE ROLE {role} LOGIN; EXCEPTION WHEN duplicate_object THEN NULL; END");
    let mut statements = vec![
        format!("DO {}", Dialect::Postgres.string(&create)),
        format!("GRANT CONNECT ON DATABASE {database} TO {role}"),
        format!("ALTER ROLE {role} IN DATABASE {database} SET default_transaction_read_only = on"),
    ];
    // The rules' bare names must find the same tables for the new account.
    let path: Vec<_> = catalog.search_path.iter().map(|schema| quoted(schema)).collect();
    if !path.is_empty() {
        statements.push(format!("ALTER ROLE {role} IN DATABASE {database} SET search_path = {}", path.join(", ")));
    }
    let schemas: BTreeSet<_> = (needs.columns.keys().map(|&id| catalog.table(id).schema.as_str()))
        .chain(needs.routines.iter().map(|(schema, _)| *schema))
        .chain(schemas_of_types(catalog, needs))
        .chain(catalog.search_path.iter().map(String::as_str))
        .collect();
    statements.extend(schemas.into_iter().map(|schema| format!("GRANT USAGE ON SCHEMA {} TO {role}", quoted(schema))));
    statements
        .extend(needs.columns.iter().map(|(&id, columns)| format!("GRANT {} TO {role}", select(catalog, id, columns))));
    statements.extend(needs.routines.iter().map(|&(schema, name)| execute_on_postgres(schema, name, account)));
    let notes = vec![
        format!("Run this in {database} as its owner, then give the account a password: \\password {role}"),
        "The account also has what PUBLIC has: by default, temporary tables and the right to call functions."
            .to_owned(),
        "Row-level security holds for it: a table that has it looks empty until one of its policies admits the account."
            .to_owned(),
        ONLY_ADDS.to_owned(),
    ];
    (notes, statements)
}

/// For each overload that PUBLIC may not call. GRANT needs its argument types, which only the server knows.
fn execute_on_postgres(schema: &str, name: &str, account: Account<'_>) -> String {
    let text = |text: &str| Dialect::Postgres.string(text);
    let (schema, name, role) = (text(&Dialect::Postgres.identifier(schema)), text(name), text(account.name));
    let block = format!(
        "DECLARE f regprocedure; BEGIN FOR f IN SELECT oid FROM pg_catalog.pg_proc \
         WHERE pronamespace = {schema}::regnamespace AND proname = {name} AND prokind <> 'p' \
         AND NOT has_function_privilege({role}, oid, 'EXECUTE') \
         LOOP EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %I', f, {role}); END LOOP; END"
    );
    format!("DO {}", text(&block))
}

/// A query may cast to the type of a column. The server names one with its schema where that is off the search path.
fn schemas_of_types<'a>(catalog: &'a Catalog, needs: &Needs<'_>) -> impl Iterator<Item = &'a str> {
    let columns = needs
        .columns
        .iter()
        .flat_map(|(&id, positions)| positions.iter().map(move |&position| &catalog.table(id).columns[position]));
    let names: BTreeSet<_> = columns.map(|column| column.type_name.trim_suffix("[]").replace('"', "")).collect();
    let used = catalog.types.iter().filter(move |own| names.contains(&format!("{}.{}", own.schema, own.name)));
    used.map(|own| own.schema.as_str())
}

fn for_mysql(catalog: &Catalog, needs: &Needs<'_>, account: Account<'_>) -> (Vec<String>, Vec<String>) {
    let dialect = catalog.dialect;
    let user = format!("{}@{}", dialect.string(account.name), dialect.string(account.host));
    let mut statements = vec![format!("CREATE USER IF NOT EXISTS {user} ACCOUNT LOCK")];
    let schemas: BTreeSet<_> = catalog.tables.iter().map(|table| &table.schema).chain(&catalog.search_path).collect();
    statements.extend(
        schemas.into_iter().map(|schema| format!("GRANT REFERENCES ON {}.* TO {user}", dialect.identifier(schema))),
    );
    statements.extend(needs.columns.iter().map(|(&id, columns)| {
        let table = catalog.table(id);
        match table.kind {
            // A view is judged by its definition, which MySQL shows only to one who may select all of it.
            TableKind::View => {
                format!("GRANT SELECT, SHOW VIEW ON {} TO {user}", qualified(dialect, &table.schema, &table.name))
            }
            _ => format!("GRANT {} TO {user}", select(catalog, id, columns)),
        }
    }));
    let routines = needs.routines.iter().map(|(schema, name)| qualified(dialect, schema, name));
    statements.extend(routines.map(|routine| format!("GRANT EXECUTE ON FUNCTION {routine} TO {user}")));
    let notes = vec![
        format!("The account is locked until it has a password: ALTER USER {user} IDENTIFIED BY '...' ACCOUNT UNLOCK;"),
        "REFERENCES reads no row. It shows the names that the policy's rules must find.".to_owned(),
        ONLY_ADDS.to_owned(),
    ];
    (notes, statements)
}

fn select(catalog: &Catalog, id: TableId, columns: &BTreeSet<usize>) -> String {
    let (dialect, table) = (catalog.dialect, catalog.table(id));
    let target = qualified(dialect, &table.schema, &table.name);
    if columns.len() == table.columns.len() {
        return format!("SELECT ON {target}");
    }
    // Counting rows names no column, and takes the right to one.
    let any = [table.primary_key.first().copied().unwrap_or(0)].into();
    let columns = if columns.is_empty() { &any } else { columns };
    let names: Vec<_> = columns.iter().map(|&position| dialect.identifier(&table.columns[position].name)).collect();
    format!("SELECT ({}) ON {target}", names.join(", "))
}

fn qualified(dialect: Dialect, schema: &str, name: &str) -> String {
    format!("{}.{}", dialect.identifier(schema), dialect.identifier(name))
}
