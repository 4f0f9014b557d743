//! Requires that enough of the listed people signed each approval that the filters select.
//!
//! An approval's own date is only the daemon's word, so its place in the chain counts too. It is in
//! the period if it, or any entry before it, is dated at or after the start, and if it, or any entry
//! after it, is dated at or before the end.

use airlock_proto::ledger::Entry;
use airlock_proto::reviewer::is_same_name;
use airlock_proto::text::{excerpt, time};
use jiff::Timestamp;

use super::fields;
use super::filter::Selection;
use super::open_request::Proof;

/// A line that fails, and why.
pub struct Fault {
    pub line: u64,
    pub cause: String,
}

pub struct Requirement {
    pub people: usize,
    /// How many approvals the ledger has.
    pub approvals: u64,
    /// How many of them were selected, and met the requirement.
    pub selected: u64,
    /// These two are about approvals dated after the period. An entry may yet show that they were in it.
    late_approvals: u64,
    first_late_fault: Option<Fault>,
}

impl Requirement {
    pub fn new(people: usize) -> Self {
        Self {
            people,
            approvals: 0,
            selected: 0,
            late_approvals: 0,
            first_late_fault: None,
        }
    }

    /// Checks the next entry, which is an approval if it comes with a `proof`.
    /// `latest` is the latest time that the ledger has shown so far.
    pub(super) fn read(
        &mut self,
        line: u64,
        entry: &Entry,
        proof: Option<&Proof>,
        latest: Timestamp,
        selection: &Selection,
    ) -> Result<(), Fault> {
        let is_late = selection.has_ended(entry.at);
        if !is_late {
            self.count_late_approvals(line)?;
        }
        let Some(proof) = proof else {
            return Ok(());
        };
        self.approvals += 1;
        let named = selected_names(entry, selection);
        let has_reviewer = selection.reviewers().is_empty() || !named.is_empty();
        if !has_reviewer || !selection.is_for_selected_action(entry) || !selection.has_begun(latest)
        {
            return Ok(());
        }

        let Err(mut cause) = self.check(entry, proof, &named) else {
            if is_late {
                self.late_approvals += 1;
            } else {
                self.selected += 1;
            }
            return Ok(());
        };
        if !selection.has_begun(entry.at) {
            cause += &format!(
                ". It is dated before --since, but the ledger had already reached {}",
                time(latest)
            );
        }
        if is_late {
            self.first_late_fault.get_or_insert(Fault { line, cause });
            return Ok(());
        }
        Err(Fault { line, cause })
    }

    /// The entry at `line` is not dated after the period, so no approval before it is either.
    fn count_late_approvals(&mut self, line: u64) -> Result<(), Fault> {
        if let Some(mut fault) = self.first_late_fault.take() {
            fault.cause += &format!(". It is dated after --until, but line {line} is not");
            return Err(fault);
        }
        self.selected += std::mem::take(&mut self.late_approvals);
        Ok(())
    }

    fn check(&self, entry: &Entry, proof: &Proof, named: &[&str]) -> Result<(), String> {
        let id = entry.request_id.map(String::from).unwrap_or_default();
        let people = proof.people();
        if people.len() < self.people {
            let names: Vec<String> = people.into_iter().map(excerpt).collect();
            let signers = if names.is_empty() {
                "nobody".to_owned()
            } else {
                format!("only {}", names.join(" and "))
            };
            return Err(format!(
                "the approval of {id} must be signed by {} of the listed people, but {signers} signed it",
                self.people
            ));
        }
        for name in named {
            let mut signers = proof.signers.iter();
            if !signers.any(|signer| is_same_name(&signer.account, name)) {
                let name = excerpt(name);
                return Err(format!(
                    "the approval of {id} names {name}, who did not sign it"
                ));
            }
        }
        Ok(())
    }
}

/// Returns the names in an approval that `--reviewer` asks for.
fn selected_names<'a>(approval: &'a Entry, selection: &Selection) -> Vec<&'a str> {
    let wanted = selection.reviewers();
    let mut names = fields::reviewers(approval);
    names.retain(|name| wanted.iter().any(|wanted| is_same_name(wanted, name)));
    names
}
