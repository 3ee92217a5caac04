//! Each client's configuration file, and its way of supplying a secret that is not written there.

use clap::ValueEnum;
use serde_json::{Map, Value, json};

use super::Launch;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    #[value(name = "vscode", alias = "vs-code")]
    VsCode,
    Codex,
}

impl Client {
    pub fn configuration(self, launch: &Launch) -> anyhow::Result<String> {
        let servers = json!({ &launch.name: self.server(launch) });
        let file = match self {
            Self::Codex => return Ok(toml::to_string(&json!({ "mcp_servers": servers }))?.trim_end().to_owned()),
            Self::VsCode => {
                let prompt = |name| json!({ "type": "promptString", "id": input_id(launch, name), "description": name, "password": true });
                let inputs: Vec<_> = launch.environment.withheld().map(prompt).collect();
                without_empty_fields(json!({ "servers": servers, "inputs": inputs }))
            }
            Self::ClaudeDesktop | Self::ClaudeCode | Self::Cursor => json!({ "mcpServers": servers }),
        };
        Ok(format!("{file:#}"))
    }

    fn server(self, launch: &Launch) -> Value {
        let variables: Map<_, _> = (launch.environment.0.iter())
            .filter_map(|(name, value)| Some((name.clone(), value.clone().or(self.stand_in(launch, name))?.into())))
            .collect();
        let forwarded: Vec<_> = launch.environment.withheld().filter(|_| self == Self::Codex).collect();
        without_empty_fields(json!({
            "type": matches!(self, Self::ClaudeCode | Self::Cursor | Self::VsCode).then_some("stdio"),
            "command": launch.program,
            "args": launch.arguments,
            "env_vars": forwarded,
            "env": variables,
        }))
    }

    /// A secret that is never supplied must come out empty, which the server refuses. Other text would pass for a key.
    fn stand_in(self, launch: &Launch, name: &str) -> Option<String> {
        match self {
            Self::ClaudeDesktop => Some(String::new()),
            Self::ClaudeCode => Some(format!("${{{name}:-}}")),
            Self::Cursor => Some(format!("${{env:{name}}}")),
            Self::VsCode => Some(format!("${{input:{}}}", input_id(launch, name))),
            Self::Codex => None,
        }
    }

    /// Where the configuration goes, and what is left for the user to do.
    pub fn directions(self, launch: &Launch) -> String {
        let place = match self {
            Self::ClaudeDesktop => "claude_desktop_config.json (Settings, Developer, Edit Config), and restart Claude",
            Self::ClaudeCode => ".mcp.json in your project",
            Self::Cursor => "~/.cursor/mcp.json, or .cursor/mcp.json in your project",
            Self::VsCode => ".vscode/mcp.json in your project",
            Self::Codex => "~/.codex/config.toml",
        };
        let names = launch.environment.withheld().collect::<Vec<_>>().join(", ");
        let secrets = match self {
            _ if names.is_empty() => String::new(),
            Self::ClaudeDesktop => format!("\nSecrets are never printed: fill in {names} there."),
            Self::VsCode => format!("\nSecrets are never printed: VS Code will ask for {names}."),
            _ => format!("\nSecrets are never printed: set {names} in the shell that starts the client."),
        };
        format!("Add this to {place}.{secrets}")
    }
}

/// VS Code stores an answer under its id, so two servers must not share one.
fn input_id(launch: &Launch, variable: &str) -> String {
    format!("{}-{variable}", launch.name)
}

fn without_empty_fields(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| ![Value::Null, json!([]), json!({})].contains(value));
    }
    object
}
