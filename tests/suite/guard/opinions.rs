//! Whether MySQL or MariaDB contradicts itself, with no sqlward: for one text and the same rows, two answers.

use regex::Regex;

use super::world::{Edition, World};
use crate::support::{Database, Dialect, Reply, difference};

/// The rows of the clean copy, held in ways that change only the plan.
pub struct SecondOpinions {
    copies: Vec<(&'static str, Database)>,
    /// The planner's defaults, and each of its optimisations off.
    switches: Vec<String>,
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
        let defaults = clean.column("SELECT @@optimizer_switch").concat();
        let off = defaults.split(',').filter_map(|switch| Some(format!("{}=off", switch.strip_suffix("=on")?)));
        Self {
            copies: scripts.map(|(manner, script)| (manner, Database::with(dialect, &script))).into(),
            switches: std::iter::once("default".to_owned()).chain(off).collect(),
        }
    }

    /// Where the engine gives our reply to the caller's own text: the same rows, or the same error.
    pub fn agreement(&self, sql: &str, reply: &Reply) -> Option<String> {
        for (manner, copy) in &self.copies {
            for switch in &self.switches {
                copy.execute(&format!("SET optimizer_switch = 'default'; SET optimizer_switch = '{switch}'"));
                let agrees = match copy.try_answer(sql) {
                    Ok(answer) => difference(copy.dialect, sql, reply, &answer).is_none(),
                    Err(error) => is_same_error(reply, &error),
                };
                if agrees {
                    return Some(format!("the engine gives our reply on the tables {manner}, under {switch}"));
                }
            }
        }
        None
    }

    /// Some faults that the guard steers round have no switch. Another engine then bears out our rows.
    pub fn of_other_engines(world: &World, sql: &str, reply: &Reply) -> Option<String> {
        let sibling = if world.dialect == Dialect::MySql { Dialect::MariaDb } else { Dialect::MySql };
        let script = world.script(Edition::Clean);
        let tables = script.split_inclusive(';').filter(|statement| !statement.trim_start().starts_with("ANALYZE"));
        let standard = sql.replace(" AS signed)", " AS integer)");
        let rollup = Regex::new(r"GROUP BY ((?:[\w.]+, )*[\w.]+) WITH ROLLUP").unwrap();
        let standard = rollup.replace_all(&standard, "GROUP BY ROLLUP ($1)");
        [(Dialect::Postgres, tables.collect(), &*standard), (sibling, script.clone(), sql)].into_iter().find_map(
            |(other, script, sql)| {
                let answer = Database::with(other, &script).try_answer(sql).ok()?;
                difference(other, sql, reply, &answer).is_none().then(|| format!("{other} gives our rows"))
            },
        )
    }
}

/// Ours end in `(error 1054)`, and the driver's hold `(1054)`.
fn is_same_error(reply: &Reply, error: &str) -> bool {
    let number = reply.body["error"]["message"].as_str().and_then(|message| message.rsplit_once("(error "));
    number.is_some_and(|(_, number)| error.contains(&format!("({number}")))
}
