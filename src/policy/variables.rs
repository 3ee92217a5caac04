//! Settings that may hold `${VARIABLES}`. They are filled in only when a command needs the setting.

use std::env::{self, VarError};
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

/// Text in which `${NAME}` stands for an environment variable, and `$${` for `${`.
#[derive(Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Template(String);

impl Template {
    /// Stands for exactly this text.
    pub fn literal(text: &str) -> Self {
        Self(Self::escape(text))
    }

    /// How a file must spell this text.
    pub fn escape(text: &str) -> String {
        text.replace("${", "$${")
    }

    /// The text with its variables filled in, or what is wrong with each. No message quotes a value.
    pub fn expand(&self) -> Result<String, Vec<String>> {
        self.expand_with(|name| env::var(name))
    }

    /// What is wrong with the text whatever the variables hold.
    pub fn mistakes(&self) -> Vec<String> {
        self.expand_with(|name| Ok(name.to_owned())).err().unwrap_or_default()
    }

    pub fn variables(&self) -> Vec<String> {
        let mut names = Vec::new();
        _ = self.expand_with(|name| {
            names.push(name.to_owned());
            Ok(String::new())
        });
        names
    }

    fn expand_with(&self, mut variable: impl FnMut(&str) -> Result<String, VarError>) -> Result<String, Vec<String>> {
        let (mut text, mut mistakes) = (String::new(), Vec::new());
        let mut rest = self.0.as_str();
        while let Some((before, after)) = rest.split_once("${") {
            text.push_str(before);
            if before.ends_with('$') {
                text.push('{');
                rest = after;
                continue;
            }
            let Some((name, after)) = after.split_once('}').filter(|(name, _)| is_variable_name(name)) else {
                return Err(vec!["has a ${ that does not start a ${NAME}; write $${ for the text itself".to_owned()]);
            };
            match variable(name) {
                Ok(value) => text.push_str(&value),
                Err(VarError::NotPresent) => mistakes.push(format!("needs the variable {name}, which is not set")),
                Err(VarError::NotUnicode(_)) => mistakes.push(format!("needs the variable {name}, which is not UTF-8")),
            }
            rest = after;
        }
        text.push_str(rest);
        if mistakes.is_empty() { Ok(text) } else { Err(mistakes) }
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Template(..)")
    }
}

pub(super) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(template: Template) -> Result<String, Vec<String>> {
        template.expand_with(|name| if name == "HOST" { Ok("${db}".to_owned()) } else { Err(VarError::NotPresent) })
    }

    #[test]
    fn fills_in_each_variable_once() {
        assert_eq!(expand(Template("a${HOST}$b${HOST}".into())).unwrap(), "a${db}$b${db}");
    }

    #[test]
    fn names_every_unset_variable() {
        let mistakes = expand(Template("${ONE}${HOST}${TWO}".into())).unwrap_err();
        assert_eq!(mistakes, ["ONE", "TWO"].map(|name| format!("needs the variable {name}, which is not set")));
    }

    #[test]
    fn literal_text_survives() {
        for text in ["${HOST}", "$${HOST}", "pa$$word${", "$"] {
            assert_eq!(expand(Template::literal(text)).unwrap(), text);
        }
    }

    #[test]
    fn a_broken_reference_is_not_quoted() {
        let mistakes = Template("hunter${2 x}".into()).mistakes();
        assert!(mistakes.len() == 1 && !mistakes[0].contains("2 x"), "{mistakes:?}");
    }
}
