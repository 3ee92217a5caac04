//! The writer: one chain across processes, crashes and files, and no call without its records.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::thread;

use serde_json::json;
use sqlward::audit::{Log, Outcome, Request, Settings, SyncMode};
use sqlward::refusal::Code;

use super::{at_once, audit, logged, record, record_many, records, settings, write};
use crate::support::{Deployment, Dialect, shop};

#[test]
fn a_call_is_recorded_with_its_true_reason_and_no_values() {
    let database = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&database, "allow = ['users']\nhide = ['users.email']");
    let answer = deployment.run(&["query", "--attribute", "tenant=7", "SELECT name FROM users WHERE id = 1"]);
    assert!(answer.expect_status(0).stdout.contains("Ada Okafor"));
    for sql in ["SELECT email FROM users", "SELECT 1 FROM api_keys", "SELECT 1 FROM nowhere"] {
        deployment.run(&["query", sql]).expect_status(1);
    }
    for function in ["load_extension", "lenght", "datediff"] {
        deployment.run(&["query", &format!("SELECT {function}('a')")]).expect_status(1);
    }
    let records = records(&deployment);
    let (request, outcome) = (&records[0], &records[1]);
    assert_eq!((&request["role"], &request["database"]), (&json!("tester"), &json!("shop")));
    assert_eq!(request["attributes"], json!({"tenant": {"untyped": "7"}}));
    assert_eq!((&outcome["request"], &outcome["rows"]), (&request["seq"], &json!(1)));
    assert_eq!(outcome["columns"], json!(["users.id", "users.name"]));
    assert!(outcome["sent"][0].as_str().unwrap().contains("LIMIT"));
    let reasons = json!(["denied", "denied", "missing", "denied", "missing", "missing"]);
    assert_eq!(logged(&deployment, "reason", &["--refused"]), reasons);
    let objects = json!(["users.email", "api_keys", "nowhere", "load_extension", "lenght", "datediff"]);
    assert_eq!(logged(&deployment, "object", &["--refused"]), objects);
    assert!(!json!(records).to_string().contains("Ada Okafor"));
}

#[test]
fn writers_that_roll_over_at_different_sizes_keep_one_chain() {
    let deployment = Deployment::empty();
    thread::scope(|scope| {
        for (max_file_bytes, sync) in
            [(1, SyncMode::Second), (3000, SyncMode::Always), (20_000, SyncMode::Second), (1 << 30, SyncMode::Second)]
        {
            let settings = Settings { max_file_bytes, sync, ..settings(&deployment) };
            scope.spawn(move || record_many(&settings, 25));
        }
    });
    audit(&deployment, "verify", &[]).expect_status(0);
    assert!(deployment.audit_files().len() > 25);
    assert_eq!(logged(&deployment, "code", &[]), json!(vec![(); 100]));
}

#[test]
fn processes_killed_in_the_middle_of_calls_lose_no_answered_one() {
    let database = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&database, "allow = ['*']");
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let mut client = deployment.serve(&[]);
                (0..20).for_each(|_| assert_eq!(client.query("SELECT 'answered'").code(), None));
                for _ in 0..20 {
                    client.send("tools/call", json!({"name": "run_query", "arguments": {"sql": "SELECT 2"}}));
                }
                client.process.kill().unwrap();
            });
        }
    });
    audit(&deployment, "verify", &[]).expect_status(0);
    let sql = logged(&deployment, "sql", &[]);
    assert_eq!(sql.as_array().unwrap().iter().filter(|sql| *sql == "SELECT 'answered'").count(), 80);
}

#[test]
fn a_write_cut_at_any_byte_loses_no_other_record() {
    let deployment = Deployment::empty();
    let settings = Settings { max_file_bytes: 1, ..settings(&deployment) };
    record_many(&settings, 1);
    let paths = deployment.audit_files();
    let contents: Vec<_> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    for kept in [1, 40, contents[1].len() - 3, contents[1].len() - 1] {
        deployment.audit_files().iter().for_each(|path| fs::remove_file(path).unwrap());
        fs::write(&paths[0], &contents[0]).unwrap();
        fs::write(&paths[1], &contents[1][..kept]).unwrap();
        let is_whole = kept == contents[1].len() - 1;
        assert_eq!(audit(&deployment, "verify", &[]).expect_status(0).stdout.contains("half-written"), !is_whole);

        record_many(&settings, 1);
        audit(&deployment, "verify", &[]).expect_status(0);
        let first = if is_whole { json!(null) } else { json!("unfinished") };
        assert_eq!(logged(&deployment, "code", &[]), json!([first, null]));
        let recovered = records(&deployment).into_iter().find(|record| record["event"] == "recovered");
        assert_eq!(recovered.map(|record| record["bytes"].clone()), (!is_whole).then(|| json!(kept)));
    }
}

#[test]
fn a_damaged_last_line_stops_no_call_and_stays_in_evidence() {
    let deployment = Deployment::empty();
    record_many(&settings(&deployment), 1);
    OpenOptions::new().append(true).open(&deployment.audit_files()[0]).unwrap().write_all(b"\xff\0 junk\n").unwrap();
    record_many(&settings(&deployment), 1);
    assert!(audit(&deployment, "verify", &[]).expect_status(1).stdout.contains(":3: this line is not a record"));
    assert_eq!(logged(&deployment, "seq", &[]), json!([1, 3]));
}

