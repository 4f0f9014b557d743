//! Holds the commands and settings that register an MCP server with each harness.

use airlock_proto::harness::Harness;
use serde_json::json;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Target {
    Hermes,
    Claude,
    Codex,
    Gemini,
    Cursor,
    Vscode,
}

/// The program and arguments with which a harness starts `airlock-mcp`.
pub struct ServerCommand {
    pub command: String,
    pub args: Vec<String>,
}

impl Target {
    /// Returns the terminal harness that this target is, or `None` for an editor.
    pub fn harness(self) -> Option<Harness> {
        match self {
            Self::Hermes => Some(Harness::Hermes),
            Self::Claude => Some(Harness::Claude),
            Self::Codex => Some(Harness::Codex),
            Self::Gemini => Some(Harness::Gemini),
            Self::Cursor | Self::Vscode => None,
        }
    }

    /// Returns the harness's own command for adding a server, if it has one.
    pub fn add_command(
        self,
        ServerCommand { command, args }: &ServerCommand,
    ) -> Option<Vec<String>> {
        let (start, before_args) = match self {
            Self::Hermes => ("hermes mcp add airlock --command", Some("--args")),
            Self::Claude => ("claude mcp add --scope user airlock --", None),
            Self::Codex => ("codex mcp add airlock --", None),
            Self::Gemini => ("gemini mcp add --scope user airlock", Some("--")),
            Self::Vscode => {
                let server = json!({"name": "airlock", "command": command, "args": args});
                let mut line = words("code --add-mcp");
                line.push(server.to_string());
                return Some(line);
            }
            Self::Cursor => return None,
        };
        let mut line = words(start);
        line.push(command.clone());
        if let Some(separator) = before_args
            && !args.is_empty()
        {
            line.push(separator.to_owned());
        }
        line.extend_from_slice(args);
        Some(line)
    }

    pub fn remove_command(self) -> Option<Vec<String>> {
        let command = match self {
            Self::Hermes => "hermes mcp remove airlock",
            Self::Claude => "claude mcp remove --scope user airlock",
            Self::Codex => "codex mcp remove airlock",
            Self::Gemini => "gemini mcp remove --scope user airlock",
            Self::Cursor | Self::Vscode => return None,
        };
        Some(words(command))
    }

    /// Returns the text that the add command prints on success. Hermes needs this check because it
    /// exits with 0 even when it fails.
    pub fn success_marker(self) -> &'static str {
        if self == Self::Hermes {
            "tools enabled"
        } else {
            ""
        }
    }

    pub fn settings_file(self) -> &'static str {
        match self {
            Self::Hermes => "~/.hermes/config.yaml",
            Self::Claude => "~/.claude.json",
            Self::Codex => "~/.codex/config.toml",
            Self::Gemini => "~/.gemini/settings.json",
            Self::Cursor => "~/.cursor/mcp.json",
            Self::Vscode => "~/.config/Code/User/mcp.json",
        }
    }

    /// Returns the text to add to the settings file by hand. Strings and lists are written as JSON,
    /// which is also valid YAML and TOML.
    pub fn settings_snippet(self, ServerCommand { command, args }: &ServerCommand) -> String {
        let command = json!(command);
        let args = json!(args);
        let under = |key: &str| {
            format!(
                "{:#}",
                json!({key: {"airlock": {"command": command, "args": args}}})
            )
        };
        match self {
            Self::Hermes => {
                format!("mcp_servers:\n  airlock:\n    command: {command}\n    args: {args}")
            }
            Self::Codex => format!("[mcp_servers.airlock]\ncommand = {command}\nargs = {args}"),
            Self::Claude | Self::Gemini | Self::Cursor => under("mcpServers"),
            Self::Vscode => under("servers"),
        }
    }
}

fn words(command: &str) -> Vec<String> {
    command.split(' ').map(str::to_owned).collect()
}
