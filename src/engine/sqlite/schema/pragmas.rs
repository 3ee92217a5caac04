//! Asks a pragma about many tables or indexes in one query.

use rusqlite::{Connection, Result, Row};

use crate::engine::sqlite::errors;

/// How many are asked about at once after one has failed. Sending all the rest each time would take quadratic time.
const AFTER_A_FAILURE: usize = 64;

/// `take` gets each row, with the position of the name that it is about. The row has only these `columns`.
pub fn ask(
    handle: &Connection,
    pragma: &str,
    columns: &[&str],
    names: &[&str],
    mut take: impl FnMut(usize, &Row<'_>) -> Result<()>,
) -> Result<()> {
    let selected: String = columns.iter().map(|column| format!("answer.\"{column}\", ")).collect();
    // A table of the user's would hide a function of the same name, but `temp` has no tables.
    let sql = format!(
        "SELECT {selected} named.key FROM temp.json_each(?) AS named
         CROSS JOIN temp.pragma_{pragma}(named.value, 'main') AS answer"
    );
    let mut statement = handle.prepare(&sql)?;
    let mut rows = statement.query([serde_json::Value::from(names).to_string()])?;
    while let Some(row) = rows.next()? {
        take(row.get::<_, u32>(columns.len())? as usize, row)?;
    }
    Ok(())
}

/// As [`ask`], for a pragma that has rows for every name, unless it fails for that one: a view may read what is gone,
/// and a virtual table may need a module that we lack. Each of those costs another query.
pub fn ask_past_failures(
    handle: &Connection,
    pragma: &str,
    columns: &[&str],
    names: &[&str],
    mut take: impl FnMut(usize, &Row<'_>) -> Result<()>,
) -> Result<()> {
    let (mut start, mut at_once) = (0, names.len());
    while start < names.len() {
        let (end, mut unanswered) = (names.len().min(start + at_once), start);
        let outcome = ask(handle, pragma, columns, &names[start..end], |position, row| {
            unanswered = start + position + 1;
            take(start + position, row)
        });
        (start, at_once) = match outcome {
            Ok(()) => (end, at_once),
            Err(error) if errors::is_of_statement(&error) => (unanswered + 1, AFTER_A_FAILURE),
            Err(error) => return Err(error),
        };
    }
    Ok(())
}
