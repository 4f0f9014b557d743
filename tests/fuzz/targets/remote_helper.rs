//! A push is understood exactly as git wrote it, and a lease names its ref however git quoted it. An address gives
//! two plain names, and a refusal repeats no token and steers no terminal.
//!
//! Each line of the input is read as a line from git, as a ref's name and as an address.

#![no_main]

use airlock_mcp::shims::git_remote::{Address, Command, Setting, parse};
use airlock_proto::text::is_hidden;

const TOKEN: &str = "ghp_0123456789";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for line in input.split(|byte| *byte == b'\n') {
        check_line(line);
        if let Ok(text) = str::from_utf8(line) {
            check_lease(text);
            check_address(text);
        }
    }
});

fn check_line(line: &[u8]) {
    match parse(line) {
        Ok(Command::Push(refspec)) => {
            let force = if refspec.is_forced { "+" } else { "" };
            let source = refspec.source.unwrap_or_default();
            let destination = refspec.destination;
            assert!(!destination.is_empty() && !destination.contains(':'));
            let written = format!("push {force}{source}:{destination}");
            assert_eq!(written.as_bytes(), line);
        }
        Ok(_) => {}
        Err(message) => assert!(!message.contains(is_hidden), "{message:?}"),
    }
}

fn check_lease(name: &str) {
    let mut quoted = String::new();
    for byte in name.bytes() {
        match byte {
            b'"' => quoted += "\\\"",
            b'\\' | 0x80.. => quoted += &format!("\\{byte:03o}"),
            _ => quoted.push(byte.into()),
        }
    }
    let line = format!("option cas \"{quoted}:1f\"");
    let Ok(Command::Option(Setting::Lease(lease))) = parse(line.as_bytes()) else {
        panic!("{line:?} is not read as a lease");
    };
    assert_eq!(lease.name, name);
    assert_eq!(lease.expected.as_deref(), Some("1f"));
}

fn check_address(text: &str) {
    for address in [text.to_owned(), format!("https://me:{TOKEN}@{text}")] {
        match Address::parse(&address, "github.com") {
            Ok(Address { repo, url }) => {
                assert_eq!(repo.matches('/').count(), 1, "{repo:?}");
                assert!(!repo.contains(['?', '#', '%', ':', '@', ' ']), "{repo:?}");
                assert!(url.to_lowercase().contains("github.com"), "{url:?}");
            }
            Err(message) => {
                assert!(!message.contains(is_hidden), "{message:?}");
                let is_own_text = text.to_lowercase().contains(TOKEN);
                assert!(is_own_text || !message.contains(TOKEN), "{message:?}");
            }
        }
    }
}
