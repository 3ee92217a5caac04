//! What an expression may refer to. Names are spelt as SQL.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Text,
    Decimal,
    Date,
    /// Only selected, or tested for NULL.
    Other,
}

impl Kind {
    /// The kinds that have constants, the commonest most often.
    pub const COMPARABLE: [Self; 8] =
        [Self::Integer, Self::Text, Self::Integer, Self::Text, Self::Integer, Self::Integer, Self::Decimal, Self::Date];
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    /// It is a part of its table's primary key.
    pub is_key: bool,
}

/// A table, CTE or subquery.
#[derive(Clone)]
pub struct Relation {
    pub sql: String,
    /// What qualifies its columns. Empty for a query that has no alias yet.
    pub name: String,
    pub columns: Vec<Column>,
}

/// A FROM clause, or one side of a join.
#[derive(Clone, Default)]
pub struct Joined {
    pub sql: String,
    pub sources: Vec<Relation>,
    /// What `*` gives: a USING column only once.
    pub columns: Vec<Column>,
    /// Some of it is a join in parentheses.
    pub has_group: bool,
}

impl Joined {
    /// The column that a bare name means, if it means exactly one.
    pub fn sole(&self, name: &str) -> Option<&Column> {
        let mut namesakes = self.columns.iter().filter(|column| column.name == name);
        namesakes.next().filter(|_| namesakes.next().is_none())
    }

    pub fn terms(&self) -> Vec<Term> {
        let qualified = self.sources.iter().flat_map(|source| {
            source.columns.iter().map(|column| Term { source: Some(source.name.clone()), column: column.clone() })
        });
        let bare = self.columns.iter().filter(|column| self.sole(&column.name).is_some());
        qualified.chain(bare.map(|column| Term { source: None, column: column.clone() })).collect()
    }

    fn shadows(&self, term: &Term) -> bool {
        match &term.source {
            Some(name) => self.sources.iter().any(|source| source.name == *name),
            None => self.columns.iter().any(|column| column.name == term.column.name),
        }
    }
}

/// A way to name a column.
#[derive(Clone)]
pub struct Term {
    pub source: Option<String>,
    pub column: Column,
}

impl Term {
    pub fn sql(&self) -> String {
        match &self.source {
            Some(source) => format!("{source}.{}", self.column.name),
            None => self.column.name.clone(),
        }
    }
}

#[derive(Clone, Default)]
pub struct Scope {
    pub own: Vec<Term>,
    /// Those of the queries around this one that nothing shadows.
    pub outer: Vec<Term>,
    /// After grouping: what aggregates may read. `own` is then what the rows are grouped by.
    pub ungrouped: Option<Vec<Term>>,
    pub allows_windows: bool,
}

impl Scope {
    /// The scope of a query inside this one.
    pub fn enter(&self, from: &Joined) -> Self {
        let outer = self.own.iter().chain(&self.outer).filter(|term| !from.shadows(term)).cloned().collect();
        Self { own: from.terms(), outer, ..Self::default() }
    }

    /// Without the names that these sources may shadow, or make ambiguous.
    pub fn beside(mut self, sources: &[Relation]) -> Self {
        let columns = sources.iter().flat_map(|source| source.columns.clone()).collect();
        let beside = Joined { sources: sources.to_vec(), columns, ..Joined::default() };
        self.own.retain(|term| !beside.shadows(term));
        self.outer.retain(|term| !beside.shadows(term));
        self
    }

    pub fn without_windows(&self) -> Self {
        Self { allows_windows: false, ..self.clone() }
    }
}
