//! Keeps one process for each server that is in use. A server that is not running has no task and no timer.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use airlock_proto::cause::Cause;
use airlock_proto::digest::Digest;
use airlock_proto::reviewer::AttemptCode;
use tokio_util::sync::CancellationToken;

use super::ServerError;
use super::connection::Connection;
use super::process::Launch;
use crate::actions::Registry;
use crate::actions::servers::Server;
use crate::model::{Outcome, Plan, ToolCall};

/// A server's list is fetched again before a call once it is this old, since not every server announces a change.
const LIST_LIFETIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Pool {
    slots: Mutex<BTreeMap<String, Arc<Slot>>>,
    has_news: AtomicBool,
}

#[derive(Default)]
struct Slot {
    /// This is held while the server is started or its tools are listed, and never during a call.
    preparing: tokio::sync::Mutex<Option<ToolList>>,
    /// The latest process, and the token that is cancelled when it is gone.
    latest: Mutex<Option<(Weak<Running>, CancellationToken)>>,
    untrusted: Mutex<Untrusted>,
}

/// The process lives for as long as a call or [`keep_until_idle`] holds this.
struct Running {
    connection: Connection,
    launch: Launch,
    last_used: Mutex<Instant>,
    /// Once this is cancelled, it gets no new call.
    retired: CancellationToken,
}

struct ToolList {
    digests: BTreeMap<String, Digest>,
    fetched_at: Instant,
    /// How many changes the server had announced before it was asked.
    changes: u64,
}

/// The tools that were last seen to be new or changed, and the pin that they were compared with.
#[derive(Default, PartialEq)]
struct Untrusted {
    tools: Vec<String>,
    pin: Option<Digest>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    pub(in crate::exec) async fn call(
        &self,
        plan: Plan,
        call: ToolCall,
        registry: &Registry,
        stop: &CancellationToken,
    ) -> Outcome {
        let timeout = Duration::from_secs(plan.command.timeout_seconds.into());
        let server = call.server.clone();
        let running = match stop
            .run_until_cancelled(self.prepare(plan, &call, registry))
            .await
        {
            Some(Ok(Some(running))) => running,
            Some(Ok(None)) => {
                return Outcome::failed_because(AttemptCode::SpawnFailed, Cause::ToolChanged);
            }
            Some(Err(error)) => {
                tracing::warn!("no call was sent to the server {server}. {error}");
                return Outcome::failed_because(AttemptCode::SpawnFailed, Cause::ServerNotStarted);
            }
            None => return Outcome::failed(AttemptCode::SpawnFailed),
        };
        let answered = stop
            .run_until_cancelled(running.connection.call(call, timeout))
            .await;
        *lock(&running.last_used) = Instant::now();
        match answered {
            Some(Ok(answer)) => Outcome::answered(answer),
            Some(Err(error)) => {
                tracing::warn!("a call to the server {server} got no answer. {error}");
                // It may be stuck, or still at work on this call. It ends once its other calls have.
                running.retired.cancel();
                let code = if error == ServerError::TimedOut {
                    AttemptCode::Timeout
                } else {
                    AttemptCode::Interrupted
                };
                Outcome::failed_because(code, error.cause())
            }
            None => Outcome::failed(AttemptCode::Cancelled),
        }
    }

    /// Ends each server that was removed or would now be started otherwise, once its calls are done.
    pub fn retire_outdated(&self, registry: &Registry) {
        for slot in lock(&self.slots).values() {
            if let Some(running) = slot.running()
                && !running.launch.fits(registry)
            {
                running.retired.cancel();
            }
        }
    }

    /// Names the server's tools that were new or changed when it last listed them, unless it has been trusted since.
    pub fn untrusted_tools(&self, server: &Server) -> Vec<String> {
        let Some(slot) = lock(&self.slots).get(&server.name).cloned() else {
            return Vec::new();
        };
        let untrusted = lock(&slot.untrusted);
        if untrusted.tools.is_empty() || untrusted.pin != Some(Digest::of_json(&server.pin)) {
            return Vec::new();
        }
        untrusted
            .tools
            .iter()
            .filter(|tool| server.offers(tool))
            .cloned()
            .collect()
    }

    /// Whether [`Self::untrusted_tools`] has changed for any server since this was last asked.
    pub fn take_news(&self) -> bool {
        self.has_news.swap(false, Ordering::Relaxed)
    }

