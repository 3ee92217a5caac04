//! The file that a SQLite URL or path means.

use std::path::{Path, PathBuf};

use super::parts::{Options, decode};
use super::{FORMS, UrlError, resolve_path};

/// `rest` follows `sqlite://`.
pub(super) fn from_url(rest: &str, base: &Path) -> Result<PathBuf, UrlError> {
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut options = Options::parse(query);
    // The file is opened read-only, which is within what either mode allows.
    options.accept(&["mode"], &["ro", "rw"])?;
    options.finish()?;
    let path = decode(path);
    from_path(path.strip_prefix('/').filter(|path| has_drive(path)).unwrap_or(&path), base)
}

pub(super) fn from_path(path: &str, base: &Path) -> Result<PathBuf, UrlError> {
    if path.is_empty() || path.trim_start_matches('/') == ":memory:" {
        return Err(UrlError(format!("no database is named; {FORMS}")));
    }
    if has_drive(path) {
        return Ok(path.into());
    }
    // A missing file is named in messages, so a mistyped URL must not pass for one.
    let lower_case = path.to_ascii_lowercase();
    let has_credentials = path.split_once(':').is_some_and(|(_, rest)| rest.contains('@'))
        || ["password=", "password =", "pwd=", "://"].iter().any(|mark| lower_case.contains(mark));
    let resolved = resolve_path(path, base);
    if has_credentials && !resolved.exists() {
        return Err(UrlError(format!("this is neither a URL nor a file; {FORMS}")));
    }
    Ok(resolved)
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}
