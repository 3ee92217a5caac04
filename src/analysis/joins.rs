//! The sources of one SELECT, the conditions on them, and which rows those pin down.

use foldhash::HashSet;

use super::nulls::rejected;
use super::subject::{Subject, columns_in};
use crate::catalog::TypeKind;
use crate::guard::tree::{At, Child, ColumnRef, Expr, Join, JoinKind, Relation, Select, Source, SourceId};

/// Some of a SELECT's sources, one bit each.
pub type Sources = u64;

pub struct Joins<'s, 'a> {
    pub subject: &'s Subject<'a>,
    pub sources: Vec<&'a Source>,
    pub joins: Vec<Sides<'a>>,
    pub conditions: Vec<Condition<'a>>,
    /// Between columns of two sources.
    pub equalities: Vec<(ColumnRef, ColumnRef)>,
    rules: Vec<Rule>,
    /// Sources of which a condition keeps one row, or is meant to: the latest, or none.
    picked: Sources,
}

pub struct Sides<'a> {
    pub join: &'a Join,
    pub left: Sources,
    pub right: Sources,
}

/// One of the terms under the AND of a WHERE or an ON.
pub struct Condition<'a> {
    pub expr: &'a Expr,
    /// The sources whose rows it can take out of the result.
    pub filters: Sources,
    pub is_where: bool,
}

/// The value of `column` follows from those of `given`.
struct Rule {
    given: Vec<ColumnRef>,
    column: ColumnRef,
}

/// What has one value only.
#[derive(Default)]
pub struct Known {
    pub sources: Sources,
    columns: HashSet<(SourceId, usize)>,
}

impl Sides<'_> {
    /// The sources that an outer join fills with NULLs where they have no match.
    pub fn padded(&self) -> Sources {
        match self.join.kind {
            JoinKind::Left => self.right,
            JoinKind::Right => self.left,
            JoinKind::Full => self.left | self.right,
            JoinKind::Inner | JoinKind::Cross | JoinKind::Straight => 0,
        }
    }
}

impl<'s, 'a> Joins<'s, 'a> {
    /// `None` for more sources than [`Sources`] has bits, which is also SQLite's and MySQL's limit.
    pub fn of(subject: &'s Subject<'a>, select: &'a Select) -> Option<Self> {
        let (joins, conditions, equalities, rules) = Default::default();
        let mut all = Self { subject, sources: Vec::new(), joins, conditions, equalities, rules, picked: 0 };
        for relation in &select.from {
            all.add(relation)?;
        }
        let terms = select.condition.iter().flat_map(Expr::conjuncts);
        all.conditions.extend(terms.map(|expr| Condition { expr, filters: Sources::MAX, is_where: true }));
        for position in 0..all.conditions.len() {
            all.learn(all.conditions[position].expr);
        }
        Some(all)
    }

    fn add(&mut self, relation: &'a Relation) -> Option<Sources> {
        match relation {
            Relation::Group(inner, _) => self.add(inner),
            Relation::Source(source) => {
                self.sources.push(source);
                Sources::checked_shl(1, self.sources.len() as u32 - 1)
            }
            Relation::Join(join) => {
                let sides = Sides { join, left: self.add(&join.left)?, right: self.add(&join.right)? };
                let both = sides.left | sides.right;
                let filters =
                    if sides.padded() == 0 { both } else { sides.padded() * Sources::from(sides.padded() != both) };
                let terms = join.on.iter().flat_map(Expr::conjuncts);
                self.conditions.extend(terms.map(|expr| Condition { expr, filters, is_where: false }));
                self.joins.push(sides);
                Some(both)
            }
        }
    }

    fn learn(&mut self, condition: &'a Expr) {
        match condition {
            Expr::Binary(left, operator, right)
                if matches!(operator.text(), "=" | "<=>" | "IS" | "IS NOT DISTINCT FROM") =>
            {
                match (left.bare(), right.bare()) {
                    (Expr::Row(left, _), Expr::Row(right, _)) => {
                        left.iter().zip(right).for_each(|(left, right)| self.learn_equal(left, right));
                    }
                    (left, right) => self.learn_equal(left, right),
                }
            }
            Expr::InList { operand, negated: false, list } if list.len() == 1 => self.learn_equal(operand, &list[0]),
            Expr::InQuery { operand, negated: false, query } if query.as_select().is_some_and(picks_extremes) => {
                self.picked |= self.mentioned(operand);
            }
            other => {
                if let Some(column) = other.as_null_test().filter(|test| test.1).and_then(|test| test.0.as_column()) {
                    self.rules.push(Rule { given: Vec::new(), column });
                    let is_missing = !self.subject.column(column).is_nullable;
                    self.picked |= if is_missing { self.bit(column.source) } else { 0 };
                }
            }
        }
    }

    fn learn_equal(&mut self, left: &'a Expr, right: &'a Expr) {
        if let Some((left, right)) = left.as_column().zip(right.as_column())
            && (self.bit(left.source) | self.bit(right.source)).count_ones() == 2
        {
            self.equalities.push((left, right));
        }
        for (own, other) in [(left, right), (right, left)] {
            let Some(column) = without_cast(own).as_column() else { continue };
            if other.has_subquery() {
                let is_extreme = |expr: &Expr| matches!(expr, Expr::Subquery(_, query) if query.limit.count.is_some() || query.as_select().is_some_and(picks_extremes));
                self.picked |= if is_extreme(other.bare()) { self.bit(column.source) } else { 0 };
            }
            if other.as_column().is_some_and(|other| self.subject.column(other).is_extreme) {
                self.picked |= self.bit(column.source);
            }
            self.rules.push(Rule { given: columns_in(other), column });
        }
    }