    /// Gives the server, ready for the call, or `None` if the tool is no longer the pinned one.
    async fn prepare(
        &self,
        plan: Plan,
        call: &ToolCall,
        registry: &Registry,
    ) -> Result<Option<Arc<Running>>, ServerError> {
        let server = registry
            .server(&call.server)
            .ok_or_else(|| ServerError::NotStarted("it was removed".to_owned()))?;
        let launch = Launch::of(&server.name, plan, registry)?;
        let slot = lock(&self.slots)
            .entry(server.name.clone())
            .or_default()
            .clone();
        let timeout = launch.timeout();
        let ready = async {
            let mut list = slot.preparing.lock().await;
            let running = match slot.usable(&launch) {
                Some(running) => running,
                None => {
                    *list = None;
                    slot.start(launch, server, registry).await?
                }
            };
            let changes = running
                .connection
                .observed
                .list_changes
                .load(Ordering::Relaxed);
            list.take_if(|list| {
                list.changes != changes || list.fetched_at.elapsed() > LIST_LIFETIME
            });
            if list.is_none() {
                let digests = running.tool_digests().await?;
                self.note_untrusted(&slot, server, &digests);
                *list = Some(ToolList {
                    digests,
                    fetched_at: Instant::now(),
                    changes,
                });
            }
            let is_as_pinned =
                list.as_ref().and_then(|list| list.digests.get(&call.tool)) == Some(&call.pinned);
            Ok(is_as_pinned.then_some(running))
        };
        tokio::time::timeout(timeout, ready)
            .await
            .unwrap_or(Err(ServerError::TimedOut))
    }

    fn note_untrusted(&self, slot: &Slot, server: &Server, listed: &BTreeMap<String, Digest>) {
        let tools: Vec<String> = server
            .untrusted_among(listed)
            .into_iter()
            .map(str::to_owned)
            .collect();
        let pin = (!tools.is_empty()).then(|| Digest::of_json(&server.pin));
        let now = Untrusted { tools, pin };
        let mut known = lock(&slot.untrusted);
        if *known != now {
            *known = now;
            self.has_news.store(true, Ordering::Relaxed);
        }
    }
}

impl Slot {
    fn running(&self) -> Option<Arc<Running>> {
        lock(&self.latest).as_ref()?.0.upgrade()
    }

    fn usable(&self, launch: &Launch) -> Option<Arc<Running>> {
        let running = self.running()?;
        if running.launch != *launch || running.connection.observed.ended.is_cancelled() {
            running.retired.cancel();
        }
        (!running.retired.is_cancelled()).then_some(running)
    }

    /// Waits for the previous process to end first, since two might share a file or a port.
    async fn start(
        &self,
        launch: Launch,
        server: &Server,
        registry: &Registry,
    ) -> Result<Arc<Running>, ServerError> {
        let previous = lock(&self.latest).as_ref().map(|(_, gone)| gone.clone());
        if let Some(gone) = previous {
            gone.cancelled().await;
        }
        let running = Arc::new(Running {
            connection: Connection::open(&launch, registry, None).await?,
            launch,
            last_used: Instant::now().into(),
            retired: CancellationToken::new(),
        });
        *lock(&self.latest) = Some((
            Arc::downgrade(&running),
            running.connection.process.gone.clone(),
        ));
        tokio::spawn(keep_until_idle(running.clone(), server.idle_time));
        Ok(running)
    }
}

impl Running {
    /// A server that fails to list its tools, or doesn't in time, is retired.
    async fn tool_digests(&self) -> Result<BTreeMap<String, Digest>, ServerError> {
        let retire = self.retired.clone().drop_guard();
        let mut digests = BTreeMap::new();
        for tool in self.connection.list_tools().await? {
            let digest = tool.digest();
            // A name that is listed twice must match no pin, since either of the two might run.
            digests
                .entry(tool.name)
                .and_modify(|first| *first = Digest::of_json(&[*first, digest]))
                .or_insert(digest);
        }
        retire.disarm();
        Ok(digests)
    }
}

async fn keep_until_idle(running: Arc<Running>, idle_time: Duration) {
    let mut wait = idle_time;
    loop {
        tokio::select! {
            () = tokio::time::sleep(wait) => {
                let is_in_use = Arc::strong_count(&running) > 1;
                match idle_time.checked_sub(lock(&running.last_used).elapsed()) {
                    Some(rest) => wait = rest,
                    None if is_in_use => wait = idle_time,
                    None => break,
                }
            }
            () = running.retired.cancelled() => break,
            () = running.connection.observed.ended.cancelled() => break,
        }
    }
    running.retired.cancel();
}
