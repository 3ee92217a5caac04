//! Removes old files in a way that leaves a log that verifies.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::Settings;
use super::chain::Event;
use super::files;
use super::reader::Observer;
use super::syncer::Syncer;
use super::verify::{Verification, verify};
use super::writer::{Body, Writer};

#[derive(Debug)]
pub enum Pruned {
    Removed(Vec<PathBuf>),
    /// Nothing was removed: that would destroy the evidence, or pass off a removal by hand as a prune.
    NotIntact(Verification),
}

/// Removes the files that hold only records from before `before`. With `force`, also from a log that does not verify.
pub fn prune(settings: &Settings, before: Timestamp, force: bool, observer: &dyn Observer) -> io::Result<Pruned> {
    let is_old = |time: &str| time.parse().is_ok_and(|time: Timestamp| time < before);
    let mut verification = verify(&settings.path, settings.key.as_ref(), &[], observer)?;
    if !verification.is_intact() && !force {
        return Ok(Pruned::NotIntact(verification));
    }
    let syncer = Syncer::new(settings.path.clone());
    let mut writer = Writer::open(settings.clone(), syncer.clone())?;

    // A quiet log could take years to fill its file, which would keep old records for as long.
    if let Some(open) = verification.files.last_mut().filter(|span| !span.is_closed && is_old(&span.earliest_time)) {
        writer.roll_over()?;
        // Others may have written since it was verified.
        open.is_closed = closing_seq(&open.path)? == Some(open.last_seq + 1);
        open.last_seq += 1;
    }
    let old: Vec<_> =
        verification.files.iter().take_while(|span| span.is_closed && is_old(&span.latest_time)).collect();
    if let Some(last) = old.last() {
        let fields = serde_json::json!({
            "through": last.last_seq, "before": before, "files": old.len(), "verified": verification.is_intact(),
        });
        writer.append(&[(Event::Pruned, Body::new(&fields)?)])?;
    }
    // The record is on disk first and the oldest file goes first, so the log verifies wherever this is interrupted.
    syncer.sync_now()?;
    old.iter().try_for_each(|span| fs::remove_file(&span.path))?;
    Ok(Pruned::Removed(old.into_iter().map(|span| span.path.clone()).collect()))
}

fn closing_seq(path: &Path) -> io::Result<Option<u64>> {
    Ok(files::last_record(path)?.filter(|last| last.event == Event::Closed).map(|last| last.seq))
}
