//! Loads and runs the actions that the owner defines, one for each file in `actions/`.

mod command;
mod file;
mod folder;
mod names;
mod params;
mod template;

use std::path::PathBuf;

use airlock_proto::digest::Digest;

use self::command::Command;
use self::template::Template;
use super::{Check, Description, Properties, TrustedPaths};
use crate::home::Home;
use crate::model::{Arguments, OutputFormat, Plan};
pub(super) use folder::load;
pub(super) use names::BUILT_IN_PREFIXES;

pub(super) struct OwnAction {
    pub file: PathBuf,
    /// Names this version of the file in the ledger.
    pub digest: Digest,
    pub properties: Properties,
    summary: Template,
    warnings: Vec<Template>,
    run: Command,
    verify: Option<(Command, Vec<i32>)>,
}

impl OwnAction {
    /// Refuses values that either command would refuse, so that no request is made with them.
    pub fn describe(&self, arguments: &Arguments, home: &Home) -> Result<Description, String> {
        self.commands()
            .try_for_each(|command| command.plan(arguments, home).map(drop))?;
        Ok(Description {
            summary: self.summary.sentence(arguments)?,
            link: None,
            warnings: self
                .warnings
                .iter()
                .map(|warning| warning.sentence(arguments))
                .collect::<Result<_, _>>()?,
        })
    }

    pub fn plan(&self, arguments: &Arguments, home: &Home) -> Result<Plan, String> {
        let mut plan = self.run.plan(arguments, home)?;
        if self.properties.returns_output {
            plan.output_format = OutputFormat::ForAgent;
        }
        Ok(plan)
    }

    pub fn check(&self, arguments: &Arguments, home: &Home) -> Result<Check, String> {
        let Some((command, codes)) = &self.verify else {
            return Ok(Check::None);
        };
        Ok(Check::Command {
            plan: Box::new(command.plan(arguments, home)?),
            contradicted_exit_codes: codes.clone(),
        })
    }

    pub fn trusted_paths(&self) -> TrustedPaths {
        TrustedPaths {
            executables: self
                .commands()
                .map(|command| command.executable.clone())
                .collect(),
            credentials: self
                .commands()
                .flat_map(|command| command.environment.paths())
                .cloned()
                .collect(),
        }
    }

    pub fn secret_variables(&self) -> impl Iterator<Item = (&String, &PathBuf)> {
        self.commands()
            .flat_map(|command| &command.environment.secret_files)
    }

    fn commands(&self) -> impl Iterator<Item = &Command> {
        std::iter::once(&self.run).chain(self.verify.iter().map(|(command, _)| command))
    }
}
