//! Builds the `config.toml` of a scratch home.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

#[derive(Clone, Debug)]
pub struct Config {
    pub gh: PathBuf,
    pub gh_config_dir: PathBuf,
    pub timeout_seconds: u32,
    /// Extra lines for the `[github]` table.
    pub github: Vec<String>,
    /// The lines of each `[[rules]]` table.
    pub rules: Vec<String>,
    /// The lines of each `[[notify]]` table.
    pub notify: Vec<String>,
    /// The lines of every table except `[github]`, by table name.
    tables: BTreeMap<String, Vec<String>>,
}

impl Config {
    pub(crate) fn new(gh: PathBuf, gh_config_dir: PathBuf) -> Self {
        let mut config = Self {
            gh,
            gh_config_dir,
            timeout_seconds: 120,
            github: Vec::new(),
            rules: Vec::new(),
            notify: Vec::new(),
            tables: BTreeMap::new(),
        };
        config.agent("default", r#"actions = ["github.*"]"#);
        config
    }

    /// Adds or replaces an agent, given the lines of its table.
    pub fn agent(&mut self, name: &str, lines: &str) -> &mut Self {
        self.tables
            .insert(format!("agents.{name}"), vec![lines.to_owned()]);
        self
    }

    /// Adds a rule for the agent `default`, given what goes between the braces of `args`.
    pub fn rule(&mut self, effect: &str, action: &str, args: &str) -> &mut Self {
        self.rules.push(format!(
            "agent = 'default'\naction = '{action}'\nargs = {{ {args} }}\neffect = '{effect}'"
        ));
        self
    }

    pub fn limit(&mut self, name: &str, value: u32) -> &mut Self {
        self.line("limits", &format!("{name} = {value}"))
    }

    /// Adds a line to a table, such as `github.env`.
    pub fn line(&mut self, table: &str, line: &str) -> &mut Self {
        self.tables
            .entry(table.to_owned())
            .or_default()
            .push(line.to_owned());
        self
    }

    pub fn to_toml(&self) -> String {
        // A JSON string is also a TOML string.
        let gh = json!(self.gh);
        let config_dir = json!(self.gh_config_dir);
        let timeout = self.timeout_seconds;
        let host = crate::github::HOST;
        let github = format!(
            "[github]\ngh = {gh}\nhost = \"{host}\"\nconfig_dir = {config_dir}\ntimeout_seconds = {timeout}\n"
        );
        let tables = self
            .tables
            .iter()
            .map(|(name, lines)| format!("\n[{name}]\n{}\n", lines.join("\n")));
        let rules = self
            .rules
            .iter()
            .map(|rule| format!("\n[[rules]]\n{rule}\n"));
        let notify = self
            .notify
            .iter()
            .map(|lines| format!("\n[[notify]]\n{lines}\n"));
        github + &self.github.join("\n") + &tables.chain(rules).chain(notify).collect::<String>()
    }
}
