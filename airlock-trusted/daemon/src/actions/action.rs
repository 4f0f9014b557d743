//! Defines an action: the parameters it takes, how it is described to a reviewer, and what it runs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use airlock_proto::digest::Digest;

use super::github::push::Push;
use super::github::{SubjectProbe, Upload};
use super::local::{Local, LocalPlan, Place};
use super::own::OwnAction;
use super::servers::ToolAction;
use super::{AnyPlan, Check, Param, Params, Preparation, Properties, Registry, SameEffect, github};
use crate::model::{Arguments, OutputFormat, Plan, Prepared};

pub struct Action {
    pub name: String,
    pub version: u32,
    /// A sentence in the imperative, or a server's own text.
    pub description: String,
    pub params: Params,
    /// Whether it can remove or replace something.
    pub destructive: bool,
    /// An older action that has the same effect, and whose deny and review rules therefore bind this one too.
    pub same_effect: Option<SameEffect>,
    pub(super) behaviour: Behaviour,
}

pub(super) enum Behaviour {
    GitHub(github::Parse),
    Push,
    Upload,
    Own(Box<OwnAction>),
    Tool(Box<ToolAction>),
    Local(Local),
}

/// Tells an action from another that had the same name before a reload. It is never stored.
#[derive(PartialEq)]
pub struct Revision {
    version: u32,
    /// The digest of what defines it. A built-in action has none, since it can't change while the daemon runs.
    definition: Option<Digest>,
}

/// The programs and credentials that an action uses. No agent may change the former or read the latter.
#[derive(Default)]
pub struct TrustedPaths {
    pub executables: BTreeSet<PathBuf>,
    /// Files and folders of secrets and settings.
    pub credentials: BTreeSet<PathBuf>,
}

/// What a reviewer reads above the command. It is built from the arguments alone.
#[derive(Clone, Default)]
pub struct Description {
    pub summary: String,
    pub link: Option<String>,
    pub warnings: Vec<String>,
}

impl Action {
    pub fn describe(
        &self,
        arguments: &Arguments,
        place: &Place<'_>,
    ) -> Result<Description, String> {
        let registry = place.registry;
        match &self.behaviour {
            Behaviour::GitHub(parse) => Ok(github::describe(
                &*parse(arguments)?,
                arguments,
                &registry.config.github,
            )),
            Behaviour::Push => Ok(Push::parse(arguments)?.describe(place)),
            Behaviour::Upload => Ok(Upload::parse(arguments)?.describe(&registry.config.github)),
            Behaviour::Own(own) => own.describe(arguments, &registry.home),
            Behaviour::Tool(tool) => Ok(tool.describe(arguments)),
            Behaviour::Local(local) => Ok(local.task(arguments, place)?.description),
        }
    }

    /// Says how to read what a request points at, if its arguments name that only by a number.
    pub fn subject(&self, arguments: &Arguments) -> Option<SubjectProbe> {
        match &self.behaviour {
            Behaviour::GitHub(parse) => parse(arguments).ok()?.subject(),
            Behaviour::Upload => Some(Upload::parse(arguments).ok()?.subject()),
            Behaviour::Push | Behaviour::Own(_) | Behaviour::Tool(_) | Behaviour::Local(_) => None,
        }
    }

    /// Finds a parameter by name. An exact match wins over one in another letter case.
    pub fn param(&self, name: &str) -> Option<&Param> {
        let exact = self.params.iter().find(|param| param.name == name);
        exact.or_else(|| {
            self.params
                .iter()
                .find(|param| param.name.eq_ignore_ascii_case(name))
        })
    }

    /// Returns `None` for a credentialed action.
    pub fn local(&self) -> Option<&Local> {
        if let Behaviour::Local(local) = &self.behaviour {
            Some(local)
        } else {
            None
        }
    }

