//! PostgreSQL lets a query that groups by a table's primary key read the table's other columns. It does not see the
//! key through a shelter, so those columns join the GROUP BY, where they change nothing.

use foldhash::HashSet;

use crate::catalog::{Catalog, TableKind, TypeKind};
use crate::grant::Grant;
use crate::guard::tree::{
    At, Body, Bound, Call, Child, ChildMut, ColumnRef, Expr, Origin, Part, Query, Select, SourceId, SourceInfo, Stored,
};

/// The engine refuses more, and each is compared with every part of the select list.
const MOST_TERMS: usize = 1664;

/// A source, and one of its columns or else its whole row.
type Read = (SourceId, Option<usize>);

pub fn restore_key_grouping(bound: &mut Bound, grant: &Grant) {
    let restorer = Restorer { sources: &bound.sources, catalog: grant.catalog() };
    bound.query.each_query_mut(&mut |query| restorer.query(query));
}

struct Restorer<'a> {
    sources: &'a [SourceInfo],
    catalog: &'a Catalog,
}

/// Of one SELECT.
struct Group {
    own: HashSet<SourceId>,
    /// The sheltered sources whose primary key it groups by.
    keyed: Vec<SourceId>,
    /// What is in any grouping set. It is NULL in the rows of the other sets, and must stay so.
    terms: Vec<Expr>,
    /// What those in ROLLUP, CUBE and GROUPING SETS read.
    rolled_up: HashSet<Read>,
    added: Vec<Expr>,
}

