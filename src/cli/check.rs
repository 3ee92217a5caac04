//! `sqlward check`

use std::io::{self, Write};
use std::sync::Arc;

use clap::Args;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::output::{Format, print_json, write_diagnostic, write_refusal};
use super::schemas::Schemas;
use super::statement::Statement;
use super::{Verdict, runtime};
use crate::analysis::plan::{Outline, ShownStep, Step, cost};
use crate::analysis::{Explanation, Finding};
use crate::engine::{self, Call};
use crate::grant::Grant;
use crate::guard::{self, Page};
use crate::mask::MaskKey;
use crate::policy::Policy;
use crate::printable::printable;
use crate::refusal::Refusal;
use crate::reply::{refusal_text, to_json};

#[derive(Debug, Args)]
pub struct Check {
    #[command(flatten)]
    statement: Statement,
    #[command(flatten)]
    schemas: Schemas,
    /// How to print the verdict
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Debug, Serialize)]
struct Analysis {
    #[serde(flatten)]
    explanation: Explanation,
    /// What would be sent.
    sql: String,
    #[serde(skip)]
    labels: Vec<String>,
}

impl Check {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let policy = self.statement.source.load()?;
        let sql = self.statement.read_sql()?;
        let result = self.analyse(&policy, &sql)?;
        let stdout = io::stdout().lock();
        match (&result, self.format) {
            (Ok(analysis), Format::Json) => print_json(&to_json(analysis))?,
            (Ok(analysis), Format::Text) => analysis.write(stdout, &sql)?,
            (Err(refusal), Format::Json) => print_json(&refusal_text(refusal))?,
            (Err(refusal), Format::Text) => write_refusal(stdout, refusal, &sql)?,
        }
        Ok(result.is_ok().into())
    }

    /// The inner error is the verdict that `run_query` would give before it ran anything.
    fn analyse(&self, policy: &Policy, sql: &str) -> anyhow::Result<Result<Analysis, Refusal>> {
        let limits = &policy.role(self.statement.caller.role.as_deref())?.limits;
        let approve = |grant: Grant| {
            let query = guard::approve(sql, &grant, Page { offset: 0, rows: limits.max_rows })?;
            Ok(Arc::new(Outline::new(Arc::new(query), Arc::new(grant))))
        };
        let outline = match self.grant(policy)?.and_then(approve) {
            Ok(outline) => outline,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let needs_plan = self.schemas.is_live() && (limits.max_scan_rows.is_some() || outline.is_open());
        let plan = needs_plan.then(|| self.plan(policy, &outline)).transpose()?;
        Ok(plan.unwrap_or(Ok(None)).and_then(|plan| {
            plan.as_ref().zip(limits.max_scan_rows).map_or(Ok(()), |(plan, most)| cost::gate(plan, &outline, most))?;
            let (explanation, query) = (Explanation::new(sql, &outline, plan.as_ref()), &outline.query);
            Ok(Analysis { explanation, sql: query.sql().to_owned(), labels: query.labels().to_vec() })
        }))
    }

    fn grant(&self, policy: &Policy) -> anyhow::Result<Result<Grant, Refusal>> {
        let caller = &self.statement.caller;
        let (access, attributes) = (caller.access(policy)?, caller.attributes()?);
        Ok(self.schemas.of(policy, access)?.and_then(|catalog| match access.resolve(&catalog, &attributes) {
            Ok(resolution) => Ok(resolution.grant),
            Err(closed) => {
                closed.detail.0.iter().for_each(|mistake| tracing::error!("{mistake}"));
                Err(*closed.refusal)
            }
        }))
    }

    fn plan(&self, policy: &Policy, outline: &Arc<Outline>) -> anyhow::Result<Result<Option<Step>, Refusal>> {
        let access = self.statement.caller.access(policy)?;
        let mut settings = policy.schema_settings(&access.database)?;
        // Planning needs some key, and not the real one.
        settings.mask_key = Some(MaskKey::new(""));
        let call = Call::new(access.timeout, CancellationToken::new());
        Ok(runtime::block_on(async { engine::open(settings).plan(outline, &call).await })?)
    }
}

impl Analysis {
    fn write(&self, mut out: impl Write, sql: &str) -> io::Result<()> {
        let Explanation { tables, columns, lineage, plan, rows_examined, findings, note } = &self.explanation;
        let lineage = self.labels.iter().zip(lineage).filter(|(_, sources)| !sources.is_empty());
        let parts = [
            ("tables", vec![tables.join(", ")]),
            ("columns", vec![columns.join(", ")]),
            ("lineage", lineage.map(|(label, sources)| format!("{label} ← {}", sources.join(", "))).collect()),
            ("sends", vec![self.sql.clone()]),
            ("plan", tree(plan)),
            ("examines", Vec::from_iter(rows_examined.map(|rows| format!("about {rows} rows")))),
            ("note", Vec::from_iter(note.map(str::to_owned))),
        ];
        writeln!(out, "allowed")?;
        for (label, lines) in parts {
            for (position, line) in lines.iter().filter(|line| !line.is_empty()).enumerate() {
                writeln!(out, "  {:<8} {}", if position == 0 { label } else { "" }, printable(line))?;
            }
        }
        for Finding { code, message, hint, at } in findings {
            writeln!(out)?;
            write_diagnostic(&mut out, &format!("warning[{code}]: {message}"), Some((sql, *at)), Some(hint))?;
        }
        Ok(())
    }
}

fn tree(plan: &[ShownStep]) -> Vec<String> {
    let line = |(position, step): (usize, &ShownStep)| {
        let goes_on = |depth| {
            plan[position + 1..].iter().find(|later| later.depth <= depth).is_some_and(|later| later.depth == depth)
        };
        let branch = |depth| match (depth == step.depth, goes_on(depth)) {
            (true, true) => "├─ ",
            (true, false) => "└─ ",
            (false, true) => "│  ",
            (false, false) => "   ",
        };
        format!("{}{step}", (1..=step.depth).map(branch).collect::<String>())
    };
    plan.iter().enumerate().map(line).collect()
}
