//! Runs one approved query, in one round trip unless the server has warnings.

use std::ops::ControlFlow;
use std::pin::pin;
use std::time::{Duration, Instant};

use mysql_async::prelude::{Protocol, Queryable};
use mysql_async::{Conn, QueryResult, Row};

use super::session::{Connector, Killer, Session};
use super::values::{self, Form};
use super::{errors, reuse};
use crate::dialect::Dialect;
use crate::engine::Call;
use crate::engine::pool::{Failure, Job, Pool};
use crate::guard::{ApprovedQuery, Key, Template};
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

/// How a result ended.
struct End {
    was_killed: bool,
    has_warnings: bool,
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
        let started = Instant::now();
        let outcome = self.exchange(session, &preludes).await;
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
    async fn exchange(&mut self, session: &mut Session, preludes: &[String]) -> mysql_async::Result<Vec<u16>> {
        let (killer, connection) = (session.killer(), &mut session.connection);
        if let Some(Template { sql, keys }) = reuse::template(self.query, &session.server)
            && session.repeats.is_repeat(&sql)
            && preludes.is_empty()
        {
            match self.run_prepared(connection, &sql, keys, &killer).await {
                Ok(Some(end)) => return warnings(connection, end).await,
                Err(error) if !errors::is_worth_sending_as_text(&error, self.call) => return Err(error),
                Ok(None) | Err(_) => session.repeats.give_up(&sql),
            }
        }
        let mut result = connection.query_iter(preludes.concat() + self.query.sql()).await?;
        for _ in preludes {
            result.next().await?;
        }
        let end = self.read(&mut result, &killer).await?;
        warnings(connection, end).await
    }

    /// `None` where its values would not be those of the text.
    async fn run_prepared(
        &mut self,
        connection: &mut Conn,
        sql: &str,
        keys: Vec<Key>,
        killer: &Killer,
    ) -> mysql_async::Result<Option<End>> {
        let statement = connection.prep(sql).await?;
        if !statement.columns().iter().all(values::is_exact_in_binary) {
            return Ok(None);
        }
        let mut result = connection.exec_iter(statement, reuse::parameters(keys)).await?;
        // The server prepares it anew after a change to a table.
        let is_exact = result.columns_ref().iter().all(values::is_exact_in_binary);
        let end = self.read(&mut result, killer).await?;
        Ok(is_exact.then_some(end))
    }

    async fn read(
        &mut self,
        result: &mut QueryResult<'_, '_, impl Protocol>,
        killer: &Killer,
    ) -> mysql_async::Result<End> {
        let columns = result.columns().unwrap_or_default();
        let forms: Vec<_> = columns.iter().map(Form::of).collect();
        self.rows.clear();
        self.rows.set_types(columns.iter().map(values::type_name).collect());
        let is_capped = copy_rows(result, &forms, self.rows).await?.is_break();
        let was_killed = is_capped && Box::pin(self.skip_rest(result, killer)).await?;
        Ok(End { was_killed, has_warnings: result.warnings() > 0 })
    }

    /// Only the end of a result tells whether the rows so far came with warnings. Returns whether it took a kill.
    async fn skip_rest(
        &self,
        result: &mut QueryResult<'_, '_, impl Protocol>,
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

async fn warnings(connection: &mut Conn, end: End) -> mysql_async::Result<Vec<u16>> {
    if !end.was_killed && !end.has_warnings {
        return Ok(Vec::new());
    }
    let warnings = connection.query_map("SHOW WARNINGS", |row: Row| values::number(&row, 1)).await?;
    let numbers = warnings.into_iter().flatten().filter_map(|number| u16::try_from(number).ok());
    Ok(numbers.filter(|&number| !(end.was_killed && number == errors::INTERRUPTED)).collect())
}

async fn copy_rows(
    result: &mut QueryResult<'_, '_, impl Protocol>,
    forms: &[Form],
    rows: &mut RowWriter,
) -> mysql_async::Result<ControlFlow<()>> {
    loop {
        // Moving a row out of its `Result` takes as long as writing it.
        let mut next = result.next().await;
        let Ok(Some(row)) = &mut next else { return next.map(|_| ControlFlow::Continue(())) };
        values::spell_out(row, forms);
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
