//! Cuts a server's URL into its parts. General URL parsers read neither lists of hosts nor the raw punctuation that
//! people leave in passwords.

use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;

use super::{UrlError, resolve_path};
use crate::refusal::excerpt;

const ENCODING_HINT: &str = "in a password or name, write @ as %40, / as %2F, ? as %3F, & as %26 and % as %25";
/// The options whose values are likely to hold a raw `@`.
const OPTIONS_WITH_AT_SIGNS: [&str; 12] = [
    "user",
    "password",
    "applicationname",
    "options",
    "host",
    "socket",
    "passfile",
    "sslrootcert",
    "sslca",
    "sslcert",
    "sslkey",
    "dbname",
];

/// All decoded.
pub(super) struct Parts {
    pub user: Option<String>,
    pub password: Option<String>,
    /// Never empty, though a name may be.
    pub hosts: Vec<(String, Option<u16>)>,
    pub database: Option<String>,
    pub options: Options,
}

impl Parts {
    /// `text` follows the scheme's `://`.
    pub fn parse(text: &str) -> Result<Self, UrlError> {
        let (credentials, rest) = split_credentials(text)?;
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = location.split_once('/').unwrap_or((location, ""));
        if database.contains([';', '&']) && database.contains('=') {
            return Err(UrlError("the URL's options must follow a ? and be joined by &".into()));
        }
        let hosts = parse_hosts(hosts)
            .ok_or_else(|| UrlError(format!("the URL's host or port is not valid; {ENCODING_HINT}")))?;
        let present = |text: &str| Some(decode(text)).filter(|text| !text.is_empty());
        Ok(Self {
            user: present(user),
            password: present(password),
            hosts,
            database: present(database),
            options: Options::parse(query),
        })
    }
}

/// A text with two readings is refused, since the wrong one would show the password, or send it to another host.
fn split_credentials(text: &str) -> Result<(&str, &str), UrlError> {
    let starts_option = |&(position, _): &(usize, &str)| {
        let name = text[position + 1..].split_once('=').map(|(name, _)| fold(name));
        name.is_some_and(|name| OPTIONS_WITH_AT_SIGNS.contains(&name.as_str()))
    };
    let query = text.find('?').unwrap_or(text.len());
    let mut separators = text.match_indices(['?', '&']).filter(|(position, _)| *position >= query);
    let end = separators.find(starts_option).map_or(text.len(), |(position, _)| position);
    let Some(at_sign) = text[..end].rfind('@') else { return Ok(("", text)) };
    let credentials = &text[..at_sign];
    let could_end_at = |(position, _): (usize, &str)| {
        let authority = &credentials[..position];
        parse_hosts(authority.rsplit('@').next().unwrap_or(authority)).is_some()
    };
    if credentials.match_indices(['/', '?']).any(could_end_at) {
        return Err(UrlError(format!("it is not clear where the URL's host begins; {ENCODING_HINT}")));
    }
    Ok((credentials, &text[at_sign + 1..]))
}

fn parse_hosts(list: &str) -> Option<Vec<(String, Option<u16>)>> {
    list.split(',').map(parse_host).collect()
}

fn parse_host(text: &str) -> Option<(String, Option<u16>)> {
    let (host, port) = match text.strip_prefix('[') {
        Some(bracketed) => {
            let (host, rest) = bracketed.split_once(']')?;
            (host, if rest.is_empty() { rest } else { rest.strip_prefix(':')? })
        }
        None => text.split_once(':').unwrap_or((text, "")),
    };
    let port = if port.is_empty() { None } else { Some(port.parse().ok()?) };
    let is_valid = host.chars().all(|character| character.is_alphanumeric() || "-._%:".contains(character));
    is_valid.then(|| (decode(host), port))
}

/// Text with a `%` that starts no escape was never encoded, and is taken as it stands.
pub(super) fn decode(text: &str) -> String {
    let starts_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) if text.split('%').skip(1).all(starts_escape) => decoded.into_owned(),
        _ => text.to_owned(),
    }
}

