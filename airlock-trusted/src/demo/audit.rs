//! Ends the demo by showing the ledger and auditing it twice: whole, and with one line removed.

use std::fs;
use std::path::Path;
use std::process::Command;

use airlock_daemon::admin;
use airlock_daemon::home::Home;
use airlock_proto::home::{DEFAULT_AGENT, PUBLIC_KEY_FILE};
use airlock_proto::ledger::{Entry, Envelope, PublicKey};
use airlock_proto::table::table;
use airlock_proto::text::safe;
use airlock_review::layout::wrap;

use super::{Result, say};

const LEDGER_FILE: &str = "ledger.jsonl";

pub fn show(airlock: &Path, home: &Home, folder: &Path) -> Result {
    let mut export = Vec::new();
    admin::export(home, &mut export)?;
    let mut lines: Vec<&str> = str::from_utf8(&export)?.lines().collect();
    fs::copy(
        home.agent_dir(DEFAULT_AGENT).join(PUBLIC_KEY_FILE),
        folder.join(PUBLIC_KEY_FILE),
    )?;
    let key = PublicKey::from_pem(&fs::read_to_string(folder.join(PUBLIC_KEY_FILE))?)?;

    let open = |line: &&str| Ok(serde_json::from_str::<Envelope>(line)?.open(&key)?.0);
    let entries = lines.iter().map(open).collect::<Result<Vec<_>>>()?;
    say("\nEach step left a signed receipt in the ledger:")?;
    let receipts = entries.iter().filter(|entry| entry.state().is_some());
    for line in table(["LINE", "RECEIPT", "SOURCE", "REVIEWER"], receipts.map(row)).lines() {
        say(format!("  {line}"))?;
    }

    say(format!(
        "\n$ airlock audit {LEDGER_FILE} --key {PUBLIC_KEY_FILE}"
    ))?;
    if !audit(airlock, folder, &lines)? {
        return Err("the demo's ledger failed its audit. Check that all three programs come from one build.".into());
    }
    let Some(last) = entries.iter().rposition(|entry| entry.state().is_some()) else {
        return Ok(());
    };
    lines.remove(last);
    say(format!("\nThe same, after taking line {} out:", last + 1))?;
    audit(airlock, folder, &lines).map(drop)
}

fn row(entry: &Entry) -> [String; 4] {
    [
        entry.seq.unwrap_or_default().to_string(),
        entry.kind.clone(),
        entry
            .source
            .map(|source| source.to_string())
            .unwrap_or_default(),
        entry.reviewer.clone().unwrap_or_default(),
    ]
}

/// Prints the verdict, and returns whether the ledger passed.
fn audit(airlock: &Path, folder: &Path, lines: &[&str]) -> Result<bool> {
    fs::write(folder.join(LEDGER_FILE), lines.join("\n") + "\n")?;
    let output = Command::new(airlock)
        .args(["audit", LEDGER_FILE, "--key", PUBLIC_KEY_FILE])
        .current_dir(folder)
        .output()?;
    let verdict = safe(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim());
    for line in wrap::words(&verdict, 76) {
        say(format!("  {line}"))?;
    }
    Ok(output.status.success())
}