    /// 0 for a source of another SELECT.
    pub fn bit(&self, id: SourceId) -> Sources {
        self.sources.iter().position(|source| source.id == id).map_or(0, |position| 1 << position)
    }

    pub fn all(&self) -> Sources {
        Sources::MAX.checked_shr(Sources::BITS - self.sources.len() as u32).unwrap_or(0)
    }

    pub fn each(&self, sources: Sources) -> impl Iterator<Item = &'a Source> {
        self.sources
            .iter()
            .enumerate()
            .filter(move |(position, _)| sources >> position & 1 == 1)
            .map(|(_, source)| *source)
    }

    /// The sources that an expression names, in its subqueries too.
    pub fn mentioned(&self, expr: &Expr) -> Sources {
        self.mentioned_in(Child::Expr(expr))
    }

    pub fn mentioned_in(&self, node: Child<'_>) -> Sources {
        let (mut found, mut size) = (0, 0);
        if !self.subject.spend(1) {
            return self.all();
        }
        node.walk(&mut |child| {
            size += 1;
            found |= match child {
                Child::Expr(Expr::Column(column)) => self.bit(column.source),
                Child::Expr(Expr::WholeRow(source)) => self.bit(*source),
                Child::Expr(Expr::Alias(_)) => self.all(),
                _ => 0,
            };
        });
        self.subject.spend(size);
        found
    }

    /// The sources that outer joins fill with NULLs.
    pub fn padded(&self) -> Sources {
        self.joins.iter().fold(0, |padded, sides| padded | sides.padded())
    }

    /// The columns that the conditions let no NULL of through.
    pub fn never_null(&self) -> HashSet<(SourceId, usize)> {
        let padded = self.padded();
        let of_condition = |condition: &Condition<'_>| {
            // An outer join's own condition does not stop its padding.
            let applies = if condition.filters & !padded == 0 { 0 } else { condition.filters };
            rejected(condition.expr).into_iter().filter(move |column| self.bit(column.source) & applies != 0)
        };
        self.conditions.iter().flat_map(of_condition).map(|column| (column.source, column.column)).collect()
    }

    /// All that has one value once these sources have one row and these columns one value. `None` past the allowance.
    pub fn given(&self, sources: Sources, columns: impl IntoIterator<Item = ColumnRef>) -> Option<Known> {
        let columns = columns.into_iter().map(|column| (column.source, column.column)).collect();
        let mut known = Known { sources: sources | self.picked, columns };
        loop {
            let before = (known.sources, known.columns.len());
            let size: usize = self.rules.iter().map(|rule| 1 + rule.given.len()).sum();
            if !self.subject.spend(size + self.sources.len() + before.1) {
                return None;
            }
            for rule in &self.rules {
                if rule.given.iter().all(|&column| self.knows(&known, column)) {
                    known.columns.insert((rule.column.source, rule.column.column));
                }
            }
            for (position, source) in self.sources.iter().enumerate() {
                let mut keys = self.subject.shape(source.id).into_iter().flat_map(|shape| &shape.keys);
                if keys.any(|key| key.iter().all(|&column| known.columns.contains(&(source.id, column)))) {
                    known.sources |= 1 << position;
                }
            }
            if before == (known.sources, known.columns.len()) {
                return Some(known);
            }
        }
    }

    /// A column of an outer SELECT has one value throughout this one.
    pub fn knows(&self, known: &Known, column: ColumnRef) -> bool {
        self.bit(column.source) & !known.sources == 0 || known.columns.contains(&(column.source, column.column))
    }

    /// Each equality in both directions.
    pub fn pairs(&self) -> impl Iterator<Item = (ColumnRef, ColumnRef)> {
        self.equalities.iter().flat_map(|&(left, right)| [(left, right), (right, left)])
    }
}

/// Sets of sources that something ties together.
pub struct Islands(Vec<Sources>);

impl Islands {
    pub fn of(joins: &Joins<'_, '_>) -> Self {
        Self((0..joins.sources.len()).map(|position| 1 << position).collect())
    }

    pub fn link(&mut self, sources: Sources) {
        let Some(first) = self.0.iter().position(|island| island & sources != 0) else { return };
        let merged = self.0.extract_if(.., |island| *island & sources != 0).fold(0, |merged, island| merged | island);
        self.0.insert(first, merged);
    }

    pub fn iter(&self) -> impl Iterator<Item = Sources> {
        self.0.iter().copied()
    }
}

pub fn column_of(source: SourceId, column: usize) -> ColumnRef {
    ColumnRef { source, column, at: At::default() }
}

pub fn is_extreme(expr: &Expr) -> bool {
    matches!(expr.bare(), Expr::Call(call) if matches!(call.name(), "min" | "max") && call.arguments().count() == 1)
}

fn picks_extremes(select: &Select) -> bool {
    select.items.iter().any(|item| is_extreme(&item.expr))
}

fn without_cast(expr: &Expr) -> &Expr {
    match expr.bare() {
        Expr::Cast(cast) if !matches!(cast.target.kind, TypeKind::Date) => without_cast(&cast.operand),
        Expr::Collate(inner, _) => without_cast(inner),
        other => other,
    }
}
