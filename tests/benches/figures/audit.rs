//! Compares `airlock audit` with the signature checks that it can't do without.

use std::fs;
use std::process::Stdio;

use airlock_proto::ledger::{parallel, signed_bytes};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ed25519_dalek::pkcs8::DecodePublicKey;
use ed25519_dalek::{Signature, VerifyingKey};
use serde_json::Value;

use crate::million::filled;
use crate::timing::{compare_after, target, timed};

const ENTRIES: u64 = 20_000;

pub fn run() {
    let gate = filled(ENTRIES);
    let export = gate.export();
    let file = gate.file("export.jsonl", &export);
    let pem = fs::read_to_string(gate.key_file()).unwrap();
    let key = VerifyingKey::from_public_key_pem(&pem).unwrap();
    let signed: Vec<_> = export.lines().map(message_and_signature).collect();

    let mut signatures_alone = || {
        timed(|| {
            parallel::on_all_cores(&signed, |(message, signature)| {
                key.verify_strict(message, signature).unwrap();
            });
        })
    };
    let mut audit = || {
        let mut airlock = gate.command("airlock");
        airlock.args(["audit", &file, "--key"]).arg(gate.key_file());
        airlock.stdout(Stdio::null());
        timed(|| assert!(airlock.status().unwrap().success()))
    };
    let medians = compare_after(
        1,
        9,
        &mut [
            ("the signatures alone", &mut signatures_alone),
            ("airlock audit", &mut audit),
        ],
    );
    target(medians[1], medians[0].mul_f64(1.2));
}

fn message_and_signature(line: &str) -> (Vec<u8>, Signature) {
    let envelope: Value = serde_json::from_str(line).unwrap();
    let decode = |text: &Value| STANDARD.decode(text.as_str().unwrap()).unwrap();
    let signature = Signature::from_slice(&decode(&envelope["signatures"][0]["sig"])).unwrap();
    (signed_bytes(&decode(&envelope["payload"])), signature)
}
