//! Reads the MCP servers from the settings of the harnesses and editors that `airlock connect` knows.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use airlock_proto::harness::Harness;
use serde_json::Value;
use zeroize::Zeroizing;

/// Claude Code keeps some history in the same file as its servers.
const MAX_FILE_BYTES: u64 = 32 << 20;
const SERVER_TABLES: [&str; 3] = ["mcpServers", "mcp_servers", "servers"];
const IN_HOME: [&str; 2] = [".cursor/mcp.json", ".config/Code/User/mcp.json"];
const IN_PROJECT: [&str; 5] = [
    ".mcp.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
];

pub struct SettingsFile {
    pub path: PathBuf,
}

/// Lists the files that exist.
pub fn files(user_home: &Path, projects: &[PathBuf]) -> Vec<SettingsFile> {
    let in_state = |harness: Harness, name: &str| harness.state_folder(user_home).join(name);
    let mut paths = vec![
        in_state(Harness::Hermes, "config.yaml"),
        Harness::Claude
            .state_file(user_home)
            .unwrap_or_else(|| in_state(Harness::Claude, ".claude.json")),
        in_state(Harness::Codex, "config.toml"),
        in_state(Harness::Gemini, "settings.json"),
    ];
    paths.extend(IN_HOME.map(|name| user_home.join(name)));
    for project in projects {
        paths.extend(IN_PROJECT.map(|name| project.join(name)));
    }
    paths
        .into_iter()
        .filter(|path| path.is_file())
        .map(|path| SettingsFile { path })
        .collect()
}

impl SettingsFile {
    /// Returns each server's name and definition, or `None` if the file can't be read or parsed.
    pub fn servers(&self) -> Option<Vec<(String, Value)>> {
        let settings = self.parse()?;
        // Claude Code also keeps servers for each project.
        let of_projects = settings["projects"].as_object().into_iter().flatten();
        let mut servers = Vec::new();
        for scope in [&settings]
            .into_iter()
            .chain(of_projects.map(|(_, project)| project))
        {
            for table in SERVER_TABLES {
                servers.extend(scope[table].as_object().cloned().unwrap_or_default());
            }
        }
        Some(servers)
    }

    fn parse(&self) -> Option<Value> {
        // The agent can write these files, and may have put a FIFO in this one's place.
        let file = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
            .open(&self.path)
            .ok()?;
        let mut text = Zeroizing::new(String::new());
        file.take(MAX_FILE_BYTES).read_to_string(&mut text).ok()?;
        let text = text.trim_start_matches('\u{feff}');
        match self.path.extension()?.to_str()? {
            "yaml" => serde_saphyr::from_str(text).ok(),
            "toml" => toml::from_str(text).ok(),
            _ => jsonc_parser::parse_to_serde_value(text, &Default::default()).ok(),
        }
    }
}
