//! `profile_table`: what each column holds, from a bounded number of rows and a page of columns at a time.

mod survey;

use serde::Serialize;
use survey::{ColumnProfile, Survey};

use super::listing::{Continuation, Listing};
use super::table_name::find_table;
use super::{Action, Tool};
use crate::discovery::partitions;
use crate::discovery::profile::{Profiler, Sample};
use crate::gateway::Visit;
use crate::gateway::arguments::{Arguments, Parameter};
use crate::limits::Limits;
use crate::refusal::{Code, Refusal};
use crate::reply::Reply;

const COLUMNS_PER_CALL: usize = 50;
const COLUMNS_PER_QUERY: usize = 10;
/// Of one column: its range, and five commonest values.
const MOST_VALUES: u64 = 7;
const MORE_COLUMNS: &str = "Pass next_offset as offset for more columns.";

pub fn tool() -> Tool {
    let parameters = vec![
        Parameter::required("table_name", "string", "As list_tables spells it"),
        Parameter::optional("offset", "integer", "next_offset of the previous page of columns"),
    ];
    let description = "Show each column's share of NULLs, distinct count, range and commonest values.";
    Tool::new("profile_table", description, parameters, Action::ProfileTable)
}

/// A profile costs as many rows as it shows values of any one column, which is what a query would need to show them.
pub fn wanted_rows(limits: &Limits) -> u64 {
    MOST_VALUES.min(limits.max_rows)
}

#[derive(Serialize)]
struct Profile<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<&'a str>,
    table: &'a str,
    /// Those that the figures are about.
    rows: u64,
    sampled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    sample: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approximate_rows: Option<u64>,
    columns: Listing,
    #[serde(flatten)]
    continuation: Option<Continuation>,
}

pub async fn run(visit: &mut Visit<'_>, arguments: &Arguments) -> Result<Reply, Refusal> {
    let name = arguments.required_text("table_name")?;
    let offset = arguments.count("offset", 0)?.unwrap_or(0) as usize;
    loop {
        match profile(visit, name, offset).await {
            Err(refusal) if visit.schema_changed(&refusal).await? => {}
            // A position would be in SQL that the caller has never seen.
            result => return result.map_err(|refusal| Refusal { at: None, ..refusal }),
        }
    }
}

async fn profile(visit: &mut Visit<'_>, name: &str, offset: usize) -> Result<Reply, Refusal> {
    let (grant, database, limits) = (visit.grant().await?, visit.database_label(), visit.limits());
    let granted = find_table(&grant, name)?;
    let profiler = Profiler::new(&grant, granted);
    let turn = visit.turn(wanted_rows(limits)).await?;
    let mut survey = Survey::start(visit, &turn, &grant, &profiler).await?;
    let columns = page_of_columns(&mut survey, &profiler, offset).await?;

    let sampled = survey.sample != Sample::Whole;
    let mut profile = Profile {
        database,
        table: grant.catalog().shown_name(granted.id),
        rows: survey.rows,
        sampled,
        sample: described(survey.sample),
        approximate_rows: sampled.then(|| partitions::size(&grant, granted).approximate_rows).flatten(),
        columns: Listing::default(),
        continuation: None,
    };
    let remaining = profiler.measures().skip(offset).count();
    let page = Listing::page(columns.iter(), remaining, offset, MORE_COLUMNS, &profile, limits.max_bytes)?;
    (profile.columns, profile.continuation) = page;
    if profile.continuation.is_none() && turn.permit.is_short() {
        profile.continuation = Some(Continuation::shortened("The hourly row limit left values out."));
    }
    let rows = columns.iter().take(profile.columns.len()).map(ColumnProfile::values).max().unwrap_or(0).max(1);
    turn.permit.spend(rows);
    Ok(Reply { rows, truncated: profile.continuation.is_some(), ..Reply::of(&profile) })
}

/// Where time runs out, the columns so far make a shorter page.
async fn page_of_columns(
    survey: &mut Survey<'_, '_>,
    profiler: &Profiler<'_>,
    offset: usize,
) -> Result<Vec<ColumnProfile>, Refusal> {
    let measures: Vec<_> = profiler.measures().skip(offset).take(COLUMNS_PER_CALL).collect();
    let mut columns = Vec::new();
    for batch in measures.chunks(COLUMNS_PER_QUERY) {
        match survey.columns(batch).await {
            Ok(more) => columns.extend(more),
            Err(refusal) if refusal.code == Code::Timeout && !columns.is_empty() => break,
            Err(refusal) => return Err(refusal),
        }
    }
    Ok(columns)
}

fn described(sample: Sample) -> Option<&'static str> {
    match sample {
        Sample::Whole => None,
        Sample::BothEnds => Some("The table has more rows. These are its first and last by primary key."),
        Sample::FirstRows => Some("The table has more rows. These are the first that the database gave."),
    }
}
