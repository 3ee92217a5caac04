//! `sqlward token`

use std::io::{self, Write};

use clap::Args;

use super::Verdict;
use super::source::Source;
use crate::mcp::http::new_token;
use crate::policy::attribute_names;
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
        // A token may be made before its policy or its role, so only a policy that was named must load.
        let policy = if self.source.has_flag() { Some(self.source.load()?) } else { self.source.load_file().ok() };
        let role = policy.as_ref().and_then(|policy| {
            policy.role(self.role.as_deref()).inspect_err(|mistake| tracing::warn!("{mistake}")).ok()
        });
        let attributes = attribute_names(role.iter().flat_map(|role| role.databases.values().map(|access| &**access)));
        let role = role.map(|role| role.name.as_str()).or(self.role.as_deref()).unwrap_or("ROLE");
        let token = new_token()?;
        let hash = hex::encode(TokenHash::of(&token).0);
        let name = &self.name;
        let lines =
            toml::to_string(&serde_json::json!({ "principals": { name: { "token_sha256": hash, "role": role } } }))?;
        write!(
            io::stdout(),
            "{token}\n\n# The token above is shown only once. Add these lines to the policy:\n{lines}"
        )?;
        if !attributes.is_empty() {
            let blanks: Vec<_> = attributes.iter().map(|name| format!("{name} = …")).collect();
            writeln!(io::stdout(), "# The role's filters need:\n# attributes = {{ {} }}", blanks.join(", "))?;
        }
        Ok(Verdict::Yes)
    }
}
