//! Reads one action file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::command::{self, Command};
use super::template::Template;
use super::{OwnAction, names, params};
use crate::actions::action::Behaviour;
use crate::actions::{Action, Param, ParamKind, Properties};
use crate::config::{ConfigError, Host, SourceFile};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: Spanned<String>,
    version: Option<u32>,
    description: Spanned<String>,
    summary: Option<Spanned<String>>,
    #[serde(default)]
    output: bool,
    #[serde(default)]
    read_only: bool,
    #[serde(default)]
    warnings: Vec<Spanned<String>>,
    #[serde(default)]
    params: BTreeMap<Spanned<String>, params::Table>,
    run: Spanned<command::Table>,
    verify: Option<Spanned<command::Table>>,
}

pub fn read(path: &Path, earlier: &[Action], host: &Host) -> Result<Action, ConfigError> {
    let source = &SourceFile::read(path)?;
    let digest = source.digest();
    let file: File = source.parse()?;
    let name = names::action(file.name.get_ref(), earlier)
        .map_err(|cause| source.error(file.name.span(), cause))?;
    let description = one_line(&file.description, source)?;

    let mut tables: Vec<_> = file.params.iter().collect();
    tables.sort_by_key(|(name, _)| name.span().start);
    let params = tables
        .iter()
        .map(|(name, table)| table.read(name, host, source))
        .collect::<Result<Vec<_>, _>>()?;

    let is_repo = |param: &Param| matches!(param.kind, ParamKind::GitHub(_));
    let mut repos = tables
        .iter()
        .zip(&params)
        .filter(|(_, param)| is_repo(param));
    if let Some(((second, _), _)) = repos.nth(1) {
        return Err(source.error(
            second.span(),
            "an action can have only one parameter of the type repo. Make this a string with a `pattern`",
        ));
    }

    let run = Command::read(&file.run, None, &params, source)?;
    if let Some(codes) = &file.run.get_ref().contradicted_exit_codes {
        return Err(source.error(codes.span(), "this belongs under [verify]"));
    }
    if let Some((unused, _)) = tables.iter().find(|(name, _)| !run.uses(name.get_ref())) {
        let cause = format!(
            "[run] never uses {{{}}}, so its value would mislead a reviewer",
            unused.get_ref()
        );
        return Err(source.error(
            unused.span(),
            format!("{cause}. Use it in `argv` or `stdin`, or remove it"),
        ));
    }
    if let Some(table) = &file.verify
        && file.read_only
    {
        return Err(source.error(
            table.span(),
            "a `read_only` action has no effect to verify. Remove one of the two",
        ));
    }
    let verify = file
        .verify
        .as_ref()
        .map(|table| verifier(table, &run, &params, source))
        .transpose()?;

    let sentence = |written: &Spanned<String>| {
        Template::parse(&one_line(written, source)?, &params)
            .map_err(|cause| source.error(written.span(), cause))
    };
    let summary = match &file.summary {
        Some(written) => sentence(written)?,
        None => default_summary(&description, &params)
            .map_err(|cause| source.error(file.description.span(), cause))?,
    };
    let warnings = file
        .warnings
        .iter()
        .map(sentence)
        .collect::<Result<_, _>>()?;
    let own = OwnAction {
        file: path.to_owned(),
        digest,
        properties: Properties {
            // An action that answers is not given a verdict of `unknown` beside its result.
            has_verifier: verify.is_some() || !(file.output || file.read_only),
            ..Properties::credentialed(file.output, file.read_only)
        },
        summary,
        warnings,
        run,
        verify,
    };
    Ok(Action {
        name,
        version: file.version.unwrap_or(1),
        description,
        params: params.into(),
        // Only the owner knows what the program does.
        destructive: !file.read_only,
        same_effect: None,
        behaviour: Behaviour::Own(Box::new(own)),
    })
}

fn verifier(
    table: &Spanned<command::Table>,
    run: &Command,
    params: &[Param],
    source: &SourceFile,
) -> Result<(Command, Vec<i32>), ConfigError> {
    let codes = match &table.get_ref().contradicted_exit_codes {
        Some(codes) if codes.get_ref().iter().all(|code| (1..=255).contains(code)) => {
            codes.get_ref().clone()
        }
        Some(codes) => {
            return Err(source.error(codes.span(), "each must be from 1 to 255, since 0 confirms"));
        }
        None => Vec::new(),
    };
    Ok((Command::read(table, Some(run), params, source)?, codes))
}

fn one_line(written: &Spanned<String>, source: &SourceFile) -> Result<String, ConfigError> {
    match written
        .get_ref()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
    {
        line if line.is_empty() => {
            Err(source.error(written.span(), "this is blank. Write a sentence"))
        }
        line => Ok(line),
    }
}

/// Builds a summary from the description, followed by every parameter's value.
fn default_summary(description: &str, params: &[Param]) -> Result<Template, String> {
    let values: Vec<_> = params
        .iter()
        .map(|param| format!("{0} {{{0}}}", param.name))
        .collect();
    let separator = if values.is_empty() { "" } else { ": " };
    Ok(Template::parse(&values.join(", "), params)?
        .after(format!("{}{separator}", description.trim_end_matches('.'))))
}
