//! What the names in a tree turned out to mean.

use std::sync::Arc;

use super::{At, Body, ColumnRef, Expr, IndexHint, Item, Query, Relation, Select, Source, SourceKind};
use crate::catalog::{QualifiedName, TableId};
use crate::guard::RowFilter;
use crate::mask::Mask;

macro_rules! identifier {
    ($(#[$comment:meta])* $name:ident) => {
        $(#[$comment])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub usize);

        impl $name {
            pub const UNBOUND: Self = Self(usize::MAX);
        }
    };
}

identifier!(
    /// One use of a table, CTE, subquery or function in a FROM clause: a position in [`Bound::sources`].
    SourceId
);
identifier!(
    /// A result column of some SELECT, VALUES or CTE: a position in [`Bound::outputs`].
    OutputId
);
identifier!(
    /// A position in [`Bound::ctes`].
    CteId
);

/// A query in which every name is resolved.
#[derive(Debug)]
pub struct Bound {
    pub query: Query,
    pub sources: Vec<SourceInfo>,
    pub outputs: Vec<Output>,
    pub ctes: Vec<CteInfo>,
    /// The columns of the whole query.
    pub results: Vec<OutputId>,
    /// An upper bound on the depth of the tree.
    pub depth: usize,
    /// For MySQL's planner. It follows the statement's first SELECT outside WITH.
    pub hint: &'static str,
}

#[derive(Debug)]
pub struct SourceInfo {
    /// What the caller calls it; empty for a subquery with no alias.
    pub name: String,
    pub origin: Origin,
    /// For a subquery or CTE, in the order of its result. For a table, the granted columns only.
    pub columns: Vec<SourceColumn>,
    /// The query refers to its whole row.
    pub whole_row: bool,
    /// Set for a governed table that must not be read directly.
    pub shelter: Option<Shelter>,
    /// Keeps the planner off indexes whose order follows protected data.
    pub index_hint: Option<IndexHint>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Table(TableId),
    Cte(CteId),
    Derived,
    Function,
}

#[derive(Debug, Clone)]
pub struct SourceColumn {
    pub name: String,
    pub stored: Stored,
    /// `*` leaves it out.
    pub implicit: bool,
    /// By its name or through `*`.
    pub used: bool,
    pub record: Option<Record>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stored {
    /// `position` counts the catalog's columns.
    Table { position: usize, mask: Option<Mask> },
    /// `rowid`, `ctid` and their like.
    System(&'static str),
    /// Printed under a generated name.
    Output(OutputId),
    /// A table function's column, whose name we cannot choose.
    Fixed,
    /// The one value in a row of PostgreSQL's `unnest`, which may be a record that we know nothing of.
    Whole,
}

#[derive(Debug, Clone, Default)]
pub struct Output {
    pub label: String,
    /// Something refers to it by its generated name.
    pub named: bool,
    pub record: Option<Record>,
}

#[derive(Debug, Default)]
pub struct CteInfo {
    pub name: String,
    /// Without those that SEARCH and CYCLE add.
    pub columns: Vec<OutputId>,
    pub added: Vec<OutputId>,
}

/// The fields of a PostgreSQL record, or of the records in an array.
#[derive(Debug, Clone)]
pub enum Record {
    Type(QualifiedName),
    Row(SourceId),
    Fields(Arc<[(String, Option<Record>)]>),
}

/// The derived table that stands in for a governed one: its visible columns, masked, of the rows that pass the filter.
#[derive(Debug, Default)]
pub struct Shelter {
    pub filter: Option<RowFilter>,
    /// The planner may move nothing of the caller's inside.
    pub fenced: bool,
    /// PostgreSQL: it passes on the whole row in the table's own type, under the source's alias.
    pub has_typed_row: bool,
    /// It is printed as a CTE, in the only WITH that the statement then has.
    pub is_hoisted: bool,
    /// Conditions of the caller's that cannot fail, repeated inside the fence so that indexes still serve.
    pub copies: Vec<Expr>,
    /// SQLite: columns to read as well, so that no index on protected data covers the query.
    pub touched: Vec<usize>,
}

impl Bound {
    pub fn source(&self, id: SourceId) -> &SourceInfo {
        &self.sources[id.0]
    }

    pub fn has_fence(&self) -> bool {
        self.sources.iter().any(SourceInfo::is_fenced)
    }

    pub fn column(&self, reference: ColumnRef) -> &SourceColumn {
        &self.source(reference.source).columns[reference.column]
    }

    /// The table, and the position in it, of a column that is read straight from a table.
    pub fn table_column(&self, reference: ColumnRef) -> Option<(TableId, usize)> {
        match (self.source(reference.source).origin, self.column(reference).stored) {
            (Origin::Table(table), Stored::Table { position, .. }) => Some((table, position)),
            _ => None,
        }
    }

    /// How often each CTE is read, by `CteId`.
    pub fn cte_uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.ctes.len()];
        for source in &self.sources {
            if let Origin::Cte(cte) = source.origin {
                uses[cte.0] += 1;
            }
        }
        uses
    }

    /// `SELECT … FROM (query)`. `results` are the columns of `query`, and become those of the new one.
    pub fn wrap(&mut self, query: Query, results: &mut [OutputId]) -> Query {
        let (id, at) = (SourceId(self.sources.len()), At::default());
        let (mut columns, mut items) = (Vec::new(), Vec::new());
        for (column, result) in results.iter_mut().enumerate() {
            let outer = self.outputs[result.0].clone();
            self.outputs[result.0].named = true;
            columns.push(SourceColumn { used: true, ..SourceColumn::new(&outer.label, Stored::Output(*result)) });
            result.0 = self.outputs.len();
            self.outputs.push(outer);
            items.push(Item { output: *result, ..Item::of(Expr::Column(ColumnRef { source: id, column, at })) });
        }
        self.sources.push(SourceInfo::new(String::new(), Origin::Derived, columns));
        let source = Source { id, at, kind: SourceKind::Derived { query, lateral: false }, alias: None };
        let from = vec![Relation::Source(Box::new(source))];
        Query::of(Body::Select(Box::new(Select { items, from, ..Select::default() })))
    }

    /// A stored table of one row, and its column that holds `value`.
    pub fn one_row(&mut self, value: Expr, lateral: bool) -> (Relation, ColumnRef) {
        let (id, output, at) = (SourceId(self.sources.len()), OutputId(self.outputs.len()), At::default());
        self.outputs.push(Output { named: true, ..Output::default() });
        let column = SourceColumn { used: true, ..SourceColumn::new("", Stored::Output(output)) };
        self.sources.push(SourceInfo::new(String::new(), Origin::Derived, vec![column]));
        let items = vec![Item { output, ..Item::of(value) }];
        let mut query = Query::of(Body::Select(Box::new(Select { items, ..Select::default() })));
        query.limit.count = Some(Expr::number(1));
        let source = Source { id, at, kind: SourceKind::Derived { query, lateral }, alias: None };
        (Relation::Source(Box::new(source)), ColumnRef { source: id, column: 0, at })
    }

    /// Runs `work` with enough stack to recurse over the tree.
    pub fn with_stack<T>(&self, work: impl FnOnce() -> T) -> T {
        crate::guard::with_stack(self.depth, work)
    }
}

impl SourceInfo {
    pub fn new(name: String, origin: Origin, columns: Vec<SourceColumn>) -> Self {
        Self { name, origin, columns, whole_row: false, shelter: None, index_hint: None }
    }

    pub fn is_fenced(&self) -> bool {
        self.shelter.as_ref().is_some_and(|shelter| shelter.fenced)
    }

    /// Only a shelter can be fenced.
    pub fn fence(&mut self) {
        self.shelter.iter_mut().for_each(|shelter| shelter.fenced = true);
    }

    /// The columns that the query reads, in any way.
    pub fn read_columns(&self) -> impl Iterator<Item = &SourceColumn> {
        self.columns.iter().filter(|column| column.used || (self.whole_row && !column.implicit))
    }
}

impl SourceColumn {
    pub fn new(name: impl Into<String>, stored: Stored) -> Self {
        Self { name: name.into(), stored, implicit: false, used: false, record: None }
    }

    pub fn mask(&self) -> Option<Mask> {
        if let Stored::Table { mask, position: _ } = self.stored { mask } else { None }
    }
}
