//! We print an alias only where something reads it, so two items may have one name. In parentheses MariaDB (seen in
//! 10.11) may refuse that, and under ROLLUP MySQL (seen in 9.6) takes the one for the other.

use crate::guard::tree::{Body, Bound, Child};

pub fn name_apart(bound: &mut Bound) {
    let Bound { query, outputs, .. } = bound;
    Child::Query(query).walk(&mut |node| {
        let Child::Query(query) = node else { return };
        for arm in query.body.arms() {
            if let Body::Select(select) = arm.first()
                && (select.with_rollup || matches!(arm, Body::Nested(_)))
            {
                for item in &select.items {
                    outputs.get_mut(item.output.0).into_iter().for_each(|output| output.named = true);
                }
            }
        }
    });
}
