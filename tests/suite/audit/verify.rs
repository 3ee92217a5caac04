//! `audit verify` and `audit prune`.

use std::fs;

use jiff::Timestamp;
use serde_json::json;
use sqlward::audit::{Damage, Log, Observer, Settings, verify};

use super::{audit, logged, record, record_many, settings};
use crate::support::Deployment;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/audit-v1");

fn head(deployment: &Deployment) -> String {
    audit(deployment, "verify", &[]).expect_status(0).stdout.rsplit(' ').next().unwrap().trim().to_owned()
}

fn in_small_files(deployment: &Deployment) -> Settings {
    Settings { max_file_bytes: 1500, ..settings(deployment) }
}

#[test]
fn each_kind_of_tampering_is_named_with_its_line() {
    let deployment = Deployment::empty();
    record_many(&settings(&deployment), 3);
    let path = deployment.audit_files().remove(0);
    let text = fs::read_to_string(&path).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let arranged = |order: &[usize]| order.iter().map(|&place| lines[place]).collect::<String>();
    for (changed, first_problem) in [
        (text.replace("SELECT 1", "SELECT 7"), ":3: record 3 does not match its hash"),
        (text.replace("\"request\":5", "\"request\":1").trim_end().to_owned(), ":6: record 6 does not match"),
        (arranged(&[0, 1, 4, 5]), ":3: records 3 to 4 are missing"),
        (arranged(&[2, 3, 4, 5]), ":1: records 1 to 2 are missing"),
        (arranged(&[0, 2, 1, 3, 4, 5]), ":2: record 2 is missing"),
        (arranged(&[0, 1, 2, 3, 4, 5, 5]), ":7: record 6 stands where 7 is due"),
        (text.replace(lines[2], &format!("{}\n", &lines[2][..50])), ":3: this line is not a record"),
        (text.replace(lines[2], &format!("\n{}", lines[2])), ":3: this line is not a record"),
        (text.replace("\"v\":1,\"seq\":6", "\"v\":2,\"seq\":6"), ":6: record 6 has format version 2"),
        (text.replace("\"seq\":3", "\"seq\":18446744073709551615"), ":3: records 3 to"),
    ] {
        fs::write(&path, changed).unwrap();
        let output = audit(&deployment, "verify", &[]).expect_status(1);
        assert!(output.stdout.lines().next().unwrap().contains(first_problem), "{first_problem}: {output:#?}");
    }
}

#[test]
fn a_log_copied_with_other_line_ends_verifies() {
    let deployment = Deployment::empty();
    record_many(&settings(&deployment), 2);
    let (before, path) = (head(&deployment), deployment.audit_files().remove(0));
    fs::write(&path, format!("\u{feff}{}", fs::read_to_string(&path).unwrap().replace('\n', "\r\n"))).unwrap();
    assert_eq!(head(&deployment), before);
    assert_eq!(logged(&deployment, "sql", &[]), json!(["SELECT 0", "SELECT 1"]));
}

#[test]
fn an_earlier_head_shows_a_cut_tail() {
    let deployment = Deployment::empty();
    record_many(&settings(&deployment), 1);
    let path = deployment.audit_files().remove(0);
    let (early_text, early) = (fs::read(&path).unwrap(), head(&deployment));
    record_many(&settings(&deployment), 1);
    let late = head(&deployment);
    audit(&deployment, "verify", &["--expect", &early, "--expect", &late]).expect_status(0);
    fs::write(&path, early_text).unwrap();
    assert!(audit(&deployment, "verify", &["--expect", &late]).expect_status(1).stdout.contains("NOT FOUND"));
    audit(&deployment, "verify", &["--expect", "abc"]).expect_status(2);
}

#[test]
fn a_keyed_log_cannot_be_rebuilt_without_its_key() {
    let mut deployment = Deployment::empty();
    record_many(&Settings { key: Some("right".to_owned().into()), ..settings(&deployment) }, 2);
    assert!(audit(&deployment, "verify", &[]).expect_status(2).stderr.contains("SQLWARD_AUDIT_KEY"));
    assert_eq!(logged(&deployment, "seq", &[]), json!([1, 3]));
    for (key, status) in [("wrong", 1), ("right", 0)] {
        deployment = deployment.variable("SQLWARD_AUDIT_KEY", key);
        audit(&deployment, "verify", &[]).expect_status(status);
    }
    fs::remove_dir_all(deployment.path("audit")).unwrap();
    record_many(&settings(&deployment), 2);
    assert!(audit(&deployment, "verify", &[]).expect_status(1).stdout.contains("without a key"));
}

#[test]
fn removing_any_file_by_hand_shows() {
    let deployment = Deployment::empty();
    record_many(&in_small_files(&deployment), 12);
    let paths = deployment.audit_files();
    assert!(paths.len() >= 3);
    for path in &paths {
        fs::rename(path, deployment.path("aside")).unwrap();
        assert!(audit(&deployment, "verify", &[]).expect_status(1).stdout.contains("missing"));
        fs::rename(deployment.path("aside"), path).unwrap();
    }
    paths.iter().for_each(|path| fs::remove_file(path).unwrap());
    audit(&deployment, "verify", &[]).expect_status(1);
}

