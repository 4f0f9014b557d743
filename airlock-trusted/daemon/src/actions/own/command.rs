//! Reads a `[run]` or `[verify]` table, and turns it into a plan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use airlock_proto::home::expand_tilde;
use serde::Deserialize;
use toml::Spanned;

use super::template::Template;
use crate::actions::{IfAbsent, Param, ParamKind};
use crate::config::{AbsolutePath, ConfigError, Seconds, SourceFile, VariableName};
use crate::home::Home;
use crate::model::{Arguments, Plan};

const DEFAULT_TIMEOUT_SECONDS: u32 = 60;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `argv`")]
pub struct Table {
    executable: Option<Spanned<AbsolutePath>>,
    argv: Vec<Spanned<String>>,
    stdin: Option<Spanned<String>>,
    env: Option<BTreeMap<VariableName, Spanned<String>>>,
    env_files: Option<BTreeMap<VariableName, AbsolutePath>>,
    timeout_seconds: Option<Seconds>,
    pub contradicted_exit_codes: Option<Spanned<Vec<i32>>>,
}

pub struct Command {
    pub executable: PathBuf,
    pub environment: Environment,
    argv: Vec<Template>,
    stdin: Option<Template>,
    timeout_seconds: u32,
}

#[derive(Clone, Default)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    pub secret_files: BTreeMap<String, PathBuf>,
    /// The paths among the variables' values.
    settings: Vec<PathBuf>,
}

impl Command {
    /// Reads a table. For `[verify]`, whatever it leaves out is taken from `run`.
    pub fn read(
        written: &Spanned<Table>,
        run: Option<&Self>,
        params: &[Param],
        source: &SourceFile,
    ) -> Result<Self, ConfigError> {
        let table = written.get_ref();
        let executable = match (&table.executable, run) {
            (Some(own), _) => {
                refuse_placeholders(&own.get_ref().to_string_lossy(), params)
                    .map_err(|cause| source.error(own.span(), cause))?;
                own.get_ref().to_path_buf()
            }
            (None, Some(run)) => run.executable.clone(),
            (None, None) => {
                return Err(source.error(
                    written.span(),
                    "[run] needs an `executable`, as a full path",
                ));
            }
        };
        // The environment is inherited whole or not at all, so that a verifier with its own read-only login never
        // also gets the action's secret.
        let environment = match run {
            Some(run) if table.env.is_none() && table.env_files.is_none() => {
                run.environment.clone()
            }
            _ => Environment::read(table, params, source)?,
        };
        let read = |text: &Spanned<String>,
                    parse: fn(&str, &[Param]) -> Result<Template, String>| {
            parse(text.get_ref(), params).map_err(|cause| source.error(text.span(), cause))
        };
        let timeout_seconds = table
            .timeout_seconds
            .map(|seconds| seconds.0)
            .or(run.map(|run| run.timeout_seconds));
        let argv: Vec<Template> = table
            .argv
            .iter()
            .map(|text| read(text, argument))
            .collect::<Result<_, _>>()?;
        for (pair, template) in table.argv.windows(2).zip(argv.iter().skip(1)) {
            check_gap(pair[0].get_ref(), pair[1].get_ref(), template)
                .map_err(|cause| source.error(pair[1].span(), cause))?;
        }
        Ok(Self {
            executable,
            environment,
            argv,
            stdin: table
                .stdin
                .as_ref()
                .map(|text| read(text, input))
                .transpose()?,
            timeout_seconds: timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS),
        })
    }

    pub fn uses(&self, name: &str) -> bool {
        self.argv
            .iter()
            .chain(&self.stdin)
            .any(|template| template.uses(name))
    }

    pub fn plan(&self, arguments: &Arguments, home: &Home) -> Result<Plan, String> {
        let argv = self
            .argv
            .iter()
            .map(|template| template.arguments(arguments))
            .collect::<Result<Vec<_>, _>>()?;
        let mut plan = Plan::new(home, &self.executable, argv.concat(), self.timeout_seconds);
        plan.command.stdin = self
            .stdin
            .as_ref()
            .map(|template| template.text(arguments))
            .transpose()?;
        let Environment {
            variables,
            secret_files,
            settings,
        } = self.environment.clone();
        plan.env.extend(variables);
        Ok(Plan {
            secret_files,
            settings,
            ..plan
        })
    }
}

impl Environment {
    fn read(table: &Table, params: &[Param], source: &SourceFile) -> Result<Self, ConfigError> {
        let secret_files = table
            .env_files
            .iter()
            .flatten()
            .map(|(name, path)| (name.to_string(), path.to_path_buf()));
        let mut environment = Self {
            secret_files: secret_files.collect(),
            ..Self::default()
        };
        for (name, value) in table.env.iter().flatten() {
            environment
                .set(name, value.get_ref(), params)
                .map_err(|cause| source.error(value.span(), cause))?;
        }
        Ok(environment)
    }

