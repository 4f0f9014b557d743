//! Gives a check read-only access to GitHub. Anything that it can't be sure of ends as [`Unsure`].

use airlock_proto::cause::Remark;
use airlock_proto::request::Verdict;
use jiff::{SignedDuration, Timestamp};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Endpoint, Response};
use crate::actions::{EarlierEffect, Scope};
use crate::model::Finding;

/// How many pages of 100 items a check reads before it gives up.
const MAX_PAGES: u32 = 30;
/// GitHub's times are whole seconds, and its servers' clocks differ a little.
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(5);

/// Ends a check with the verdict `unknown`.
pub struct Unsure;

pub type Checked<T = Finding> = Result<T, Unsure>;

pub struct Reader<'a> {
    fetch: &'a mut dyn FnMut(Endpoint) -> Option<Response>,
    scope: Scope,
    skew: SignedDuration,
    /// A read-only login is not shown drafts, and may be another account than the one that wrote.
    pub is_writer: bool,
}

/// How something that was found compares with what was asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    Same,
    /// It may be ours, and have been edited since.
    Doubtful,
    Other,
}

impl<'a> Reader<'a> {
    pub fn new(
        fetch: &'a mut dyn FnMut(Endpoint) -> Option<Response>,
        scope: Scope,
        is_writer: bool,
    ) -> Self {
        Self {
            fetch,
            scope,
            skew: SignedDuration::ZERO,
            is_writer,
        }
    }

    /// The earliest time, on GitHub's clock, at which the first attempt can have had an effect.
    pub fn since(&self) -> Timestamp {
        self.scope
            .since
            .checked_add(self.skew - CLOCK_TOLERANCE)
            .unwrap_or(self.scope.since)
    }

    /// The number or id that the reply to the attempt gave.
    pub fn made(&self) -> Option<u64> {
        self.scope.made
    }

    /// Whether GitHub itself said, within the last minute, that it had done the write.
    pub fn was_just_accepted(&self) -> bool {
        self.scope.was_accepted && self.scope.lists_may_lag
    }

    /// Gives this finding, unless the attempt is so recent that GitHub may not show its effect yet. Whatever is
    /// concluded from a list that lacks the effect has to pass through here.
    pub fn once_lists_are_current(&self, finding: impl Into<Finding>) -> Finding {
        if self.scope.lists_may_lag {
            Finding::from(Verdict::Unknown).with_remark(Remark::NotSeenYet)
        } else {
            finding.into()
        }
    }

    /// The finding for an effect that a list does not show.
    pub fn not_listed(&self) -> Finding {
        self.once_lists_are_current(Verdict::Contradicted)
    }

    /// Looks for the object whose id the reply gave. It is this request's work however it was edited since.
    pub fn judge_made(&mut self, collection: Endpoint, id: u64) -> Checked {
        Ok(match self.get::<IgnoredAny>(collection.join(id))? {
            Some(_) => Finding::made(id),
            None => self.not_listed(),
        })
    }

    /// Returns `None` for a 404, and for the 410 of something that was deleted.
    pub fn get<T: DeserializeOwned>(&mut self, endpoint: Endpoint) -> Checked<Option<T>> {
        match self.fetch(endpoint)? {
            Response {
                status: 200, body, ..
            } => parse(&body).map(Some),
            Response {
                status: 404 | 410, ..
            } => Ok(None),
            _ => Err(Unsure),
        }
    }

    /// The commit that a branch is at, if it exists.
    pub fn branch_head(&mut self, repo: Endpoint, branch: &str) -> Checked<Option<String>> {
        self.ref_object(repo, &format!("refs/heads/{branch}"))
    }

    /// The object that a ref points to, if it exists. `name` starts with `refs/`.
    pub fn ref_object(&mut self, repo: Endpoint, name: &str) -> Checked<Option<String>> {
        let below_refs = name.strip_prefix("refs/").ok_or(Unsure)?;
        let endpoint = repo.join("git").join("ref").join_ref(below_refs);
        let Some(found) = self.get::<serde_json::Value>(endpoint)? else {
            return Ok(None);
        };
        if found["ref"] != name {
            return Err(Unsure);
        }
        let object = found["object"]["sha"].as_str().ok_or(Unsure)?;
        Ok(Some(object.to_owned()))
    }

