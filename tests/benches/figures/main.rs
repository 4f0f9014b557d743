//! Measures the figures in `docs/performance.md`.
//!
//! `cargo bench -p airlock-tests -- WORD` runs the benchmarks whose name contains the word.

mod audit;
mod batch;
mod calls;
mod client;
mod crowd;
mod footprint;
mod million;
mod peer;
mod push;
mod servers;
mod timing;
mod tty_exec;

const BENCHMARKS: [(&str, fn()); 16] = [
    ("start", calls::start),
    ("create", calls::create),
    ("local_call", calls::local_call),
    ("decision", calls::decision),
    ("batch", batch::run),
    ("tty_exec", tty_exec::run),
    ("push_commit", push::one_commit),
    ("push_large", push::large_file),
    ("agents", crowd::agents),
    ("flood", crowd::flood),
    ("idle", footprint::idle),
    ("peer", peer::run),
    ("server_call", servers::call),
    ("servers_idle", servers::idle),
    ("audit", audit::run),
    ("million", million::run),
];

fn main() {
    if std::env::args().any(|argument| argument == peer::AS_UPSTREAM) {
        return peer::upstream();
    }
    let words: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let is_chosen = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));
    let chosen: Vec<_> = BENCHMARKS
        .iter()
        .filter(|(name, _)| is_chosen(name))
        .collect();
    assert!(
        !chosen.is_empty(),
        "no benchmark has such a name; choose from {:?}",
        BENCHMARKS.map(|(name, _)| name)
    );
    footprint::drop_programs_from_cache();
    for (name, run) in chosen {
        println!("\n{name}");
        run();
    }
}
