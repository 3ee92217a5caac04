//! The seeds of property tests.

use std::ops::Range;

/// `usual` seeds from 0. `SQLWARD_TEST_SEED` moves the start, and `SQLWARD_TEST_ROUNDS` sets the count.
pub fn rounds(usual: u64) -> Range<u64> {
    let setting =
        |name: &str| Some(std::env::var(name).ok()?.parse().unwrap_or_else(|_| panic!("{name} is no number")));
    let first = setting("SQLWARD_TEST_SEED").unwrap_or(0);
    first..first + setting("SQLWARD_TEST_ROUNDS").unwrap_or(usual)
}

/// Takes each check's fault, if it had one, and shows them all at once.
#[track_caller]
pub fn assert_no_faults(checks: impl IntoIterator<Item = Option<String>>) {
    let checks: Vec<_> = checks.into_iter().collect();
    let faults: Vec<&str> = checks.iter().flatten().map(String::as_str).collect();
    assert!(!checks.is_empty(), "nothing was checked");
    assert!(faults.is_empty(), "{} of {} checks failed:\n{}", faults.len(), checks.len(), faults.join("\n"));
}
