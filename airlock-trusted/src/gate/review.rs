//! What a reviewer sees. Nothing here contacts a provider.

use airlock_proto::ledger::Entry;
use airlock_proto::request::RequestId;

use super::{Gate, Reviewer};
use crate::actions::github::push::Pinned;
use crate::actions::{Action, AnyPlan, Arguments};
use crate::config::Effect;
use crate::store::{Filter, Record};
use airlock_proto::reviewer::{
    AttemptStatus, Rejection, RejectionCode, Review, Summary, Transition,
};

/// Rows in one page of the history or the log.
const MOST_ROWS: u32 = 1_000;

impl Gate {
    pub fn queue(&self) -> Vec<Summary> {
        self.queue.oldest_first()
    }

    pub fn damaged(&self) -> impl ExactSizeIterator<Item = RequestId> {
        self.damaged.iter().copied()
    }

    pub fn history(
        &mut self,
        search: &str,
        before: Option<u64>,
        limit: u32,
    ) -> Result<(Vec<Summary>, Option<u64>), Rejection> {
        let page = self.store.page(
            &Filter {
                search,
                before,
                ..Filter::default()
            },
            limit.min(MOST_ROWS),
        )?;
        let mut requests = Vec::new();
        for (id, _) in &page.ids {
            requests.extend(self.load_intact(*id)?.map(|record| record.summary()));
        }
        Ok((
            requests,
            page.ids
                .last()
                .filter(|_| page.more)
                .map(|(_, position)| *position),
        ))
    }

    pub fn log(&mut self, request: Option<RequestId>, limit: u32) -> Result<Vec<Entry>, Rejection> {
        let entries = self.store.last_entries(request, limit.min(MOST_ROWS))?;
        request
            .filter(|_| entries.is_empty())
            .map_or(Ok(entries), |id| Err(unknown(id)))
    }

    /// The review, with a binding for this reviewer's connection if there is something to decide.
    pub fn open_review(&mut self, by: &Reviewer, id: RequestId) -> Result<Review, Rejection> {
        let record = self.load_existing(id)?;
        let mut review = self.review_of(&record)?;
        if record.phase().awaits_reviewer() {
            review.binding = Some(self.bindings.issue(
                by.connection(),
                self.subject(&record),
                review.plan_digest,
            ));
        }
        Ok(review)
    }

    pub fn review(&mut self, id: RequestId) -> Result<Review, Rejection> {
        let record = self.load_existing(id)?;
        self.review_of(&record)
    }

    fn review_of(&mut self, record: &Record) -> Result<Review, Rejection> {
        let facts = record.facts();
        let (plan, obstacle) = match record
            .phase()
            .awaits_reviewer()
            .then(|| self.plan_now(record))
        {
            Some(Ok(plan)) => (Some(plan), None),
            Some(Err(obstacle)) => (None, Some(obstacle)),
            None => (None, None),
        };
        let (command, plan_digest) = match &plan {
            Some(plan) => (plan.command(), Some(plan.digest())),
            None if obstacle.is_some() => (None, None),
            None => (record.last_command(), record.plan_digest()),
        };
        let (arguments, place) = (
            self.arguments(record).clone(),
            self.registry.place(&facts.agent),
        );
        let description = self
            .action_now(record)
            .and_then(|action| action.describe(&arguments, &place))
            .unwrap_or_default();
        let earlier = facts
            .earlier
            .map(|id| self.load_intact(id))
            .transpose()?
            .flatten();
        let (mut warnings, mut conditions) = (
            description.warnings,
            plan.as_ref().map(AnyPlan::conditions).unwrap_or_default(),
        );
        if let (Some(id), None) = (facts.earlier, &earlier) {
            warnings.push(format!(
                "The identical {id} may have run: its row was changed outside Airlock."
            ));
        }
        let pinned = facts.prepared.pinned();
        warnings.extend(pinned.and_then(Pinned::warning).map(str::to_owned));
        conditions.extend(pinned.into_iter().flat_map(Pinned::conditions));
        let changes = pinned
            .filter(|_| !record.state().is_final())
            .and_then(|pinned| pinned.changes(&self.registry.home, &facts.agent));
        Ok(Review {
            request: record.summary(),
            reason: facts.reason.clone(),
            arguments,
            link: description.link,
            warnings,
            earlier: earlier.map(|earlier| earlier.summary()),
            plan: command.cloned(),
            plan_digest,
            conditions,
            changes,
            result_code: record.result_code(),
            obstacle,
            attempts: record.attempts().to_vec(),
            transitions: self
                .store
                .receipts(facts.id)?
                .into_iter()
                .filter_map(|(entry, _)| transition(entry))
                .collect(),
            note: record.note().map(str::to_owned),
            reference: record.finding().and_then(|finding| finding.reference),
            suggested_note: suggested_note(record),
            denial_holds: self.denial_holds(record),
            bypass_offer: self.bypass_offer(record),
            binding: None,
        })
    }

