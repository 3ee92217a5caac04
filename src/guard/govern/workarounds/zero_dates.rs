//! MySQL holds that `'0000-00-00'` in a NOT NULL column `IS NULL`, but (seen in 8.0 to 9.6) not through a derived table
//! that it merges.

use crate::catalog::{Catalog, TypeKind};
use crate::guard::tree::{Bound, Child, Expr};

pub fn fence(bound: &mut Bound, catalog: &Catalog) {
    let mut sources = Vec::new();
    Child::Query(&bound.query).walk(&mut |node| {
        if let Child::Expr(test @ Expr::Postfix(..)) = node
            && let Some((operand, true)) = test.as_null_test()
            && let Some(reference) = operand.as_column()
            && let Some((table, position)) = bound.table_column(reference)
        {
            let column = &catalog.table(table).columns[position];
            let may_be_zero = column.kind == TypeKind::Date || column.type_name.starts_with("datetime");
            sources.extend((may_be_zero && !column.nullable).then_some(reference.source));
        }
    });
    sources.into_iter().for_each(|source| bound.sources[source.0].fence());
}
