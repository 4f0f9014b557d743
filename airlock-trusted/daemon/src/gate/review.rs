//! What a reviewer sees. Nothing here contacts a provider.

use std::collections::BTreeMap;

use airlock_proto::ledger::Entry;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{
    AttemptStatus, Phase, Rejection, Review, Subject, Summary, Transition,
};

use super::attempt::MAX_ATTEMPTS;
use super::restrictions::seen_by;
use super::{Gate, unknown_request};
use crate::actions::{AnyPlan, Description};
use crate::auth::Reviewer;
use crate::model::{Decision, Lapse};
use crate::store::{Filter, Listing, Page, Record, RowFault};

/// The most rows in one page of the history or the log.
const MAX_ROWS: u32 = 1_000;

impl Gate {
    pub fn queue(&self, by: &Reviewer) -> Vec<Summary> {
        let requests = self.queue.oldest_first().into_iter();
        requests
            .map(|request| seen_by(by, self.with_hold(request)))
            .collect()
    }

    pub fn requests_set_aside(&self) -> &BTreeMap<RequestId, RowFault> {
        &self.set_aside
    }

    /// Gives the search, which is then read without the gate.
    pub fn search(&self, search: &str, before: Option<u64>, limit: u32) -> Listing {
        let filter = Filter {
            search,
            before,
            ..Filter::default()
        };
        self.store.listing(&filter, limit.min(MAX_ROWS))
    }

    /// Gives the requests that a search found, and the `before` for the next page if there is one.
    pub fn history(
        &mut self,
        by: &Reviewer,
        page: &Page,
    ) -> Result<(Vec<Summary>, Option<u64>), Rejection> {
        let mut requests = Vec::new();
        for (id, _) in &page.ids {
            if let Some(record) = self.load_intact(*id)? {
                requests.push(self.summary_for(by, &record));
            }
        }
        let next = page
            .ids
            .last()
            .filter(|_| page.more)
            .map(|(_, position)| *position);
        Ok((requests, next))
    }

    pub fn log(&mut self, request: Option<RequestId>, limit: u32) -> Result<Vec<Entry>, Rejection> {
        let entries = self.store.last_entries(request, limit.min(MAX_ROWS))?;
        match request {
            Some(id) if entries.is_empty() => Err(unknown_request(id)),
            _ => Ok(entries),
        }
    }

    /// Gives the review, with a binding for this reviewer's connection if there is something to decide.
    pub fn open_review(&mut self, by: &Reviewer, id: RequestId) -> Result<Review, Rejection> {
        let record = self.load_existing(id)?;
        let mut review = self.review_of(by, &record)?;
        if record.phase().awaits_reviewer() {
            let binding =
                self.bindings
                    .issue(by.connection(), self.subject(&record), review.plan_digest);
            review.binding = Some(binding);
        }
        Ok(review)
    }

    pub fn review(&mut self, by: &Reviewer, id: RequestId) -> Result<Review, Rejection> {
        let record = self.load_existing(id)?;
        self.review_of(by, &record)
    }

    fn review_of(&mut self, by: &Reviewer, record: &Record) -> Result<Review, Rejection> {
        let facts = record.facts();
        let earlier = match facts.earlier {
            Some(id) => self.load_intact(id)?,
            None => None,
        };
        let may_run = record.phase().awaits_reviewer() || record.phase() == Phase::Queued;
        let planned = may_run.then(|| self.current_plan(record));
        let (command, plan_digest) = match &planned {
            Some(Ok(plan)) => (plan.command(), Some(plan.digest())),
            Some(Err(_)) => (None, None),
            None => (record.last_command(), record.plan_digest()),
        };
        let arguments = self.arguments(record).clone();
        let place = self.registry().place(&facts.agent);
        let action = self.current_action(record).ok();
        let content = action.map(|action| action.content(&arguments, command));
        let probe = action
            .filter(|_| matches!(planned, Some(Ok(_))))
            .and_then(|action| action.subject(&arguments));
        let mut conditions: Vec<_> = planned
            .iter()
            .flatten()
            .flat_map(AnyPlan::conditions)
            .collect();
        conditions.extend(facts.prepared.details().conditions);
        let changes = if record.state().is_final() {
            None
        } else {
            facts.prepared.changes(&place)
        };
        let receipts = self.store.receipts(facts.id)?;
        let bypass_offers = self.bypass_offers(by, record);
        let request = self.summary_for(by, record);
        let hold = request.held_by.map(|step| {
            format!("Retry or close step {step} first. Closing it cancels the steps after it.")
        });

        Ok(Review {
            request,
            reason: facts.reason.clone(),
            arguments,
            link: self.description(record).link,
            warnings: self.warnings(record),
            subject: probe.is_some().then_some(Subject::Loading),
            warning_if_unread: probe
                .and_then(|probe| probe.warning_if_unread())
                .map(str::to_owned),
            content: content.unwrap_or_default(),
            earlier: earlier.map(|earlier| earlier.summary()),
            plan: command.map(Into::into),
            plan_digest,
            conditions,
            changes,
            result_code: record.result_code(),
            obstacle: hold.or(planned.and_then(Result::err)),
            attempts: record.attempts().iter().map(Into::into).collect(),
            transitions: receipts
                .into_iter()
                .filter_map(|(entry, _)| transition(entry))
                .collect(),
            note: record.note().map(str::to_owned),
            reference: record.finding().and_then(|finding| finding.reference),
            remark: record.finding().and_then(|finding| finding.remark),
            changed_since: record
                .finding()
                .is_some_and(|finding| finding.changed_since),
            suggested_note: suggested_note(record),
            denial_holds: record.denial_holds(&*self.clock),
            bypass_offer: bypass_offers.first().map(|offer| offer.scope.clone()),
            bypass_offers,
            binding: None,
        })
    }

