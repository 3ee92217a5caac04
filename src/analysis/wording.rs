//! Sources, columns and expressions as a finding names them: in the caller's own terms.

use super::subject::Subject;
use crate::guard::spelt;
use crate::guard::tree::{ColumnRef, Expr, Literal, Origin, SourceId};
use crate::refusal::excerpt;

impl Subject<'_> {
    /// What the caller calls a source, as it would write it.
    pub fn source_name(&self, id: SourceId) -> String {
        match self.bound.source(id).name.as_str() {
            "" => "the subquery".to_owned(),
            name => self.spelt(name),
        }
    }

    /// A source for a message: `orders`, or `orders o`.
    pub fn source_title(&self, id: SourceId) -> String {
        let source = self.bound.source(id);
        let own = match source.origin {
            Origin::Table(table) => &self.grant.catalog().table(table).name,
            Origin::Cte(cte) => &self.bound.ctes[cte.0].name,
            Origin::Derived | Origin::Function => &source.name,
        };
        if *own == source.name { self.source_name(id) } else { format!("{} {}", self.spelt(own), self.source_name(id)) }
    }

    /// A column as the caller would write it.
    pub fn column_name(&self, column: ColumnRef) -> String {
        self.qualified(column.source, &self.bound.column(column).name)
    }

    pub fn qualified(&self, source: SourceId, column: &str) -> String {
        match self.bound.source(source).name.as_str() {
            "" => self.spelt(column),
            name => format!("{}.{}", self.spelt(name), self.spelt(column)),
        }
    }

    /// Enough of an expression to find it by.
    pub fn sketch(&self, expr: &Expr) -> String {
        self.sketch_to(expr, 3)
    }

    fn sketch_to(&self, expr: &Expr, depth: usize) -> String {
        let inner = |expr| self.sketch_to(expr, depth - 1);
        match expr {
            Expr::Column(column) => self.column_name(*column),
            Expr::Literal(Literal::Number(digits)) => excerpt(digits),
            _ if depth == 0 => "…".to_owned(),
            Expr::Nested(nested) => format!("({})", self.sketch_to(nested.bare(), depth)),
            Expr::Binary(left, operator, right) => {
                format!("{} {} {}", inner(left), excerpt(operator.text()), inner(right))
            }
            Expr::Subquery(..) => "(SELECT …)".to_owned(),
            Expr::Case(_) => "CASE … END".to_owned(),
            Expr::Call(call) => {
                let inside = match call.arguments().take(2).collect::<Vec<_>>()[..] {
                    [] if call.has_words("*") => "*".to_owned(),
                    [only] if call.has_words("DISTINCT") => format!("DISTINCT {}", inner(only)),
                    [only] => inner(only),
                    _ => "…".to_owned(),
                };
                format!("{}({inside})", excerpt(call.name()))
            }
            _ => "…".to_owned(),
        }
    }

    fn spelt(&self, name: &str) -> String {
        excerpt(&spelt(self.dialect, name))
    }
}
