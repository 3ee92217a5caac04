//! Reads `EXPLAIN (FORMAT JSON)`.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::connection::Connection;
use super::query::send;
use crate::analysis::plan::{Operation, Outline, Step, deeper};
use crate::engine::Call;
use crate::engine::pool::{Failure, Job};
use crate::refusal::{Code, Refusal};

/// About what the planner charges for a row of a sequential scan, its share of a page included.
const COST_OF_A_ROW: f64 = 0.025;

pub(super) struct ReadPlan<'a> {
    pub outline: &'a Outline,
    pub mask_pads: Option<&'a [String; 2]>,
    pub call: &'a Call,
}

impl Job<Connection> for ReadPlan<'_> {
    type Output = Step;

    async fn run(&mut self, connection: &mut Connection) -> Result<Step, Failure> {
        // VERBOSE adds each table's schema.
        let sql = format!("EXPLAIN (FORMAT JSON, VERBOSE) {}", self.outline.query.sql());
        let mut rows: Vec<Vec<String>> = Vec::new();
        send(connection, &self.outline.query, &sql, self.mask_pads, self.call, &mut rows).await?;
        let text = rows.last().and_then(|row| row.first()).map_or("", String::as_str);
        let [Statement { plan }] = parse(text)?;
        Ok(step(&parse(plan.get())?, self.outline, 0)?)
    }
}

