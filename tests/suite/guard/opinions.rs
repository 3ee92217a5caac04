//! Whether MySQL or MariaDB contradicts itself, with no sqlward: for one text and the same rows, two answers.

use super::world::{Edition, World};
use crate::support::{Answer, Database, Dialect, Reply, difference};

const SWITCHES: [&str; 4] = ["default", "derived_merge=off", "semijoin=off", "materialization=off"];
const MARIADB_SWITCHES: [&str; 3] = ["condition_pushdown_from_having=off", "in_to_exists=off", "subquery_cache=off"];

/// The rows of the clean copy, held in ways that change only the plan.
pub struct SecondOpinions {
    copies: Vec<(&'static str, Database)>,
}

impl SecondOpinions {
    pub fn new(world: &World, clean: &Database) -> Self {
        let (dialect, script) = (clean.dialect, world.script(Edition::Clean));
        let views = |algorithm: &str| {
            let view =
                |table| format!("CREATE ALGORITHM = {algorithm} VIEW {table} AS SELECT * FROM {}.{table};", clean.name);
            clean.column("SHOW TABLES").into_iter().map(view).collect::<String>()
        };
        let keyless = script.split_inclusive(';').filter(|statement| !statement.starts_with("CREATE INDEX"));
        let keyless = keyless.collect::<String>().replace(" PRIMARY KEY", "");
        let scripts = [
            ("as they are", script),
            ("with no keys", keyless),
            ("behind merged views", views("MERGE")),
            ("behind materialized views", views("TEMPTABLE")),
        ];
        Self { copies: scripts.map(|(manner, script)| (manner, Database::with(dialect, &script))).into() }
    }

    /// How the engine departs from its `first` answer. A refusal is excused only by the same error of the engine's.
    pub fn contradiction(&self, sql: &str, first: &Answer, reply: &Reply) -> Option<String> {
        let mut other = None;
        for (manner, copy) in &self.copies {
            let own = MARIADB_SWITCHES.iter().filter(|_| copy.dialect == Dialect::MariaDb);
            for switch in SWITCHES.iter().chain(own) {
                copy.execute(&format!("SET optimizer_switch = 'default'; SET optimizer_switch = '{switch}'"));
                let place = format!("on the tables {manner}, under {switch}");
                match copy.try_answer(sql) {
                    Ok(answer) if difference(copy.dialect, sql, reply, &answer).is_none() => {
                        return Some(format!("the engine gives our answer {place}"));
                    }
                    Ok(answer) if !reply.is_error && in_any_order(&answer) != in_any_order(first) => {
                        other = Some(format!("the engine gives a third answer {place}"));
                    }
                    Err(error) if is_same_error(reply, &error) => {
                        return Some(format!("the engine gives our error {place}"));
                    }
                    _ => {}
                }
            }
        }
        other
    }
}

fn in_any_order(answer: &Answer) -> Vec<&Vec<Option<String>>> {
    let mut rows: Vec<_> = answer.rows.iter().collect();
    rows.sort();
    rows
}

/// Ours end in `(error 1054)`, and the driver's hold `(1054)`.
fn is_same_error(reply: &Reply, error: &str) -> bool {
    let number = reply.body["error"]["message"].as_str().and_then(|message| message.rsplit_once("(error "));
    number.is_some_and(|(_, number)| error.contains(&format!("({number}")))
}
