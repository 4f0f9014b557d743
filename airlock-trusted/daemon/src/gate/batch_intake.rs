//! Takes in a batch: every step as a request of its own, or none.

use airlock_proto::batch::{BatchId, Step};
use airlock_proto::digest::{Digest, canonical_json};

use airlock_proto::limits::{BATCH_BYTES, BATCH_STEPS, MIB};
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::text::excerpt;
use serde_json::{Map, Value};

use super::intake::Draft;
use super::lineup::Clearance;
use super::quota::Share;
use super::repeats::identity;
use super::{Gate, Session};
use crate::actions::{BatchOptions, Preflight, Preparation, invalid};
use crate::config::Effect;
use crate::model::{Facts, StepOf};
use crate::policy::{Admitted, Settings};
use crate::store::Record;

/// A batch that a requester sent, with what has been looked up for it so far. Dropping it removes the copies that
/// were made for its steps.
pub struct AskedBatch {
    /// The id of its frame, and that frame's place on the connection.
    message: (u64, u64),
    steps: Vec<Step>,
    options: Map<String, Value>,
    preflights: Vec<Option<Preflight>>,
    /// Whether its steps have been counted against the agent's rate.
    is_counted: bool,
}

pub enum BatchIntake {
    /// The new batch, or the one that it repeats.
    Taken {
        id: BatchId,
        wait_seconds: Option<u32>,
    },
    /// Nothing is stored yet. Ask again with what these probes find, each for the step at its index.
    Prepare(Vec<(usize, Preparation)>),
}

impl AskedBatch {
    pub fn new(
        message: (u64, u64),
        steps: Vec<Step>,
        options: Map<String, Value>,
    ) -> Result<Self, Refusal> {
        if !BATCH_STEPS.contains(&steps.len()) {
            return Err(invalid(format!(
                "`steps` must have {} to {} steps, not {}; ask for one action with its own tool, and split a longer list",
                BATCH_STEPS.start(),
                BATCH_STEPS.end(),
                steps.len()
            )));
        }
        Ok(Self {
            message,
            preflights: steps.iter().map(|_| None).collect(),
            steps,
            options,
            is_counted: false,
        })
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn set_preflight(&mut self, index: usize, preflight: Preflight) {
        self.preflights[index] = Some(preflight);
    }

    /// Makes one step's refusal that of the whole batch.
    pub fn refuse(&self, index: usize, refusal: Refusal) -> Refusal {
        refusal.code.because(format!(
            "The batch is refused at step {} ({}). {}",
            index + 1,
            excerpt(&self.steps[index].action),
            refusal.message
        ))
    }
}

impl Gate {
    pub fn create_batch(
        &mut self,
        session: &Session,
        asked: &mut AskedBatch,
    ) -> Result<BatchIntake, Refusal> {
        let settings = self.settings.clone();
        let options = BatchOptions::read(&asked.options, &settings.registry).map_err(invalid)?;
        let mut admitted = Vec::new();
        let mut resolutions = Vec::new();
        for index in 0..asked.steps.len() {
            let (step, resolution) = admit_step(&settings, session, asked, index, &options)
                .map_err(|refusal| asked.refuse(index, refusal))?;
            admitted.push(step);
            resolutions.extend(resolution.map(|resolution| (index, resolution)));
        }
        check_size(&admitted)?;
        let shares = admitted
            .iter()
            .map(|step| Share::of(step.action.properties()));
        let share = shares.max().unwrap_or(Share::Routine);
        if !resolutions.is_empty() {
            self.count_steps(session, asked, share)?;
            return Ok(BatchIntake::Prepare(resolutions));
        }

        let taken = |id| BatchIntake::Taken {
            id,
            wait_seconds: options.wait_seconds,
        };
        let identities: Vec<Digest> = admitted
            .iter()
            .map(|step| identity(session, step))
            .collect();
        if let Some(id) = self.find_same_batch(session, &options, &identities)? {
            return Ok(taken(id));
        }
        let mut drafts = Vec::new();
        for (index, step) in admitted.into_iter().enumerate() {
            let preflight = asked.preflights[index].as_ref();
            let draft = self
                .draft_step(session, step, identities[index], preflight, &drafts)
                .map_err(|refusal| asked.refuse(index, refusal))?;
            drafts.push(draft);
        }
        self.check_pending_limit(&session.agent, drafts.len())?;
        self.count_steps(session, asked, share)?;

        let preparations = preparations(&settings, session, asked, &drafts, options.independent)?;
        if !preparations.is_empty() {
            return Ok(BatchIntake::Prepare(preparations));
        }
        self.store_batch(session, asked, &drafts, &options)
            .map(taken)
    }

    fn count_steps(
        &mut self,
        session: &Session,
        asked: &mut AskedBatch,
        share: Share,
    ) -> Result<(), Refusal> {
        if !asked.is_counted {
            self.count_writes(session, asked.steps.len(), share)?;
            asked.is_counted = true;
        }
        Ok(())
    }

