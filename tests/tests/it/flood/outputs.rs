//! An agent whose own action prints far more than is kept, again and again.

use airlock_proto::limits::{AGENT_BUFFER_BYTES, MIB};
use airlock_proto::message::Ask;
use airlock_proto::request::{RequestId, RequestView};
use airlock_tests::{Gate, Requester};
use serde_json::json;

use super::CONNECTIONS;
use crate::own_answers::{READS, serving_script};

/// What is kept of one agent's outputs.
const KEPT_MIB: usize = 16;

fn printer() -> Gate {
    serving_script(READS, "head -c $1 /dev/zero | tr -c x x")
}

fn print(agent: &mut Requester, bytes: usize) -> RequestId {
    let arguments = json!({"word": bytes.to_string()});
    let id = agent.create("own.run", arguments).unwrap().id;
    assert!(has_output(&agent.wait_until_final(id)));
    id
}

fn has_output(request: &RequestView) -> bool {
    request
        .result
        .as_ref()
        .is_some_and(|result| result.contains_key("stdout"))
}

#[test]
fn outputs_push_out_only_the_same_agents_oldest() {
    let gate = printer();
    let mut other = gate.requester_of("other");
    let others = print(&mut other, 10);
    let mut rude = gate.requester();
    let first = print(&mut rude, 2 * MIB);
    let before = gate.daemon().peak_bytes();

    print(&mut rude, 128 * MIB);
    let ids: Vec<_> = (0..KEPT_MIB).map(|_| print(&mut rude, 2 * MIB)).collect();

    let most = gate.daemon().peak_bytes();
    assert!(
        most < before + 2 * KEPT_MIB * MIB,
        "from {before} to {most}"
    );
    assert!(rude.get(first).next.contains("Its output is gone"));
    assert!(has_output(&rude.get(ids[KEPT_MIB / 2])));
    assert!(has_output(&other.get(others)));
}

#[test]
fn an_output_that_every_connection_asks_for_and_none_reads_stays_under_the_memory_cap() {
    let gate = printer();
    let mut rude: Vec<_> = (0..CONNECTIONS).map(|_| gate.requester()).collect();
    let id = print(&mut rude[0], 2 * MIB);
    let before = gate.daemon().peak_bytes();

    for connection in &mut rude {
        for _ in 0..2 {
            connection.send(Ask::Get {
                id,
                wait_seconds: 0,
            });
        }
    }

    print(&mut gate.requester_of("other"), 10);
    // Each connection has had its turn once its first answer is there, be that the output or a refusal.
    let refusals = rude
        .iter_mut()
        .rev()
        .find_map(|connection| connection.answer().err());
    assert!(refusals.is_some_and(|refusal| refusal.message.contains("in transit")));
    let most = gate.daemon().peak_bytes();
    assert!(
        most < before + 3 * AGENT_BUFFER_BYTES,
        "from {before} to {most}"
    );
}