    pub fn properties(&self) -> Properties {
        let traits = match &self.behaviour {
            Behaviour::GitHub(_) | Behaviour::Push | Behaviour::Upload => {
                return Properties::CREDENTIALED;
            }
            Behaviour::Own(own) => return own.properties,
            Behaviour::Tool(tool) => return tool.properties(),
            Behaviour::Local(local) => &local.traits,
        };
        Properties {
            outlives_session: false,
            stores_arguments: false,
            returns_output: true,
            read_only: false,
            asks_by_default: traits.asks_by_default,
            guards_repeats: false,
            has_verifier: false,
            starts_process: traits.starts_process,
            uses_screen: traits.uses_screen,
            reads_clipboard: traits.reads_clipboard,
        }
    }

    pub fn revision(&self) -> Revision {
        let definition = match &self.behaviour {
            Behaviour::Own(own) => Some(own.digest),
            Behaviour::Tool(tool) => Some(tool.definition()),
            Behaviour::GitHub(_) | Behaviour::Push | Behaviour::Upload | Behaviour::Local(_) => {
                None
            }
        };
        Revision {
            version: self.version,
            definition,
        }
    }

    pub(super) fn needs_workspace(&self) -> bool {
        self.local()
            .is_some_and(|local| local.traits.needs_workspace)
    }

    pub fn is_built_in(&self) -> bool {
        self.own().is_none() && self.tool().is_none()
    }

    /// The name of the server whose tool this is.
    pub fn server(&self) -> Option<&str> {
        self.tool().map(|tool| tool.server.as_str())
    }

    pub(super) fn tool(&self) -> Option<&ToolAction> {
        if let Behaviour::Tool(tool) = &self.behaviour {
            Some(tool)
        } else {
            None
        }
    }

    pub(super) fn own(&self) -> Option<&OwnAction> {
        if let Behaviour::Own(own) = &self.behaviour {
            Some(own)
        } else {
            None
        }
    }

    pub fn trusted_paths(&self, registry: &Registry) -> TrustedPaths {
        match &self.behaviour {
            Behaviour::GitHub(_) | Behaviour::Upload => {
                let github = &registry.config.github;
                let logins = [
                    Some(&github.config_dir),
                    github.token_file.as_ref(),
                    github.verify_config_dir.as_ref(),
                ];
                TrustedPaths {
                    executables: [github.gh.to_path_buf()].into(),
                    credentials: logins
                        .into_iter()
                        .flatten()
                        .map(|path| path.to_path_buf())
                        .collect(),
                }
            }
            Behaviour::Push => {
                let programs = [&registry.config.github.git, &registry.config.sandbox.bwrap];
                TrustedPaths {
                    executables: programs.map(|path| path.to_path_buf()).into(),
                    ..Default::default()
                }
            }
            Behaviour::Own(own) => own.trusted_paths(),
            Behaviour::Local(local) if local.traits.sandboxed => TrustedPaths {
                executables: [registry.config.sandbox.bwrap.to_path_buf()].into(),
                ..Default::default()
            },
            Behaviour::Local(local) if let Some(need) = local.traits.desktop => {
                need.trusted_paths(&registry.config.desktop)
            }
            // A server's paths are trusted even while it has no tools, so the registry lists those itself.
            Behaviour::Local(_) | Behaviour::Tool(_) => TrustedPaths::default(),
        }
    }

    /// Adds the arguments whose defaults depend on the others.
    pub fn fill_in(&self, arguments: &mut Arguments) -> Result<(), String> {
        match &self.behaviour {
            Behaviour::Upload => Upload::fill_in_name(arguments),
            _ => Ok(()),
        }
    }

    /// Says why the provider is known to refuse these arguments. A stored request is not checked again.
    pub(super) fn check_limits(&self, arguments: &Arguments) -> Result<(), String> {
        match &self.behaviour {
            Behaviour::GitHub(parse) => parse(arguments)?.check_limits(),
            Behaviour::Upload => Upload::parse(arguments)?.check_limits(),
            Behaviour::Push | Behaviour::Own(_) | Behaviour::Tool(_) | Behaviour::Local(_) => {
                Ok(())
            }
        }
    }

