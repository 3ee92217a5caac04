//! One SELECT as SQLite and MySQL plan it, a list of nested loops, made into steps.

use super::{Operation, Outline, Step, Use};

/// The guess at how many rows make a group.
const GROUP_ROWS: f64 = 10.0;

#[derive(Debug, Default)]
pub struct Loops {
    /// Outermost first.
    pub tables: Vec<Step>,
    /// Each that has `repeats` runs for every row.
    pub subqueries: Vec<Step>,
    /// Steps that need all the rows first, innermost first.
    pub then: Vec<Operation>,
}

impl Loops {
    /// `is_drained` says that whatever reads this SELECT needs all its rows.
    pub fn finish(mut self, outline: &Outline, is_drained: bool) -> Step {
        let usage = |step: &Step| step.first_source().map(|source| outline.usage(source));
        let lead = self.tables.iter().filter_map(usage).min_by_key(|usage| usage.is_existence);
        let mut rows = 1.0_f64;
        for (position, table) in self.tables.iter_mut().enumerate() {
            if position > 0 && usage(table).is_some_and(|own| own.is_existence) {
                table.stop_after(1.0);
            }
            table.repeats = (position > 0).then_some(rows.max(1.0));
            rows = (rows * table.given()).min(f64::MAX);
        }
        for subquery in &mut self.subqueries {
            subquery.repeats = subquery.repeats.map(|_| rows.max(1.0));
        }
        let operation = if self.tables.len() > 1 { Operation::NestedLoop } else { Operation::Result };
        self.tables.append(&mut self.subqueries);
        let joined = Step { rows, children: self.tables, ..Step::new(operation) };
        if lead.is_some_and(|lead| lead.groups.is_some()) && !self.then.contains(&Operation::Aggregate) {
            self.then.insert(0, Operation::Aggregate);
        }
        let step = self.then.into_iter().fold(joined, |step, operation| Step::over(operation, vec![step]));
        match lead {
            Some(lead) => limited(step, lead, is_drained),
            None => step,
        }
    }
}

fn limited(mut step: Step, usage: &Use, is_drained: bool) -> Step {
    match usage.groups {
        Some(0) => step.rows = 1.0,
        Some(_) => step.rows = (step.rows / GROUP_ROWS).max(1.0),
        None => {}
    }
    let Some(wanted) = (if is_drained { usage.wanted } else { usage.wanted_outside }) else { return step };
    step.stop_after(wanted as f64);
    Step::over(Operation::Limit, vec![step])
}
