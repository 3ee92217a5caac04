//! `sqlward token`

use std::io::{self, Write};

use clap::Args;

use super::Verdict;
use super::source::Source;
use crate::mcp::http::new_token;
use crate::policy::service::TokenHash;

#[derive(Debug, Args)]
pub struct Token {
    /// The principal's name in the policy and in the audit log
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// The principal's role, where the policy has several
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    #[command(flatten)]
    source: Source,
}

impl Token {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let only_role = || Some(self.source.load().ok()?.role(None).ok()?.name.clone());
        let role = self.role.clone().or_else(only_role).unwrap_or_else(|| "ROLE".to_owned());
        let token = new_token()?;
        let hash = hex::encode(TokenHash::of(&token).0);
        let name = &self.name;
        let lines =
            toml::to_string(&serde_json::json!({ "principals": { name: { "token_sha256": hash, "role": role } } }))?;
        write!(
            io::stdout(),
            "{token}\n\n# The token above is shown only once. Add these lines to the policy:\n{lines}"
        )?;
        Ok(Verdict::Yes)
    }
}
