//! What is known of a source's rows and columns. A CTE's or derived table's shape follows from those of its sources.

use foldhash::HashMap;

use super::integers::Integer;
use super::joins::{Joins, column_of, is_extreme};
use super::keys;
use super::nulls::spreads;
use super::repeats::{Repeat, Repeats, measures};
use super::subject::{Subject, aggregates, has_windows, term};
use crate::catalog::TableId;
use crate::guard::tree::{Body, ColumnRef, Expr, Literal, Origin, Query, Select, SourceColumn, SourceId, Stored};
use crate::mask::Mask;

const MOST_KEYS: usize = 8;

#[derive(Debug, Default)]
pub struct Shape {
    pub columns: Vec<ColumnShape>,
    /// Sets of columns on which no two rows agree. An empty one means at most one row.
    pub keys: Vec<Vec<usize>>,
}

/// The default claims nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct ColumnShape {
    /// The table's column that it shows unchanged, but for a mask.
    pub base: Option<ColumnRef>,
    pub integer: Option<Integer>,
    /// The schema or an outer join lets it be NULL, and no condition stops that.
    pub is_nullable: bool,
    /// The source of an outer join whose missing rows make it NULL.
    pub padded: Option<SourceId>,
    pub repeat: Option<Repeat>,
    /// It is a MIN or a MAX.
    pub is_extreme: bool,
}

impl Shape {
    pub fn is_in_key(&self, column: usize) -> bool {
        self.keys.iter().any(|key| key.contains(&column))
    }
}

pub fn of_source(subject: &Subject<'_>, id: SourceId) -> Shape {
    match (subject.bound.source(id).origin, subject.definitions().query(id)) {
        (Origin::Table(table), _) => of_table(subject, id, table),
        (_, Some(query)) => of_query(subject, query),
        (_, None) => Shape::default(),
    }
}

fn of_table(subject: &Subject<'_>, id: SourceId, table: TableId) -> Shape {
    let (stored, columns) = (subject.grant.catalog().table(table), &subject.bound.source(id).columns);
    let in_source =
        |&position: &usize| columns.iter().position(|column| column.stored == Stored::Table { position, mask: None });
    let unique = keys::indexes(subject.grant, table)
        .filter(|(_, index)| index.is_none_or(|index| index.unique && !index.primary));
    let mut keys: Vec<Vec<usize>> = unique.filter_map(|(key, _)| key.iter().map(in_source).collect()).collect();
    let has_plain_key = stored.primary_key.iter().all(|position| in_source(position).is_some());
    let shape = |(place, column): (usize, &SourceColumn)| match column.stored {
        Stored::Table { position, mask } => {
            let own = &stored.columns[position];
            // SQLite lets a primary key be NULL, and nobody means that. A view's columns all claim that they can be.
            let is_declared = stored.definition.is_none() && !(has_plain_key && stored.primary_key.contains(&position));
            ColumnShape {
                base: Some(column_of(id, place)),
                integer: match mask {
                    None => Integer::of_type(own.kind, &own.type_name),
                    Some(mask) => (mask == Mask::Year).then_some(Integer::Small),
                },
                is_nullable: (own.nullable && is_declared) || mask == Some(Mask::Null),
                ..ColumnShape::default()
            }
        }
        _ => ColumnShape::default(),
    };
    keys.extend(
        columns
            .iter()
            .position(|column| matches!(column.stored, Stored::System("rowid" | "ctid")))
            .map(|place| vec![place]),
    );
    Shape { columns: columns.iter().enumerate().map(shape).collect(), keys }
}

pub fn of_query<'a>(subject: &Subject<'a>, query: &'a Query) -> Shape {
    let mut shape = of_body(subject, &query.body);
    if query.limit.count.as_ref().and_then(Expr::as_count).is_some_and(|count| count <= 1) && !query.limit.with_ties {
        shape.keys = vec![Vec::new()];
    }
    if !query.limit.is_absent() {
        shape.columns.iter_mut().for_each(|column| column.padded = None);
    }
    shape
}

pub fn of_body<'a>(subject: &Subject<'a>, body: &'a Body) -> Shape {
    match body {
        Body::Select(select) => of_select(subject, select).unwrap_or_default(),
        Body::Nested(query) => of_query(subject, query),
        Body::Values(rows) => Shape { columns: Vec::new(), keys: Vec::from_iter((rows.len() == 1).then(Vec::new)) },
        Body::Set(first, rest) => {
            let mut columns = of_body(subject, first).columns;
            for (operator, arm) in rest.iter().filter(|(operator, _)| operator.word != "EXCEPT") {
                let arm = of_body(subject, arm).columns;
                columns.truncate(arm.len());
                for (own, other) in columns.iter_mut().zip(arm) {
                    let is_union = operator.word == "UNION";
                    *own = ColumnShape {
                        integer: own.integer.zip(other.integer).map(|(own, other)| own.max(other)),
                        is_nullable: if is_union {
                            own.is_nullable || other.is_nullable
                        } else {
                            own.is_nullable && other.is_nullable
                        },
                        repeat: own.repeat.or(other.repeat).filter(|_| operator.all),
                        ..ColumnShape::default()
                    };
                }
            }
            let is_distinct = rest.iter().all(|(operator, _)| !operator.all) && !columns.is_empty();
            Shape { keys: Vec::from_iter(is_distinct.then(|| (0..columns.len()).collect())), columns }
        }
    }
}

