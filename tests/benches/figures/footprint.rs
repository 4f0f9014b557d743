//! Measures memory use, and how often an idle process wakes up.

use std::time::Duration;
use std::{fs, thread};

use airlock_tests::{Gate, binary};
use rustix::fs::{Advice, fadvise};

use crate::client::Lines;

/// Has the programs read from the disk, as after a boot. Linux maps up to 2 MB more of one that was just linked.
pub fn drop_programs_from_cache() {
    for name in ["airlock-mcp", "airlock-trusted"] {
        let program = fs::File::open(binary(name)).unwrap();
        program.sync_all().unwrap();
        fadvise(&program, 0, None, Advice::DontNeed).unwrap();
    }
}

pub fn idle() {
    let gate = Gate::start();
    let _logins = [gate.reviewer(), gate.reviewer()];
    let mut mcp = Lines::connect(&mut gate.command("airlock-mcp"));
    mcp.call("get_status", serde_json::json!({}), r#""daemon":"up""#);
    let both = [
        gate.daemon().pid().as_raw_pid(),
        mcp.child.id().cast_signed(),
    ];
    // Threads that were started for the logins end after ten seconds.
    thread::sleep(Duration::from_secs(12));
    let before = both.map(switches);
    thread::sleep(Duration::from_secs(10));
    for ((name, pid), before) in ["serve", "airlock-mcp"].into_iter().zip(both).zip(before) {
        println!(
            "  {name:32} {:>5.1} MB   {} wake-ups in 10 s",
            megabytes(pid),
            switches(pid) - before
        );
    }
    println!(
        "  together: {:.1} MB",
        both.map(megabytes).iter().sum::<f64>()
    );
}

pub fn megabytes(pid: i32) -> f64 {
    status_kib(pid, "VmRSS") as f64 * 1024e-6
}

pub fn status_kib(pid: i32, name: &str) -> u64 {
    field(
        &fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default(),
        name,
    )
}

fn switches(pid: i32) -> u64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    threads
        .map(|thread| {
            field(
                &fs::read_to_string(thread.unwrap().path().join("status")).unwrap(),
                "voluntary_ctxt_switches",
            )
        })
        .sum()
}

/// Returns zero for a process that has ended.
fn field(status: &str, name: &str) -> u64 {
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    line.and_then(|line| line.split_whitespace().next()?.parse().ok())
        .unwrap_or(0)
}