    /// What has to be looked up before a request can be judged, or be compared with earlier ones.
    pub fn resolution(&self, arguments: &Arguments, place: &Place<'_>) -> Option<Preparation> {
        match &self.behaviour {
            Behaviour::Push => Push::parse(arguments).ok()?.resolution(place),
            Behaviour::Upload => {
                let job = Upload::parse(arguments).ok()?.copy_job(place);
                Some(Preparation::Copy(job.into()))
            }
            _ => None,
        }
    }

    /// What has to be looked up before a request is made. Some of it is needed only if a person will review it.
    pub fn preparation(
        &self,
        arguments: &Arguments,
        place: &Place<'_>,
        is_reviewed: bool,
    ) -> Result<Option<Preparation>, String> {
        match &self.behaviour {
            Behaviour::GitHub(parse) => Ok(parse(arguments)?.preparation()),
            Behaviour::Push => Ok(Some(Preparation::Pin(
                Push::parse(arguments)?.pin_job(place).into(),
            ))),
            Behaviour::Local(local) if is_reviewed => Ok(local
                .task(arguments, place)?
                .targets()
                .map(Preparation::Snapshot)),
            Behaviour::Own(_) | Behaviour::Tool(_) | Behaviour::Local(_) | Behaviour::Upload => {
                Ok(None)
            }
        }
    }

    /// Builds the plan. A local plan gets its snapshot later, from [`AnyPlan::bind_targets`].
    pub fn plan(
        &self,
        arguments: &Arguments,
        prepared: &Prepared,
        place: &Place<'_>,
    ) -> Result<AnyPlan, String> {
        Ok(match &self.behaviour {
            Behaviour::GitHub(parse) => {
                self.with_param_names(parse(arguments)?.plan(prepared, place.registry))
            }
            Behaviour::Upload => {
                self.with_param_names(Upload::parse(arguments)?.plan(prepared, place))
            }
            Behaviour::Push => Push::parse(arguments)?.plan(prepared, place).into(),
            Behaviour::Own(own) => own.plan(arguments, &place.registry.home)?.into(),
            Behaviour::Tool(tool) => tool.plan(arguments).into(),
            Behaviour::Local(local) => AnyPlan::Local(Box::new(LocalPlan {
                task: local.task(arguments, place)?,
                snapshot: None,
            })),
        })
    }

    /// Lets a refusal by GitHub name the parameter at fault.
    fn with_param_names(&self, mut plan: Plan) -> AnyPlan {
        if let OutputFormat::GitHubReply { params, .. } = &mut plan.output_format {
            params.extend(self.params.iter().map(|param| param.name.clone()));
        }
        plan.into()
    }

    pub fn check(
        &self,
        arguments: &Arguments,
        prepared: &Prepared,
        registry: &Registry,
    ) -> Result<Check, String> {
        match &self.behaviour {
            Behaviour::GitHub(parse) => Ok(Check::GitHub(github::Check::new(
                parse(arguments)?,
                arguments,
                &registry.config.github,
            ))),
            Behaviour::Push => Ok(Check::GitHub(
                Push::parse(arguments)?.check(prepared, &registry.config.github),
            )),
            Behaviour::Upload => Ok(Check::GitHub(
                Upload::parse(arguments)?.check(prepared, &registry.config.github),
            )),
            Behaviour::Own(own) => own.check(arguments, &registry.home),
            Behaviour::Local(_) | Behaviour::Tool(_) => Ok(Check::None),
        }
    }

    /// Returns the arguments as the provider understands them. Rules and the test for identical requests use this
    /// form.
    pub fn folded(&self, arguments: &Arguments) -> Arguments {
        self.params
            .iter()
            .filter_map(|param| Some((param.name.clone(), param.effective(arguments)?)))
            .collect()
    }
}
