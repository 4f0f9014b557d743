//! Takes in a new request, and applies the limits and the rules to it.

use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::{RequestId, State, digest_input};
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::quota::Share;
use super::repeats::{Earlier, identity};
use super::{Gate, Session};
use crate::actions::local::secret_digest;
use crate::actions::{Preflight, Preparation, Properties, invalid};
use crate::config::Effect;
use crate::model::{Automatic, Facts, Output, Prepared};
use crate::os::later;
use crate::policy::Admitted;
use crate::store::{Authority, Permit, Record};

const DEFAULT_TTL_SECONDS: u32 = 24 * 3600;
/// The default for a request that ends with its session.
const SESSION_TTL_SECONDS: u32 = 600;

/// What a requester sent.
pub struct Asked {
    /// The id of its frame, and that frame's place on the connection.
    pub message: (u64, u64),
    pub action: String,
    pub sent: Map<String, Value>,
    /// Whether the caller can wait for a person.
    pub can_wait: bool,
}

pub enum Intake {
    /// There is a permit if nobody has to be asked.
    Taken(Created, Option<Permit>),
    /// Nothing is stored yet. Ask again with what this probe finds.
    Prepare(Preparation),
}

/// The new request, or the one that it repeats.
pub struct Created {
    pub id: RequestId,
    pub wait_seconds: Option<u32>,
    pub properties: Properties,
}

/// A call that is to become a request, and who decides it.
pub(super) struct Draft<'a> {
    pub admitted: Admitted<'a>,
    pub identity: Digest,
    /// An identical request that was attempted lately.
    earlier: Option<RequestId>,
    /// The rule or the bypass that decides it, unless a person does.
    by: Automatic,
}

impl Gate {
    pub fn create(
        &mut self,
        session: &Session,
        asked: &Asked,
        preflight: Option<Preflight>,
    ) -> Result<Intake, Refusal> {
        let settings = self.settings.clone();
        let mut admitted = settings.admit(&session.agent, &asked.action, &asked.sent)?;
        let share = Share::of(admitted.action.properties());
        if let Some(resolution) =
            settings.resolve_with(&session.agent, &mut admitted, preflight.as_ref())?
        {
            self.count_write(session, share)?;
            return Ok(Intake::Prepare(resolution));
        }
        let wait_seconds = admitted.options.wait_seconds;
        let properties = admitted.action.properties();
        let created = |id| Created {
            id,
            wait_seconds,
            properties,
        };

        let identity = identity(session, &admitted);
        let earlier = match self.find_earlier(session, &admitted, identity, asked.can_wait)? {
            Earlier::Answers(id) => return Ok(Intake::Taken(created(id), None)),
            Earlier::WasAttempted(id) => Some(id),
            Earlier::None => None,
        };
        let needs_person = preflight.as_ref().is_some_and(Preflight::calls_for_review);
        let draft = self.draft(session, admitted, identity, earlier, needs_person);
        self.check_room(session, &draft.admitted, asked.can_wait)?;
        if preflight.is_none() {
            self.count_write(session, share)?;
        }
        let place = settings.registry.place(&session.agent);
        if !preflight.as_ref().is_some_and(Preflight::is_complete)
            && let Some(preparation) = draft.admitted.preparation(&place).map_err(invalid)?
        {
            return Ok(Intake::Prepare(preparation));
        }

        let facts = draft.facts(session, asked.message, self.now());
        let id = facts.id;
        let permit = self
            .store_new(session, facts, draft.admitted, preflight, &draft.by)
            .inspect_err(|_| self.memory.forget(id))?;
        Ok(Intake::Taken(created(id), permit))
    }

