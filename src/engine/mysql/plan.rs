//! Reads the table that `EXPLAIN` gives, which is alike in all versions of MySQL and MariaDB.

use std::collections::BTreeMap;

use mysql_async::Row;

use super::session::Session;
use super::values::text;
use crate::analysis::plan::{Filter, Loops, Operation, Outline, Step, Test, cost};
use crate::catalog::IndexKey;
use crate::engine::Call;
use crate::engine::pool::{Failure, Job};
use crate::guard::ForPlan;
use crate::guard::tree::SourceId;

/// MySQL may work out the value of subqueries that examine no more than this, so as to plan the rest by it.
const CHEAP_SUBQUERY_ROWS: u64 = 10_000;
/// MySQL never says that a condition keeps a smaller share of the rows than this, nor fewer rows than that.
const LEAST_SHARE: f64 = 0.001;
const LEAST_ROWS: f64 = 0.05;

pub struct ReadPlan<'a> {
    pub outline: &'a Outline,
    pub call: &'a Call,
}

impl Job<Session> for ReadPlan<'_> {
    type Output = Option<Step>;

    async fn run(&mut self, session: &mut Session) -> Result<Option<Step>, Failure> {
        let query = &self.outline.query;
        if session.server.is_mariadb {
            return self.explain(session, &query.sql_for_plan(ForPlan::AsSent)?).await;
        }
        let (inert, exact) = (query.sql_for_plan(ForPlan::Inert)?, query.sql_for_plan(ForPlan::InertTables)?);
        let plan = self.explain(session, &inert).await?;
        if inert != exact && plan.as_ref().is_some_and(has_cheap_subqueries) {
            self.explain(session, &exact).await
        } else {
            Ok(plan)
        }
    }
}

fn has_cheap_subqueries(step: &Step) -> bool {
    match step.operation {
        Operation::Subquery => cost::total(&cost::reads(step)) <= CHEAP_SUBQUERY_ROWS,
        _ => step.children.iter().all(has_cheap_subqueries),
    }
}

impl ReadPlan<'_> {
    async fn explain(&self, session: &mut Session, sql: &str) -> Result<Option<Step>, Failure> {
        let format = if session.server.is_mariadb { "EXTENDED" } else { "FORMAT=TRADITIONAL" };
        let rows = session.explain(&format!("EXPLAIN {format} {sql}"), &self.outline.query, self.call).await?;
        let Some(rows) = rows else { return Ok(None) };
        let mut selects: BTreeMap<u64, Vec<Line>> = BTreeMap::new();
        for line in rows.iter().map(Line::of) {
            // The line for a union's result has no number, and adds nothing.
            if let Some(id) = line.id.filter(|_| !line.select_type.ends_with("RESULT")) {
                selects.entry(id).or_default().push(line);
            }
        }
        Ok(Some(assemble(selects.into_values(), self.outline, session.server.is_mariadb)))
    }
}

struct Line {
    id: Option<u64>,
    select_type: String,
    table: String,
    access: String,
    key: String,
    rows: f64,
    /// The share of them that the conditions keep.
    filtered: f64,
    extra: String,
}

impl Line {
    fn of(row: &Row) -> Self {
        let field = |name: &str| {
            let position = row.columns_ref().iter().position(|column| column.name_str() == name);
            position.map_or_default(|position| text(row, position))
        };
        let number = |name| field(name).split(' ').next()?.parse::<f64>().ok();
        Self {
            id: field("id").parse().ok(),
            select_type: field("select_type"),
            table: field("table"),
            access: field("type"),
            key: field("key"),
            rows: number("rows").unwrap_or(1.0),
            filtered: number("filtered").map_or(1.0, |percent| percent / 100.0),
            extra: field("Extra"),
        }
    }

    fn blocks(&self) -> impl Iterator<Item = Operation> {
        let all = [("Using temporary", Operation::Aggregate), ("Using filesort", Operation::Sort)];
        all.into_iter().filter(|(words, _)| self.extra.contains(words)).map(|(_, operation)| operation)
    }
}

