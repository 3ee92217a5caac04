//! A tool's parameters, and the lenient reading of a call's arguments: models often send `"50"` or `50.0` for 50.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use crate::refusal::{Code, Refusal, excerpt};
use crate::suggest::closest;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parameter {
    pub name: Cow<'static, str>,
    /// The type's name in JSON Schema. An `array` holds strings.
    pub kind: &'static str,
    pub description: Cow<'static, str>,
    pub required: bool,
}

impl Parameter {
    pub fn required(
        name: impl Into<Cow<'static, str>>,
        kind: &'static str,
        description: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self { name: name.into(), kind, description: description.into(), required: true }
    }

    pub fn optional(name: &'static str, kind: &'static str, description: impl Into<Cow<'static, str>>) -> Self {
        Self { required: false, ..Self::required(name, kind, description) }
    }
}

/// A flat JSON Schema, since several clients reject `$ref`, `anyOf` and type arrays.
pub fn input_schema(parameters: &[Parameter]) -> Map<String, Value> {
    let properties = parameters.iter().map(|parameter| {
        let mut property = json!({ "type": parameter.kind });
        if parameter.kind == "array" {
            property["items"] = json!({ "type": "string" });
        }
        if !parameter.description.is_empty() {
            property["description"] = json!(parameter.description);
        }
        (parameter.name.to_string(), property)
    });
    let mut schema = Map::from_iter([("type".into(), json!("object")), ("properties".into(), properties.collect())]);
    let required: Vec<_> = parameters.iter().filter(|parameter| parameter.required).map(|found| &found.name).collect();
    if !required.is_empty() {
        schema.insert("required".into(), json!(required));
    }
    schema
}

#[derive(Debug, Clone, Default)]
pub struct Arguments(pub Map<String, Value>);

impl Arguments {
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.insert(name.to_owned(), value.into());
        self
    }

    /// Refuses a misspelt name. Other extra arguments are ignored, because some clients add their own to every call.
    pub fn check_names(&self, parameters: &[Parameter]) -> Result<(), Refusal> {
        let names = || parameters.iter().map(|parameter| parameter.name.as_ref());
        for given in self.0.keys().filter(|given| !names().any(|name| name == *given) && self.get(given).is_some()) {
            if let Some(meant) = closest(given, names()) {
                return Err(invalid(format!("there is no argument {given}")).hint(format!("Did you mean {meant}?")));
            }
        }
        Ok(())
    }

    /// `null` counts as absent.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub fn text(&self, name: &str) -> Result<Option<&str>, Refusal> {
        self.get(name).map(|value| value.as_str().ok_or_else(|| mistyped(name, "a string", value))).transpose()
    }

    pub fn required_text(&self, name: &str) -> Result<&str, Refusal> {
        self.text(name)?.ok_or_else(|| missing(name))
    }

    /// Models also send a list as a string, in JSON or with commas between its items.
    pub fn required_texts(&self, name: &str) -> Result<Vec<String>, Refusal> {
        let value = self.get(name).ok_or_else(|| missing(name))?;
        match value.as_str() {
            Some(text) => Ok(serde_json::from_str(text)
                .unwrap_or_else(|_| text.split_terminator(',').map(|item| item.trim().to_owned()).collect())),
            None => serde::Deserialize::deserialize(value).map_err(|_| mistyped(name, "a list of strings", value)),
        }
    }

    /// A whole number of at least `least`.
    pub fn count(&self, name: &str, least: u64) -> Result<Option<u64>, Refusal> {
        let Some(value) = self.get(name).filter(|value| value.as_str() != Some("")) else { return Ok(None) };
        let count = whole_number(value).and_then(|number| u64::try_from(number).ok()).filter(|&count| count >= least);
        count.map(Some).ok_or_else(|| mistyped(name, &format!("a whole number of at least {least}"), value))
    }
}

/// The integer that a JSON number or string spells exactly.
pub fn whole_number(value: &Value) -> Option<i64> {
    const LARGEST_EXACT: f64 = (1u64 << 53) as f64;
    let from_float = |number: f64| (number.fract() == 0.0 && number.abs() < LARGEST_EXACT).then_some(number as i64);
    match value {
        Value::Number(number) => number.as_i64().or_else(|| from_float(number.as_f64()?)),
        Value::String(text) => text.trim().parse().ok().or_else(|| from_float(text.trim().parse().ok()?)),
        _ => None,
    }
}

pub fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(Code::InvalidArguments, message)
}

pub fn missing(name: &str) -> Refusal {
    invalid(format!("the argument {name} is required"))
}

pub fn mistyped(name: &str, expected: &str, value: &Value) -> Refusal {
    invalid(format!("{name} must be {expected}, not {}", excerpt(&value.to_string())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(value: Value) -> Result<Option<u64>, Code> {
        Arguments::default().with("max_rows", value).count("max_rows", 1).map_err(|refusal| refusal.code)
    }

    #[test]
    fn reads_numbers_as_models_send_them() {
        for fifty in [json!(50), json!(50.0), json!("50"), json!(" 50.0")] {
            assert_eq!(count(fifty), Ok(Some(50)));
        }
        for absent in [json!(null), json!("")] {
            assert_eq!(count(absent), Ok(None));
        }
        for wrong in [json!(-1), json!(0), json!(1.5), json!("many"), json!("NaN"), json!(true), json!(1e300)] {
            assert_eq!(count(wrong), Err(Code::InvalidArguments));
        }
    }

    #[test]
    fn refuses_a_misspelt_name_but_not_a_clients_own() {
        let parameters = [Parameter::optional("max_rows", "integer", "")];
        let check = |name| Arguments::default().with(name, 5).check_names(&parameters).map_err(|refusal| refusal.hint);
        assert_eq!(check("maxRows"), Err(Some("Did you mean max_rows?".to_owned())));
        assert_eq!(check("toolCallId"), Ok(()));
    }
}
