//! Whether a reply says what an engine's own answer says.

use serde_json::Value;

use super::{Answer, Dialect, Reply};

type Row = Vec<Option<String>>;

/// How `reply` differs from `answer`, which the engine gave for `sql`. `None` where it does not.
pub fn difference(dialect: Dialect, sql: &str, reply: &Reply, answer: &Answer) -> Option<String> {
    if reply.is_error {
        return Some(format!("refused: {}", reply.body["error"]));
    }
    let labels: Vec<String> = serde_json::from_value(reply.body["columns"].clone()).unwrap();
    let is_wrong = |(ours, theirs): (&String, &String)| ours != theirs && label_is_promised(dialect, sql, theirs);
    if labels.len() != answer.labels.len() || labels.iter().zip(&answer.labels).any(is_wrong) {
        return Some(format!("labels: {labels:?}, the engine's: {:?}", answer.labels));
    }
    let mut ours: Vec<Vec<Value>> = serde_json::from_value(reply.body["rows"].clone()).unwrap();
    if ours.len() != answer.rows.len() {
        return Some(format!("rows: {}, the engine's: {}", ours.len(), answer.rows.len()));
    }
    let candidates = if has_outer_order(sql) { 1 } else { usize::MAX };
    for row in &answer.rows {
        let Some(found) = ours.iter().take(candidates).position(|ours| same_row(ours, row)) else {
            return Some(format!("rows: {:.300} lacks or misplaces {row:?}", reply.body["rows"].to_string()));
        };
        ours.remove(found);
    }
    None
}

/// Names and aliases keep the engine's label everywhere, and expressions do on PostgreSQL.
fn label_is_promised(dialect: Dialect, sql: &str, label: &str) -> bool {
    let is_name = label.chars().all(|character| character.is_alphanumeric() || character == '_');
    let is_quoted = [Dialect::Postgres, Dialect::MySql].iter().any(|quoting| sql.contains(&quoting.identifier(label)));
    dialect == Dialect::Postgres || (is_name && !label.starts_with(|first: char| first.is_ascii_digit())) || is_quoted
}

fn has_outer_order(sql: &str) -> bool {
    sql.match_indices("ORDER BY")
        .any(|(start, _)| sql[..start].matches('(').count() == sql[..start].matches(')').count())
}

fn same_row(ours: &[Value], theirs: &Row) -> bool {
    ours.iter().zip(theirs).all(|(ours, theirs)| match (ours, theirs) {
        (Value::Null, None) => true,
        (Value::Bool(truth), Some(text)) => text == if *truth { "t" } else { "f" },
        (Value::Number(number), Some(text)) => same_number(number, text),
        (Value::String(ours), Some(text)) => {
            ours == text || text.strip_prefix("\\x").is_some_and(|digits| ours.strip_prefix("0x") == Some(digits))
        }
        _ => false,
    })
}

fn same_number(ours: &serde_json::Number, theirs: &str) -> bool {
    if let (Some(ours), Ok(theirs)) = (ours.as_i64(), theirs.parse::<i64>()) {
        return ours == theirs;
    }
    // serde_json may read a float's last digit wrong.
    let ours = ours.as_f64().unwrap();
    theirs.parse::<f64>().is_ok_and(|theirs| (ours - theirs).abs() <= theirs.abs() * 4.0 * f64::EPSILON)
}