impl Restorer<'_> {
    fn query(&self, query: &mut Query) {
        match &mut query.body {
            Body::Select(select) => self.select(select, query.order_by.iter_mut().map(|term| &mut term.expr).collect()),
            Body::Set(..) => query.selects_mut().for_each(|select| self.select(select, Vec::new())),
            Body::Values(_) | Body::Nested(_) => {}
        }
    }

    fn select(&self, select: &mut Select, order_by: Vec<&mut Expr>) {
        let grouped: HashSet<_> = select.group_by.iter().flat_map(|term| in_every_set(term, select)).collect();
        let keyed: Vec<_> = select.source_ids().filter(|&source| self.is_grouped_by_key(source, &grouped)).collect();
        if keyed.is_empty() {
            return;
        }
        let (mut terms, mut rolled_up, mut seen) = (Vec::new(), HashSet::default(), HashSet::default());
        for whole in &select.group_by {
            let is_rolled_up = matches!(whole, Expr::Grouping(..));
            // Positions may name one long item many times.
            let is_new = |term: &&Expr| seen.insert((std::ptr::from_ref(*term), is_rolled_up));
            for term in in_any_set(whole, select).into_iter().filter(is_new) {
                rolled_up.extend(reads(term).into_iter().filter(|_| is_rolled_up));
                if !terms.contains(term) {
                    terms.push(term.clone());
                }
                if terms.len() > MOST_TERMS {
                    return;
                }
            }
        }
        let mut group = Group { own: select.source_ids().collect(), keyed, terms, rolled_up, added: Vec::new() };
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

    fn is_grouped_by_key(&self, source: SourceId, grouped: &HashSet<Read>) -> bool {
        let info = &self.sources[source.0];
        let (Origin::Table(table), Some(_)) = (info.origin, &info.shelter) else { return false };
        let is_grouped = |&position: &usize| {
            let column = info.columns.iter().position(|column| column.stored == Stored::Table { position, mask: None });
            column.is_some() && grouped.contains(&(source, column))
        };
        let key = &self.catalog.table(table).primary_key;
        !key.is_empty() && key.iter().all(is_grouped)
    }

    /// Makes each read of a keyed source's columns legal, outside aggregates and in subqueries too.
    fn restore(&self, expr: &mut Expr, group: &mut Group, is_in_subquery: bool) {
        // In a subquery the engine recognises only a grouped column, and no grouped expression.
        if (!is_in_subquery || expr.as_column().is_some()) && group.terms.contains(expr.bare()) {
            return;
        }
        // An aggregate in a subquery belongs to the innermost query whose columns it reads.
        let is_own_aggregate = matches!(&*expr, Expr::Call(call) if call.aggregate)
            && (!is_in_subquery || reads(expr).iter().all(|(source, _)| group.own.contains(source)));
        let can_group = match expr {
            Expr::Column(column) if group.keyed.contains(&column.source) => self.can_group(*column),
            Expr::WholeRow(source) if group.keyed.contains(source) => (0..self.sources[source.0].columns.len())
                .all(|column| self.can_group(ColumnRef { source: *source, column, at: At::default() })),
            Expr::Call(call) if is_own_aggregate => {
                // The arguments before WITHIN GROUP are computed once for each group.
                for part in call.parts.iter_mut().flatten().filter(|_| !call.within_group.is_empty()) {
                    if let Part::Expr(argument) = part {
                        self.restore(argument, group, is_in_subquery);
                    }
                }
                return;
            }
            _ => return expr.children_mut(&mut |child| self.restore_child(child, group, is_in_subquery)),
        };
        // An aggregate inside another spelling of a grouped expression would keep the engine from recognising that.
        if !can_group && (is_in_subquery || !reads(expr).iter().any(|read| group.rolled_up.contains(read))) {
            *expr = self.any_value(expr.take());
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

    /// Whether its type is known to have an equality, or there is no other way.
    fn can_group(&self, reference: ColumnRef) -> bool {
        let info = &self.sources[reference.source.0];
        let (Origin::Table(table), Stored::Table { position, mask: _ }) =
            (info.origin, info.columns[reference.column].stored)
        else {
            return true;
        };
        let column = &self.catalog.table(table).columns[position];
        // A key is not unique among the children of a table, so more terms could split a group.
        let first_child = self.catalog.descendants(table).first().map(|&child| self.catalog.table(child).kind);
        match column.kind {
            // An element of an array of arrays is no array.
            TypeKind::Array if !self.has_any_value() => true,
            _ if first_child == Some(TableKind::Table) => false,
            TypeKind::Json => column.type_name == "jsonb",
            kind => !matches!(kind, TypeKind::Array | TypeKind::Other),
        }
    }

    fn any_value(&self, value: Expr) -> Expr {
        let aggregate = |name| Expr::Call(Box::new(Call { aggregate: true, ..Call::builtin(name, [value]) }));
        if self.has_any_value() {
            aggregate("pg_catalog.any_value")
        } else {
            Expr::Element(Box::new(aggregate("pg_catalog.array_agg")), Box::new(Expr::number(1)))
        }
    }

    fn has_any_value(&self) -> bool {
        self.catalog.version[0] >= 16
    }
}

fn reads(expr: &Expr) -> Vec<Read> {
    let mut reads = Vec::new();
    Child::Expr(expr).walk(&mut |node| match node {
        Child::Expr(Expr::Column(column)) => reads.push((column.source, Some(column.column))),
        Child::Expr(Expr::WholeRow(source)) => reads.push((*source, None)),
        _ => {}
    });
    reads
}

fn in_every_set(term: &Expr, select: &Select) -> HashSet<Read> {
    let column = |expr: &Expr| expr.as_column().map(|own| (own.source, Some(own.column))).into_iter().collect();
    match term.bare() {
        Expr::Position(position) => column(&select.items[*position].expr),
        Expr::Row(terms, false) => terms.iter().flat_map(|term| in_every_set(term, select)).collect(),
        Expr::Grouping("GROUPING SETS", sets) => {
            sets.iter().map(|set| in_every_set(set, select)).reduce(|common, set| &common & &set).unwrap_or_default()
        }
        other => column(other),
    }
}

fn in_any_set<'a>(term: &'a Expr, select: &'a Select) -> Vec<&'a Expr> {
    match term.bare() {
        Expr::Position(position) => vec![select.items[*position].expr.bare()],
        Expr::Row(terms, false) | Expr::Grouping(_, terms) => {
            terms.iter().flat_map(|term| in_any_set(term, select)).collect()
        }
        other => vec![other],
    }
}
