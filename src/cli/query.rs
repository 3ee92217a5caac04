//! `sqlward query`

use std::io::{self, IsTerminal, Write};

use clap::{Args, ValueEnum};
use tokio_util::sync::CancellationToken;

use super::output::{Rows, print_json, write_refusal};
use super::statement::Statement;
use super::{Verdict, runtime};
use crate::gateway::ToolCall;
use crate::gateway::arguments::Arguments;
use crate::gateway::tools::RUN_QUERY;
use crate::policy::Policy;
use crate::refusal::Refusal;
use crate::reply::{Reply, refusal_text};

#[derive(Debug, Args)]
pub struct Query {
    #[command(flatten)]
    statement: Statement,
    /// How to print the result
    #[arg(long, default_value = "table")]
    format: Format,
    /// Fewer rows than the role's limit
    #[arg(long, value_name = "ROWS", value_parser = clap::value_parser!(u32).range(1..))]
    max_rows: Option<u32>,
    /// How many rows to skip
    #[arg(long, value_name = "ROWS")]
    offset: Option<u64>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Format {
    Table,
    /// The reply that an assistant would get
    Json,
    /// With ' before text that a spreadsheet would run
    Csv,
}

impl Query {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let policy = self.statement.source.load()?;
        self.statement.caller.access(&policy)?;
        let sql = self.statement.read_sql()?;
        let result = runtime::block_on(self.ask(policy, &sql))??;
        let mut stdout = io::stdout().lock();
        match (&result, self.format) {
            (Ok(reply), Format::Json) => print_json(&reply.text)?,
            (Ok(reply), Format::Table) => {
                let rows = Rows::of(&reply.text)?;
                writeln!(stdout, "{}", rows.table())?;
                rows.write_remarks(io::stderr())?;
            }
            (Ok(reply), Format::Csv) => {
                let rows = Rows::of(&reply.text)?;
                let for_terminal = stdout.is_terminal();
                stdout.write_all(&rows.csv(for_terminal)?)?;
                rows.write_remarks(io::stderr())?;
            }
            (Err(refusal), Format::Json) => print_json(&refusal_text(refusal))?,
            (Err(refusal), Format::Table | Format::Csv) => write_refusal(io::stderr(), refusal, &sql)?,
        }
        Ok(result.is_ok().into())
    }

    async fn ask(&self, policy: Policy, sql: &str) -> anyhow::Result<Result<Reply, Refusal>> {
        let (gateway, principal) = self.statement.caller.open(policy)?;
        let mut arguments = Arguments::default().with("sql", sql);
        for (name, count) in [("max_rows", self.max_rows.map(u64::from)), ("offset", self.offset)] {
            if let Some(count) = count {
                arguments = arguments.with(name, count);
            }
        }
        let cancel = CancellationToken::new();
        let on_interrupt = cancel.clone().drop_guard();
        tokio::spawn(async move {
            runtime::interrupted().await;
            drop(on_interrupt);
        });
        let result =
            principal.call(ToolCall { tool: RUN_QUERY, arguments: &arguments, client: Some("cli"), cancel }).await;
        gateway.close().await;
        Ok(result)
    }
}
