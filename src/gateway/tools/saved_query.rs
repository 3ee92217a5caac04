//! A saved query of the policy, as a tool. It takes the same road as `run_query`.

use jiff::civil;
use serde_json::Value as Json;

use super::{Action, Tool};
use crate::gateway::Visit;
use crate::gateway::arguments::{Arguments, Parameter, missing, mistyped, whole_number};
use crate::guard::{Page, Value, Values};
use crate::policy::{ParameterType, SavedQuery};
use crate::refusal::Refusal;
use crate::reply::Reply;

pub fn tool(query: &SavedQuery) -> Tool {
    let own = query.parameters.iter().map(|(name, kind)| {
        let (kind, description) = match kind {
            ParameterType::Integer => ("integer", ""),
            ParameterType::Number => ("number", ""),
            ParameterType::Text => ("string", ""),
            ParameterType::Boolean => ("boolean", ""),
            ParameterType::Date => ("string", "YYYY-MM-DD"),
        };
        Parameter::required(name.clone(), kind, description)
    });
    let parameters = own.chain([Parameter::optional("offset", "integer", "next_offset of the previous page")]);
    Tool::new(query.name.clone(), query.description.clone(), parameters.collect(), Action::Saved(query.clone()))
}

pub async fn run(query: &SavedQuery, visit: &mut Visit<'_>, arguments: &Arguments) -> Result<Reply, Refusal> {
    let page = Page { offset: arguments.count("offset", 0)?.unwrap_or(0), rows: visit.limits().max_rows };
    // A position would be in SQL that the caller has never seen.
    visit.query(&query.sql, &values(query, arguments)?, page).await.map_err(|refusal| Refusal { at: None, ..refusal })
}

pub fn values(query: &SavedQuery, arguments: &Arguments) -> Result<Values, Refusal> {
    let value = |(name, &kind): (&String, &ParameterType)| {
        let given = arguments.get(name).ok_or_else(|| missing(name))?;
        Ok((name.clone(), typed(given, kind).map_err(|expected| mistyped(name, expected, given))?))
    };
    query.parameters.iter().map(value).collect()
}

/// The value, or what was expected. As in every tool, a number or boolean may come in quotes.
fn typed(given: &Json, kind: ParameterType) -> Result<Value, &'static str> {
    let text = given.as_str();
    match kind {
        ParameterType::Integer => whole_number(given).map(Value::Integer).ok_or("a whole number"),
        ParameterType::Number => {
            let number = given.as_f64().or_else(|| text?.trim().parse().ok()).filter(|number| number.is_finite());
            // A float cannot hold every large integer.
            let large = whole_number(given).filter(|whole| whole.unsigned_abs() > 1 << f64::MANTISSA_DIGITS);
            large.map(Value::Integer).or(number.map(Value::Number)).ok_or("a number")
        }
        ParameterType::Boolean => {
            given.as_bool().or_else(|| text?.trim().parse().ok()).map(Value::Boolean).ok_or("true or false")
        }
        ParameterType::Text => text.map(|text| Value::Text(text.to_owned())).ok_or("a string"),
        ParameterType::Date => {
            let date = text.filter(|text| {
                text.parse::<civil::Date>().is_ok_and(|date| date.year() > 0 && date.to_string() == *text)
            });
            date.map(|date| Value::Text(date.to_owned())).ok_or("a date as YYYY-MM-DD")
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::ParameterType::*;
    use super::*;

    #[test]
    fn takes_only_values_of_the_declared_type() {
        for (given, kind, value) in [
            (json!("7"), Integer, Some(Value::Integer(7))),
            (json!("7 OR 1=1"), Integer, None),
            (json!(7.5), Integer, None),
            (json!("1.5"), Number, Some(Value::Number(1.5))),
            (json!(9_007_199_254_740_993_i64), Number, Some(Value::Integer(9_007_199_254_740_993))),
            (json!("inf"), Number, None),
            (json!("false"), Boolean, Some(Value::Boolean(false))),
            (json!(1), Boolean, None),
            (json!(["a"]), Text, None),
            (json!("2024-02-29"), Date, Some(Value::Text("2024-02-29".into()))),
            (json!("2023-02-29"), Date, None),
            (json!("2024-02-29T10:00"), Date, None),
            (json!("01/02/2024"), Date, None),
        ] {
            assert_eq!(typed(&given, kind).ok(), value, "{given} as {kind:?}");
        }
    }
}
