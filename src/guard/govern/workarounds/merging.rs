//! Makes the planner store a source's rows, where it would merge the source into the query that reads it.

use foldhash::HashSet;

use super::put_inside_a_call;
use crate::guard::tree::{Bound, Child, Definitions, Expr, OutputId, Part, Query, Relation, SourceId, SourceKind};

/// A shelter gets its fence, and a derived table or CTE the largest LIMIT.
pub fn keep_from_merging(bound: &mut Bound, sources: &[SourceId]) {
    if sources.is_empty() {
        return;
    }
    let definitions = Definitions::of(bound);
    let queries: HashSet<_> = sources.iter().filter_map(|&source| identity(definitions.query(source)?)).collect();
    bound.query.each_query_mut(&mut |query| {
        if identity(query).is_some_and(|own| queries.contains(&own)) {
            query.limit.count.get_or_insert(Expr::number(u64::MAX));
        }
    });
    sources.iter().for_each(|source| bound.sources[source.0].fence());
}

/// Where a filter's equality fixes the one row of a SELECT DISTINCT, MariaDB (seen in 10.11) counts that row's repeats
/// toward OFFSET.
pub fn fence_distinct_with_offset(bound: &mut Bound) {
    let mut sources = Vec::new();
    Child::Query(&bound.query).walk(&mut |node| {
        if let Child::Query(query) = node
            && query.limit.offset.is_some()
            && let Some(select) = query.as_select().filter(|select| select.distinct)
        {
            sources.extend(select.source_ids());
        }
    });
    keep_from_merging(bound, &sources);
}

/// In a subquery, MySQL (seen in 9.6) refuses JSON_TABLE of a merged table's bare column.
pub fn wrap_json_documents(bound: &mut Bound) {
    bound.query.each_select_mut(&mut |select| {
        select.each_relation_mut(&mut |relation| {
            if let Relation::Source(source) = relation
                && let SourceKind::Functions { calls, ordinality: _ } = &mut source.kind
                && let Some([Part::Expr(document), ..]) = calls[0].call.parts.as_deref_mut()
                && document.as_column().is_some()
            {
                put_inside_a_call(document);
            }
        });
    });
}

/// A query's first output tells it from all others. A set operation or a grouping has none, since it is never merged.
fn identity(query: &Query) -> Option<OutputId> {
    Some(query.as_select().filter(|select| select.group_by.is_empty())?.items.first()?.output)
}
