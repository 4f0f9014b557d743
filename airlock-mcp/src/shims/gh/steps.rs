//! Holds what a command has to ask for as a list of steps, and asks for them with as few approvals
//! as they allow.

use std::ops::Range;
use std::process::ExitCode;

use airlock_proto::request::{RequestView, Verdict};
use airlock_proto::text::safe_json;
use serde_json::{Value, json};

use super::local_branch::LocalBranch;
use super::reads::{self, Unread};
use super::repo::Repo;
use super::{Result, show};
use crate::cli::output::print_notice;
use crate::shims::asker::{Asker, Call, Order};
use crate::shims::outcome::{Outcome, has_run};

pub struct Step {
    call: Call,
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
pub enum PrintedLink {
    Known(String),
    /// The number or id of what the first step made follows this.
    BeforeReference(String),
}

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub order: Order,
    pub links: Vec<PrintedLink>,
    /// This is deleted once every step has run.
    pub local_branch: Option<LocalBranch>,
}

/// How far a command has come.
struct Progress {
    /// For each step, whether it has run or was needless.
    is_done: Vec<bool>,
    /// The number or id of what the first step made.
    reference: Option<u64>,
}

impl Step {
    /// An argument that is null is left out.
    pub fn new(action: &'static str, repo: &Repo, arguments: Value) -> Self {
        let mut call = Call::new(action, arguments);
        call.arguments
            .insert("repo".to_owned(), repo.to_string().into());
        Self {
            call,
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

    /// Fills in the number or id of what the first step made, if this step needs it.
    fn call(&self, reference: Option<u64>) -> Result<Call> {
        let mut call = self.call.clone();
        if let Some(parameter) = self.needs {
            let reference = reference.ok_or(
                "The first step has run, but the number of what it made is not known yet. Run the same command again to go on.",
            )?;
            call.arguments
                .insert(parameter.to_owned(), json!(reference));
        }
        Ok(call)
    }

    /// Skips the step if it is needless, and returns whether it did.
    fn skip_if_needless(&self, call: &Call, asker: &mut Asker) -> bool {
        let Some(why) = self.why_needless() else {
            return false;
        };
        print_notice(&format!("{why}, so {} is not needed.", call.action));
        asker.skip(call);
        true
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

    pub fn independent(self) -> Self {
        let order = Order::Independent;
        Self { order, ..self }
    }

    pub fn printing(mut self, link: PrintedLink) -> Self {
        self.links.push(link);
        self
    }

    pub fn describe(&self) -> String {
        let mut text = "Nothing was asked. Without --dry-run, these would be:\n".to_owned();
        for Step { call, .. } in &self.steps {
            text += &format!("{} {}\n", call.action, safe_json(&json!(call.arguments)));
        }
        text
    }

    pub fn run(self, mut asker: Asker) -> Result<ExitCode> {
        for step in &self.steps {
            if let Condition::Taken(message) = &step.condition
                && !asker.is_unfinished(&step.call)
            {
                return Err(format!("{message}\nNothing was asked.").into());
            }
        }
        let mut progress = Progress {
            is_done: vec![false; self.steps.len()],
            reference: None,
        };
        // A batch holds only complete requests, so what needs the first step's result waits for it.
        let count = self.steps.len();
        let split = self
            .steps
            .iter()
            .position(|step| step.needs.is_some())
            .unwrap_or(count);
        for stage in [0..split, split..count] {
            let has_later_stage = stage.end < count;
            let outcome = self.run_stage(stage.clone(), &mut asker, &mut progress)?;
            if progress.is_done[stage].contains(&false) {
                outcome.report();
                self.report_stop(&progress);
                let has_unasked = has_later_stage || outcome.requests.contains(&None);
                if has_unasked && outcome.is_worth_waiting_for() {
                    print_notice(
                        "The remaining steps are asked for only if this command is run again.",
                    );
                }
                return Ok(ExitCode::FAILURE);
            }
        }
        asker.finish();
        if let Some(branch) = &self.local_branch {
            branch.delete()?;
        }

        let mut printed = String::new();
        for link in &self.links {
            match (link, progress.reference) {
                (PrintedLink::Known(url), _) => printed += &format!("{url}\n"),
                (PrintedLink::BeforeReference(url), Some(number)) => {
                    printed += &format!("{url}{number}\n");
                }
                (PrintedLink::BeforeReference(_), None) => {
                    print_notice("It has run, but its address is not known.");
                }
            }
        }
        show(&printed)
    }

    /// Asks for these steps together, and notes in `progress` which of them are done.
    fn run_stage(
        &self,
        stage: Range<usize>,
        asker: &mut Asker,
        progress: &mut Progress,
    ) -> Result<Outcome> {
        let mut indexes = Vec::new();
        let mut calls = Vec::new();
        for index in stage {
            let step = &self.steps[index];
            let call = step.call(progress.reference)?;
            // The same issue or label may have been typed twice.
            if calls.contains(&call) || step.skip_if_needless(&call, asker) {
                progress.is_done[index] = true;
            } else {
                indexes.push(index);
                calls.push(call);
            }
        }
        let outcome = asker.ask(&calls, self.order);
        for ((index, call), request) in indexes.into_iter().zip(&calls).zip(&outcome.requests) {
            let Some(request) = request else { continue };
            if has_run(request) {
                report_done(request);
                progress.is_done[index] = true;
                if index == 0 {
                    progress.reference = request.reference;
                }
            } else if request.nothing_was_done {
                // An earlier step may have made it needless, as when a merge takes its branch along.
                progress.is_done[index] = self.steps[index].skip_if_needless(call, asker);
            }
        }
        Ok(outcome)
    }

    fn report_stop(&self, progress: &Progress) {
        if self.steps.len() == 1 {
            return;
        }
        let names = |wanted: bool| {
            let steps = self.steps.iter().zip(&progress.is_done);
            let actions: Vec<&str> = steps
                .filter(|(_, is_done)| **is_done == wanted)
                .map(|(step, _)| step.call.action)
                .collect();
            let counted: Vec<String> = actions
                .chunk_by(|one, other| one == other)
                .map(|same| match same.len() {
                    1 => same[0].to_owned(),
                    count => format!("{} ({count} times)", same[0]),
                })
                .collect();
            match counted[..] {
                [] => "none".to_owned(),
                _ => counted.join(", "),
            }
        };
        print_notice(&format!(
            "Done: {}. Not done: {}.",
            names(true),
            names(false)
        ));
        if let [PrintedLink::BeforeReference(url)] = &self.links[..]
            && let Some(number) = progress.reference
        {
            print_notice(&format!("The first step made {url}{number}"));
        }
    }
}

fn report_done(request: &RequestView) {
    print_notice(&format!("{} has run: {}", request.id, request.summary));
    if request.verification != Some(Verdict::Confirmed) {
        print_notice(&request.next);
    }
}