#[derive(Deserialize)]
struct Statement<'a> {
    #[serde(rename = "Plan", borrow)]
    plan: &'a RawValue,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Node<'a> {
    #[serde(rename = "Node Type")]
    kind: String,
    #[serde(rename = "Parent Relationship")]
    relationship: String,
    #[serde(rename = "Subplan Name")]
    subplan_name: String,
    strategy: String,
    #[serde(rename = "Join Type")]
    join_type: String,
    schema: String,
    #[serde(rename = "Relation Name")]
    relation: String,
    alias: String,
    #[serde(rename = "Index Name")]
    index: Option<String>,
    #[serde(rename = "Index Cond")]
    index_condition: Option<String>,
    filter: String,
    #[serde(rename = "Join Filter")]
    join_filter: String,
    output: Vec<String>,
    #[serde(rename = "Startup Cost")]
    startup_cost: f64,
    #[serde(rename = "Total Cost")]
    total_cost: f64,
    #[serde(rename = "Plan Rows")]
    rows: f64,
    /// Read level by level, since a plan may be deeper than the JSON reader goes.
    #[serde(borrow)]
    plans: Vec<&'a RawValue>,
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Refusal> {
    serde_json::from_str(json).map_err(|_| Refusal::new(Code::DatabaseError, "the server's plan cannot be read"))
}

fn step(node: &Node<'_>, outline: &Outline, depth: usize) -> Result<Step, Refusal> {
    let catalog = outline.grant.catalog();
    let mut own = Step {
        source: outline.source(&node.alias).filter(|_| node.kind != "Subquery Scan"),
        table: catalog.find(Some(&node.schema), &node.relation),
        index: node.index.clone(),
        rows: node.rows,
        ..Step::new(operation(node))
    };
    let size = own.table.and_then(|table| catalog.table(table).approximate_rows).filter(|&rows| rows > 0);
    own.examined = match own.operation {
        Operation::Scan | Operation::IndexScan => examined_by_scan(node, size),
        Operation::Search | Operation::Read | Operation::Function | Operation::Cache => node.rows,
        _ => 0.0,
    };
    let mut outer_rows = 1.0;
    for json in &node.plans {
        let inner: Node<'_> = parse(json.get())?;
        let mut child = step(&inner, outline, deeper(depth)?)?;
        match (inner.relationship.as_str(), own.operation) {
            ("InitPlan" | "SubPlan", _) => child = subquery(child, &inner, node, own.examined, outline),
            ("Outer", Operation::Search) => {
                // The index of a bitmap scan.
                (own.examined, own.index) = (inner.rows.max(node.rows), first_index(&child));
                continue;
            }
            ("Inner", Operation::NestedLoop) => {
                child.repeats = Some(outer_rows);
                if matches!(node.join_type.as_str(), "Semi" | "Anti") && node.join_filter.is_empty() {
                    child.stop_after(1.0);
                }
            }
            ("Outer", Operation::NestedLoop) => outer_rows = inner.rows,
            (_, Operation::Limit | Operation::MergeJoin) => child.share = needed_share(node, &inner),
            _ => {}
        }
        own.children.push(child);
    }
    Ok(own)
}

fn operation(node: &Node<'_>) -> Operation {
    match node.kind.as_str() {
        "Seq Scan" => Operation::Scan,
        "Index Scan" | "Index Only Scan" if node.index_condition.is_none() => Operation::IndexScan,
        "Index Scan" | "Index Only Scan" | "Bitmap Heap Scan" | "Tid Scan" | "Tid Range Scan" => Operation::Search,
        "Sample Scan" | "Foreign Scan" => Operation::Search,
        "CTE Scan" | "WorkTable Scan" | "Values Scan" => Operation::Read,
        "Function Scan" | "Table Function Scan" => Operation::Function,
        "Nested Loop" => Operation::NestedLoop,
        "Hash Join" => Operation::HashJoin,
        "Merge Join" => Operation::MergeJoin,
        "Hash" => Operation::Hash,
        "Materialize" => Operation::Cache,
        "Sort" => Operation::Sort,
        "Aggregate" | "SetOp" if node.strategy != "Sorted" => Operation::Aggregate,
        "Aggregate" | "Group" | "Unique" => Operation::Group,
        "WindowAgg" => Operation::Window,
        "Limit" => Operation::Limit,
        "Append" | "Merge Append" | "SetOp" | "Recursive Union" => Operation::Combine,
        _ => Operation::Result,
    }
}

/// The plan gives the rows that pass the filter, and not those that are looked at.
fn examined_by_scan(node: &Node<'_>, size: Option<u64>) -> f64 {
    let by_cost = node.total_cost / COST_OF_A_ROW;
    match size {
        // A partial index holds fewer rows than its table, and the cost shows it.
        Some(size) if node.index.is_some() => (size as f64).min(by_cost * 5.0).max(node.rows),
        Some(size) => node.rows.max(size as f64),
        None if node.filter.is_empty() => node.rows,
        None => node.rows.max(by_cost),
    }
}

/// A step that stops early is charged only a part of its input's cost.
fn needed_share(parent: &Node<'_>, child: &Node<'_>) -> f64 {
    let running = child.total_cost - child.startup_cost;
    let by_cost = if running > 0.0 { (parent.total_cost - child.startup_cost) / running } else { 1.0 };
    let by_rows = if parent.kind == "Limit" { parent.rows / child.rows.max(1.0) } else { 0.0 };
    by_cost.max(by_rows).min(1.0)
}

fn subquery(mut body: Step, node: &Node<'_>, parent: &Node<'_>, examined: f64, outline: &Outline) -> Step {
    let hashed = format!("hashed {}", node.subplan_name);
    let is_hashed = parent.output.iter().chain([&parent.filter, &parent.join_filter]).any(|sql| sql.contains(&hashed));
    if !is_hashed && body.first_source().is_some_and(|source| outline.usage(source).is_existence) {
        body.stop_after(1.0);
    }
    // Cheaper conditions come first, so only a subquery that is the whole filter meets every row.
    let is_whole_filter = parent.filter.contains(&node.subplan_name) && !parent.filter.contains(" AND ");
    let repeats = if is_whole_filter { examined.max(parent.rows) } else { parent.rows };
    let is_correlated = node.relationship == "SubPlan" && !is_hashed;
    Step { repeats: is_correlated.then_some(repeats), ..Step::over(Operation::Subquery, vec![body]) }
}

fn first_index(step: &Step) -> Option<String> {
    step.index.clone().or_else(|| step.children.iter().find_map(first_index))
}
