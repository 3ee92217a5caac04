//! PostgreSQL lets a query that groups by a table's primary key read the table's other columns. It does not see the
//! key through a shelter, so those columns join the GROUP BY, where they change nothing.

use crate::catalog::{Catalog, Column};
use crate::grant::Grant;
use crate::guard::tree::{
    At, Body, Bound, Call, ChildMut, ColumnRef, Expr, Origin, Query, Select, SourceId, SourceInfo, Stored,
};

/// These have no equality.
const UNGROUPABLE: [&str; 10] =
    ["json", "jsonpath", "xml", "point", "line", "lseg", "box", "path", "polygon", "circle"];

pub fn restore_key_grouping(bound: &mut Bound, grant: &Grant) {
    Restorer { sources: &bound.sources, catalog: grant.catalog() }.child(ChildMut::Query(&mut bound.query));
}

struct Restorer<'a> {
    sources: &'a [SourceInfo],
    catalog: &'a Catalog,
}

/// Of one SELECT.
struct Group {
    /// The sheltered sources whose primary key it groups by.
    keyed: Vec<SourceId>,
    grouped: Vec<ColumnRef>,
    added: Vec<Expr>,
}

impl Restorer<'_> {
    fn child(&self, child: ChildMut) {
        match child {
            ChildMut::Expr(expr) => expr.children_mut(&mut |child| self.child(child)),
            ChildMut::Query(query) => {
                query.children_mut(&mut |child| self.child(child));
                self.query(query);
            }
        }
    }

    fn query(&self, query: &mut Query) {
        match &mut query.body {
            Body::Select(select) => self.select(select, query.order_by.iter_mut().map(|term| &mut term.expr).collect()),
            Body::Set(first, rest) => {
                for arm in std::iter::once(&mut **first).chain(rest.iter_mut().map(|(_, arm)| arm)) {
                    if let Body::Select(select) = arm {
                        self.select(select, Vec::new());
                    }
                }
            }
            Body::Values(_) | Body::Nested(_) => {}
        }
    }

    fn select(&self, select: &mut Select, order_by: Vec<&mut Expr>) {
        let mut grouped = Vec::new();
        select.group_by.iter().for_each(|term| grouped_columns(term, select, &mut grouped));
        let sources = select.source_ids();
        let keyed: Vec<SourceId> = sources.filter(|&source| self.is_grouped_by_key(source, &grouped)).collect();
        if keyed.is_empty() {
            return;
        }
        let mut group = Group { keyed, grouped, added: Vec::new() };
        let mut restore = |expr: &mut Expr| self.restore(expr, &mut group, false);
        select
            .items
            .iter_mut()
            .map(|item| &mut item.expr)
            .chain(&mut select.having)
            .chain(&mut select.distinct_on)
            .for_each(&mut restore);
        select.windows.iter_mut().for_each(|(_, window)| window.exprs_mut(&mut restore));
        order_by.into_iter().for_each(restore);
        select.group_by.append(&mut group.added);
    }

    fn is_grouped_by_key(&self, source: SourceId, grouped: &[ColumnRef]) -> bool {
        let info = &self.sources[source.0];
        let (Origin::Table(table), Some(_)) = (info.origin, &info.shelter) else { return false };
        let is_grouped = |&position: &usize| {
            grouped.iter().any(|own| {
                own.source == source && info.columns[own.column].stored == Stored::Table { position, mask: None }
            })
        };
        let key = &self.catalog.table(table).primary_key;
        !key.is_empty() && key.iter().all(is_grouped)
    }

    /// Makes each read of a keyed source's columns legal, outside aggregates and in subqueries too.
    fn restore(&self, expr: &mut Expr, group: &mut Group, is_in_subquery: bool) {
        let can_group = match &*expr {
            Expr::Column(column) if group.keyed.contains(&column.source) && !group.grouped.contains(column) => {
                self.can_group(*column)
            }
            Expr::WholeRow(source) if group.keyed.contains(source) => (0..self.sources[source.0].columns.len())
                .all(|column| self.can_group(ColumnRef { source: *source, column, at: At::default() })),
            Expr::Call(call) if call.aggregate && !is_in_subquery => return,
            _ => return expr.children_mut(&mut |child| self.restore_child(child, group, is_in_subquery)),
        };
        if !can_group {
            let all = Call { aggregate: true, ..Call::builtin("pg_catalog.array_agg", [expr.take()]) };
            *expr = Expr::Element(Box::new(Expr::Call(Box::new(all))), Box::new(Expr::number(1)));
        } else if !group.added.contains(expr) {
            group.added.push(expr.clone());
        }
    }

    fn restore_child(&self, child: ChildMut, group: &mut Group, is_in_subquery: bool) {
        match child {
            ChildMut::Expr(expr) => self.restore(expr, group, is_in_subquery),
            ChildMut::Query(query) => query.children_mut(&mut |child| self.restore_child(child, group, true)),
        }
    }

    fn can_group(&self, reference: ColumnRef) -> bool {
        let info = &self.sources[reference.source.0];
        let (Origin::Table(table), Stored::Table { position, mask: _ }) =
            (info.origin, info.columns[reference.column].stored)
        else {
            return true;
        };
        let Column { type_name, .. } = &self.catalog.table(table).columns[position];
        !UNGROUPABLE.contains(&type_name.as_str())
    }
}

/// The columns that are in every grouping set.
fn grouped_columns(term: &Expr, select: &Select, columns: &mut Vec<ColumnRef>) {
    match term.bare() {
        Expr::Position(position) => columns.extend(select.items[*position].expr.as_column()),
        Expr::Row(terms, false) => terms.iter().for_each(|term| grouped_columns(term, select, columns)),
        other => columns.extend(other.as_column()),
    }
}