    fn summary_for(&self, by: &Reviewer, record: &Record) -> Summary {
        let mut summary = seen_by(by, self.with_hold(self.summary_of(record)));
        if record.denial_holds(&*self.clock) {
            summary.restriction = self.outside_roles(by, record);
        }
        // A row from an earlier version doesn't say who decided, but its receipts do.
        if summary.decision.is_none() && record.state() != State::Pending {
            for (receipt, _) in self.store.receipts(record.id()).unwrap_or_default() {
                if let Some(decision) = Decision::in_entry(&receipt) {
                    summary.decision = Some(decision.into());
                }
                summary.ended_at = Some(receipt.at).filter(|_| record.state().is_final());
            }
        }
        summary
    }

    fn description(&self, record: &Record) -> Description {
        let place = self.registry().place(&record.facts().agent);
        self.current_action(record)
            .and_then(|action| action.describe(self.arguments(record), &place))
            .unwrap_or_default()
    }

    /// The warnings of a review, apart from those of its subject and its diff.
    pub(super) fn warnings(&self, record: &Record) -> Vec<String> {
        let facts = record.facts();
        let mut warnings = self.description(record).warnings;
        if facts.marks.returns_output {
            warnings.push("The agent will see the output.".to_owned());
        }
        if let Some((id, fault)) = facts
            .earlier
            .and_then(|id| self.set_aside.get_key_value(&id))
        {
            let cause = match fault {
                RowFault::Unreadable => "can't be read by this version",
                RowFault::Tampered => "was changed outside Airlock",
            };
            warnings.push(format!("The identical {id} may have run: its row {cause}."));
        }
        warnings.extend(facts.prepared.details().warnings);
        warnings.extend(record.lapse().and_then(Lapse::warning));
        if record.phase() == Phase::Attention && record.attempts().len() + 1 == MAX_ATTEMPTS {
            warnings.push(
                "The next attempt is the last. If it fails too, the request closes.".to_owned(),
            );
        }
        warnings
    }
}

fn transition(receipt: Entry) -> Option<Transition> {
    let state = receipt.state()?;
    Some(Transition {
        approvers: Decision::approvers_in(&receipt),
        at: receipt.at,
        state,
        source: receipt.source,
        reviewer: receipt.reviewer,
        rule: receipt.rule,
    })
}

/// A note to offer to a reviewer who gives up on the request.
pub(super) fn suggested_note(record: &Record) -> Option<String> {
    let attempt = record.attempts().last()?;
    match (attempt.status, attempt.http_status) {
        _ if record
            .attempts()
            .iter()
            .all(|attempt| attempt.status == AttemptStatus::Failed) =>
        {
            Some("The command could not be started, so nothing was done".to_owned())
        }
        (_, Some(status)) if record.was_refused() => {
            Some(format!("GitHub refused this ({status})"))
        }
        (_, None) if record.was_refused() => Some("GitHub refused this".to_owned()),
        (AttemptStatus::Uncertain, Some(status @ 500..)) => {
            Some(format!("GitHub reported an error ({status})"))
        }
        _ => None,
    }
}