#[test]
fn calls_fail_while_the_log_is_removed_moved_or_cut() {
    let deployment = Deployment::empty();
    let log = Log::open(&settings(&deployment)).unwrap();
    record(&log, "SELECT 1").unwrap();
    let (path, folder) = (deployment.audit_files().remove(0), deployment.path("audit"));
    let whole = fs::read_to_string(&path).unwrap();
    let fails = || (0..2).for_each(|_| assert_eq!(record(&log, "SELECT 2").unwrap_err().code, Code::AuditFailed));

    fs::remove_file(&path).unwrap();
    fails();
    fs::write(&path, whole.split_inclusive('\n').next().unwrap()).unwrap();
    fails();
    fs::write(&path, &whole).unwrap();
    record(&log, "SELECT 3").unwrap();

    fs::rename(&folder, deployment.path("moved")).unwrap();
    fails();
    fs::rename(deployment.path("moved"), &folder).unwrap();
    record(&log, "SELECT 4").unwrap();
    assert_eq!(logged(&deployment, "sql", &[]), json!(["SELECT 1", "SELECT 3", "SELECT 4"]));

    fs::remove_dir_all(&folder).unwrap();
    fails();
    fs::create_dir(&folder).unwrap();
    record(&log, "SELECT 5").unwrap();
    audit(&deployment, "verify", &[]).expect_status(0);
}

#[test]
fn a_server_whose_folder_is_gone_gives_no_data() {
    let database = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&database, "allow = ['*']");
    let mut client = deployment.serve(&[]);
    assert_eq!(client.query("SELECT name FROM users").code(), None);
    fs::remove_dir_all(deployment.path("audit")).unwrap();
    let reply = client.query("SELECT name FROM users");
    assert_eq!(reply.code(), Some("audit_failed"));
    assert!(!reply.text.contains("Ada Okafor") && !reply.text.contains(deployment.folder().to_str().unwrap()));
}

#[test]
fn one_folder_has_one_key() {
    let deployment = Deployment::empty();
    record_many(&settings(&deployment), 1);
    let keyed = Settings { key: Some("secret".to_owned().into()), ..settings(&deployment) };
    assert!(Log::open(&keyed).err().unwrap().to_string().contains("a change of key needs a new folder"));
}

#[test]
fn text_that_was_refused_unread_takes_little_room() {
    let deployment = Deployment::empty();
    let log = Log::open(&settings(&deployment)).unwrap();
    let (huge, allowed) = ("é".repeat(1 << 20), "x".repeat(256 << 10));
    let arguments = json!({"sql": huge, "search": huge});
    let flood = Request { tool: &huge, client: Some(&huge), arguments: arguments.as_object(), ..Request::default() };
    for request in [Request { sql: Some(&huge), ..flood }, Request { sql: Some(&allowed), over_limit: true, ..flood }] {
        at_once(write(&log, &request)).unwrap();
    }
    assert!(fs::metadata(&deployment.audit_files()[0]).unwrap().len() < 8 << 10);
    assert_eq!(records(&deployment)[0]["sql_cut"]["bytes"], 2 << 20);

    record(&log, &allowed).unwrap();
    assert_eq!(logged(&deployment, "sql", &[])[2], allowed);
}

#[test]
fn calls_that_share_a_write_keep_their_own_records_and_fail_together() {
    let deployment = Deployment::empty();
    let log = Log::open(&settings(&deployment)).unwrap();
    let call = async |rows: u64| {
        let pending = log.request(&Request { sql: Some(&rows.to_string()), ..Request::default() }).await?;
        let mut outcome = Outcome::default();
        outcome.rows = rows;
        log.outcome(pending, &outcome).await
    };
    let together = || at_once(futures_util::future::join_all((0..3).map(&call)));
    assert!(together().iter().all(Result::is_ok));
    let events: Vec<_> = records(&deployment).iter().map(|record| record["event"].clone()).collect();
    assert_eq!(events, [["request"; 3], ["outcome"; 3]].concat());
    assert_eq!(logged(&deployment, "sql", &[]), json!(["0", "1", "2"]));
    assert_eq!(logged(&deployment, "rows", &[]), json!([0, 1, 2]));
    audit(&deployment, "verify", &[]).expect_status(0);

    fs::remove_dir_all(settings(&deployment).path).unwrap();
    assert!(together().into_iter().all(|result| result.unwrap_err().code == Code::AuditFailed));
}

#[test]
fn records_can_also_go_to_standard_error() {
    let database = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&database, "allow = ['*']");
    deployment.write("sqlward.toml", deployment.read("sqlward.toml").replace("[audit]", "[audit]\nstderr = true"));
    let output = deployment.run(&["query", "SELECT 1"]).expect_status(0);
    assert_eq!(output.stderr, fs::read_to_string(&deployment.audit_files()[0]).unwrap());
}

#[cfg(unix)]
#[test]
fn the_log_and_its_report_are_private() {
    use std::os::unix::fs::PermissionsExt;

    let deployment = Deployment::empty();
    record_many(&settings(&deployment), 1);
    audit(&deployment, "report", &["--out", "report.html"]).expect_status(0);
    let paths = [deployment.path("audit"), deployment.audit_files().remove(0), deployment.path("report.html")];
    assert_eq!(paths.map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777), [0o700, 0o600, 0o600]);
}

#[test]
fn a_bare_url_is_recorded_as_the_database() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::empty().variable("SQLWARD_URL", &shop.url());
    deployment.run(&["query", "SELECT 1"]).expect_status(0);
    assert_eq!(deployment.run(&["audit", "log", "--format", "json"]).json()["database"], shop.url());
}
