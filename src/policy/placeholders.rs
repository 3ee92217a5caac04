//! The `:name`s in filters and saved queries, as far as they can be told before the dialect is known.

use std::collections::BTreeSet;

use super::Access;
use super::variables::is_variable_name;

/// The attributes that the filters ask for, to remind an operator of. Text in quotes and `::` casts are passed over.
pub fn attribute_names<'a>(accesses: impl IntoIterator<Item = &'a Access>) -> BTreeSet<&'a str> {
    let conditions = accesses.into_iter().flat_map(|access| access.rules.filter.values());
    let unquoted = conditions.flat_map(|condition| condition.split('\'').step_by(2));
    let names = unquoted.flat_map(|sql| sql.split("::")).flat_map(placeholders);
    names.filter(|name| is_variable_name(name)).collect()
}

/// Every word after a colon: each `:name`, and some that only look like one.
pub(super) fn placeholders(sql: &str) -> impl Iterator<Item = &str> {
    let ends_name = |character: char| !character.is_alphanumeric() && character != '_';
    sql.split(':').skip(1).filter_map(move |rest| rest.split(ends_name).next()).filter(|name| !name.is_empty())
}
