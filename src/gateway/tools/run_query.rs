//! `run_query`: one read, a page at a time.

use super::{Action, Tool};
use crate::gateway::Visit;
use crate::gateway::arguments::{Arguments, Parameter};
use crate::guard::{Page, Values};
use crate::limits::Limits;
use crate::refusal::Refusal;
use crate::reply::Reply;

pub const NAME: &str = "run_query";

pub fn tool(limits: &Limits) -> Tool {
    let parameters = vec![
        Parameter::required("sql", "string", "One SELECT or WITH statement"),
        Parameter::optional("max_rows", "integer", format!("At most {}, which is the default", limits.max_rows)),
        Parameter::optional("offset", "integer", "next_offset of the previous page"),
    ];
    let description = "Run one read-only SQL query. Filter and aggregate in SQL rather than paging through rows.";
    Tool::new(NAME, description, parameters, Action::RunQuery)
}

pub async fn run(visit: &mut Visit<'_>, arguments: &Arguments) -> Result<Reply, Refusal> {
    let sql = arguments.required_text("sql")?;
    visit.query(sql, &Values::new(), page(arguments, visit.limits())?).await
}

pub fn page(arguments: &Arguments, limits: &Limits) -> Result<Page, Refusal> {
    let rows = arguments.count("max_rows", 1)?.unwrap_or(u64::MAX).min(limits.max_rows);
    Ok(Page { offset: arguments.count("offset", 0)?.unwrap_or(0), rows })
}