#[test]
fn a_pruned_log_verifies_but_hides_no_later_removal() {
    let deployment = Deployment::empty();
    record_many(&in_small_files(&deployment), 12);
    let (old_files, cut_off) = (deployment.audit_files(), Timestamp::now().to_string());
    let first = fs::read(&old_files[0]).unwrap();
    let log = Log::open(&in_small_files(&deployment)).unwrap();
    (0..12).for_each(|_| record(&log, "SELECT 'recent'").unwrap());

    audit(&deployment, "prune", &["--before", &cut_off]).expect_status(0);
    assert!(!old_files[1].exists());
    assert!(audit(&deployment, "verify", &[]).expect_status(0).stdout.contains("were pruned"));
    let sql = logged(&deployment, "sql", &[]);
    assert_eq!(sql.as_array().unwrap().iter().filter(|sql| *sql == "SELECT 'recent'").count(), 12);

    fs::write(&old_files[0], first).unwrap();
    audit(&deployment, "verify", &[]).expect_status(1);
    fs::remove_file(&old_files[0]).unwrap();
    fs::remove_file(&deployment.audit_files()[0]).unwrap();
    audit(&deployment, "verify", &[]).expect_status(1);
    let kept = deployment.audit_files();
    audit(&deployment, "prune", &["--before", "2100-01-01"]).expect_status(1);
    assert_eq!(deployment.audit_files(), kept);
    audit(&deployment, "prune", &["--before", "2100-01-01", "--force"]).expect_status(0);
    assert!(audit(&deployment, "verify", &[]).expect_status(0).stdout.contains("did not verify"));
}

#[test]
fn a_running_writer_follows_a_prune_of_its_own_file() {
    let deployment = Deployment::empty();
    let log = Log::open(&settings(&deployment)).unwrap();
    record(&log, "SELECT 'old'").unwrap();
    assert!(audit(&deployment, "prune", &["--before", "7d"]).expect_status(0).stdout.contains("removed 0 files"));
    assert!(
        audit(&deployment, "prune", &["--before", "2100-01-01"]).expect_status(0).stdout.contains("removed 1 file")
    );
    record(&log, "SELECT 'new'").unwrap();
    audit(&deployment, "verify", &[]).expect_status(0);
    assert_eq!(logged(&deployment, "sql", &[]), json!(["SELECT 'new'"]));
}

#[test]
fn a_log_of_version_1_is_verified_read_and_continued() {
    let deployment = Deployment::empty().variable("SQLWARD_AUDIT_KEY", "fixture");
    for entry in fs::read_dir(FIXTURE).unwrap().map(Result::unwrap) {
        deployment.write(&format!("audit/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
    }
    assert_eq!(head(&deployment), "9a588306e03351bb431c2176fe591f200cab1d98e99131b4b0044d03eff4b000");
    let summary = audit(&deployment, "summary", &["--format", "json"]).expect_status(0).json();
    assert_eq!(json!([summary["calls"], summary["refused"], summary["rows"]]), json!([6, 3, 3]));
    assert_eq!(
        logged(&deployment, "sql", &["--column", "users.email"]),
        json!(["SELECT name, email FROM users LIMIT 2"])
    );

    record_many(&Settings { key: Some("fixture".to_owned().into()), ..settings(&deployment) }, 1);
    audit(&deployment, "verify", &[]).expect_status(0);
}

#[test]
fn a_forged_last_line_is_not_shown_and_passes_for_a_crash_only_at_the_chains_end() {
    let deployment = Deployment::empty();
    record_many(&settings(&deployment), 1);
    let path = deployment.audit_files().remove(0);
    let text = fs::read_to_string(&path).unwrap();
    let forged = format!("{}}}", text.split(",\"hash\"").next().unwrap().replace("SELECT 0", "SELECT 'forged'"));
    for (file, content, status) in [(path, text + &forged, 0), (deployment.path("audit/z.jsonl"), forged, 1)] {
        fs::write(file, content).unwrap();
        audit(&deployment, "verify", &[]).expect_status(status);
        assert_eq!(logged(&deployment, "sql", &[]), json!(["SELECT 0"]));
    }
    fs::write(&deployment.audit_files()[0], "").unwrap();
    assert!(audit(&deployment, "verify", &[]).expect_status(1).stdout.contains("z.jsonl:1: this line is not"));
}

#[test]
fn a_log_that_is_pruned_while_it_is_read_verifies() {
    struct PrunesOnce<'a>(&'a Deployment, std::sync::Once);
    impl Observer for PrunesOnce<'_> {
        fn advanced(&self, _: u64) {
            let now = Timestamp::now().to_string();
            self.1.call_once(|| drop(audit(self.0, "prune", &["--before", &now]).expect_status(0)));
        }

        fn skipped(&self, damage: &Damage) {
            panic!("{damage}");
        }
    }
    let deployment = Deployment::empty();
    record_many(&in_small_files(&deployment), 12);
    let verification = verify(&deployment.path("audit"), None, &[], &PrunesOnce(&deployment, std::sync::Once::new()));
    assert!(verification.as_ref().is_ok_and(|found| found.is_intact() && found.records < 5), "{verification:?}");
}
