//! A search for queries that get past a policy, on [`Twins`] of its schemas.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use regex::Regex;
use serde::Serialize;

use super::{Catalogs, Note, accesses, table_sql};
use crate::catalog::{Catalog, TableId};
use crate::engine::DatabaseUrl;
use crate::generate::{DATES, Generator, bytes_of};
use crate::grant::Grant;
use crate::guard::{self, Value, Values, spelt};
use crate::policy::placeholders::placeholders;
use crate::policy::{Access, Policy, names};
use crate::twins::{Leak, Outcome, Twins};

/// For an attribute that is not given, the first of these that fits.
const STAND_INS: [&str; 4] = ["1", "00000000-0000-4000-8000-000000000001", DATES[1], "true"];

pub struct Search<'a> {
    /// Shared evenly between the roles' databases.
    pub time: Duration,
    pub seed: u64,
    pub attributes: &'a Values,
    /// The throwaway server for each schema; `None` for SQLite.
    pub server_for: &'a dyn Fn(&Catalog) -> Option<&'a DatabaseUrl>,
    /// Hears of each query, with the share of the search that is done, and says whether to go on.
    pub goes_on: &'a dyn Fn(&Report, f64) -> bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub seed: u64,
    pub queries: u64,
    /// By both twins alike.
    pub answered: u64,
    pub refused: u64,
    pub leaks: Vec<Finding>,
    /// What the search could not try.
    pub notes: Vec<Note>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub role: String,
    pub database: String,
    pub sql: String,
    /// The views that the query reads. With none, the fault is the guard's.
    pub through: Vec<String>,
    #[serde(flatten)]
    pub leak: Leak,
}

pub fn search(policy: &Policy, catalogs: &Catalogs, search: &Search<'_>) -> anyhow::Result<Report> {
    let mut report = Report { seed: search.seed, ..Report::default() };
    let (count, mut done) = (accesses(policy, catalogs).count() as u32, 0);
    for (database, catalog) in catalogs {
        let twins = Twins::of(catalog, (search.server_for)(catalog))?;
        for (_, access, _) in accesses(policy, catalogs).filter(|(_, access, _)| access.database == *database) {
            let mut hunt = Hunt::prepare(access, &twins, search, &mut report)?;
            let (started, time) = (Instant::now(), search.time / count);
            let progress = || started.elapsed().div_duration_f64(time).min(1.0);
            let goes_on = |report: &Report| (search.goes_on)(report, (f64::from(done) + progress()) / f64::from(count));
            hunt.read_each_relation(&goes_on)?;
            hunt.generate(search.seed, &|report| goes_on(report) && progress() < 1.0)?;
            if !goes_on(&report) {
                return Ok(report);
            }
            done += 1;
        }
    }
    Ok(report)
}

/// The search in one role's access to one database.
struct Hunt<'a> {
    access: &'a Access,
    twins: &'a Twins,
    grants: [Grant; 2],
    everything: Grant,
    /// What queries no longer name: it was not copied, is open on purpose, or is known to leak.
    spared: BTreeSet<TableId>,
    report: &'a mut Report,
}

impl<'a> Hunt<'a> {
    fn prepare(access: &'a Access, twins: &'a Twins, search: &Search, report: &'a mut Report) -> anyhow::Result<Self> {
        let [catalog, other] = twins.catalogs();
        let attributes = with_stand_ins(access, catalog, search.attributes);
        let grants = [access.resolve(catalog, &attributes)?.grant, access.resolve(other, &attributes)?.grant];
        let untried = twins.fill(&grants[0], &wanted_values(access, &attributes), search.seed)?;

        let name = |id: TableId| catalog.shown_name(id);
        let views = twins.left_out.iter().filter(|(id, _)| grants[0].table(**id).is_some());
        let views = views.map(|(&id, cause)| format!("{} was not tried, since it cannot be copied: {cause}", name(id)));
        let filters = untried.iter().map(|(&id, cause)| format!("the filter on {} was not tried: {cause}", name(id)));
        report.notes.extend(views.chain(filters).map(|message| Note::new(access, message)));

        let reviewed: BTreeSet<_> =
            access.rules.reviewed.iter().flat_map(|name| names::columns(catalog, name)).collect();
        let reviewed_views = grants[0].tables().filter(|table| {
            twins.is_view(table.id)
                && table.columns.iter().all(|column| reviewed.contains(&(table.id, column.position)))
        });
        let spared = reviewed_views.map(|table| table.id).chain(twins.left_out.keys().copied()).collect();
        Ok(Self { access, twins, everything: Grant::everything(Arc::clone(catalog), &[]), grants, spared, report })
    }