    fn draft_step<'a>(
        &mut self,
        session: &Session,
        admitted: Admitted<'a>,
        identity: Digest,
        preflight: Option<&Preflight>,
        before: &[Draft<'_>],
    ) -> Result<Draft<'a>, Refusal> {
        if admitted.action.properties().read_only && admitted.ruling.effect == Effect::Allow {
            return Ok(self.draft(session, admitted, identity, None, false));
        }
        if let Some(twin) = before.iter().position(|draft| draft.identity == identity) {
            return Err(invalid(format!(
                "it is identical to step {}; leave one of them out",
                twin + 1
            )));
        }
        let past = self.find_earlier_of_step(identity)?;
        let needs_person = past.was_denied || preflight.is_some_and(Preflight::calls_for_review);
        Ok(self.draft(session, admitted, identity, past.attempted, needs_person))
    }

    /// Commits every step in one transaction. Those that need no review are then queued.
    fn store_batch(
        &mut self,
        session: &Session,
        asked: &mut AskedBatch,
        drafts: &[Draft<'_>],
        options: &BatchOptions,
    ) -> Result<BatchId, Refusal> {
        let batch = BatchId::random();
        let now = self.now();
        let mut records = Vec::new();
        let mut folders = Vec::new();
        for (index, draft) in drafts.iter().enumerate() {
            let step = StepOf {
                batch,
                number: index + 1,
                count: drafts.len(),
                independent: options.independent,
            };
            let mut facts = Facts {
                id: step.id(),
                step: Some(step),
                ..draft.facts(session, asked.message, now)
            };
            if let Some(Preflight::Prepared { prepared, files }) = asked.preflights[index].take() {
                facts.prepared = prepared;
                folders.extend(files);
            }
            records.push(Record::new(facts));
        }
        if let Some(first) = records.first_mut() {
            first.unsaved_key.clone_from(&options.idempotency_key);
        }
        self.store.save_all(&mut records)?;
        for folder in &mut folders {
            folder.disable_cleanup(true);
        }

        let allowed = records
            .iter()
            .zip(drafts)
            .filter(|(_, draft)| draft.admitted.ruling.effect == Effect::Allow)
            .map(|(record, _)| self.member(record, Clearance::Allowed));
        let allowed = allowed.collect();
        self.lineup.add(allowed);
        for record in &mut records {
            record.queued = self.lineup.queued(record.id());
            self.after_commit(record);
        }
        Ok(batch)
    }
}

/// Checks one step as a call of its own. It can be judged only once the resolution is done, if it comes with one.
fn admit_step<'a>(
    settings: &'a Settings,
    session: &Session,
    asked: &AskedBatch,
    index: usize,
    options: &BatchOptions,
) -> Result<(Admitted<'a>, Option<Preparation>), Refusal> {
    let agent = &session.agent;
    let step = &asked.steps[index];
    let sent = match settings.registry.action(&step.action) {
        Some(action) => action.with_batch_reason(&step.arguments, &options.reason),
        None => step.arguments.clone(),
    };
    let mut admitted = settings.admit(agent, &step.action, &sent)?;
    if !admitted.action.properties().outlives_session {
        return Err(invalid(
            "it is a local action, which can't be a step; call its own tool".to_owned(),
        ));
    }
    if admitted.options.idempotency_key.is_some() || admitted.options.ttl_seconds.is_some() {
        return Err(invalid(
            "`idempotency_key` and `ttl_seconds` are for the whole batch; put them beside `steps`"
                .to_owned(),
        ));
    }
    admitted.options.ttl_seconds = options.ttl_seconds;

    let preflight = asked.preflights[index].as_ref();
    let resolution = settings.resolve_with(agent, &mut admitted, preflight)?;
    if resolution.is_none() && admitted.ruling.effect == Effect::Deny {
        return Err(ErrorCode::NotPermitted.because(
            "No request was made: a rule of the owner's denies this step. Don't send it again. Tell the user if it is needed.",
        ));
    }
    Ok((admitted, resolution))
}

/// The answer holds every step's receipt, and has to fit one frame.
fn check_size(steps: &[Admitted<'_>]) -> Result<(), Refusal> {
    let bytes: usize = steps
        .iter()
        .map(|step| canonical_json(&step.arguments).len())
        .sum();
    if bytes <= BATCH_BYTES {
        return Ok(());
    }
    Err(ErrorCode::LimitReached.because(format!(
        "No request was made: the steps' arguments are over the limit of {} MiB for a batch. Split it.",
        BATCH_BYTES / MIB
    )))
}

/// What has still to be looked up. A step is looked at as things will stand once those before it have run.
fn preparations(
    settings: &Settings,
    session: &Session,
    asked: &AskedBatch,
    drafts: &[Draft<'_>],
    independent: bool,
) -> Result<Vec<(usize, Preparation)>, Refusal> {
    let place = settings.registry.place(&session.agent);
    let mut preparations = Vec::new();
    for (index, draft) in drafts.iter().enumerate() {
        let preflight = asked.preflights[index].as_ref();
        if preflight.is_some_and(Preflight::is_complete) {
            continue;
        }
        let mut preparation = draft
            .admitted
            .preparation(&place)
            .map_err(|problem| asked.refuse(index, invalid(problem)))?;
        let prerequisites = if independent { &[] } else { &drafts[..index] };
        for Draft { admitted, .. } in prerequisites {
            preparation = preparation.and_then(|preparation| {
                preparation.after(admitted.action, &admitted.arguments, &settings.registry)
            });
        }
        preparations.extend(preparation.map(|preparation| (index, preparation)));
    }
    Ok(preparations)
}
