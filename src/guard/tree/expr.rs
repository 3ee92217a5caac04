//! Expressions. Operators keep the caller's order and parentheses, and are printed that way.

use super::{At, Name, Order, OutputId, Query, SourceId};
use crate::catalog::TypeKind;

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    /// `a`, `t.a`, `s.t.a`. Not left after binding.
    Name(Vec<Name>),
    /// `*` or `t.*`. Not left after binding.
    Star(Vec<Name>, At),
    /// `(record).*`. Not left after binding.
    AllFields(Box<Expr>),
    /// `:name`. Not left after binding.
    Parameter(Name),

    Column(ColumnRef),
    /// PostgreSQL's reference to a whole row.
    WholeRow(SourceId),
    /// A result column's alias, inside an expression.
    Alias(OutputId),
    /// A whole term of ORDER BY, GROUP BY or DISTINCT ON that stands for a result column, counted from 0.
    Position(usize),

    Literal(Literal),
    Nested(Box<Expr>),
    /// `(a, b)`, or with `true` `ROW(a, b)`.
    Row(Vec<Expr>, bool),
    Array(Vec<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Prefix(Operator, Box<Expr>),
    Binary(Box<Expr>, Operator, Box<Expr>),
    /// `IS NULL`, `NOTNULL`, `IS NOT TRUE`, `IS JSON ARRAY`, `AT LOCAL`, …
    Postfix(Box<Expr>, Vec<&'static str>),
    Between {
        operand: Box<Expr>,
        negated: bool,
        symmetric: bool,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    InList {
        operand: Box<Expr>,
        negated: bool,
        list: Vec<Expr>,
    },
    InQuery {
        operand: Box<Expr>,
        negated: bool,
        query: Box<Query>,
    },
    /// `ANY (array)` or `ALL (array)`, to the right of an operator.
    Quantified(&'static str, Box<Expr>),
    Subquery(SubqueryKind, Box<Query>),
    Case(Box<Case>),
    Cast(Box<Cast>),
    Collate(Box<Expr>, Vec<Name>),
    /// MySQL's `INTERVAL 1 DAY`. PostgreSQL's is a cast.
    Interval(Box<Expr>, &'static str),
    Element(Box<Expr>, Box<Expr>),
    Slice(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    Field(Box<Expr>, Name),
    Call(Box<Call>),
    /// `ROLLUP`, `CUBE` or `GROUPING SETS`, in GROUP BY.
    Grouping(&'static str, Vec<Expr>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ColumnRef {
    pub source: SourceId,
    /// Its position in [`super::SourceInfo::columns`].
    pub column: usize,
    pub at: At,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    /// As written, in a form that the lexer has checked: `1`, `.5`, `1e3`, `0x10`.
    Number(String),
    Text(String),
    /// Hex digits.
    Hex(String),
    /// Binary digits.
    Bits(String),
    /// After `N` or one of MySQL's `_charset` words.
    Introduced(&'static str, Box<Literal>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Operator {
    /// Made of operator characters only, which the lexer has checked. `!=` is `<>`, and SQLite's `==` is `=`.
    Symbol(String, At),
    /// PostgreSQL's `OPERATOR(schema.symbol)`.
    Qualified(Name, String),
    /// `NOT`, `LIKE`, `NOT REGEXP`, `ESCAPE`, `IS DISTINCT FROM`, `DIV`, …
    Words(&'static str, At),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    /// `<`, `<=`, `>`, `>=`.
    Range,
    /// `IS DISTINCT FROM`, `<=>` and their like, for which NULL is a value.
    NullSafe,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SubqueryKind {
    Scalar,
    Exists,
    Array,
    Any,
    All,
    /// With no parentheses of its own: `JSON_ARRAY(SELECT …)`.
    Argument,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Case {
    pub operand: Option<Expr>,
    pub branches: Vec<(Expr, Expr)>,
    pub otherwise: Option<Expr>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cast {
    pub operand: Expr,
    pub target: TypeName,
    pub style: CastStyle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CastStyle {
    /// `CAST(a AS t)`
    Standard,
    /// `a::t`
    Postfix,
    /// `DATE '2024-01-01'`
    Literal,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TypeName {
    /// A type that the grammar knows: `DOUBLE PRECISION`, `UNSIGNED`. Otherwise empty, and `path` names it.
    pub words: Vec<&'static str>,
    pub path: Vec<Name>,
    /// Numbers, and PostGIS's words, in parentheses.
    pub modifiers: Vec<Part>,
    /// `WITH TIME ZONE`, `DAY TO SECOND`, `CHARACTER SET name`, …
    pub suffix: Vec<Part>,
    pub array: bool,
    /// The name in PostgreSQL's catalog, which labels a cast.
    pub label: String,
    pub kind: TypeKind,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Call {
    pub path: Vec<Name>,
    pub spelling: Spelling,
    /// What stands between the parentheses; `None` for `CURRENT_DATE` and its like.
    pub parts: Option<Vec<Part>>,
    pub within_group: Vec<Order>,
    pub filter: Option<Expr>,
    /// `IGNORE NULLS`, `FROM FIRST`, …
    pub modifiers: Vec<&'static str>,
    pub over: Option<Window>,
    /// Set by the binder: it folds the rows of a group into one value, which it does not do with `OVER`.
    pub aggregate: bool,
    /// It is the `coalesce` that stands for a USING column of a FULL JOIN.
    pub merges_columns: bool,
}

/// How a function's name is printed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Spelling {
    /// Not yet checked against the allowlist.
    #[default]
    Unbound,
    /// The last part of the path is a name from our own lists, and is printed without quotes.
    Builtin,
    Quoted,
}

/// A piece of an argument list, with room for the standard's keyword forms: `TRIM(BOTH 'x' FROM a)`.
#[derive(Debug, Clone, PartialEq)]
pub enum Part {
    Expr(Expr),
    /// Keywords and punctuation.
    Words(&'static str),
    /// A name that refers to no data: an argument's, an XML element's, a character set's.
    Label(Name),
    /// A column that `JSON_TABLE` or `XMLTABLE` defines.
    Defines(Name),
    Type(TypeName),
    OrderBy(Vec<Order>),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Window {
    pub base: Option<Name>,
    /// `OVER w`, which unlike `OVER (w)` may name a window with a frame.
    pub bare: bool,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<Order>,
    pub frame: Option<Box<Frame>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Frame {
    pub units: &'static str,
    pub start: FrameBound,
    pub end: Option<FrameBound>,
    pub exclusion: Option<&'static str>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FrameBound {
    pub distance: Option<Expr>,
    /// `PRECEDING`, `UNBOUNDED FOLLOWING`, `CURRENT ROW`, …
    pub words: &'static str,
}

impl Expr {
    pub const NULL: Self = Self::Literal(Literal::Null);

    pub fn number(value: impl ToString) -> Self {
        Self::Literal(Literal::Number(value.to_string()))
    }

    pub fn binary(left: Self, operator: Operator, right: Self) -> Self {
        Self::Binary(Box::new(left), operator, Box::new(right))
    }

    /// Moves the expression out, leaving NULL.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::NULL)
    }

    /// Without its parentheses.
    pub fn bare(&self) -> &Self {
        match self {
            Self::Nested(inner) => inner.bare(),
            other => other,
        }
    }

    /// A term of GROUP BY, apart from MariaDB's `ASC` or `DESC` after it.
    pub fn without_direction(&self) -> (&Self, Option<&'static str>) {
        match self {
            Self::Postfix(term, words) if matches!(words[..], ["ASC" | "DESC"]) => (term, Some(words[0])),
            other => (other, None),
        }
    }

    pub fn as_column(&self) -> Option<ColumnRef> {
        match self.bare() {
            Self::Column(column) => Some(*column),
            _ => None,
        }
    }

    /// The value of a plain decimal integer.
    pub fn as_count(&self) -> Option<u64> {
        match self.bare() {
            Self::Literal(Literal::Number(digits)) => digits.parse().ok(),
            _ => None,
        }
    }

    /// The operand of a NULL test, and whether the test is for NULL rather than against it.
    pub fn as_null_test(&self) -> Option<(&Self, bool)> {
        let Self::Postfix(operand, words) = self.bare() else { return None };
        match words.as_slice() {
            ["IS", "NULL"] | ["ISNULL"] => Some((operand, true)),
            ["IS NOT", "NULL"] | ["NOTNULL" | "NOT NULL"] => Some((operand, false)),
            _ => None,
        }
    }

    /// The two sides of `a = b`, where both are columns.
    pub fn equated_columns(&self) -> Option<[ColumnRef; 2]> {
        match self {
            Self::Binary(left, operator, right) if operator.text() == "=" => {
                Some([left.as_column()?, right.as_column()?])
            }
            _ => None,
        }
    }

    /// The terms that must all hold for this condition to hold.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self.bare() {
            Self::And(terms) => terms.iter().flat_map(Self::conjuncts).collect(),
            other => vec![other],
        }
    }
}

impl Operator {
    pub fn symbol(symbol: &str) -> Self {
        Self::Symbol(symbol.to_owned(), At::default())
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Symbol(symbol, _) | Self::Qualified(_, symbol) => symbol,
            Self::Words(words, _) => words,
        }
    }

    /// `<=>` is left out, since on PostgreSQL it is a distance.
    pub fn comparison(&self) -> Option<Comparison> {
        match self.text() {
            "=" => Some(Comparison::Equal),
            "<>" => Some(Comparison::NotEqual),
            "<" | "<=" | ">" | ">=" => Some(Comparison::Range),
            "IS" | "IS NOT" | "IS DISTINCT FROM" | "IS NOT DISTINCT FROM" => Some(Comparison::NullSafe),
            _ => None,
        }
    }
}

impl Call {
    /// A call that the guard itself adds.
    pub fn builtin(name: &'static str, arguments: impl IntoIterator<Item = Expr>) -> Self {
        let parts = arguments.into_iter().flat_map(|argument| [Part::Words(","), Part::Expr(argument)]).skip(1);
        Self {
            path: vec![Name { text: name.to_owned(), ..Name::default() }],
            spelling: Spelling::Builtin,
            parts: Some(parts.collect()),
            ..Self::default()
        }
    }

    /// Without its schema. After binding, a built-in's is in lower case.
    pub fn name(&self) -> &str {
        self.path.last().map_or("", |name| &name.text)
    }

    pub fn at(&self) -> At {
        self.path.first().map_or_default(|name| name.at)
    }

    pub fn arguments(&self) -> impl Iterator<Item = &Expr> {
        self.parts.iter().flatten().filter_map(|part| if let Part::Expr(expr) = part { Some(expr) } else { None })
    }

    /// Whether these keywords stand in the argument list: `DISTINCT`, `*`.
    pub fn has_words(&self, words: &str) -> bool {
        self.parts.iter().flatten().any(|part| matches!(part, Part::Words(found) if *found == words))
    }
}