    fn set(&mut self, name: &str, written: &str, params: &[Param]) -> Result<(), String> {
        refuse_placeholders(written, params)?;
        if self.secret_files.contains_key(name) {
            return Err(format!("{name} is in `env_files` too. Keep one of the two"));
        }
        let mut value = written.to_owned();
        if written.starts_with('/') || written.starts_with("~/") {
            // Variables such as PATH and KUBECONFIG hold several paths.
            let paths = written
                .split(':')
                .map(expand_home)
                .collect::<Result<Vec<_>, _>>()?;
            // /dev/null and TMPDIR are not checked, since everybody may write to them and they hold no settings.
            let checked = paths
                .iter()
                .filter(|path| path.starts_with('/') && *path != "/dev/null" && name != "TMPDIR");
            self.settings.extend(checked.map(PathBuf::from));
            value = paths.join(":");
        }
        self.variables.insert(name.to_owned(), value);
        Ok(())
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.settings.iter().chain(self.secret_files.values())
    }
}

fn argument(text: &str, params: &[Param]) -> Result<Template, String> {
    let template = match text.strip_prefix("~/") {
        Some(rest) => Template::parse(rest, params)?.after(expand_home("~/")?),
        None => Template::parse(text, params)?,
    };
    for param in params.iter().filter(|param| template.uses(&param.name)) {
        let name = &param.name;
        let placeholder = format!("{{{}}}", param.name);
        if matches!(param.kind, ParamKind::List(_))
            && template.uses_as_text(name)
            && !template.is_only(name)
        {
            return Err(list_problem(name));
        }
        if let Some(optional) = template
            .left_out_without()
            .filter(|optional| optional != name)
        {
            return Err(format!(
                "this argument is left out without `{optional}`, and `{name}` would be lost with it. Give each its own argument"
            ));
        }
        let is_open = matches!(param.kind, ParamKind::Text | ParamKind::Pattern(_));
        if is_open
            && text.starts_with('-')
            && text.trim_start_matches('-').starts_with(&placeholder)
        {
            return Err(format!(
                "`{name}` would let the agent name any option. Make it an enum"
            ));
        }
    }
    // Defaults that would get every request refused are reported now, at load time.
    let defaults = params.iter().filter_map(|param| match &param.if_absent {
        IfAbsent::Default(value) => Some((param.name.clone(), value.clone())),
        _ => None,
    });
    let defaults: Arguments = defaults.collect();
    if params
        .iter()
        .all(|param| defaults.contains_key(&param.name) || !template.uses(&param.name))
    {
        template
            .arguments(&defaults)
            .map_err(|problem| format!("with the defaults, this would be refused: {problem}"))?;
    }
    Ok(template)
}

/// Refuses `["--option", "{optional}"]`, where the option would take the next argument as its value.
fn check_gap(before: &str, text: &str, template: &Template) -> Result<(), String> {
    let may_take_value = before.starts_with('-') && before != "--" && !before.contains('=');
    match template.left_out_without() {
        Some(name) if may_take_value && !text.starts_with('-') => Err(format!(
            "without `{name}`, {before} could take the next argument as its value. Join the two, as in \"--option={{{name}}}\", or change their order"
        )),
        _ => Ok(()),
    }
}

fn input(text: &str, params: &[Param]) -> Result<Template, String> {
    let template = Template::parse(text, params)?;
    match params.iter().find(|param| {
        matches!(param.kind, ParamKind::List(_)) && template.uses_as_text(&param.name)
    }) {
        Some(list) => Err(list_problem(&list.name)),
        None => Ok(template),
    }
}

fn list_problem(name: &str) -> String {
    format!(
        "`{name}` is a list, so \"{{{name}}}\" must be a whole argument. Elsewhere, write {{{name}:json}}"
    )
}

/// Refuses a placeholder in text that is used as it is written, where it would silently stay unfilled.
fn refuse_placeholders(text: &str, params: &[Param]) -> Result<(), String> {
    match params.iter().find(|param| {
        ["", ":json"]
            .iter()
            .any(|form| text.contains(&format!("{{{}{form}}}", param.name)))
    }) {
        Some(param) => Err(format!(
            "`{}` can't be filled in here, only in `argv` and `stdin`",
            param.name
        )),
        None if text.contains('\0') => {
            Err("this holds NUL, which no program can be given".to_owned())
        }
        None => Ok(()),
    }
}

/// Expands a leading `~/` and leaves the rest exact, a slash at the end included.
fn expand_home(text: &str) -> Result<String, String> {
    let Some(rest) = text.strip_prefix("~/") else {
        return Ok(text.to_owned());
    };
    let home = expand_tilde(Path::new("~")).map_err(|error| error.to_string())?;
    Ok(format!(
        "{}/{rest}",
        home.to_string_lossy().trim_end_matches('/')
    ))
}
