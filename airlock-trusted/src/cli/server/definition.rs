//! Turns the flags of `server add` into the server's table in `config.toml`.

use std::path::{self, Path, PathBuf};

use airlock_daemon::config::VariableName;
use airlock_daemon::exec::confinement::interpreter;
use airlock_daemon::model::SYSTEM_PATH;
use airlock_proto::home::expand_tilde;
use airlock_proto::text::excerpt;
use toml_edit::{Array, InlineTable, Table, value};

use crate::cli::Result;
use crate::secret_words::{holds_secret, names_secret, without_secrets};

#[derive(clap::Args)]
pub struct Definition {
    /// Give the server this file's content as a variable; the file must have mode 0600
    #[arg(long, value_name = "KEY=FILE")]
    env_file: Vec<String>,
    /// Give it a variable that is no secret
    #[arg(long, value_name = "KEY=VALUE")]
    env: Vec<String>,
    /// A folder that it may read
    #[arg(long, value_name = "DIR")]
    read: Vec<PathBuf>,
    /// A folder that it may change
    #[arg(long, value_name = "DIR")]
    write: Vec<PathBuf>,
    /// Take only the tools that match [default: all]
    #[arg(long, value_name = "GLOB")]
    tool: Vec<String>,
    /// Let the tools that match run unasked, and don't offer the server's own hints
    #[arg(long, value_name = "GLOB")]
    pub read_only: Vec<String>,
    /// Give a tool another name, if its own is too long or collides
    #[arg(long, value_name = "TOOL=NAME")]
    rename: Vec<String>,
    /// How long it may take to start, and to answer a call [default: 60]
    #[arg(long, value_name = "N")]
    timeout_seconds: Option<u32>,
    /// Run it outside the sandbox, where it can read all that you can, including Airlock's key
    #[arg(long)]
    no_sandbox: bool,
    /// The server's program and its arguments
    #[arg(required = true, last = true)]
    command: Vec<String>,
}

impl Definition {
    pub fn table(&self) -> Result<Table> {
        let command = self.absolute_command()?;
        let mut env = InlineTable::new();
        if let Some(search_path) = command
            .first()
            .and_then(|program| search_path(program.as_ref()))
        {
            env.insert("PATH", search_path.into());
        }
        for pair in &self.env {
            let (name, text) = variable(pair, "--env KEY=VALUE")?;
            env.insert(name, text.into());
        }
        let mut env_files = InlineTable::new();
        for pair in &self.env_file {
            let (name, file) = variable(pair, "--env-file KEY=FILE")?;
            // The error doesn't repeat the text, because the secret may have been typed in place of its file.
            let file = absolute(file.as_ref())
                .ok()
                .filter(|file| Path::new(file).is_file());
            let file = file.ok_or_else(|| {
                format!("there is no such file for {name}. Put the secret in a file of mode 0600, and give its path.")
            })?;
            env_files.insert(name, file.into());
        }
        let mut rename = InlineTable::new();
        for pair in &self.rename {
            let (tool, name) = pair.rsplit_once('=').ok_or("write --rename TOOL=NAME.")?;
            rename.insert(tool, name.into());
        }
        let folders = |given: &[PathBuf]| {
            given
                .iter()
                .map(|folder| real(folder))
                .collect::<Result<Array>>()
        };

        let mut table = Table::new();
        table["command"] = value(Array::from_iter(command));
        for (key, pairs) in [("env", env), ("env_files", env_files), ("rename", rename)] {
            if !pairs.is_empty() {
                table[key] = value(pairs);
            }
        }
        for (key, list) in [
            ("read", folders(&self.read)?),
            ("write", folders(&self.write)?),
            ("tools", Array::from_iter(&self.tool)),
            ("read_only", Array::from_iter(&self.read_only)),
        ] {
            if !list.is_empty() {
                table[key] = value(list);
            }
        }
        if let Some(seconds) = self.timeout_seconds {
            table["timeout_seconds"] = value(i64::from(seconds));
        }
        if self.no_sandbox {
            table["sandbox"] = value(false);
        }
        Ok(table)
    }

    /// Says what the owner may not expect of these flags.
    pub fn warnings(&self) -> Vec<&'static str> {
        let is_secret = |pair: &String| {
            pair.split_once('=')
                .is_some_and(|(name, text)| names_secret(name) || holds_secret(text))
        };
        let arguments = self.command.get(1..).unwrap_or_default();
        let mut warnings = Vec::new();
        if without_secrets(arguments) != arguments || self.env.iter().any(is_secret) {
            warnings.push(
                "An argument or a variable looks like a secret. It would be kept in config.toml, and nothing would \
                 take it out of a result. Give it with --env-file.",
            );
        }
        if self.no_sandbox {
            warnings.push("Outside the sandbox, this server can read Airlock's key and all your other credentials.");
        } else if self.read.is_empty()
            && self.write.is_empty()
            && arguments
                .iter()
                .any(|word| word.contains('/') && Path::new(word).is_dir())
        {
            warnings.push(
                "An argument names a folder, which the server sees only with --read or --write.",
            );
        }
        warnings
    }

    /// The daemon has neither this shell's `PATH` nor its current folder, so both are applied now.
    fn absolute_command(&self) -> Result<Vec<String>> {
        let Some((program, arguments)) = self.command.split_first() else {
            return Err("give the server's command after `--`.".into());
        };
        let found = which::which(expand_tilde(program.as_ref())?).map_err(|_| {
            let name = program.split([' ', '=']).next().unwrap_or_default();
            format!(
                "there is no program {}. Install it or give its path, with each argument as a word of its own.",
                excerpt(name)
            )
        })?;
        let mut command = vec![absolute(&found)?];
        for word in arguments {
            let path = Path::new(word);
            let is_path = path.is_file() || path.starts_with(".") || path.starts_with("..");
            if is_path && is_python_of_a_venv(path) {
                command.push(absolute(path)?);
            } else if is_path || path.is_absolute() && path.is_dir() {
                command.push(real(path)?);
            } else {
                command.push(word.clone());
            }
        }
        Ok(command)
    }
}

/// Returns a `PATH` for a script whose interpreter would not be found otherwise, as with a Node from nvm.
fn search_path(program: &Path) -> Option<String> {
    let wanted = interpreter(program, &std::env::var_os("PATH")?)?;
    let usual = format!("{}:{SYSTEM_PATH}", program.parent()?.display());
    if interpreter(program, usual.as_ref()).as_ref() == Some(&wanted) {
        return None;
    }
    Some(format!("{}:{usual}", wanted.parent()?.display()))
}

fn variable<'a>(pair: &'a str, usage: &str) -> Result<(&'a str, &'a str)> {
    pair.split_once('=')
        .filter(|(name, _)| VariableName::try_from((*name).to_owned()).is_ok())
        .ok_or_else(|| format!("write {usage}, with a KEY of letters, digits and _.").into())
}

/// Python finds its venv by the link that it was started as.
fn is_python_of_a_venv(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("python") && path.with_file_name("../pyvenv.cfg").is_file()
}

/// Resolves the links now, while the owner is looking. A server's sandbox follows only those of the system.
fn real(path: &Path) -> Result<String> {
    let path = expand_tilde(path)?;
    absolute(&path.canonicalize().unwrap_or(path))
}

fn absolute(path: &Path) -> Result<String> {
    let path = path::absolute(expand_tilde(path)?)?;
    path.to_str()
        .map(str::to_owned)
        .ok_or_else(|| format!("{} is not UTF-8. Rename it.", path.display()).into())
}
