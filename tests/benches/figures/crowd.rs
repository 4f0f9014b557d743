//! Measures the daemon with many agents at once, and with one that misbehaves.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use airlock_proto::limits::MIB;
use airlock_tests::{ADD, Gate, Requester, collaborator};
use serde_json::json;

use crate::client::raise_limits;
use crate::timing::{compare, target, timed};

const AGENTS: usize = 32;
const REQUESTS: usize = 320;
const FLOOD_TIME: Duration = Duration::from_secs(3);

pub fn agents() {
    let gate = Gate::start_with(|config| {
        raise_limits(config);
        (0..AGENTS).for_each(|n| _ = config.agent(&format!("agent-{n}"), "actions = ['github.*']"));
    });
    let create = |agent: &mut Requester, count| {
        (0..count).for_each(|_| _ = agent.ask_to_add(&format!("u{}", unique())))
    };
    let mut one = gate.requester();
    let mut all: Vec<_> = (0..AGENTS)
        .map(|n| gate.requester_of(&format!("agent-{n}")))
        .collect();
    let mut together = || {
        timed(|| {
            thread::scope(|scope| {
                all.iter_mut()
                    .for_each(|agent| _ = scope.spawn(|| create(agent, REQUESTS / AGENTS)))
            })
        })
    };
    let mut alone = || timed(|| create(&mut one, REQUESTS));
    let medians = compare(
        10,
        &mut [
            ("320 requests from one agent", &mut alone),
            ("from 32 at once", &mut together),
        ],
    );
    target(medians[1], medians[0]);
}

pub fn unique() -> u64 {
    static COUNT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    COUNT.fetch_add(1, Ordering::Relaxed)
}

type Abuse = fn(&mut UnixStream) -> io::Result<()>;

/// The ways to misbehave. Each is repeated on many connections, none of which reads a reply.
const ABUSES: [(&str, Abuse); 5] = [
    ("floods requests", |stream| {
        let ask = json!({"create": {"action": ADD, "arguments": collaborator(&format!("u{}", unique()))}});
        stream.write_all(format!("{}\n", json!({"id": 1, "ask": ask})).as_bytes())
    }),
    ("says nothing", |_| Ok(())),
    ("asks for long lists", |stream| {
        stream.write_all(
            format!("{}\n", json!({"id": 1, "ask": {"list": {"limit": 100}}})).as_bytes(),
        )
    }),
    ("reads a large file", |stream| {
        let ask = json!({"create": {"action": "fs.read_file", "arguments": {"path": "large"}}});
        stream.write_all(format!("{}\n", json!({"id": 1, "ask": ask})).as_bytes())
    }),
    ("sends endless lines", |stream| {
        stream.write_all(&[b'x'; 65_536])
    }),
];

pub fn flood() {
    let worst = ABUSES
        .into_iter()
        .map(|(name, abuse)| longest_wait(name, abuse))
        .max()
        .unwrap();
    target(worst, Duration::from_millis(100));
}

/// Starts a new daemon each time, so that no limit was used up by an earlier measurement.
fn longest_wait(name: &str, abuse: Abuse) -> Duration {
    let gate = Gate::with_workspace("actions = ['github.*', 'fs.read_file']", |config| {
        config.agent("polite", "actions = ['github.*']");
    });
    gate.file("workspace/large", "x".repeat(MIB));
    let mut polite = gate.requester_of("polite");
    let mut reviewer = gate.reviewer();
    let socket = gate.socket("default");
    let id = polite.ask_to_add("bob");
    let stored = || gate.ledger().len();
    let is_over = AtomicBool::new(false);
    let before = stored();
    let mut longest = Duration::ZERO;
    let mut resident = 0;
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut streams = Vec::new();
            while !is_over.load(Ordering::Relaxed) {
                if streams.len() < 200 {
                    streams.extend(
                        UnixStream::connect(&socket)
                            .inspect(|new| new.set_nonblocking(true).unwrap()),
                    );
                }
                streams.retain_mut(|stream| {
                    abuse(stream)
                        .err()
                        .is_none_or(|error| error.kind() == io::ErrorKind::WouldBlock)
                });
                thread::yield_now();
            }
        });
        let began = Instant::now();
        while began.elapsed() < FLOOD_TIME {
            longest = longest
                .max(timed(|| _ = polite.get(id)))
                .max(timed(|| _ = reviewer.open(id)));
            resident = resident.max(gate.daemon().resident_bytes() / MIB);
        }
        is_over.store(true, Ordering::Relaxed);
    });
    let entries = stored() - before;
    println!(
        "  {name:32} others waited at most {longest:>9.2?}   at most {resident} MiB   {entries} new entries"
    );
    longest
}
