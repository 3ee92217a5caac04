//! `sqlward check`

use std::io::{self, Write};

use clap::Args;
use serde::Serialize;

use super::Verdict;
use super::output::{Format, print_json, write_refusal};
use super::schemas::Schemas;
use super::source::{Caller, Source, read_sql};
use crate::grant::Grant;
use crate::guard::{self, Page};
use crate::policy::{Policy, printable};
use crate::refusal::Refusal;
use crate::reply::{refusal_text, to_json};

#[derive(Debug, Args)]
pub struct Check {
    /// The query, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    sql: String,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    caller: Caller,
    #[command(flatten)]
    schemas: Schemas,
    /// How to print the verdict
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Debug, Serialize)]
struct Analysis {
    tables: Vec<String>,
    columns: Vec<String>,
    /// What would be sent.
    sql: String,
}

impl Check {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let policy = self.source.load()?;
        let sql = read_sql(&self.sql)?;
        let page = Page { offset: 0, rows: policy.role(self.caller.role.as_deref())?.limits.max_rows };
        let result = self.grant(&policy)?.and_then(|grant| analyse(&sql, &grant, page));
        let stdout = io::stdout().lock();
        match (&result, self.format) {
            (Ok(analysis), Format::Json) => print_json(&to_json(analysis))?,
            (Ok(analysis), Format::Text) => analysis.write(stdout)?,
            (Err(refusal), Format::Json) => print_json(&refusal_text(refusal))?,
            (Err(refusal), Format::Text) => write_refusal(stdout, refusal, &sql)?,
        }
        Ok(result.is_ok().into())
    }

    fn grant(&self, policy: &Policy) -> anyhow::Result<Result<Grant, Refusal>> {
        let (access, attributes) = (self.caller.access(policy)?, self.caller.attributes()?);
        Ok(self.schemas.of(policy, access)?.and_then(|catalog| match access.resolve(&catalog, &attributes) {
            Ok(resolution) => Ok(resolution.grant),
            Err(closed) => {
                closed.detail.0.iter().for_each(|mistake| tracing::error!("{mistake}"));
                Err(*closed.refusal)
            }
        }))
    }
}

fn analyse(sql: &str, grant: &Grant, page: Page) -> Result<Analysis, Refusal> {
    let query = guard::approve(sql, grant, page)?;
    let catalog = grant.catalog();
    let columns = query.reads().columns.iter().map(|&(table, position)| {
        format!("{}.{}", catalog.shown_name(table), catalog.table(table).columns[position].name)
    });
    Ok(Analysis {
        tables: query.reads().tables.iter().map(|&table| catalog.shown_name(table).to_owned()).collect(),
        columns: columns.collect(),
        sql: query.sql().to_owned(),
    })
}

impl Analysis {
    fn write(&self, mut out: impl Write) -> io::Result<()> {
        writeln!(out, "allowed")?;
        let lines =
            [("tables", self.tables.join(", ")), ("columns", self.columns.join(", ")), ("sends", self.sql.clone())];
        for (label, text) in lines.iter().filter(|(_, text)| !text.is_empty()) {
            writeln!(out, "  {label:<8} {}", printable(text))?;
        }
        Ok(())
    }
}
