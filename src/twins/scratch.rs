//! Twins of an operator's own schema, in scratch databases.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, ensure};
use fastrand::Rng;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use super::layout::{self, full_name};
use super::rows::{self, Edition, Maker, Rows};
use super::{Leak, Reader};
use crate::catalog::{Catalog, TableId};
use crate::engine::DatabaseUrl;
use crate::engine::scratch::{self, Scratch};
use crate::grant::{Grant, GrantedTable};
use crate::guard;
use crate::refusal::Refusal;

/// PostgreSQL runs a script as one transaction, which can lock only so many tables.
const TABLES_AT_ONCE: usize = 100;
/// How often rows are made anew for filters that pass all of them, or none.
const ATTEMPTS: usize = 12;

/// Its databases are removed when it is dropped.
pub struct Twins {
    twins: [Twin; 2],
    /// The views that could not be copied, each with the cause.
    pub left_out: BTreeMap<TableId, String>,
}

pub enum Outcome {
    /// By both twins alike.
    Answered,
    /// By the guard, or by both engines in the same words.
    Refused,
    /// A limit cut a reply short, or one twin gave two replies.
    Undecided,
    Leaked(Leak),
}

struct Twin {
    catalog: Arc<Catalog>,
    reader: Reader,
    /// `None` only while it is dropped.
    database: Option<Scratch>,
    runtime: Runtime,
}

impl Twins {
    /// Two copies of a schema, with no rows yet. SQLite needs no `server`.
    pub fn of(original: &Catalog, server: Option<&DatabaseUrl>) -> anyhow::Result<Self> {
        let twins = [Twin::create(original, server)?, Twin::create(original, server)?];
        let mut left_out = BTreeMap::new();
        for twin in &twins {
            twin.create_tables().context("cannot copy the schema")?;
            left_out.extend(twin.create_views());
        }
        Ok(Self { twins, left_out })
    }

    /// What grants for each twin are resolved against.
    pub fn catalogs(&self) -> [&Arc<Catalog>; 2] {
        self.twins.each_ref().map(|twin| &twin.catalog)
    }

    pub fn is_view(&self, id: TableId) -> bool {
        layout::view_query(&self.twins[0].catalog, id).is_some()
    }

    /// Fills the twins with rows that differ in all that `grant`, the first twin's, protects. `wanted` are values that
    /// its filters look for. Returns the tables whose filters could not be put to the test, each with the cause.
    pub fn fill(&self, grant: &Grant, wanted: &[String], seed: u64) -> anyhow::Result<BTreeMap<TableId, String>> {
        let (first, mut random) = (&self.twins[0], Rng::with_seed(seed));
        let maker = Maker::new(grant, &first.everything(), wanted);
        let mut rows: BTreeMap<_, _> = first.tables().map(|id| (id, maker.ordinary_rows(id, &mut random))).collect();
        first.replace_rows(&rows)?;
        let mut passes = first.passing_rows(grant);
        for _ in 0..ATTEMPTS {
            let dull = passes.iter().filter(|(_, passes)| dullness(passes).is_some());
            let inputs = dull.filter_map(|(&id, _)| grant.table(id)?.filter.as_ref());
            let inputs: BTreeSet<_> = inputs.flat_map(|filter| &filter.reads().tables).collect();
            let stored = inputs.into_iter().filter(|id| rows.contains_key(id));
            let anew: BTreeMap<_, _> = stored.map(|&id| (id, maker.ordinary_rows(id, &mut random))).collect();
            if anew.is_empty() {
                break;
            }
            first.replace_rows(&anew)?;
            rows.extend(anew);
            passes = first.passing_rows(grant);
        }
        for (twin, edition) in self.twins.iter().zip([Edition::Poisoned, Edition::Harmless]) {
            let passes = |id| Some(passes.get(&id)?.as_ref().ok()?.as_slice());
            let edited = rows.iter().map(|(&id, rows)| (id, maker.edition(id, rows, passes(id), edition)));
            twin.replace_rows(&edited.collect())?;
        }
        Ok(passes.iter().filter_map(|(&id, passes)| Some((id, dullness(passes)?))).collect())
    }

    /// `grants` are one role's, in the order of [`Self::catalogs`]. It fails where the scratch server does.
    pub fn compare(&self, sql: &str, grants: &[Grant; 2]) -> anyhow::Result<Outcome> {
        let reply = |place: usize| self.twins[place].reply(sql, &grants[place]);
        let (Some(first), Some(second)) = (reply(0)?, reply(1)?) else { return Ok(Outcome::Undecided) };
        let Some(leak) = Leak::between(sql, [first.clone(), second]) else {
            return Ok(if first["error"].is_null() { Outcome::Answered } else { Outcome::Refused });
        };
        // A view that reads the clock, or draws lots, differs from itself too.
        Ok(match reply(0)?.map(|again| Leak::between(sql, [first, again])) {
            None | Some(Some(Leak::Differs(_))) => Outcome::Undecided,
            Some(_) => Outcome::Leaked(leak),
        })
    }
}

