//! Runs a profile's queries, and reads their results.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::discovery::profile::{COMPARED_LENGTH, Measure, Profiler, SAMPLE_ROWS, SUMMARY_WIDTH, Sample};
use crate::gateway::{Approved, Turn, Visit};
use crate::grant::Grant;
use crate::guard::{Page, Values};
use crate::mask::Mask;
use crate::refusal::{Code, Refusal};
use crate::reply::{Caps, Envelope, LARGEST_EXACT_INTEGER};

const LONGEST_VALUE: usize = 100;
/// More than any of the queries gives.
const RESULT_ROWS: u64 = 100;
const RESULT_BYTES: usize = 1 << 20;

/// As `run_query` would write it.
type Value = Box<RawValue>;

#[derive(Serialize)]
pub struct ColumnProfile {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    mask: Option<Mask>,
    nulls: u64,
    null_share: f64,
    distinct: u64,
    /// Values were told apart by their start, so there may be more distinct ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    compared_length: Option<u64>,
    #[serde(flatten)]
    range: Option<Range>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commonest: Vec<Frequency>,
}

#[derive(Serialize)]
struct Range {
    min: Value,
    max: Value,
}

#[derive(Serialize)]
struct Frequency {
    value: Value,
    count: u64,
}

impl ColumnProfile {
    /// How many of the column's values it shows.
    pub fn values(&self) -> u64 {
        self.commonest.len() as u64 + if self.range.is_some() { 2 } else { 0 }
    }
}

pub struct Survey<'a, 'visit> {
    visit: &'a mut Visit<'visit>,
    turn: &'a Turn<'visit>,
    grant: &'a Arc<Grant>,
    profiler: &'a Profiler<'a>,
    pub rows: u64,
    pub sample: Sample,
}

impl<'a, 'visit> Survey<'a, 'visit> {
    /// Finds out whether the table must be sampled.
    pub async fn start(
        visit: &'a mut Visit<'visit>,
        turn: &'a Turn<'visit>,
        grant: &'a Arc<Grant>,
        profiler: &'a Profiler<'a>,
    ) -> Result<Self, Refusal> {
        let mut survey = Self { visit, turn, grant, profiler, rows: 0, sample: Sample::Whole };
        let count = number(survey.fetch(&profiler.count()).await?.concat().first())?;
        (survey.rows, survey.sample) = (count.min(SAMPLE_ROWS), profiler.sample(count));
        Ok(survey)
    }

    pub async fn columns(&mut self, measures: &[Measure<'_>]) -> Result<Vec<ColumnProfile>, Refusal> {
        let summary = self.fetch(&self.profiler.summary(measures, self.sample)).await?.concat();
        let (rows, figures) = summary.split_first().ok_or_else(unexpected)?;
        self.rows = number(Some(rows))?;
        let figures = measures.iter().zip(figures.as_chunks().0);
        let mut columns =
            figures.map(|(measure, figures)| self.summed_up(measure, figures)).collect::<Result<Vec<_>, _>>()?;

        let allowed = self.turn.permit.rows();
        let most = if allowed >= 2 { allowed - 2 } else { allowed };
        // Where nothing repeats, no value is commoner than another.
        let has_commonest = |column: &ColumnProfile| {
            most > 0 && column.distinct > 0 && (column.distinct <= most || column.distinct + column.nulls < self.rows)
        };
        let chosen: Vec<_> = (0..columns.len()).filter(|&place| has_commonest(&columns[place])).collect();
        if !chosen.is_empty() {
            for row in self.fetch(&self.profiler.commonest(measures, &chosen, most, self.sample)).await? {
                let slot = number(row.first())? as usize;
                let (place, value) = chosen.get(slot).zip(row.get(slot + 2)).ok_or_else(unexpected)?;
                // MariaDB makes a decimal of an unsigned integer that is united with NULL.
                let integer = value.get().trim_matches('"').parse::<u64>().ok();
                let integer =
                    integer.filter(|&integer| measures[*place].is_integer && integer <= LARGEST_EXACT_INTEGER);
                let value = integer.and_then(|integer| to_raw_value(&integer).ok()).unwrap_or_else(|| value.clone());
                columns[*place].commonest.push(Frequency { value, count: number(row.get(1))? });
            }
        }
        Ok(columns)
    }

    fn summed_up(&self, measure: &Measure<'_>, figures: &[Value; SUMMARY_WIDTH]) -> Result<ColumnProfile, Refusal> {
        let [filled, distinct, min, max, longest] = figures;
        let nulls = self.rows.saturating_sub(number(Some(filled))?);
        let shows_range = measure.has_range && nulls < self.rows && self.turn.permit.rows() >= 2;
        Ok(ColumnProfile {
            name: measure.name.to_owned(),
            mask: measure.mask,
            nulls,
            // Four places tell one row in a sample from none.
            null_share: (nulls as f64 / self.rows.max(1) as f64 * 1e4).round() / 1e4,
            distinct: number(Some(distinct))?,
            compared_length: number(Some(longest)).ok().filter(|&longest| longest >= COMPARED_LENGTH),
            range: shows_range.then(|| Range { min: min.clone(), max: max.clone() }),
            commonest: Vec::new(),
        })
    }

    /// A value that was cut ends in an ellipsis.
    async fn fetch(&mut self, sql: &str) -> Result<Vec<Vec<Value>>, Refusal> {
        let approved = Approved::under(self.grant, sql, &Values::new(), Page { offset: 0, rows: RESULT_ROWS })?;
        let value_bytes = LONGEST_VALUE.min(self.visit.limits().max_value_bytes);
        let caps = Caps { rows: RESULT_ROWS, bytes: RESULT_BYTES, value_bytes };
        let reply = self.visit.run(&approved, caps, self.turn).await?.finish(&Envelope::default())?;
        let Fetched { columns, mut rows, cut } = serde_json::from_str(&reply.text).map_err(|_| unexpected())?;
        for Cut { row, column } in cut {
            let place = columns.iter().position(|label| *label == column);
            let value = place.and_then(|place| rows.get_mut(row)?.get_mut(place)).ok_or_else(unexpected)?;
            let start: String = serde_json::from_str(value.get()).map_err(|_| unexpected())?;
            *value = to_raw_value(&format!("{start}…")).map_err(|_| unexpected())?;
        }
        Ok(rows)
    }
}

#[derive(Deserialize)]
struct Fetched {
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
    #[serde(default)]
    cut: Vec<Cut>,
}

#[derive(Deserialize)]
struct Cut {
    row: usize,
    column: String,
}

fn number(value: Option<&Value>) -> Result<u64, Refusal> {
    value.and_then(|value| value.get().parse().ok()).ok_or_else(unexpected)
}

fn unexpected() -> Refusal {
    Refusal::new(Code::DatabaseError, "the database's answer to a profile's query has an unexpected form")
}
