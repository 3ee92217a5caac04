//! A plan as a caller sees it: a flat list, parents first.

use std::fmt;

use serde::Serialize;

use super::{Operation, Outline, Step};
use crate::guard::tree::Origin;

/// The rest of a longer plan is summed up in one step.
const MOST_STEPS: usize = 60;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ShownStep {
    /// It feeds the last step before it that has a smaller depth.
    pub depth: usize,
    pub step: Operation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<String>,
    /// How many it looks at in one whole run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loops: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more_steps: Option<usize>,
}

pub fn show(plan: &Step, outline: &Outline) -> Vec<ShownStep> {
    let mut shown = Vec::new();
    add(plan, 0, None, outline, &mut shown);
    if shown.len() > MOST_STEPS {
        shown[MOST_STEPS - 1].more_steps = Some(shown.len() - MOST_STEPS);
        shown.truncate(MOST_STEPS);
    }
    shown
}

/// `repeats` is that of a parent that is not shown.
fn add(step: &Step, depth: usize, repeats: Option<f64>, outline: &Outline, shown: &mut Vec<ShownStep>) {
    let repeats = step.repeats.or(repeats);
    if let (Operation::Result, [only]) = (step.operation, step.children.as_slice()) {
        return add(only, depth, repeats, outline, shown);
    }
    let grant = &outline.grant;
    let granted = step.table.filter(|&table| grant.table(table).is_some()).or_else(|| outline.table(step.source?));
    let source = step.source.and_then(|source| Some(outline.query.bound()?.source(source)));
    let is_alias = |name: &str| granted.is_none_or(|table| grant.catalog().table(table).name != name);
    let reads_table = source.is_none_or(|source| matches!(source.origin, Origin::Table(_)));
    shown.push(ShownStep {
        depth,
        step: step.operation,
        table: granted.map(|table| grant.catalog().shown_name(table).to_owned()),
        alias: source.map(|source| source.name.clone()).filter(|name| !name.is_empty() && is_alias(name)),
        index: step.index.clone().filter(|_| reads_table),
        rows: (step.examined > 0.0).then(|| step.examined.ceil() as u64),
        loops: repeats.map(|repeats| repeats.round() as u64).filter(|&loops| loops > 1),
        more_steps: None,
    });
    step.children.iter().for_each(|child| add(child, depth + 1, None, outline, shown));
}

impl fmt::Display for ShownStep {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.step.serialize(&mut *formatter)?;
        self.table.iter().chain(&self.alias).try_for_each(|name| write!(formatter, " {name}"))?;
        self.index.iter().try_for_each(|index| write!(formatter, " using {index}"))?;
        self.rows
            .iter()
            .try_for_each(|&rows| write!(formatter, ", {rows} {}", if rows == 1 { "row" } else { "rows" }))?;
        self.loops.iter().try_for_each(|loops| write!(formatter, ", {loops} times"))?;
        self.more_steps.iter().try_for_each(|more| write!(formatter, " (and {more} more steps)"))
    }
}
