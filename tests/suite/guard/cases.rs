//! Runs the files in `tests/cases`, whose README gives their format.

use std::path::Path;

use serde_json::Value;

use crate::support::{Client, Database, Deployment, Dialect, Reply, assert_no_faults, difference, on_engines, shop};

macro_rules! case_files {
    ($($file:ident: $($engine:ident),+;)+) => {$(
        fn $file(dialect: Dialect) {
            run(stringify!($file), dialect);
        }
        on_engines!($file: $($engine),+);
    )+};
}

case_files! {
    select: sqlite, postgres, mysql, mariadb;
    names: sqlite, postgres, mysql, mariadb;
    operators: sqlite, postgres, mysql, mariadb;
    unsupported: sqlite, postgres, mysql, mariadb;
    refusals: sqlite, postgres, mysql, mariadb;
    governed: sqlite, postgres, mysql, mariadb;
    sqlite: sqlite;
    postgres: postgres;
    postgres_functions: postgres;
    pgvector: postgres;
    mysql: mysql, mariadb;
}

const FILTERED: [&str; 8] = ["users", "products", "orders", "order_items", "a", "b", "c", "event*"];

#[derive(Clone, Default)]
struct Case {
    line: usize,
    sql: String,
    engines: String,
    expectation: String,
    rules: String,
}

fn run(file: &str, dialect: Dialect) {
    let database = database_for(file, dialect);
    let engine = serde_json::to_value(dialect).unwrap();
    let mut cases = parse(&read(&format!("{file}.sql")).replace("{database}", &database.name));
    cases.retain(|case| case.engines.split(' ').any(|name| name == "all" || engine == name));
    if !is_current_version(&database) {
        cases
            .iter_mut()
            .filter(|case| case.expectation == "answer")
            .for_each(|case| case.expectation = "agreement".into());
    }

    // A filter that every row passes must change no answer.
    let filters: String = FILTERED.iter().map(|table| format!("filter.'{table}' = '1 = 1'\n")).collect();
    let is_open_read = |case: &&Case| {
        case.rules.is_empty()
            && matches!(&*case.expectation, "answer" | "agreement")
            && !case.sql.contains("REPEATABLE")
    };
    let filtered = cases.iter().filter(is_open_read).map(|case| Case { rules: filters.clone(), ..case.clone() });
    cases.extend(filtered.collect::<Vec<_>>());

    let mut checks = Vec::new();
    for cases in cases.chunk_by(|left, right| left.rules == right.rules) {
        let rules = &cases[0].rules;
        let deployment =
            Deployment::on(&database, &format!("allow = ['*', 'categories']\ndeny = ['api_keys']\n{rules}"));
        let mut client = deployment.serve(&[]);
        let manner = if *rules == filters { " under filters" } else { "" };
        checks.extend(cases.iter().map(|case| {
            let fault = fault(case, &database, &mut client)?;
            Some(format!("tests/cases/{file}.sql:{} on {dialect}{manner}: {}\n    {fault}", case.line, case.sql))
        }));
    }
    assert_no_faults(checks);
}

fn fault(case: &Case, database: &Database, client: &mut Client) -> Option<String> {
    let reply = client.query(&case.sql);
    let (kind, details) = case.expectation.split_once(' ').unwrap_or((&case.expectation, ""));
    let as_expected = match kind {
        "answer" | "agreement" => match database.try_answer(&case.sql) {
            Ok(answer) => return difference(database.dialect, &case.sql, &reply, &answer),
            Err(error) if kind == "answer" => return Some(format!("the case is not valid: {error}")),
            Err(_) => true,
        },
        "rows" => reply.body["rows"] == serde_json::from_str::<Value>(details).unwrap(),
        "no" => !reply.text.contains(details),
        codes => is_refusal(&reply, codes, details),
    };
    (!as_expected).then(|| format!("expected {}, got {}", case.expectation, reply.text))
}

fn is_refusal(reply: &Reply, codes: &str, words: &str) -> bool {
    let text = reply.text.to_lowercase();
    codes.split('|').any(|code| reply.code() == Some(code))
        && words.split_whitespace().all(|word| text.contains(&word.to_lowercase()))
        && !text.contains("secret")
}

fn database_for(file: &str, dialect: Dialect) -> Database {
    let database = shop(dialect);
    let shared = read("schema/all.sql");
    database.execute(&if dialect.is_mysql_family() { shared.replace('"', "`") } else { shared });
    database.execute(&read(match dialect {
        Dialect::Postgres if file == "pgvector" => "schema/pgvector.sql",
        Dialect::Postgres => "schema/postgres.sql",
        Dialect::Sqlite => "schema/sqlite.sql",
        Dialect::MySql | Dialect::MariaDb => "schema/mysql.sql",
    }));
    database
}

/// An older server lacks some of the syntax, which is then no fault of the case.
fn is_current_version(database: &Database) -> bool {
    match database.dialect {
        Dialect::Postgres => database.value("SELECT current_setting('server_version_num')::int >= 180000") == "t",
        Dialect::MySql => !database.value("SELECT version()").starts_with("8."),
        Dialect::Sqlite | Dialect::MariaDb => true,
    }
}

fn read(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name)).unwrap()
}

fn parse(text: &str) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    let mut next = Case { engines: "all".into(), expectation: "answer".into(), ..Case::default() };
    for (index, line) in text.lines().enumerate() {
        if let Some(engines) = line.strip_prefix("-- on: ") {
            next.engines = engines.into();
        } else if let Some(expectation) = line.strip_prefix("-- expect: ") {
            next.expectation = expectation.into();
        } else if let Some(rule) = line.strip_prefix("-- rule: ") {
            next.rules += &format!("{rule}\n");
        } else if line.starts_with(' ') {
            cases.last_mut().unwrap().sql += &format!("\n{line}");
        } else if !line.is_empty() && !line.starts_with("--") {
            cases.push(Case { line: index + 1, sql: line.into(), ..next.clone() });
        }
    }
    cases
}
