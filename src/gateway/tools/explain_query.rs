//! `explain_query`: what a query reads, how the engine would run it, and what is wrong with it. It runs nothing.

use serde::Serialize;

use super::{Action, Tool};
use crate::analysis::Explanation;
use crate::gateway::Visit;
use crate::gateway::arguments::{Arguments, Parameter};
use crate::refusal::Refusal;
use crate::reply::{Reply, too_large};

pub fn tool() -> Tool {
    let parameters = vec![Parameter::required("sql", "string", "One SELECT or WITH statement")];
    let description = "Show a query's plan, lineage and likely mistakes, without running it.";
    Tool::new("explain_query", description, parameters, Action::ExplainQuery)
}

#[derive(Serialize)]
struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<&'a str>,
    #[serde(flatten)]
    explanation: Explanation,
}

pub async fn run(visit: &mut Visit<'_>, arguments: &Arguments) -> Result<Reply, Refusal> {
    let explanation = visit.explain(arguments.required_text("sql")?).await?;
    let (mut body, max_bytes) = (Body { database: visit.database_label(), explanation }, visit.limits().max_bytes);
    if Reply::of(&body).text.len() > max_bytes {
        body.explanation.lineage.clear();
        body.explanation.columns.clear();
        body.explanation.note = Some("The size limit left the columns and the lineage out.");
    }
    Some(Reply::of(&body)).filter(|reply| reply.text.len() <= max_bytes).ok_or_else(|| too_large(max_bytes))
}