    /// Asks plainly for each relation, and each of its columns that is not plainly shown or that may be a view's.
    fn read_each_relation(&mut self, goes_on: &dyn Fn(&Report) -> bool) -> anyhow::Result<()> {
        let catalog = Arc::clone(self.everything.catalog());
        for (id, table) in catalog.entries() {
            let spell = |name| spelt(catalog.dialect, name);
            let is_plain = |position| self.grants[0].table(id).is_some_and(|table| table.shows_plainly(position));
            let columns = table.columns.iter().enumerate().filter(|(at, _)| self.twins.is_view(id) || !is_plain(*at));
            let items: Vec<_> = columns.map(|(_, column)| spell(&column.name)).chain(["*".to_owned()]).collect();
            for item in items {
                if self.spared.contains(&id) || !goes_on(self.report) {
                    break;
                }
                let sql = format!("SELECT {item} FROM {}", table_sql(&catalog, id));
                if let Some(leak) = self.try_query(&sql)? {
                    self.record(sql, leak);
                }
            }
        }
        Ok(())
    }

    /// One query in four names protected tables and columns freely.
    fn generate(&mut self, seed: u64, goes_on: &dyn Fn(&Report) -> bool) -> anyhow::Result<()> {
        let (mut random, mut generators) = (fastrand::Rng::with_seed(seed), self.generators());
        while goes_on(self.report) {
            let (generator, bytes) = (&generators[usize::from(random.u8(..4) == 0)], bytes_of(random.u64(..)));
            let Some(mut leak) = self.try_query(&generator.query(&bytes))? else { continue };
            let sql = generator.shrink(&bytes, |sql| match self.twins.compare(sql, &self.grants) {
                Ok(Outcome::Leaked(smaller)) => {
                    leak = smaller;
                    true
                }
                _ => false,
            });
            self.record(sql, leak);
            generators = self.generators();
        }
        Ok(())
    }

    fn generators(&self) -> [Generator; 2] {
        [&self.grants[0], &self.everything].map(|grant| {
            let tables = grant.tables().filter(|table| !self.spared.contains(&table.id)).cloned();
            Generator::new(&Grant::new(Arc::clone(grant.catalog()), tables, &[]))
        })
    }

    fn try_query(&mut self, sql: &str) -> anyhow::Result<Option<Leak>> {
        self.report.queries += 1;
        match self.twins.compare(sql, &self.grants)? {
            Outcome::Answered => self.report.answered += 1,
            Outcome::Refused => self.report.refused += 1,
            Outcome::Undecided => {}
            Outcome::Leaked(leak) => return Ok(Some(leak)),
        }
        Ok(None)
    }

    /// Spares what the query read, so that one leak is reported once.
    fn record(&mut self, sql: String, leak: Leak) {
        let read = guard::reads_of_query(&sql, &self.everything).unwrap_or_default().tables;
        let views: Vec<_> = read.iter().copied().filter(|&id| self.twins.is_view(id)).collect();
        let through = views.iter().map(|&id| self.everything.catalog().shown_name(id).to_owned()).collect();
        self.spared.extend(if views.is_empty() { Vec::from_iter(read) } else { views });
        let (role, database) = (self.access.role.clone(), self.access.database.clone());
        self.report.leaks.push(Finding { role, database, sql, through, leak });
    }
}

/// An attribute that no stand-in fits is NULL.
fn with_stand_ins(access: &Access, catalog: &Arc<Catalog>, given: &Values) -> Values {
    let mut attributes = given.clone();
    for name in access.rules.filter.values().flat_map(|condition| placeholders(condition)) {
        let fits = |value: &Value| {
            let trial = attributes.clone().into_iter().chain([(name.to_owned(), value.clone())]).collect();
            access.resolve_for_anyone(catalog, &trial).is_ok()
        };
        if !attributes.contains_key(name) {
            let stand_in = STAND_INS.into_iter().map(|text| Value::Untyped(text.to_owned())).find(fits);
            attributes.insert(name.to_owned(), stand_in.unwrap_or(Value::Null));
        }
    }
    attributes
}

/// The attributes, and the constants in the filters.
fn wanted_values(access: &Access, attributes: &Values) -> Vec<String> {
    let constant = Regex::new(r"'([^']*)'|\b([0-9]+)\b").expect("the pattern is valid");
    let constants = access.rules.filter.values().flat_map(|condition| constant.captures_iter(condition));
    let given = attributes.values().filter_map(|value| match value {
        Value::Text(text) | Value::Untyped(text) => Some(text.clone()),
        _ => None,
    });
    constants.map(|found| found.extract::<1>().1[0].to_owned()).chain(given).collect()
}
