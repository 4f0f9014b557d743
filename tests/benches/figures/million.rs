//! A store with a million ledger entries, against an empty one. `ENTRIES` sets another number.

use std::cell::RefCell;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use airlock_proto::request::State;
use airlock_tests::{ADD, Gate, collaborator};
use serde_json::json;

use crate::client::{Lines, raise_limits};
use crate::footprint::status_kib;
use crate::timing::{compare, target, timed};

pub fn run() {
    let entries = std::env::var("ENTRIES").map_or(1_000_000, |count| count.parse().unwrap());
    let gates = [filled(400), filled(entries)].map(RefCell::new);
    let both = |what: &str, rounds, round: &dyn Fn(usize) -> Duration| {
        let (small, large) = (format!("{what}, 400 entries"), format!("{what}, {entries}"));
        let medians = compare(
            rounds,
            &mut [(&small, &mut || round(0)), (&large, &mut || round(1))],
        );
        target(medians[1], medians[0].mul_f64(1.5));
    };
    both("start-up", 20, &|which| {
        let took = timed(|| gates[which].borrow_mut().serve());
        gates[which].borrow_mut().stop();
        took
    });
    gates.iter().for_each(|gate| gate.borrow_mut().serve());
    both("the console's first frame", 10, &|which| {
        let mut console = None;
        timed(|| {
            _ = console
                .insert(gates[which].borrow().console())
                .wait_for("Queue")
        })
    });
    let clients = gates
        .each_ref()
        .map(|gate| RefCell::new(Lines::connect(&mut gate.borrow().command("airlock-mcp"))));
    let ids = gates
        .each_ref()
        .map(|gate| gate.borrow().requester().list()[50].id);
    both("get", 500, &|which| {
        clients[which]
            .borrow_mut()
            .call("get_request", json!({"id": ids[which]}), "denied")
    });
    both("list", 200, &|which| {
        clients[which]
            .borrow_mut()
            .call("list_requests", json!({}), "denied")
    });
    both("create", 500, &|which| clients[which].borrow_mut().create());

    export_and_audit(&filled(entries / 10), entries / 10);
    export_and_audit(&gates[1].borrow(), entries);
}

fn export_and_audit(gate: &Gate, entries: u64) {
    let export = gate.folder().join("export.jsonl");
    let (mut trusted, mut airlock) = (gate.command("airlock-trusted"), gate.command("airlock"));
    watch(
        &format!("export, {entries}"),
        trusted.arg("export").stdout(File::create(&export).unwrap()),
    );
    airlock
        .arg("audit")
        .arg(export)
        .arg("--key")
        .arg(gate.key_file())
        .stdout(Stdio::null());
    watch(&format!("audit, {entries}"), &mut airlock);
}

/// With requests that a rule denied, of two entries each. It is filled in memory, where a sync costs nothing.
pub fn filled(entries: u64) -> Gate {
    let mut gate = Gate::empty();
    raise_limits(gate.config.rule("deny", ADD, "user = 'old-*'"));
    gate.init();
    let (private, memory) = (
        gate.home().join("private"),
        tempfile::tempdir_in("/dev/shm").unwrap(),
    );
    let (on_disk, in_memory) = (private.join("airlock.db"), memory.path().join("airlock.db"));
    fs::copy(&on_disk, &in_memory).unwrap();
    fs::remove_file(&on_disk).unwrap();
    std::os::unix::fs::symlink(&in_memory, &on_disk).unwrap();
    gate.serve();
    let mut agent = gate.requester();
    for n in 0..entries / 2 {
        assert_eq!(
            agent
                .create(ADD, collaborator(&format!("old-{n}")))
                .unwrap()
                .state,
            State::Denied
        );
    }
    drop(agent);
    gate.stop();
    // A daemon that has stopped may leave its last commits in the write-ahead log.
    rusqlite::Connection::open(&in_memory)
        .unwrap()
        .pragma_update(None, "journal_mode", "DELETE")
        .unwrap();
    fs::remove_file(&on_disk).unwrap();
    fs::copy(in_memory, &on_disk).unwrap();
    File::open(on_disk).unwrap().sync_all().unwrap();
    gate
}

fn watch(name: &str, command: &mut Command) {
    let (began, before, mut peak) = (Instant::now(), seconds_used_by_children(), 0);
    let mut child = command.spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(status_kib(child.id().cast_signed(), "VmHWM"));
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(child.wait().unwrap().success());
    let (took, megabytes) = (began.elapsed(), peak as f64 * 1024e-6);
    let cores = (seconds_used_by_children() - before) / took.as_secs_f64();
    println!(
        "  {name:32} {took:.1?} on {cores:.1} cores   at most {megabytes:.1} MB, of 50 allowed"
    );
}

/// `cutime` and `cstime`, which Linux gives in hundredths.
fn seconds_used_by_children() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
        .sum()
}