/// Drivers spell one name as `ssl-mode`, `ssl_mode` and `sslMode`.
fn fold(name: &str) -> String {
    name.replace(['-', '_'], "").to_ascii_lowercase()
}

/// A URL's options. Each is taken by whoever honours it, and [`Self::finish`] names the rest.
pub(super) struct Options(Vec<Entry>);

struct Entry {
    name: String,
    value: String,
    /// If so, it may be the tail of a password with a raw `&`.
    follows_password: bool,
}

impl Options {
    pub fn parse(query: &str) -> Self {
        let mut follows_password = false;
        let entry = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let entry = Entry { name: decode(name), value: decode(value), follows_password };
            follows_password |= fold(name).ends_with("password") || fold(name) == "pwd";
            entry
        };
        Self(query.split('&').filter(|pair| !pair.is_empty()).map(entry).collect())
    }

    /// `names` are folded synonyms. The last one given wins, as in psql.
    fn take(&mut self, names: &[&str]) -> Option<Entry> {
        self.0.extract_if(.., |entry| names.contains(&fold(&entry.name).as_str())).last()
    }

    pub fn text(&mut self, names: &[&str]) -> Option<String> {
        self.take(names).map(|entry| entry.value).filter(|value| !value.is_empty())
    }

    pub fn path(&mut self, names: &[&str], base: &Path) -> Option<PathBuf> {
        self.text(names).map(|path| resolve_path(&path, base))
    }

    pub fn choice<T: Copy>(&mut self, names: &[&str], choices: &[(&str, T)]) -> Result<Option<T>, UrlError> {
        let Some(entry) = self.take(names) else { return Ok(None) };
        let value = fold(&entry.value).replace(' ', "");
        let chosen = choices.iter().find(|(word, _)| fold(word) == value).ok_or_else(|| {
            let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
            UrlError(format!("the URL option {} must be one of: {}", entry.name, words.join(", ")))
        })?;
        Ok(Some(chosen.1))
    }

    pub fn flag(&mut self, names: &[&str]) -> Result<Option<bool>, UrlError> {
        self.choice(names, &[("true", true), ("false", false), ("1", true), ("0", false)])
    }

    /// For options whose `values` ask for what is done anyway.
    pub fn accept(&mut self, names: &[&str], values: &[&str]) -> Result<(), UrlError> {
        let choices: Vec<(&str, ())> = values.iter().map(|&value| (value, ())).collect();
        names.iter().try_for_each(|name| self.choice(&[name], &choices).map(drop))
    }

    pub fn number<T: std::str::FromStr>(&mut self, names: &[&str]) -> Result<Option<T>, UrlError> {
        let invalid = |name| UrlError(format!("the URL option {name} must be a whole number in its usual range"));
        self.take(names).map(|entry| entry.value.parse().map_err(|_| invalid(entry.name))).transpose()
    }

    /// Zero stands for the default.
    pub fn duration(&mut self, names: &[&str], unit: Duration) -> Result<Option<Duration>, UrlError> {
        Ok(self.number::<u32>(names)?.filter(|&count| count > 0).map(|count| unit * count))
    }

    /// Whether an option is spelt exactly so.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|entry| entry.name == name)
    }

    pub fn finish(self) -> Result<(), UrlError> {
        if self.0.is_empty() {
            return Ok(());
        }
        let nameable = self.0.iter().filter(|entry| !entry.follows_password);
        let names: Vec<String> = nameable.map(|entry| excerpt(&entry.name).escape_debug().to_string()).collect();
        Err(UrlError(match names.as_slice() {
            [] => format!(
                "an option after the URL's password is not supported; put the password last to have it named; \
                 {ENCODING_HINT}"
            ),
            [name] => format!("the URL option {name} is not supported; remove it"),
            _ => format!("the URL options {} are not supported; remove them", names.join(", ")),
        }))
    }
}
