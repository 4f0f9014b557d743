//! Only a status, or a line of git's own, ever shows that nothing was done. No text from a server does, and none is
//! passed on as the name of a field.
//!
//! The input is what `gh api --include` printed, and is also read as what `git push` printed.

#![no_main]

use airlock_daemon::actions::github::Response;
use airlock_daemon::actions::github::push::cause_of_failure;
use airlock_proto::cause::Cause;

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    check_reply(output);
    check_push(output);
});

fn check_reply(output: &[u8]) {
    let Some(response) = Response::parse(output) else {
        return;
    };
    let was_refused = matches!(response.status, 301..=303 | 307 | 308 | 400..500);
    assert_eq!(response.cause().shows_nothing_was_done(), was_refused);

    let params = ["tag", "labels", "event"].map(str::to_owned);
    if let Some(field) = response.field_at_fault(&params) {
        assert!(params.contains(&field), "{field:?}");
    }
    if response.id_at("/number").is_some() {
        assert!((200..300).contains(&response.status));
    }
}

fn check_push(output: &[u8]) {
    let lines = || output.split_inclusive(|byte| *byte == b'\n');
    let from_server = lines().flat_map(|line| [b"remote: ", line].concat());
    let from_server: Vec<u8> = from_server.collect();
    assert_eq!(cause_of_failure(&from_server), (Cause::NoReply, None));

    let (cause, _) = cause_of_failure(output);
    let is_gits_own = |line: &&[u8]| !line.starts_with(b"remote:");
    let own_lines: Vec<u8> = lines().filter(is_gits_own).flatten().copied().collect();
    if cause.shows_nothing_was_done() {
        let (without_server, _) = cause_of_failure(&own_lines);
        assert!(without_server.shows_nothing_was_done(), "{cause}");
    }
}
