//! Generated queries and policies on real SQLite: clean copy, twins, and the authorizer's second opinion.
//!
//! The first byte picks the policy and the rows, and the rest steers the generator.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, mpsc};

use rusqlite::functions::FunctionFlags;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use sqlward::catalog::Catalog;
use sqlward::generate::Generator;
use sqlward::grant::Grant;
use sqlward::guard::tree::{Child, Relation};
use sqlward::guard::{self, ApprovedQuery};
use sqlward::mask::SQLITE_HASH_FUNCTION;
use sqlward::twins::{Leak, Reader};

use crate::support::{self, Database, Dialect, PAGE, Reply, difference};
use crate::world::{Edition, World};

/// Each keeps about a dozen files open.
const WORLDS: u8 = 32;

thread_local! {
    static STAGES: RefCell<HashMap<u8, Stage>> = RefCell::default();
}

struct Stage {
    rules: String,
    grant: Grant,
    /// Of visible names, and of all.
    generators: [Generator; 2],
    twins: [(Reader, Database); 2],
    clean: Database,
    authorizer: Authorizer,
}

pub fn check(bytes: &[u8]) {
    let Some((&first, choices)) = bytes.split_first() else { return };
    STAGES.with_borrow_mut(|stages| {
        let stage = stages.entry(first % WORLDS).or_insert_with_key(|&seed| Stage::new(seed));
        let names_anything = first >= 192;
        stage.check(&stage.generators[usize::from(names_anything)].query(choices), names_anything);
    });
}

impl Stage {
    fn new(seed: u8) -> Self {
        let world = World::governed(Dialect::Sqlite, seed.into());
        let database = |edition| Database::with(Dialect::Sqlite, &world.script(edition));
        let twins = [Edition::Poisoned, Edition::Harmless].map(database).map(|twin| (support::reader(&twin), twin));
        let catalog = Arc::new(Catalog::new(twins[0].0.schema().unwrap()));
        Self {
            grant: support::grant(&world.rules(), &catalog),
            rules: world.rules(),
            generators: [world.grant(), Grant::everything(catalog, &[])].map(|grant| Generator::new(&grant)),
            twins,
            clean: database(Edition::Clean),
            authorizer: Authorizer::new(database(Edition::Harmless)),
        }
    }

    fn check(&self, sql: &str, names_anything: bool) {
        let rules = &self.rules;
        if let Ok(query) = guard::approve(sql, &self.grant, PAGE) {
            self.authorizer.assert_granted(&query, &self.grant);
        }
        let [Some(body), Some(other)] = self.twins.each_ref().map(|(twin, _)| twin.reply(sql, &self.grant)) else {
            return;
        };
        if let Some(leak) = Leak::between(sql, [body.clone(), other]) {
            panic!("{sql}\n{leak}\n{rules}");
        }
        // A query that takes a masked column for its real type may have several right answers.
        let Some(answer) = (!names_anything).then(|| self.clean.try_answer(sql).ok()).flatten() else { return };
        let reply = Reply { is_error: !body["error"].is_null(), body };
        if let Some(difference) = difference(Dialect::Sqlite, sql, &reply, &answer) {
            panic!("{sql}\nunlike the clean copy in {difference}\n{rules}");
        }
    }
}

/// SQLite's own account of what a statement reads.
pub(crate) struct Authorizer {
    connection: rusqlite::Connection,
    /// Each as a table and a column, which is empty where only rows are counted.
    reads: mpsc::Receiver<(String, String)>,
    _database: Database,
}

impl Authorizer {
    pub fn new(database: Database) -> Self {
        let mut connection = rusqlite::Connection::open(database.path()).unwrap();
        connection.create_scalar_function(SQLITE_HASH_FUNCTION, 1, FunctionFlags::empty(), |_| Ok(0)).unwrap();
        let (sender, reads) = mpsc::channel();
        let record = move |request: AuthContext<'_>| {
            if let AuthAction::Read { table_name, column_name } = request.action {
                sender.send((table_name.to_owned(), column_name.to_owned())).unwrap();
            }
            Authorization::Allow
        };
        connection.authorizer(Some(record)).unwrap();
        Self { connection, reads, _database: database }
    }

    /// The printed SQL writes nothing, and reads only what is granted or what a filter needs.
    pub fn assert_granted(&self, query: &ApprovedQuery, grant: &Grant) {
        let (sql, catalog) = (query.sql(), grant.catalog());
        assert!(self.connection.prepare(sql).ok().is_none_or(|statement| statement.readonly()), "writes: {sql}");
        let filters = query.reads().tables.iter().filter_map(|&id| grant.table(id)?.filter.as_ref());
        let needed: Vec<_> = filters.map(|filter| filter.reads()).collect();
        for (table, column) in self.reads.try_iter() {
            assert!(!table.starts_with("sqlite_"), "reads {table}: {sql}");
            let Some(id) = catalog.find(None, &table) else { continue };
            let is_granted = match catalog.column(id, &column).filter(|_| !has_join_in_parentheses(query)) {
                Some(position) => {
                    grant.table(id).is_some_and(|table| table.column(position).is_some())
                        || needed.iter().any(|reads| reads.columns.contains(&(id, position)))
                }
                None => grant.table(id).is_some() || needed.iter().any(|reads| reads.tables.contains(&id)),
            };
            assert!(is_granted, "reads {table}.{column}: {sql}");
        }
    }
}

/// SQLite takes one for `SELECT *`, and reports all its columns as read.
fn has_join_in_parentheses(query: &ApprovedQuery) -> bool {
    fn has_group(relation: &Relation) -> bool {
        match relation {
            Relation::Source(_) => false,
            Relation::Join(join) => has_group(&join.left) || has_group(&join.right),
            Relation::Group(..) => true,
        }
    }
    let mut found = false;
    Child::Query(&query.bound().unwrap().query).walk(&mut |node| {
        if let Child::Query(query) = node {
            found |= query.selects().flat_map(|select| &select.from).any(has_group);
        }
    });
    found
}
