//! Any bytes as an audit file: no panic, no forged record passes, and no text becomes markup in the report.

use std::fs;
use std::sync::LazyLock;

use sqlward::audit::report::Report;
use sqlward::audit::review::{Calls, Filter, Summary, summarize};
use sqlward::audit::{self, Damage, Key, Observer};

/// The only records that were ever sealed with [`KEY`].
const GENUINE: &str = concat!(
    include_str!("../../tests/fixtures/audit-v1/audit-0000000000000004.jsonl"),
    include_str!("../../tests/fixtures/audit-v1/audit-0000000000000013.jsonl"),
);
const KEY: &str = "fixture";

static SCRIPTS: LazyLock<usize> = LazyLock::new(|| scripts_in_page(&Report::default(), &Summary::default()));

struct Unheard;

impl Observer for Unheard {
    fn advanced(&self, _: u64) {}

    fn skipped(&self, _: &Damage) {}
}

pub fn check(bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("audit-0000000000000004.jsonl"), bytes).unwrap();
    audit::verify(folder.path(), None, &[], &Unheard).ok();
    let verified = audit::verify(folder.path(), Some(&Key::from(KEY.to_owned())), &[], &Unheard);
    if let Some(intact) = verified.ok().filter(|verification| verification.is_intact()) {
        let text = String::from_utf8_lossy(bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty());
        let records: Vec<_> = lines.take(intact.records as usize).collect();
        assert!(GENUINE.contains(&records.join("\n")), "a changed log passes: {records:#?}");
    }

    let (calls, mut report) = (Calls::open(&[folder.path().to_owned()], false, &Unheard).unwrap(), Report::default());
    let Ok(summary) = summarize(calls, &Filter::default(), |call| report.add(*call)) else { return };
    let totals = &summary.totals;
    assert_eq!(totals.calls, totals.answered + totals.refused + totals.unfinished);
    // Rendering takes far longer than the rest.
    if bytes.contains(&b'<') {
        assert_eq!(scripts_in_page(&report, &summary), *SCRIPTS);
    }
}

fn scripts_in_page(report: &Report, summary: &Summary) -> usize {
    let page = report.render(summary, &[], "", &[]).unwrap();
    page.matches("<script").count() + page.matches("</script").count()
}
