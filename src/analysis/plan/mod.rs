//! One shape for every engine's plan, and what it says a query will cost.

pub mod cost;
mod filters;
mod loops;
mod outline;
mod shown;

pub use filters::{Filter, Obstacle, Test};
pub use loops::Loops;
pub use outline::{Outline, Use};
use serde::Serialize;
pub use shown::{ShownStep, show};

use crate::catalog::{TableId, TableKind};
use crate::grant::Grant;
use crate::guard::tree::SourceId;
use crate::refusal::{Code, Refusal};

const DEEPEST: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Reads a table from start to end.
    Scan,
    /// Reads an index from start to end.
    IndexScan,
    /// Finds a key or a range in an index.
    Search,
    /// Reads the rows that another step made.
    Read,
    Function,
    NestedLoop,
    HashJoin,
    MergeJoin,
    /// Reads all its input once, and then finds rows in it by key.
    Hash,
    /// Keeps its input as it is read, to give it again.
    Cache,
    Sort,
    /// Reads all its input before it gives a row.
    Aggregate,
    /// Gives each group as it ends.
    Group,
    Window,
    Limit,
    /// UNION, INTERSECT, EXCEPT, or the parts of a table.
    Combine,
    /// Runs once unless it has [`Step::repeats`].
    Subquery,
    /// Passes rows on, and is not shown.
    Result,
}

#[derive(Debug, Clone)]
pub struct Step {
    pub operation: Operation,
    pub source: Option<SourceId>,
    /// What it really reads, which for a view or a partitioned table is not the source's table.
    pub table: Option<TableId>,
    pub index: Option<String>,
    /// How many rows it looks at in one whole run.
    pub examined: f64,
    /// How many it gives in one whole run.
    pub rows: f64,
    /// The part of a run that happens before the parent has enough.
    pub share: f64,
    /// How often it runs in one whole run of its parent, where it is the inner side of a loop.
    pub repeats: Option<f64>,
    pub children: Vec<Step>,
}

impl Step {
    pub fn new(operation: Operation) -> Self {
        let (source, table, index, repeats, children) = Default::default();
        Self { operation, source, table, index, examined: 0.0, rows: 1.0, share: 1.0, repeats, children }
    }

    /// A step that gives what its children give.
    pub fn over(operation: Operation, children: Vec<Self>) -> Self {
        Self { rows: children.iter().map(Self::given).sum(), children, ..Self::new(operation) }
    }

    /// How many rows the parent takes of it.
    pub fn given(&self) -> f64 {
        self.rows * self.share
    }

    /// Ends a run after this many rows.
    pub fn stop_after(&mut self, rows: f64) {
        self.share = self.share.min(rows / self.rows.max(f64::MIN_POSITIVE));
    }

    /// This step or the first below it that reads a source.
    pub fn first_source(&self) -> Option<SourceId> {
        self.source.or_else(|| {
            self.children.iter().filter(|child| child.operation != Operation::Subquery).find_map(Self::first_source)
        })
    }

    /// Whether the role may read all that the plan reads, which a function or a row security policy can add to.
    pub fn is_open(&self, grant: &Grant) -> bool {
        let is_open = |table| match grant.table(table) {
            Some(granted) => !granted.is_governed(),
            None => grant.catalog().table(table).kind == TableKind::Partition,
        };
        self.table.is_none_or(is_open) && self.children.iter().all(|child| child.is_open(grant))
    }
}

/// The depth below this one. Plans are walked by recursion, so their depth has a limit.
pub fn deeper(depth: usize) -> Result<usize, Refusal> {
    if depth < DEEPEST {
        return Ok(depth + 1);
    }
    Err(Refusal::new(Code::TooLarge, format!("the plan is nested more than {DEEPEST} deep, too deep to estimate"))
        .hint("Split the query."))
}
