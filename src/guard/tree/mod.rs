//! Our own tree, which can only express a read.
//!
//! The parser builds it with the caller's names in it. The binder replaces each of those by a reference into
//! [`Bound`], and the printer refuses a tree in which one is left. Text that is printed without quotes is
//! `&'static str`, so it cannot come from the caller.

mod bound;
mod definitions;
mod expr;
mod walk;

use std::ops::Range;

pub use bound::{
    Bound, CteId, CteInfo, Origin, Output, OutputId, Record, Shelter, SourceColumn, SourceId, SourceInfo, Stored,
};
pub use definitions::Definitions;
pub use expr::{
    Call, Case, Cast, CastStyle, ColumnRef, Comparison, Expr, Frame, FrameBound, Literal, Operator, Part, Spelling,
    SubqueryKind, TypeName, Window,
};
pub use walk::{Child, ChildMut};

/// A byte offset in the caller's SQL. All compare as equal, so that trees compare by meaning.
#[derive(Debug, Clone, Copy, Default)]
pub struct At(pub usize);

impl PartialEq for At {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// A name as the caller wrote it, without quotes. PostgreSQL's unquoted names are in lower case already.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Name {
    pub text: String,
    pub quote: Option<char>,
    pub at: At,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    pub with: Option<With>,
    pub body: Body,
    pub order_by: Vec<Order>,
    pub limit: Limit,
}

#[derive(Debug, Clone, PartialEq)]
pub struct With {
    pub recursive: bool,
    pub ctes: Vec<Cte>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cte {
    pub id: CteId,
    pub name: Name,
    pub columns: Vec<Name>,
    pub materialized: Option<bool>,
    pub query: Query,
    pub traversals: Vec<Traversal>,
}

/// PostgreSQL's `SEARCH … BY columns SET added` or `CYCLE columns SET added [TO … DEFAULT …] USING added`.
#[derive(Debug, Clone, PartialEq)]
pub struct Traversal {
    pub words: &'static str,
    pub columns: Vec<Name>,
    pub set: Name,
    pub marks: Option<[Literal; 2]>,
    pub using: Option<Name>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    Nested(Box<Query>),
    /// In the caller's order, with no grouping by precedence. No arm is itself a `Set`.
    Set(Box<Body>, Vec<(SetOperator, Body)>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SetOperator {
    /// `UNION`, `INTERSECT` or `EXCEPT`.
    pub word: &'static str,
    pub all: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Select {
    pub at: At,
    pub distinct: bool,
    pub distinct_on: Vec<Expr>,
    pub straight_join: bool,
    /// MySQL's `SQL_BIG_RESULT`: it groups by sorting, not in a temporary table.
    pub big_result: bool,
    pub items: Vec<Item>,
    /// Separated by commas. On SQLite, where a comma is a join like any other, there is at most one.
    pub from: Vec<Relation>,
    pub condition: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub group_distinct: bool,
    pub with_rollup: bool,
    pub having: Option<Expr>,
    pub windows: Vec<(Name, Window)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    pub expr: Expr,
    pub alias: Option<Name>,
    /// Where it stands in the caller's SQL.
    pub text: Range<usize>,
    pub output: OutputId,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Order {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Limit {
    pub count: Option<Expr>,
    pub offset: Option<Expr>,
    pub with_ties: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Relation {
    Source(Box<Source>),
    Join(Box<Join>),
    /// A join in parentheses.
    Group(Box<Relation>, Option<Alias>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Join {
    pub left: Relation,
    pub kind: JoinKind,
    pub right: Relation,
    /// The binder turns `shared` into this.
    pub on: Option<Expr>,
    pub shared: Option<Shared>,
    /// Each side gets a constant column, and the condition their equality.
    pub needs_key: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    /// Written as `CROSS JOIN`.
    Cross,
    Straight,
    Left,
    Right,
    Full,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Shared {
    Natural,
    /// With PostgreSQL's alias for the merged columns.
    Using(Vec<Name>, Option<Name>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub id: SourceId,
    pub at: At,
    pub kind: SourceKind,
    pub alias: Option<Alias>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SourceKind {
    /// A table, a view or a CTE: [`SourceInfo::origin`] tells which.
    Named(Vec<Name>, TableOptions),
    Derived {
        query: Query,
        lateral: bool,
    },
    /// One call, or those of `ROWS FROM`.
    Functions {
        calls: Vec<TableCall>,
        ordinality: bool,
    },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TableOptions {
    pub only: bool,
    pub partitions: Vec<Name>,
    pub index_hints: Vec<IndexHint>,
    pub sample: Option<Box<Sample>>,
    /// SQLite's `FROM documents('search words')`.
    pub arguments: Vec<Expr>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct IndexHint {
    /// `USE INDEX`, `INDEXED BY`, `NOT INDEXED`, …
    pub words: &'static str,
    /// `FOR JOIN`, …, or empty.
    pub purpose: &'static str,
    pub indexes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    pub method: &'static str,
    pub percent: Expr,
    pub seed: Option<Literal>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TableCall {
    pub call: Call,
    /// PostgreSQL's column definition list.
    pub definitions: Vec<(Name, TypeName)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Alias {
    pub name: Name,
    pub columns: Vec<Name>,
}

impl Query {
    pub fn of(body: Body) -> Self {
        Self { with: None, body, order_by: Vec::new(), limit: Limit::default() }
    }

    /// Moves the query out, leaving one of no rows.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::of(Body::Values(Vec::new())))
    }

    /// The query's SELECT, unless it is VALUES or a set operation.
    pub fn as_select(&self) -> Option<&Select> {
        match &self.body {
            Body::Select(select) => Some(select),
            Body::Nested(query) => query.as_select(),
            Body::Values(_) | Body::Set(..) => None,
        }
    }
}

impl Body {
    /// The arms of a set operation, or else the body itself.
    pub fn arms(&self) -> impl Iterator<Item = &Body> {
        let (first, rest) = match self {
            Self::Set(first, rest) => (&**first, rest.as_slice()),
            other => (other, [].as_slice()),
        };
        std::iter::once(first).chain(rest.iter().map(|(_, arm)| arm))
    }

    pub fn intersects_or_subtracts(&self) -> bool {
        matches!(self, Self::Set(_, rest) if rest.iter().any(|(set, _)| set.word != "UNION"))
    }

    /// The SELECT or VALUES that names the result's columns.
    pub fn first(&self) -> &Body {
        match self {
            Self::Set(first, _) => first.first(),
            Self::Nested(query) => query.body.first(),
            Self::Select(_) | Self::Values(_) => self,
        }
    }
}

impl JoinKind {
    pub fn is_outer(self) -> bool {
        matches!(self, Self::Left | Self::Right | Self::Full)
    }
}

impl Limit {
    pub fn is_absent(&self) -> bool {
        self.count.is_none() && self.offset.is_none()
    }
}

impl Item {
    pub fn of(expr: Expr) -> Self {
        Self { expr, alias: None, text: 0..0, output: OutputId::UNBOUND }
    }
}

impl Relation {
    pub fn source(at: At, kind: SourceKind, alias: Option<Alias>) -> Self {
        Self::Source(Box::new(Source { id: SourceId::UNBOUND, at, kind, alias }))
    }
}
