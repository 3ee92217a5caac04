//! Whether a join repeats the rows that a value comes from.

use foldhash::HashMap;

use super::joins::{Joins, Known, Sources};
use crate::guard::tree::{Child, ColumnRef, Expr, SourceId};

/// A row of `of` comes once for each row of `by` that matches it on `link`.
#[derive(Debug, Clone, Copy)]
pub struct Repeat {
    pub of: SourceId,
    pub by: SourceId,
    /// A column of `by`.
    pub link: ColumnRef,
}

/// Of one SELECT.
pub struct Repeats<'j, 's, 'a> {
    joins: &'j Joins<'s, 'a>,
    groups: &'j [ColumnRef],
    /// What has one value within a group.
    pub within_group: Option<Known>,
    found: HashMap<Sources, Option<Repeat>>,
}

impl<'j, 's, 'a> Repeats<'j, 's, 'a> {
    pub fn new(joins: &'j Joins<'s, 'a>, groups: &'j [ColumnRef]) -> Self {
        Self { joins, groups, within_group: joins.given(0, groups.iter().copied()), found: HashMap::default() }
    }

    /// How a value that is made of these columns is repeated within a group.
    pub fn of(&mut self, columns: &[ColumnRef]) -> Option<Repeat> {
        let (joins, groups) = (self.joins, self.groups);
        let sources = columns.iter().fold(0, |sources, column| sources | joins.bit(column.source));
        if sources == 0 {
            return None;
        }
        let own = *self.found.entry(sources).or_insert_with(|| by_join(joins, sources, groups));
        own.or_else(|| self.inherited(columns, sources))
    }

    /// From inside a CTE or derived table, unless this SELECT keeps only one row of it in a group.
    fn inherited(&self, columns: &[ColumnRef], sources: Sources) -> Option<Repeat> {
        let repeat_of = |column: &ColumnRef| self.joins.subject.column(*column).repeat;
        let first = repeat_of(columns.first()?)?;
        let all_alike = columns.iter().all(|column| repeat_of(column).is_some_and(|other| other.by == first.by));
        (all_alike && sources & !self.within_group.as_ref()?.sources != 0).then_some(first)
    }
}

/// A table with no declared keys may still match only once, so the schema must show that there are many.
fn by_join(joins: &Joins<'_, '_>, sources: Sources, groups: &[ColumnRef]) -> Option<Repeat> {
    let subject = joins.subject;
    let known = joins.given(sources, groups.iter().copied())?;
    let has_keys = |column: ColumnRef| subject.shape(column.source).is_some_and(|shape| !shape.keys.is_empty());
    let (link, _) = joins.pairs().find(|&(many, one)| {
        let is_key = subject.shape(one.source).is_some_and(|shape| shape.is_in_key(one.column));
        joins.bit(many.source) & known.sources == 0
            && joins.bit(one.source) & known.sources != 0
            && !subject.refers_to(one, many)
            && !may_be_natural_key(joins, &known, many)
            && (subject.is_foreign_key(many) || (is_key && has_keys(many)))
    })?;
    Some(Repeat { of: joins.each(sources).next()?.id, by: link.source, link })
}

/// A table that is joined on several columns, none in its declared keys, is likely to be unique on them.
fn may_be_natural_key(joins: &Joins<'_, '_>, known: &Known, link: ColumnRef) -> bool {
    let subject = joins.subject;
    // Its own references to further tables pin down none of its rows.
    let leads_on = |&(own, other): &(ColumnRef, ColumnRef)| !joins.knows(known, other) && subject.refers_to(own, other);
    let joined = || joins.pairs().filter(|pair| pair.0.source == link.source && !leads_on(pair)).map(|pair| pair.0);
    let is_in_key = |own: ColumnRef| subject.shape(own.source).is_some_and(|shape| shape.is_in_key(own.column));
    !subject.spend(joins.equalities.len()) || (joined().any(|own| own != link) && !joined().any(is_in_key))
}

/// Collects the columns that give an expression its size, and not those that only choose among its branches.
pub fn measures(expr: &Expr, columns: &mut Vec<ColumnRef>) {
    match expr {
        Expr::Column(column) => columns.push(*column),
        Expr::Case(case) => {
            case.branches
                .iter()
                .map(|branch| &branch.1)
                .chain(&case.otherwise)
                .for_each(|value| measures(value, columns));
        }
        Expr::Call(call) if matches!(call.name(), "if" | "iif") => {
            call.arguments().skip(1).for_each(|value| measures(value, columns));
        }
        Expr::Binary(_, operator, _) if operator.comparison().is_some() || operator.text().ends_with("LIKE") => {}
        Expr::And(_) | Expr::Or(_) | Expr::Postfix(..) | Expr::Between { .. } => {}
        Expr::InList { .. } | Expr::InQuery { .. } => {}
        other => other.children(&mut |child| {
            if let Child::Expr(inner) = child {
                measures(inner, columns);
            }
        }),
    }
}