    /// A repeat of an `earlier` attempt goes to a person whatever allows it, as one does that `needs_person`.
    pub(super) fn draft<'a>(
        &self,
        session: &Session,
        mut admitted: Admitted<'a>,
        identity: Digest,
        earlier: Option<RequestId>,
        needs_person: bool,
    ) -> Draft<'a> {
        let Admitted {
            action,
            arguments,
            ruling,
            ..
        } = &mut admitted;
        let mut by = Automatic::by_rule(ruling.rule.clone());
        if earlier.is_some() || needs_person {
            ruling.effect = ruling.effect.max(Effect::Review);
        } else if ruling.effect == Effect::Review
            && let Some(bypass) = self.bypasses.covering(
                &self.settings.policy,
                &session.agent,
                action,
                arguments,
                &*self.clock,
            )
        {
            ruling.effect = Effect::Allow;
            by = bypass;
        }
        Draft {
            admitted,
            identity,
            earlier,
            by,
        }
    }

    fn check_room(
        &self,
        session: &Session,
        admitted: &Admitted<'_>,
        can_wait: bool,
    ) -> Result<(), Refusal> {
        match admitted.ruling.effect {
            Effect::Review if can_wait => self.check_pending_limit(&session.agent, 1),
            Effect::Review => Err(ErrorCode::NotPermitted.because(
                "This needs a reviewer's approval, which this call can't wait for. Ask with the tool instead.",
            )),
            Effect::Allow => self.check_running_limit(&session.agent, admitted.action),
            Effect::Deny => Ok(()),
        }
    }

    /// Keeps what the preflight found with the request, and commits it.
    fn store_new(
        &mut self,
        session: &Session,
        mut facts: Facts,
        admitted: Admitted<'_>,
        preflight: Option<Preflight>,
        by: &Automatic,
    ) -> Result<Option<Permit>, Refusal> {
        let mut prepared_files = None;
        let mut snapshot = None;
        let mut failure = None;
        match preflight {
            Some(Preflight::Prepared { prepared, files }) => {
                facts.prepared = prepared;
                prepared_files = files;
            }
            Some(Preflight::Snapshot(found)) => snapshot = Some(found),
            Some(Preflight::WouldFail(output)) => failure = Some(output),
            Some(Preflight::Resolved(_)) | None => {}
        }
        let properties = admitted.action.properties();
        if let Some(obstacle) = self.screen_obstacle(properties, facts.id) {
            return Err(ErrorCode::NotPermitted.because(obstacle));
        }
        if !properties.outlives_session {
            self.memory
                .hold(facts.id, session, properties, admitted.arguments, snapshot)?;
        }
        let mut record = Record::new(facts);
        record.unsaved_key = admitted.options.idempotency_key;
        let permit = self.commit_new(session, &mut record, admitted.ruling.effect, failure, by)?;
        if let Some(files) = &mut prepared_files {
            files.disable_cleanup(!record.state().is_final());
        }
        Ok(permit)
    }

    /// Commits a request together with a rule's or a bypass's decision on it.
    /// One that is allowed, but can't run as things stand, waits for a person.
    fn commit_new(
        &mut self,
        session: &Session,
        record: &mut Record,
        effect: Effect,
        failure: Option<Output>,
        by: &Automatic,
    ) -> Result<Option<Permit>, Refusal> {
        match effect {
            Effect::Deny => {
                self.write_pending_entries()?;
                record.end(State::Denied, by.actor(), None, self.now())?;
            }
            _ if let Some(output) = failure => {
                let end = self.keep_output(Some(session), record.id(), output);
                record.end_with_result(end, self.now())?;
            }
            Effect::Allow if let Ok(plan) = self.current_plan(record) => {
                let authority = Authority::Automatic(by.clone());
                return Ok(Some(self.permit(record, plan, authority, false)?));
            }
            Effect::Allow | Effect::Review => self.check_pending_limit(&session.agent, 1)?,
        }
        self.save(record)?;
        Ok(None)
    }
}

impl Draft<'_> {
    pub fn facts(&self, session: &Session, message: (u64, u64), now: Timestamp) -> Facts {
        let Admitted {
            action,
            arguments,
            options,
            ..
        } = &self.admitted;
        let properties = action.properties();
        let subject = digest_input(&action.name, action.version, arguments);
        let (digest, arguments) = if properties.stores_arguments {
            (Digest::of_json(&subject), arguments.clone())
        } else {
            (secret_digest(&subject), action.preview(arguments))
        };
        let default_ttl = if properties.outlives_session {
            DEFAULT_TTL_SECONDS
        } else {
            SESSION_TTL_SECONDS
        };
        let ttl = Duration::from_secs(options.ttl_seconds.unwrap_or(default_ttl).into());
        Facts {
            id: RequestId::random(),
            agent: session.agent.to_string(),
            action: action.name.clone(),
            version: action.version,
            digest,
            identity: self.identity,
            summary: self.admitted.description.summary.clone(),
            arguments,
            reason: options.reason.clone(),
            message,
            created_at: now,
            expires_at: later(now, ttl),
            earlier: self.earlier,
            prepared: Prepared::Nothing,
            session: (!properties.outlives_session).then(|| session.id.clone()),
            step: None,
            requirements: self.admitted.ruling.requirements.clone(),
            marks: properties.marks(),
        }
    }
}
