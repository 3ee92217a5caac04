//! Reads `EXPLAIN QUERY PLAN`, which names the loops and gives no figures.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::sizes::Sizes;
use crate::analysis::plan::{Loops, Operation, Outline, Step, deeper};
use crate::catalog::{IndexKey, Table, TableId, TableKind};
use crate::guard::names_in;
use crate::guard::tree::{Origin, SourceId};
use crate::refusal::Refusal;

/// SQLite's own guess for a table function.
const UNKNOWN_ROWS: f64 = 25.0;

/// One line of the plan.
pub struct Line {
    id: i64,
    parent: i64,
    detail: String,
}

impl Line {
    pub fn of(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        let detail = String::from_utf8_lossy(row.get_ref(3)?.as_bytes()?).into_owned();
        Ok(Self { id: row.get(0)?, parent: row.get(1)?, detail })
    }
}

pub fn read(lines: &[Line], outline: &Outline, sizes: Sizes<'_>) -> Result<Step, Refusal> {
    let mut below: HashMap<i64, Vec<&Line>> = HashMap::default();
    lines.iter().for_each(|line| below.entry(line.parent).or_default().push(line));
    Reader { outline, sizes, below, made: HashMap::default(), is_in_view: false, aliases: OnceCell::new() }
        .select(0, false, 0)
}

struct Reader<'a> {
    outline: &'a Outline,
    sizes: Sizes<'a>,
    below: HashMap<i64, Vec<&'a Line>>,
    /// The rows of each subquery so far, by its name in the plan.
    made: HashMap<String, f64>,
    /// Inside a view that is not merged into the query, which the query's LIMIT does not reach.
    is_in_view: bool,
    /// The tables behind the aliases of views and row filters.
    aliases: OnceCell<HashMap<String, TableId>>,
}

impl<'a> Reader<'a> {
    fn select(&mut self, parent: i64, is_drained: bool, depth: usize) -> Result<Step, Refusal> {
        let (depth, lines) = (deeper(depth)?, self.below.remove(&parent).unwrap_or_default());
        let mut loops =
            Loops { then: lines.iter().filter_map(|line| blocking(&line.detail)).collect(), ..Loops::default() };
        let is_read_whole = is_drained || !loops.then.is_empty();
        for Line { id, detail, parent: _ } in lines {
            let (word, rest) = detail.split_once(' ').unwrap_or((detail, ""));
            match word {
                "SCAN" | "SEARCH" => loops.tables.push(self.table(word == "SEARCH", rest, !loops.tables.is_empty())),
                "CO-ROUTINE" | "MATERIALIZE" => {
                    let was_in_view = self.is_in_view;
                    self.is_in_view |=
                        self.outline.grant.catalog().find(None, rest.trim_start_matches("main.")).is_some();
                    let body = self.select(*id, is_read_whole || word == "MATERIALIZE", depth)?;
                    self.is_in_view = was_in_view;
                    self.made.insert(rest.trim_start_matches("main.").to_owned(), body.given());
                    loops.subqueries.push(Step::over(Operation::Subquery, vec![body]));
                }
                "COMPOUND" | "MERGE" | "MULTI-INDEX" => {
                    let arms = self.below.remove(id).unwrap_or_default().into_iter();
                    let arms = arms.map(|arm| self.select(arm.id, is_read_whole, depth)).collect::<Result<_, _>>()?;
                    loops.tables.push(Step::over(Operation::Combine, arms));
                }
                // The second pass of a RIGHT JOIN, a subquery, or a part of a recursion.
                _ if self.below.contains_key(id) => {
                    let subquery = Step::over(Operation::Subquery, vec![self.select(*id, true, depth)?]);
                    loops.subqueries.push(Step { repeats: (word == "CORRELATED").then_some(1.0), ..subquery });
                }
                _ => {}
            }
        }
        if let ([only], []) = (loops.tables.as_slice(), loops.subqueries.as_slice())
            && only.operation == Operation::Combine
            && loops.then.is_empty()
        {
            return Ok(loops.tables.remove(0));
        }
        Ok(loops.finish(self.outline, is_drained))
    }

    /// `detail` is what follows SCAN or SEARCH: `_t1 USING INDEX by_day (day>? AND day<?)`.
    fn table(&mut self, is_search: bool, detail: &str, is_inner: bool) -> Step {
        let (name, using) = detail.split_once(" USING ").unwrap_or((detail, ""));
        let is_virtual = name.contains(" VIRTUAL TABLE ");
        let name = name.split(" VIRTUAL TABLE ").next().unwrap_or(name);
        let name = name.trim_end_matches(" LEFT-JOIN").trim_end_matches(" EXISTS");
        let own = self.outline.source(name);
        let made = self.made_rows(name, own);
        let source = if self.is_in_view { own } else { self.outline.source_or_view(name) };
        let table = source
            .and_then(|source| self.outline.table(source))
            .filter(|&table| self.stored(table).kind != TableKind::View);
        let table = table.or_else(|| self.table_behind(name)).filter(|_| made.is_none());
        let mut step = Step { source, table, ..Step::new(Operation::Read) };
        match table.filter(|_| !is_virtual) {
            Some(table) => self.access(&mut step, self.stored(table), is_search, using),
            None if is_virtual => (step.operation, step.rows) = (Operation::Function, UNKNOWN_ROWS),
            None if name.contains("CONSTANT ROW") => step.operation = Operation::Result,
            None => (step.examined, step.rows) = (made.unwrap_or(1.0), made.unwrap_or(1.0)),
        }
        let kept = source.map_or(1.0, |source| self.outline.kept(source, &[]));
        if using.starts_with("AUTOMATIC") {
            return Step { rows: kept, ..Step::over(Operation::Hash, vec![step]) };
        }
        if is_inner && !is_search && own.is_none_or(|source| self.outline.usage(source).is_joined()) {
            step.rows = kept;
        }
        step
    }

