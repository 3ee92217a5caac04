//! Runs one approved query, in one round trip unless the server has warnings.

use std::ops::ControlFlow;
use std::pin::pin;
use std::time::{Duration, Instant};

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, QueryResult, Row, TextProtocol};

use super::errors;
use super::session::{Connector, Killer, Session};
use super::values::{self, Form};
use crate::dialect::Dialect;
use crate::engine::Call;
use crate::engine::pool::{Failure, Job, Pool};
use crate::guard::ApprovedQuery;
use crate::refusal::{Code, Refusal};
use crate::reply::RowWriter;

/// A read-only session refuses the writes that can start like this. It does not refuse `SET`.
const FIRST_WORDS: [&str; 5] = ["SELECT", "WITH", "VALUES", "TABLE", "EXPLAIN"];
/// How long to read on past the cap before it pays to open a connection and stop the query.
const PATIENCE: Duration = Duration::from_millis(20);

pub struct Query<'a> {
    pub query: &'a ApprovedQuery,
    pub rows: &'a mut RowWriter,
    pub call: &'a Call,
    pub pool: &'a Pool<Connector>,
}

impl Job<Session> for Query<'_> {
    type Output = ();

    async fn run(&mut self, session: &mut Session) -> Result<(), Failure> {
        let sql = self.query.sql();
        if !starts_as_read(sql) {
            return Err(Refusal::new(Code::DatabaseError, "the connection allows only reads").into());
        }
        let mut preludes = Vec::from_iter(session.begin(self.call));
        preludes.extend(single_statement_check(sql));
        self.rows.clear();
        let (started, killer) = (Instant::now(), session.killer());
        let outcome = self.exchange(&mut session.connection, &preludes, &killer).await;
        session.end(&outcome);
        match outcome {
            Err(error) => Err(errors::failure(&error, Some(self.query), self.call)),
            // Some functions return as if they had finished when the server's time limit interrupts them.
            Ok(_) if started.elapsed() >= self.call.timeout => Err(self.call.timed_out().into()),
            Ok(warnings) => errors::of_warnings(&warnings, self.call).map_or(Ok(()), |refusal| Err(refusal.into())),
        }
    }
}

impl Query<'_> {
    /// Returns the numbers of the warnings.
    async fn exchange(
        &mut self,
        connection: &mut Conn,
        preludes: &[String],
        killer: &Killer,
    ) -> mysql_async::Result<Vec<u16>> {
        let mut result = connection.query_iter(preludes.concat() + self.query.sql()).await?;
        for _ in preludes {
            result.next().await?;
        }
        let columns = result.columns().unwrap_or_default();
        let forms: Vec<_> = columns.iter().map(Form::of).collect();
        self.rows.set_types(columns.iter().map(values::type_name).collect());
        let is_capped = copy_rows(&mut result, &forms, self.rows).await?.is_break();
        let killed = is_capped && self.skip_rest(&mut result, killer).await?;
        if !killed && result.warnings() == 0 {
            return Ok(Vec::new());
        }
        let warnings = connection.query_map("SHOW WARNINGS", |row: Row| values::number(&row, 1)).await?;
        let numbers = warnings.into_iter().flatten().filter_map(|number| u16::try_from(number).ok());
        Ok(numbers.filter(|&number| !(killed && number == errors::INTERRUPTED)).collect())
    }

    /// Only the end of a result tells whether the rows so far came with warnings. Returns whether it took a kill.
    async fn skip_rest(
        &self,
        result: &mut QueryResult<'_, '_, TextProtocol>,
        killer: &Killer,
    ) -> mysql_async::Result<bool> {
        let mut skipping = pin!(async {
            while result.next().await?.is_some() {}
            Ok(())
        });
        if let Ok(outcome) = tokio::time::timeout(PATIENCE, &mut skipping).await {
            return outcome.map(|()| false);
        }
        // One after the other, so that no kill is still on its way when the next statement starts.
        Box::pin(killer.kill(self.pool)).await;
        match skipping.await {
            Err(mysql_async::Error::Server(error)) if error.code == errors::INTERRUPTED => Ok(true),
            outcome => outcome.map(|()| true),
        }
    }
}

async fn copy_rows(
    result: &mut QueryResult<'_, '_, TextProtocol>,
    forms: &[Form],
    rows: &mut RowWriter,
) -> mysql_async::Result<ControlFlow<()>> {
    loop {
        // Moving a row out of its `Result` takes as long as writing it.
        let next = result.next().await;
        let Ok(Some(row)) = &next else { return next.map(|_| ControlFlow::Continue(())) };
        if rows.push(values::cells(row, forms)).is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
}

/// The driver always allows several statements. PREPARE takes only one, and an error ends the batch.
pub fn single_statement_check(sql: &str) -> Vec<String> {
    if !sql.contains(';') {
        return Vec::new();
    }
    vec![format!("PREPARE sqlward FROM {};", Dialect::MySql.string(sql)), "DEALLOCATE PREPARE sqlward;".to_owned()]
}

fn starts_as_read(sql: &str) -> bool {
    let start = sql.trim_start_matches(['(', ' ', '\n']);
    let word = start.split(|character: char| !character.is_ascii_alphabetic()).next().unwrap_or_default();
    FIRST_WORDS.iter().any(|first| first.eq_ignore_ascii_case(word))
}