    /// Asks an endpoint that answers 204 for yes and 404 for no.
    pub fn holds(&mut self, endpoint: Endpoint) -> Checked<bool> {
        match self.fetch(endpoint)?.status {
            204 => Ok(true),
            404 => Ok(false),
            _ => Err(Unsure),
        }
    }

    /// Fetches every item of a list. Pages are requested by number, so that a reply can't choose the next URL.
    pub fn all<T: DeserializeOwned>(&mut self, list: &Endpoint) -> Checked<Vec<T>> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let response = self.fetch(list.clone().query("per_page", 100).query("page", page))?;
            if response.status != 200 {
                return Err(Unsure);
            }
            items.extend(parse::<Vec<T>>(&response.body)?);
            if !response.has_next_page {
                return Ok(items);
            }
        }
        Err(Unsure)
    }

    /// Decides whether this request created one of the new items, given each item's id and likeness.
    pub fn judge_created(&self, new: impl IntoIterator<Item = (u64, Likeness)>) -> Finding {
        let floor = if let EarlierEffect::Made(id) = self.scope.earlier_effect {
            id
        } else {
            0
        };
        let mut new: Vec<_> = new
            .into_iter()
            .filter(|&(id, likeness)| id > floor && likeness != Likeness::Other)
            .collect();
        new.sort_by_key(|(id, _)| *id);
        // Nothing tells this request's work from that of any number of unverified ones.
        match new.iter().find(|(_, likeness)| {
            *likeness == Likeness::Same && self.scope.earlier_effect != EarlierEffect::Unverified
        }) {
            Some(&(id, _)) => Finding::made(id),
            None if new.is_empty() => self.not_listed(),
            None => self.once_lists_are_current(Verdict::Unknown),
        }
    }

    /// Like [`Self::judge_created`], for text that somebody else may have posted too.
    pub fn judge_posted(&mut self, new: Vec<(u64, Likeness, Option<&User>)>) -> Checked {
        let has_match = new
            .iter()
            .any(|(_, likeness, _)| *likeness == Likeness::Same);
        let writer = if has_match { self.writer()? } else { None };
        let mut compared = Vec::new();
        for (id, mut likeness, author) in new {
            let is_by_someone_else = writer
                .as_ref()
                .is_some_and(|writer| !author.is_some_and(|by| by.is(&writer.login)));
            // It may still be ours, because the login may have changed since the attempt.
            if is_by_someone_else && likeness == Likeness::Same {
                likeness = Likeness::Doubtful;
            }
            compared.push((id, likeness));
        }
        Ok(self.judge_created(compared))
    }

    /// Returns the account that made the write, if this login can tell. A GitHub App has no account.
    pub fn writer(&mut self) -> Checked<Option<User>> {
        if !self.is_writer {
            return Ok(None);
        }
        let response = self.fetch(Endpoint::root("user"))?;
        match response.status {
            200 => parse(&response.body).map(Some),
            _ if response.is_from_app_token() => Ok(None),
            _ => Err(Unsure),
        }
    }

    fn fetch(&mut self, endpoint: Endpoint) -> Checked<Response> {
        let response = (self.fetch)(endpoint).ok_or(Unsure)?;
        self.skew = response.skew.unwrap_or(self.skew);
        Ok(response)
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Checked<T> {
    serde_json::from_slice(body).map_err(|_| Unsure)
}

/// GitHub trims text and may change its line ends.
pub fn same_text(sent: Option<&str>, found: Option<&str>) -> bool {
    sent.unwrap_or_default()
        .trim()
        .lines()
        .eq(found.unwrap_or_default().trim().lines())
}

/// Whether text may read back changed, since `gh` rewrites control characters and their escapes.
pub fn may_be_rewritten(sent: &str) -> bool {
    sent.contains(|c: char| c.is_control() && !"\r\n\t".contains(c)) || sent.contains("\\u00")
}

/// Whether both have the same names, in any order and letter case.
pub fn same_names<'a>(sent: &[String], found: impl IntoIterator<Item = &'a str>) -> bool {
    let found: std::collections::BTreeSet<String> =
        found.into_iter().map(str::to_lowercase).collect();
    found == sent.iter().map(|name| name.to_lowercase()).collect()
}

#[derive(serde::Deserialize)]
pub struct User {
    pub login: String,
}

impl User {
    pub fn is(&self, login: &str) -> bool {
        self.login.eq_ignore_ascii_case(login)
    }
}
