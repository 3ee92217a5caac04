//! The tables' columns that each result column is computed from.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::joins::column_of;
use super::keys::Place;
use super::subject::Subject;
use crate::guard::tree::{Body, Child, Expr, Origin, OutputId, Query, SourceId, SubqueryKind};

/// Each result is traced alone, so thousands of results that share thousands of steps need a bound.
const MOST_STEPS: usize = 2_000_000;

#[derive(Clone, Copy)]
enum Node<'a> {
    Result(&'a Body, usize),
    Column(SourceId, usize),
    Alias(OutputId),
    Expr(&'a Expr),
}

/// `None` past [`MOST_STEPS`].
pub fn lineage(subject: &Subject<'_>) -> Option<Vec<BTreeSet<Place>>> {
    let mut items = HashMap::default();
    subject.each_select(&mut |select, _| items.extend(select.items.iter().map(|item| (item.output, &item.expr))));
    let mut steps = 0;
    let trace = |position| {
        let mut trace = Trace { subject, items: &items, pending: Vec::new(), places: BTreeSet::new() };
        trace.pending.push(Node::Result(&subject.bound.query.body, position));
        let (mut columns, mut aliases) = (HashSet::default(), HashSet::default());
        while let Some(node) = trace.pending.pop() {
            steps += 1;
            match node {
                _ if steps > MOST_STEPS => return None,
                Node::Result(body, position) => trace.result(body, position),
                Node::Column(source, column) if columns.insert((source, column)) => trace.column(source, column),
                Node::Alias(output) if aliases.insert(output) => trace.alias(output),
                Node::Expr(expr) => trace.expr(expr),
                Node::Column(..) | Node::Alias(_) => {}
            }
        }
        Some(trace.places)
    };
    (0..subject.bound.results.len()).map(trace).collect()
}

struct Trace<'t, 'a> {
    subject: &'t Subject<'a>,
    items: &'t HashMap<OutputId, &'a Expr>,
    pending: Vec<Node<'a>>,
    places: BTreeSet<Place>,
}

impl<'a> Trace<'_, 'a> {
    fn result(&mut self, body: &'a Body, position: usize) {
        match body {
            Body::Select(select) => self.pending.extend(select.items.get(position).map(|item| Node::Expr(&item.expr))),
            Body::Values(rows) => self.pending.extend(rows.iter().filter_map(|row| row.get(position)).map(Node::Expr)),
            Body::Nested(query) => self.pending.push(Node::Result(&query.body, position)),
            Body::Set(first, rest) => {
                let giving = rest.iter().filter(|(operator, _)| operator.word != "EXCEPT").map(|(_, arm)| arm);
                self.pending.extend(giving.chain([&**first]).map(|arm| Node::Result(arm, position)));
            }
        }
    }

    fn column(&mut self, source: SourceId, column: usize) {
        let subject = self.subject;
        match subject.bound.source(source).origin {
            Origin::Table(_) => self.places.extend(subject.bound.table_column(column_of(source, column))),
            Origin::Cte(_) | Origin::Derived => {
                self.pending.extend(subject.definitions().query(source).map(|query| Node::Result(&query.body, column)));
            }
            Origin::Function => subject
                .definitions()
                .source(source)
                .into_iter()
                .for_each(|own| own.children(&mut |child| self.child(child))),
        }
    }

    fn alias(&mut self, output: OutputId) {
        self.pending.extend(self.items.get(&output).map(|expr| Node::Expr(expr)));
    }

    fn expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Column(column) => self.pending.push(Node::Column(column.source, column.column)),
            Expr::Alias(output) => self.pending.push(Node::Alias(*output)),
            Expr::WholeRow(source) => {
                let columns = self.subject.bound.source(*source).columns.iter().enumerate();
                self.pending
                    .extend(columns.filter(|(_, own)| !own.implicit).map(|(column, _)| Node::Column(*source, column)));
            }
            // Its select list gives nothing to the value.
            Expr::Subquery(SubqueryKind::Exists, _) => {}
            other => other.children(&mut |child| self.child(child)),
        }
    }

    fn child(&mut self, child: Child<'a>) {
        match child {
            Child::Expr(expr) => self.pending.push(Node::Expr(expr)),
            Child::Query(query) => {
                self.pending.extend((0..width(query)).map(|position| Node::Result(&query.body, position)))
            }
        }
    }
}

fn width(query: &Query) -> usize {
    match query.body.first() {
        Body::Select(select) => select.items.len(),
        Body::Values(rows) => rows.first().map_or(0, Vec::len),
        Body::Nested(_) | Body::Set(..) => 0,
    }
}