    /// What the configuration in force would run for this request, or why it would run nothing.
    pub(super) fn plan_now(&self, record: &Record) -> Result<AnyPlan, String> {
        let (facts, live) = (record.facts(), self.memory.get(record.id()));
        if record.is_local() && live.is_none() {
            return Err("The agent's session has ended, so this will never run.".to_owned());
        }
        let action = self.action_now(record)?;
        if !self.registry.is_held(&facts.agent, action) {
            return Err(format!(
                "Agent {} no longer holds {}. Turn this down, or grant it again.",
                facts.agent, action.name
            ));
        }
        if let Some(repo) =
            self.registry
                .policy
                .foreign_repo(&facts.agent, action, &facts.arguments)
        {
            return Err(format!(
                "Agent {} may no longer act on {repo}. Turn this down, or add it to `repos`.",
                facts.agent
            ));
        }
        if let Some(rule) = self.denying_rule(record) {
            return Err(format!(
                "Since this was asked, {rule} denies it. Turn it down, or change the rule."
            ));
        }
        if let Some(obstacle) = action
            .local()
            .and_then(|local| self.screen_obstacle(local.traits, facts.id))
        {
            return Err(obstacle.to_owned());
        }
        if facts.prepared.pinned().is_some_and(|pinned| {
            !pinned
                .changes_file(&self.registry.home, &facts.agent)
                .exists()
        }) {
            return Err(
                "Airlock's copy of this commit is gone. Turn this down, so that the agent asks anew.".to_owned()
            );
        }
        let mut plan = action.plan(
            self.arguments(record),
            &facts.prepared,
            &self.registry.place(&facts.agent),
        )?;
        if let AnyPlan::Local(plan) = &mut plan {
            plan.survey = live.and_then(|live| live.survey.clone());
        }
        plan.check_files().map_err(|error| error.to_string())?;
        Ok(plan)
    }

    /// Once a local action has ended, only their preview is left.
    pub(super) fn arguments<'a>(&'a self, record: &'a Record) -> &'a Arguments {
        self.memory
            .get(record.id())
            .map_or(&record.facts().arguments, |live| &live.arguments)
    }

    pub(super) fn denying_rule(&self, record: &Record) -> Option<String> {
        let facts = record.facts();
        let ruling = self.registry.policy.judge(
            &facts.agent,
            self.action_now(record).ok()?,
            self.arguments(record),
        );
        ruling.rule.filter(|_| ruling.effect == Effect::Deny)
    }

    pub(super) fn action_now(&self, record: &Record) -> Result<&Action, String> {
        let facts = record.facts();
        let is_same = |action: &&Action| {
            action.version == facts.version
                && action.accepts(self.arguments(record), &self.registry)
        };
        self.registry.action(&facts.action).filter(is_same).ok_or_else(|| {
            format!(
                "{} was changed or removed since this was asked. Turn it down, so that the agent asks anew.",
                facts.action
            )
        })
    }

    pub(super) fn load_existing(&mut self, id: RequestId) -> Result<Record, Rejection> {
        self.load(id)?.ok_or_else(|| unknown(id))
    }
}

fn unknown(id: RequestId) -> Rejection {
    RejectionCode::UnknownRequest.because(format!(
        "There is no request {id}. `airlock-trusted list --all` shows the ids."
    ))
}

fn transition(receipt: Entry) -> Option<Transition> {
    let state = receipt.state()?;
    Some(Transition {
        at: receipt.at,
        state,
        source: receipt.source,
        reviewer: receipt.reviewer,
        rule: receipt.rule,
    })
}

fn suggested_note(record: &Record) -> Option<String> {
    let attempt = record.attempts().last()?;
    match (attempt.status, attempt.http_status) {
        _ if record
            .attempts()
            .iter()
            .all(|attempt| attempt.status == AttemptStatus::Failed) =>
        {
            Some("The command could not be started, so nothing was done".to_owned())
        }
        (AttemptStatus::Uncertain, Some(status @ 400..500)) => {
            Some(format!("GitHub refused this ({status})"))
        }
        (AttemptStatus::Uncertain, Some(status @ 500..)) => {
            Some(format!("GitHub reported an error ({status})"))
        }
        _ => None,
    }
}