/// Why a filter's rows prove nothing.
fn dullness(passes: &Result<Vec<bool>, Refusal>) -> Option<String> {
    match passes {
        Ok(passes) if !passes.contains(&true) => Some("it passes none of the made-up rows".to_owned()),
        Ok(passes) if !passes.contains(&false) => Some("it passes all of the made-up rows".to_owned()),
        Ok(_) => None,
        Err(refusal) => Some(refusal.message.clone()),
    }
}

impl Twin {
    fn create(original: &Catalog, server: Option<&DatabaseUrl>) -> anyhow::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let database = runtime.block_on(Scratch::create(server)).context("cannot create a scratch database")?;
        let reader = Reader::open(scratch::settings(database.url(), "a key for made-up rows"))?;
        let catalog = layout::catalog_of_copy(original, database.name());
        Ok(Self { catalog, reader, database: Some(database), runtime })
    }

    fn everything(&self) -> Grant {
        Grant::everything(Arc::clone(&self.catalog), &["*".to_owned()])
    }

    /// Those that hold rows of their own.
    fn tables(&self) -> impl Iterator<Item = TableId> {
        let with_columns = self.catalog.entries().filter(|(_, table)| !table.columns.is_empty());
        with_columns.map(|(id, _)| id).filter(|&id| layout::view_query(&self.catalog, id).is_none())
    }

    fn execute(&self, scripts: &[String]) -> Result<(), Refusal> {
        let Some(database) = &self.database else { return Ok(()) };
        scripts.chunks(TABLES_AT_ONCE).try_for_each(|chunk| self.runtime.block_on(database.execute(&chunk.concat())))
    }

    fn create_tables(&self) -> Result<(), Refusal> {
        for statement in layout::groundwork(&self.catalog) {
            // What is missing for want of one is named when its table or view is created.
            self.execute(&[statement]).ok();
        }
        let create = |id| layout::create_table(self.catalog.dialect, self.catalog.table(id));
        self.execute(&self.tables().map(create).collect::<Vec<_>>())
    }

    /// Each after those that it reads. Returns those that could not be created.
    fn create_views(&self) -> BTreeMap<TableId, String> {
        let (everything, mut left_out, mut views) = (self.everything(), BTreeMap::new(), Vec::new());
        for (id, _) in self.catalog.entries() {
            let Some(query) = layout::view_query(&self.catalog, id) else { continue };
            // Only a definition that the guard can bind is known to stay inside the scratch database.
            match guard::reads_of_query(&query, &everything) {
                Ok(reads) => views.push((layout::through_views(reads, &everything).tables.len(), id, query)),
                Err(_) if query.is_empty() => drop(left_out.insert(id, "its definition cannot be read".to_owned())),
                Err(refusal) => drop(left_out.insert(id, refusal.message)),
            }
        }
        views.sort();
        for (_, id, query) in views {
            let select = format!("SELECT * FROM {}", full_name(self.catalog.dialect, self.catalog.table(id)));
            let created = self.execute(&[layout::create_view(&self.catalog, self.catalog.table(id), &query)]);
            if let Err(refusal) = created.and_then(|()| self.reader.answer(&select, &everything)) {
                left_out.insert(id, refusal.message);
            }
        }
        left_out
    }

    fn replace_rows(&self, tables: &BTreeMap<TableId, Rows>) -> anyhow::Result<()> {
        self.execute(&rows::replace_rows(&self.catalog, tables)).context("cannot store the made-up rows")
    }

    /// For each filtered table, whether each of its rows passes.
    fn passing_rows(&self, grant: &Grant) -> BTreeMap<TableId, Result<Vec<bool>, Refusal>> {
        let passes = |id: TableId, filter| {
            let select = format!("SELECT * FROM {}", full_name(self.catalog.dialect, self.catalog.table(id)));
            let read = |filter| {
                let table = GrantedTable { filter, ..GrantedTable::whole(&self.catalog, id) };
                let reply = self.reader.answer(&select, &Grant::new(Arc::clone(&self.catalog), [table], &[]));
                reply.map(|reply| reply["rows"].as_array().cloned().unwrap_or_default())
            };
            // A small table with no index is read in the order in which it was filled.
            let (all, passing) = (read(None)?, read(Some(filter))?);
            Ok(all.iter().map(|row| passing.contains(row)).collect())
        };
        self.tables().filter_map(|id| Some((id, passes(id, grant.table(id)?.filter.clone()?)))).collect()
    }

    fn reply(&self, sql: &str, grant: &Grant) -> anyhow::Result<Option<Value>> {
        let Some(mut reply) = self.reader.reply(sql, grant) else { return Ok(None) };
        ensure!(reply["error"]["code"] != "unavailable", "the scratch database failed: {}", reply["error"]["message"]);
        if let (Some(Value::String(message)), Some(database)) = (reply.pointer_mut("/error/message"), &self.database) {
            *message = message.replace(database.name(), "scratch");
        }
        Ok(Some(reply))
    }
}

impl Drop for Twin {
    fn drop(&mut self) {
        let Some(database) = self.database.take() else { return };
        let name = database.name().to_owned();
        if let Err(refusal) = self.runtime.block_on(database.remove()) {
            tracing::warn!("cannot remove the scratch database {name}: {}", refusal.message);
        }
    }
}