fn of_select<'a>(subject: &Subject<'a>, select: &'a Select) -> Option<Shape> {
    let joins = Joins::of(subject, select)?;
    let (never_null, padded) = (joins.never_null(), joins.padded());
    let matched = never_null.iter().fold(0, |matched, (source, _)| matched | joins.bit(*source));
    let passes_rows = !aggregates(select) && !select.distinct && select.distinct_on.is_empty() && !has_windows(select);
    let mut repeats = Repeats::new(&joins, &[]);
    let padded_by = |column: ColumnRef| match joins.bit(column.source) & padded & !matched {
        0 => subject.column(column).padded.filter(|_| !subject.definitions().is_shared(column.source)),
        _ => Some(column.source),
    };
    let mut shape_of = |expr: &Expr| {
        let (mut spreading, mut measured) = (Vec::new(), Vec::new());
        spreads(expr, &mut spreading);
        spreading.retain(|column| !never_null.contains(&(column.source, column.column)));
        measures(expr, &mut measured);
        let own = expr.as_column().map_or_default(|column| subject.column(column));
        let can_be_null = |&column: &ColumnRef| subject.column(column).is_nullable || padded_by(column).is_some();
        ColumnShape {
            base: own.base,
            integer: Integer::of(subject, expr),
            is_nullable: spreading.iter().any(can_be_null) || matches!(expr, Expr::Literal(Literal::Null)),
            padded: spreading.iter().find_map(|&column| padded_by(column)).filter(|_| passes_rows),
            repeat: passes_rows.then(|| repeats.of(&measured)).flatten(),
            is_extreme: own.is_extreme || is_extreme(expr),
        }
    };
    let columns = select.items.iter().map(|item| shape_of(&item.expr)).collect();
    Some(Shape { columns, keys: Keys::new(&joins, select).all() })
}

struct Keys<'j, 's, 'a> {
    joins: &'j Joins<'s, 'a>,
    select: &'a Select,
    /// Where the select list shows a column unchanged.
    shown: HashMap<(SourceId, usize), usize>,
}

impl<'j, 's, 'a> Keys<'j, 's, 'a> {
    fn new(joins: &'j Joins<'s, 'a>, select: &'a Select) -> Self {
        let columns =
            select.items.iter().enumerate().rev().filter_map(|(place, item)| Some((item.expr.as_column()?, place)));
        Self { joins, select, shown: columns.map(|(column, place)| ((column.source, column.column), place)).collect() }
    }

    fn all(&self) -> Vec<Vec<usize>> {
        let select = self.select;
        let terms = |terms: &'a [Expr]| terms.iter().map(|own| term(select, own)).collect();
        let mut keys = Vec::new();
        if aggregates(select) {
            keys.extend(self.of_terms(terms(&select.group_by)).filter(|_| !select.with_rollup));
        } else {
            keys.extend(self.of_sources());
        }
        if !select.distinct_on.is_empty() {
            keys.extend(self.of_terms(terms(&select.distinct_on)));
        } else if select.distinct {
            keys.extend(self.of_terms(select.items.iter().map(|item| item.expr.bare()).collect()));
        }
        keys.extend(self.of_rankings().take(MOST_KEYS));
        keys
    }

    /// The keys of each source whose rows no join repeats.
    fn of_sources(&self) -> Vec<Vec<usize>> {
        let joins = self.joins;
        let pins_all = |sources| joins.given(sources, []).is_some_and(|known| known.sources == joins.all());
        if pins_all(0) {
            return vec![Vec::new()];
        }
        let unrepeated = joins.sources.iter().filter(|source| pins_all(joins.bit(source.id)));
        let keys = unrepeated.flat_map(|source| {
            let keys = joins.subject.shape(source.id).into_iter().flat_map(|shape| &shape.keys);
            keys.filter_map(|key| self.of_columns(key.iter().map(|&column| column_of(source.id, column))))
        });
        keys.take(MOST_KEYS).collect()
    }

    fn of_columns(&self, columns: impl Iterator<Item = ColumnRef>) -> Option<Vec<usize>> {
        let constants = self.joins.given(0, [])?;
        columns.filter(|&column| !self.joins.knows(&constants, column)).map(|column| self.place_of(column)).collect()
    }

    /// `row_number() OVER (PARTITION BY a)` is unique together with `a`, and the ranks are used as if they were.
    fn of_rankings(&self) -> impl Iterator<Item = Vec<usize>> {
        self.select.items.iter().enumerate().filter_map(|(place, item)| {
            let Expr::Call(call) = item.expr.bare() else { return None };
            let window = call.over.as_ref().filter(|_| matches!(call.name(), "row_number" | "rank" | "dense_rank"))?;
            let mut key = self.of_terms(window.partition_by.iter().map(Expr::bare).collect())?;
            key.push(place);
            Some(key)
        })
    }

    /// The places of terms that are unique together, less those that the others imply.
    fn of_terms(&self, mut terms: Vec<&Expr>) -> Option<Vec<usize>> {
        for position in (0..terms.len()).rev() {
            let Some(column) = terms[position].as_column() else { continue };
            let removed = terms.remove(position);
            let known = self.joins.given(0, terms.iter().filter_map(|term| term.as_column()))?;
            if !self.joins.knows(&known, column) {
                terms.insert(position, removed);
            }
        }
        let place = |term: &Expr| match term.as_column() {
            Some(column) => self.place_of(column),
            None if self.joins.subject.spend(self.select.items.len()) => {
                self.select.items.iter().position(|item| item.expr.bare() == term)
            }
            None => None,
        };
        terms.into_iter().map(place).collect()
    }

    fn place_of(&self, column: ColumnRef) -> Option<usize> {
        let shown = |column: ColumnRef| self.shown.get(&(column.source, column.column)).copied();
        let equal = || self.joins.pairs().filter(|pair| pair.0 == column).find_map(|pair| shown(pair.1));
        shown(column).or_else(|| self.joins.subject.spend(self.joins.equalities.len()).then(equal)?)
    }
}