    fn access(&mut self, step: &mut Step, table: &Table, is_search: bool, using: &str) {
        let using = using.trim_end_matches(" LEFT-JOIN");
        let (path, terms) = using.strip_suffix(')').and_then(|using| using.rsplit_once(" (")).unwrap_or((using, ""));
        let is_automatic = path.starts_with("AUTOMATIC");
        let index = match path.split_once("INDEX ") {
            Some((_, name)) => table.indexes.iter().find(|index| index.name == name),
            None => table.indexes.iter().find(|index| index.primary && path == "PRIMARY KEY"),
        };
        let keys: Vec<usize> = match index {
            Some(index) => index.keys.iter().map_while(IndexKey::column).collect(),
            None if path == "PRIMARY KEY" => table.primary_key.clone(),
            None => Vec::from_iter(table.rowid_column),
        };
        let usage = step.source.map(|source| self.outline.usage(source));
        // SQLite calls it a search wherever there is a MIN or a MAX, with an index or without.
        let is_first_key = |(owner, position): (TableId, usize)| {
            keys.first().is_some_and(|&key| table.columns[key].name == self.stored(owner).columns[position].name)
        };
        let is_extreme = usage.is_none_or(|usage| usage.extreme.is_some_and(is_first_key) && usage.filters.is_empty());
        // The filters on a view count its columns, and not the table's.
        let usage = usage.filter(|_| !step.source.is_some_and(|source| self.outline.is_view(source)));
        (step.operation, step.examined) = match (is_search && !is_automatic, terms) {
            (true, "") if is_extreme => (Operation::Search, 1.0),
            (false, _) | (true, "") => {
                (if index.is_some() { Operation::IndexScan } else { Operation::Scan }, self.sizes.rows(table))
            }
            (true, terms) => (Operation::Search, self.sizes.found(table, index, &keys, terms, usage)),
        };
        let served = if step.operation == Operation::Search { keys.as_slice() } else { &[] };
        step.rows = step.examined * step.source.map_or(1.0, |source| self.outline.kept(source, served));
        step.index = index
            .map(|index| index.name.clone())
            .or_else(|| path.ends_with("PRIMARY KEY").then(|| "PRIMARY".to_owned()));
    }

    /// A CTE is made under its own name, and read under its alias.
    fn made_rows(&self, name: &str, source: Option<SourceId>) -> Option<f64> {
        let by_origin = || {
            let own = match self.outline.query.bound()?.source(source?).origin {
                Origin::Cte(cte) => format!("{}w{}", name.rsplit_once('t')?.0, cte.0 + 1),
                Origin::Table(table) => self.stored(table).name.clone(),
                Origin::Derived | Origin::Function => return None,
            };
            self.made.get(&own)
        };
        self.made.get(name).or_else(by_origin).copied()
    }

    fn stored(&self, table: TableId) -> &'a Table {
        self.outline.grant.catalog().table(table)
    }

    fn table_behind(&self, name: &str) -> Option<TableId> {
        let aliases = self.aliases.get_or_init(|| aliases(self.outline));
        aliases.get(&name.trim_start_matches("main.").to_ascii_lowercase()).copied()
    }
}

/// Each table's name in the SQL and in the views behind it, and the word after that name, which may be its alias.
fn aliases(outline: &Outline) -> HashMap<String, TableId> {
    let catalog = outline.grant.catalog();
    let (mut aliases, mut seen, mut pending) = (HashMap::default(), HashSet::default(), vec![outline.query.sql()]);
    while let Some(sql) = pending.pop() {
        let mut words = names_in(sql, catalog.dialect).unwrap_or_default();
        words.retain(|word| !word.eq_ignore_ascii_case("as"));
        for (position, table) in
            words.iter().enumerate().filter_map(|(position, word)| Some((position, catalog.find(None, word)?)))
        {
            match &catalog.table(table).definition {
                Some(definition) => pending.extend(seen.insert(table).then_some(definition.as_str())),
                None => {
                    aliases.insert(words[position].to_ascii_lowercase(), table);
                    if let Some(alias) = words.get(position + 1) {
                        aliases.entry(alias.to_ascii_lowercase()).or_insert(table);
                    }
                }
            }
        }
    }
    aliases
}

fn blocking(detail: &str) -> Option<Operation> {
    match detail {
        "USE TEMP B-TREE FOR ORDER BY" => Some(Operation::Sort),
        "USE TEMP B-TREE FOR GROUP BY" | "USE TEMP B-TREE FOR DISTINCT" => Some(Operation::Aggregate),
        _ => None,
    }
}
