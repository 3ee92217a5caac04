//! Which calls a reviewer asks about.

use std::borrow::Cow;
use std::fmt;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::call::Call;

const QUOTES: [char; 2] = ['"', '`'];

/// A call must meet every condition that is set.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter {
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
    pub principal: Option<String>,
    pub by_role: Option<String>,
    pub tool: Option<String>,
    pub database: Option<String>,
    pub table: Option<String>,
    pub column: Option<String>,
    pub fingerprint: Option<String>,
    pub code: Option<String>,
    pub refused: bool,
}

impl Filter {
    pub fn matches(&self, call: &Call) -> bool {
        // One who asks for refusals wants the attempts on a table; one who asks who read it does not.
        let attempted = call.object.as_deref().filter(|_| self.refused || self.code.is_some());
        let attempted_table = attempted.and_then(|object| Some(object.rsplit_once('.')?.0));
        let tables = call.all_tables().chain(attempted).chain(attempted_table);
        let columns = call.all_columns().chain(attempted);
        self.since.is_none_or(|since| call.time >= since)
            && self.until.is_none_or(|until| call.time < until)
            && self.principal.as_ref().is_none_or(|principal| call.principal == *principal)
            && self.by_role.as_ref().is_none_or(|role| call.role == *role)
            && self.tool.as_ref().is_none_or(|tool| call.tool == *tool)
            && self.database.as_ref().is_none_or(|database| call.database == *database)
            && (self.fingerprint.is_none() || call.fingerprint == self.fingerprint)
            && (self.code.is_none() || call.code == self.code)
            && (!self.refused || call.is_refused())
            && is_among(self.table.as_deref(), tables)
            && is_among(self.column.as_deref(), columns)
    }
}

/// As the flags that set it.
impl fmt::Display for Filter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { since, until, principal, by_role, tool, database, table, column, fingerprint, code, refused } = self;
        let [since, until] = &[since, until].map(|time| time.map(|time| format!("{time:.0}")));
        let names =
            ["since", "until", "principal", "by-role", "tool", "database", "table", "column", "fingerprint", "code"];
        let values = [since, until, principal, by_role, tool, database, table, column, fingerprint, code];
        let flags = names.iter().zip(values).filter_map(|(name, value)| Some(format!("--{name} {}", value.as_ref()?)));
        formatter.write_str(&flags.chain(refused.then(|| "--refused".to_owned())).collect::<Vec<_>>().join(" "))
    }
}

/// Case and quotes are ignored, and leading parts may be left out: `email` finds `users.email`.
fn is_among<'call>(wanted: Option<&str>, mut names: impl Iterator<Item = &'call str>) -> bool {
    let Some(wanted) = wanted else { return true };
    let unquoted = if wanted.contains(QUOTES) { Cow::Owned(wanted.replace(QUOTES, "")) } else { wanted.into() };
    // The log leaves out the schema of a table that the engine finds without one.
    let bare = ["public.", "main."].into_iter().find_map(|schema| unquoted.strip_prefix(schema));
    names.any(|name| {
        ends_in(name, wanted) || ends_in(name, &unquoted) || bare.is_some_and(|bare| bare.eq_ignore_ascii_case(name))
    })
}

fn ends_in(name: &str, wanted: &str) -> bool {
    let parts = name.len().checked_sub(wanted.len()).and_then(|start| name.split_at_checked(start));
    parts.is_some_and(|(front, end)| end.eq_ignore_ascii_case(wanted) && (front.is_empty() || front.ends_with('.')))
}

/// A moment, given as an age (`24h`, `7d`), a date or a time. Without an offset it is in UTC, like the log.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    let in_utc = |time: DateTime| TimeZone::UTC.to_timestamp(time);
    let ago = |age: Span| Ok(Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(age.abs())?.timestamp());
    text.parse()
        .or_else(|_| text.parse().and_then(in_utc))
        .or_else(|_| text.parse().and_then(ago))
        .map_err(|_: jiff::Error| "give an age (30m, 24h, 7d), a date (2027-01-31) or a time (2027-01-31T09:00)".into())
}

/// As [`parse_time`], but a date means the end of that day.
pub fn parse_end_time(text: &str) -> Result<Timestamp, String> {
    match Date::strptime("%Y-%m-%d", text).and_then(Date::tomorrow) {
        Ok(next_day) => parse_time(&next_day.to_string()),
        Err(_) => parse_time(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_dates_moments_or_ages() {
        for (text, start, end) in [
            ("2027-01-31", "2027-01-31T00:00:00Z", "2027-02-01T00:00:00Z"),
            ("2027-01-31 09:30", "2027-01-31T09:30:00Z", "2027-01-31T09:30:00Z"),
            ("2027-01-31T09:30:00+02:00", "2027-01-31T07:30:00Z", "2027-01-31T07:30:00Z"),
        ] {
            assert_eq!(parse_time(text).unwrap().to_string(), start);
            assert_eq!(parse_end_time(text).unwrap().to_string(), end);
        }
        for (text, minutes) in [("30m", 30), ("24h", 24 * 60), ("7d", 7 * 24 * 60), ("2w", 14 * 24 * 60)] {
            let then = parse_time(text).unwrap();
            assert_eq!(Timestamp::now().duration_since(then).as_mins(), minutes, "{text}");
        }
        for text in ["", "7", "yesterday", "2027-13-01", "99999999y", "9999-12-31"] {
            assert!(parse_end_time(text).unwrap_err().contains("24h"), "{text}");
        }
    }

    #[test]
    fn names_match_whole_parts_from_the_end() {
        let matches = |wanted| is_among(Some(wanted), ["billing.cards.número"].into_iter());
        assert!(matches("número") && matches("CARDS.número") && matches("billing.cards.número"));
        assert!(!matches("mero") && !matches("xmero") && !matches("cards") && !matches("s.número"));
        assert!(matches(r#""billing"."cards".número"#) && !matches("public.cards.número"));
        assert!(is_among(Some("public.cards"), ["cards"].into_iter()));
    }
}
