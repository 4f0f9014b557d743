//! Holds what a command has to ask for as a list of steps, and asks for them in order.

use std::process::ExitCode;

use airlock_proto::request::{RequestView, Verdict};
use airlock_proto::text::safe_json;
use serde_json::{Map, Value, json};

use super::local_branch::LocalBranch;
use super::reads::{self, Unread};
use super::repo::Repo;
use super::{Result, show};
use crate::cli::output::print_notice;
use crate::shims::asker::Asker;

pub struct Step {
    action: &'static str,
    arguments: Map<String, Value>,
    /// The parameter that takes the number or id of what the first step made.
    needs: Option<&'static str>,
    condition: Condition,
}

pub enum Condition {
    Always,
    /// What the step would bring about is so already. The text says that.
    AlreadySo(String),
    /// What the step would make exists. That is an error, unless this very step made it.
    Taken(String),
    /// GitHub may have deleted this branch by the time the step's turn comes.
    BranchExists(Repo, String),
}

/// What `gh` prints on standard output.
pub enum Link {
    Known(String),
    /// The number or id of what the first step made follows this.
    BeforeReference(String),
}

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub links: Vec<Link>,
    /// This is deleted once every step has run.
    pub local_branch: Option<LocalBranch>,
}

impl Step {
    /// An argument that is null is left out.
    pub fn new(action: &'static str, repo: &Repo, arguments: Value) -> Self {
        let mut arguments = match arguments {
            Value::Object(arguments) => arguments,
            _ => Map::new(),
        };
        arguments.retain(|_, value| !value.is_null());
        arguments.insert("repo".to_owned(), repo.to_string().into());
        Self {
            action,
            arguments,
            needs: None,
            condition: Condition::Always,
        }
    }

    pub fn needing(self, parameter: &'static str) -> Self {
        let needs = Some(parameter);
        Self { needs, ..self }
    }

    pub fn when(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    /// Returns the request that ran, or `None` if none was needed.
    fn run(&self, asker: &mut Asker, first: Option<&RequestView>) -> Result<Option<RequestView>> {
        let mut arguments = self.arguments.clone();
        if let Some(parameter) = self.needs {
            let reference = first.and_then(|first| first.reference).ok_or(
                "The first step has run, but the number of what it made is not known yet. Run the same command again to go on.",
            )?;
            arguments.insert(parameter.to_owned(), json!(reference));
        }
        if let Some(why) = self.why_needless() {
            print_notice(&format!("{why}, so {} is not asked for.", self.action));
            asker.skip(self.action, &arguments);
            return Ok(None);
        }
        let request = asker.ask(self.action, arguments)?;
        Ok(Some(request))
    }

    fn why_needless(&self) -> Option<String> {
        match &self.condition {
            Condition::AlreadySo(fact) => Some(fact.clone()),
            Condition::BranchExists(repo, branch) => {
                let head = reads::reference(repo, &format!("heads/{branch}"));
                matches!(head, Err(Unread::Missing)).then(|| format!("{branch} is gone already"))
            }
            Condition::Always | Condition::Taken(_) => None,
        }
    }
}

impl Plan {
    pub fn new(steps: Vec<Step>) -> Self {
        Self {
            steps,
            ..Self::default()
        }
    }

    pub fn printing(mut self, link: Link) -> Self {
        self.links.push(link);
        self
    }

    pub fn describe(&self) -> String {
        let mut text = "Nothing was asked. Without --dry-run, these would be:\n".to_owned();
        for step in &self.steps {
            text += &format!("{} {}\n", step.action, safe_json(&json!(step.arguments)));
        }
        text
    }

    pub fn run(self, mut asker: Asker) -> Result<ExitCode> {
        for step in &self.steps {
            if let Condition::Taken(message) = &step.condition
                && !asker.is_unfinished(step.action, &step.arguments)
            {
                return Err(format!("{message}\nNothing was asked.").into());
            }
        }
        let mut done: Vec<RequestView> = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            match step.run(&mut asker, done.first()) {
                Ok(Some(request)) => {
                    report_done(&request);
                    done.push(request);
                }
                Ok(None) => {}
                Err(not_done) => {
                    let status = not_done.report();
                    self.report_stop(index, done.first(), not_done.is_worth_waiting_for());
                    return Ok(status);
                }
            }
        }
        asker.finish();
        if let Some(branch) = &self.local_branch {
            branch.delete()?;
        }
        let reference = done.first().and_then(|first| first.reference);
        let mut printed = String::new();
        for link in &self.links {
            match (link, reference) {
                (Link::Known(url), _) => printed += &format!("{url}\n"),
                (Link::BeforeReference(url), Some(number)) => {
                    printed += &format!("{url}{number}\n");
                }
                (Link::BeforeReference(_), None) => {
                    print_notice("It has run, but its address is not known.");
                }
            }
        }
        show(&printed)
    }

    fn report_stop(&self, index: usize, first: Option<&RequestView>, may_go_on: bool) {
        if self.steps.len() == 1 {
            return;
        }
        let names = |steps: &[Step]| {
            let actions: Vec<&str> = steps.iter().map(|step| step.action).collect();
            match actions[..] {
                [] => "none".to_owned(),
                _ => actions.join(", "),
            }
        };
        print_notice(&format!(
            "Stopped at step {} of {}, {}. Done: {}. Not asked for yet: {}.",
            index + 1,
            self.steps.len(),
            self.steps[index].action,
            names(&self.steps[..index]),
            names(&self.steps[index + 1..])
        ));
        if let [Link::BeforeReference(url)] = &self.links[..]
            && let Some(number) = first.and_then(|first| first.reference)
        {
            print_notice(&format!("The first step made {url}{number}"));
        }
        if may_go_on && index + 1 < self.steps.len() {
            print_notice("The remaining steps are asked for only if this command is run again.");
        }
    }
}

fn report_done(request: &RequestView) {
    print_notice(&format!("{} has run: {}", request.id, request.summary));
    if request.verification != Some(Verdict::Confirmed) {
        print_notice(&request.next);
    }
}
