//! `audit report`, as a file and in a browser.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::audit;
use super::history::{History, week};
use crate::support::{Deployment, variable};

const MARKUP: &str = "</script><!--<img src=x onerror=document.title=1>\"'\u{1b}";

fn report(deployment: &Deployment) -> String {
    audit(deployment, "report", &["--out", "report.html"]).expect_status(0);
    deployment.read("report.html")
}

/// Runs `report_driver.js` in the page, and returns what it saw.
fn in_browser(deployment: &Deployment, width: u32) -> Value {
    let page = report(deployment);
    let nonce = page.split("'nonce-").nth(1).unwrap().split('\'').next().unwrap();
    let driver = include_str!("report_driver.js");
    deployment.write("driven.html", format!("{page}<script type=module nonce={nonce}>{driver}</script>"));
    let output = Command::new(variable("SQLWARD_TEST_CHROMIUM"))
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--dump-dom", "--virtual-time-budget=20000"])
        .args(["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"])
        .arg(format!("--window-size={width},900"))
        .arg(format!("--user-data-dir={}", deployment.path("browser").display()))
        .arg(format!("file://{}", deployment.path("driven.html").display()))
        .output()
        .unwrap();
    let page = String::from_utf8_lossy(&output.stdout);
    let seen = page.split("<output>").nth(1).and_then(|rest| rest.split("</output>").next());
    serde_json::from_str(seen.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)))).unwrap()
}

fn with_markup(history: &mut History) -> Deployment {
    history.read(MARKUP, MARKUP, &[&format!("{}.x", MARKUP.replace('.', ""))], 1);
    history.refuse(MARKUP, MARKUP, "unknown_table", Some(MARKUP)).deploy()
}

#[test]
fn the_page_holds_the_log_as_text_and_loads_nothing() {
    let page = report(&with_markup(&mut History::starting("2026-03-01T00:00:00Z")));
    assert!(page.contains("&lt;img src=x") && !page.contains("<img") && !page.contains(['\u{1b}']));
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(page.contains("default-src 'none'") && !page.contains("://"));
}

#[test]
fn the_page_states_the_chain_also_of_an_empty_or_broken_log() {
    assert!(report(&History::starting("2026-03-01T00:00:00Z").deploy()).contains("No calls"));
    let deployment = History::starting("2026-03-01T00:00:00Z").read("ann", "a", &["users.id"], 1).deploy();
    assert!(report(&deployment).contains("Chain intact"));
    let path = deployment.audit_files().remove(0);
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("ann", "bob")).unwrap();
    assert!(report(&deployment).contains("Chain broken"));
    audit(&deployment, "report", &["--out", path.to_str().unwrap()]).expect_status(2);
}

#[test]
#[ignore = "needs scripts/test"]
fn filters_work_in_chromium_wide_and_narrow() {
    let deployment = with_markup(&mut week());
    for width in [1300, 500] {
        let seen = in_browser(&deployment, width);
        let expected = json!({
            "first_page": 50,
            "second_page": 100,
            "searched": 8,
            "nothing_found": 0,
            "cleared": 50,
            "refused_of_principal": 8,
            "heat_cell": 30,
            "principal_menu": "catalog-bot",
            "alert": 24,
            "bar_agrees": true,
            "markup_found": 2,
            "images": 0,
            "overflows": false,
        });
        assert_eq!(seen, expected, "at {width} px");
    }
}

#[test]
fn only_an_earlier_page_is_replaced() {
    let deployment = Deployment::new("mine");
    super::record_many(&super::settings(&deployment), 1);
    for (file, status) in [("report.html", 0), ("report.html", 0), ("sqlward.toml", 2)] {
        audit(&deployment, "report", &["--out", file]).expect_status(status);
    }
    assert_eq!(deployment.read("sqlward.toml"), "mine");
}