/// The table does not say which SELECT holds which, so all hang from the first, and a correlated one is taken to run
/// for each row of that.
fn assemble(selects: impl Iterator<Item = Vec<Line>>, outline: &Outline, is_mariadb: bool) -> Step {
    let (mut main, mut arms, mut others) = (None::<Loops>, Vec::new(), Vec::new());
    for lines in selects {
        let tables = lines.iter().enumerate().filter(|(_, line)| !line.access.is_empty());
        let tables = tables.map(|(position, line)| table(line, position > 0, outline, is_mariadb)).collect();
        let loops =
            Loops { tables, subqueries: Vec::new(), then: lines.iter().flat_map(Line::blocks).take(2).collect() };
        let kind = lines[0].select_type.as_str();
        let Some(main) = &mut main else {
            main = Some(loops);
            continue;
        };
        if loops.tables.is_empty() {
            continue;
        }
        if matches!(kind, "UNION" | "INTERSECT" | "EXCEPT") {
            let reads_tables = main.tables.iter().all(|table| table.operation != Operation::Read);
            arms.push(loops.finish(outline, !reads_tables));
            continue;
        }
        let subquery = Step::over(Operation::Subquery, vec![loops.finish(outline, true)]);
        if kind.starts_with("DEPENDENT") || kind.starts_with("LATERAL") {
            main.subqueries.push(Step { repeats: Some(1.0), ..subquery });
        } else {
            others.push(subquery);
        }
    }
    let mut first = main.unwrap_or_default().finish(outline, false);
    if !arms.is_empty() {
        arms.insert(0, first);
        first = Step::over(Operation::Combine, arms);
    }
    others.insert(0, first);
    Step::over(Operation::Result, others)
}

fn table(line: &Line, is_inner: bool, outline: &Outline, is_mariadb: bool) -> Step {
    let own = outline.source(&line.table);
    let is_merged = matches!(line.select_type.as_str(), "SIMPLE" | "PRIMARY");
    let source = if is_merged { outline.source_or_view(&line.table) } else { own };
    let table = own.and_then(|source| outline.table(source));
    let stored = table.map(|table| outline.grant.catalog().table(table));
    let is_made = line.table.starts_with('<');
    let operation = match line.access.as_str() {
        _ if is_made => Operation::Read,
        "ALL" | "hash_ALL" => Operation::Scan,
        "index" | "hash_index" => Operation::IndexScan,
        _ => Operation::Search,
    };
    // For an index that is read in order, the engine shows the LIMIT, whatever the conditions.
    let size = stored.and_then(|table| table.approximate_rows).filter(|_| operation == Operation::IndexScan);
    let examined = line.rows.max(size.unwrap_or(0) as f64);
    let index = stored.and_then(|table| table.indexes.iter().find(|index| index.name == line.key));
    let keys = index.iter().flat_map(|index| &index.keys).filter(|_| operation == Operation::Search);
    let served: Vec<usize> = keys.filter_map(IndexKey::column).collect();
    let measured = |source| measured_share(line, source, outline, is_mariadb).filter(|_| !is_inner);
    let kept = source.map_or(1.0, |source| measured(source).unwrap_or_else(|| outline.kept(source, &served)));
    let is_matched =
        is_inner && operation != Operation::Search && own.map_or(!is_made, |source| outline.usage(source).is_joined());
    let rows = if is_matched { kept } else { examined * kept.min(line.filtered.max(f64::MIN_POSITIVE)) };
    let index = Some(line.key.clone()).filter(|key| !key.is_empty() && !is_made);
    let step = Step { source, table, index, examined, rows, ..Step::new(operation) };
    let is_hashed = if is_mariadb { line.access.starts_with("hash") } else { line.extra.contains("hash join") };
    if is_hashed && (is_matched || own.is_none()) {
        Step { rows: kept, ..Step::over(Operation::Hash, vec![step]) }
    } else {
        step
    }
}

/// The share of a table's rows that its conditions keep, where statistics on their columns tell it. Without those MySQL
/// guesses a tenth, however rare the value is, and MariaDB says all. How common a protected value is must not show.
fn measured_share(line: &Line, source: SourceId, outline: &Outline, is_mariadb: bool) -> Option<f64> {
    let granted = outline.grant.table(outline.table(source)?).filter(|granted| !granted.is_governed())?;
    let (table, usage) = (outline.grant.catalog().table(granted.id), outline.usage(source));
    let own = || usage.filters.iter().filter(|filter| !matches!(filter.test, Test::Joined(_)));
    let mut sought = own().filter(|filter| filter.test != Test::Negative).peekable();
    let is_known = |filter: &Filter| {
        let is_plain = matches!(filter.test, Test::Equal | Test::Range { .. }) && filter.obstacle.is_none();
        // An ordinary account cannot list MariaDB's statistics, so only for a lone column is it plain what was known.
        let is_alone = || own().all(|other| other.position == filter.position);
        is_plain && if is_mariadb { is_alone() } else { table.columns[filter.position].has_histogram }
    };
    let share = match usage.wanted_outside {
        // Of an index that is read in order, MariaDB shows how many rows it takes to fill the LIMIT.
        Some(wanted) if is_mariadb && line.access == "index" && line.filtered >= 1.0 => wanted as f64 / line.rows,
        _ => line.filtered,
    };
    let is_a_floor = share <= LEAST_SHARE || share * line.rows < LEAST_ROWS * 1.1;
    (share < 1.0 && !is_a_floor && sought.peek().is_some() && sought.all(is_known)).then_some(share)
}
