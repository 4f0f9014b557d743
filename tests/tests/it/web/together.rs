//! Tests batches and marked requests in a real browser.

use airlock_proto::request::{RequestId, State};
use airlock_tests::{Browser, Requester, Site};
use serde_json::json;

use super::read_to_end;

fn untick(browser: &Browser, id: RequestId) {
    browser.click(&format!("#step-{id} .chosen"));
}

fn final_states<const N: usize>(agent: &mut Requester, ids: [RequestId; N]) -> [State; N] {
    ids.map(|id| agent.wait_until_final(id).state)
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_batch_has_one_review_in_which_the_reviewer_stops_short_or_leaves_a_step_out() {
    let mut site = Site::start();
    let mut agent = site.gate.requester();
    let users = ["ann", "bob", "cy", "dee"];
    let ordered = agent.ask_to_add_all(&users, json!({}));
    let independent = agent.ask_to_add_all(&["eve", "fay", "gus"], json!({"independent": true}));
    let [ann, bob, cy, dee] = [0, 1, 2, 3].map(|step| ordered.requests[step].id);
    let [eve, fay, gus] = [0, 1, 2].map(|step| independent.requests[step].id);
    let browser = Browser::log_in(&mut site, "/");
    assert_eq!(browser.text_of("#count"), "2");

    browser.press("Batch of 4 steps");
    browser.wait_for("They run in order");
    for user in users {
        browser.wait_for(&format!("repos/acme/app/collaborators/{user}"));
    }
    browser.click("#contents li:nth-child(3) button");
    assert!(browser.is_in_sight(&format!("#step-{cy} .chosen")));
    untick(&browser, cy);
    read_to_end(&browser);
    browser.press("Approve 2 of 4");
    browser.wait_for("Of 4: 2 executed · 2 pending.");
    assert_eq!(final_states(&mut agent, [ann, bob]), [State::Executed; 2]);
    browser.wait_for("Tick a request to approve it");
    browser.press("Deny the rest");
    browser.type_in("[name=note]", "Two are enough");
    browser.press("Deny");
    for id in [cy, dee] {
        let denied = agent.wait_until_final(id);
        assert_eq!(denied.note.as_deref(), Some("Two are enough"));
    }

    browser.wait_for("Of 4: 2 executed · 2 denied.");
    browser.press("Next request");
    untick(&browser, fay);
    read_to_end(&browser);
    browser.press("Approve 2 of 3");
    assert_eq!(final_states(&mut agent, [eve, gus]), [State::Executed; 2]);
    assert_eq!(agent.get(fay).state, State::Pending);
    assert_eq!(site.gate.gh.writes().len(), 4);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn marked_requests_are_denied_with_one_note_and_approved_with_one_press() {
    let mut site = Site::start();
    let mut agent = site.gate.requester();
    let ids: [RequestId; 10] = std::array::from_fn(|n| agent.ask_to_add(&format!("user{n}")));
    let [first, second, withdrawn, rest @ ..] = ids;
    let browser = Browser::log_in(&mut site, "/");

    browser.click(&format!("#{first} .mark input"));
    browser.click(&format!("#{second} .mark input"));
    let late = agent.ask_to_add("late");
    browser.wait_for_in(&format!("#{late}"), "Pending");
    browser.press("Review 2 marked");
    browser.press("Deny 2");
    browser.type_in("[name=note]", "Not these");
    browser.press("Deny");
    browser.wait_for("Of 2: 2 denied.");
    for id in [first, second] {
        assert_eq!(agent.get(id).note.as_deref(), Some("Not these"));
    }

    agent.cancel(late);
    browser.press("Queue");
    browser.wait_for_in("#count", "8");
    browser.press("Mark all");
    browser.press("Review 8 marked");
    browser.wait_for("Scroll to the end");
    browser.click("#execute");
    let later = agent.ask_to_add("later");
    agent.cancel(withdrawn);
    browser.wait_for("1 withdrawn");
    assert!(site.gate.gh.writes().is_empty());
    read_to_end(&browser);
    browser.press("Approve 7");

    assert_eq!(final_states(&mut agent, rest), [State::Executed; 7]);
    assert_eq!(agent.get(later).state, State::Pending);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_jump_to_the_end_of_a_batch_does_not_approve_the_steps_that_it_skipped() {
    let mut site = Site::start();
    let users: Vec<String> = (0..20).map(|n| format!("user{n}")).collect();
    let users: Vec<&str> = users.iter().map(String::as_str).collect();
    let batch = site.gate.requester().ask_to_add_all(&users, json!({}));
    let browser = Browser::log_in(&mut site, &format!("/requests/{}", batch.id));
    browser.wait_for("Scroll to the end");

    browser.scroll_to_end();

    browser.wait_for("You skipped number 1.");
    browser.click("#execute");
    assert!(site.gate.gh.writes().is_empty());
    read_to_end(&browser);
}

#[test]
fn an_address_with_too_many_or_wrong_ids_is_refused() {
    let mut site = Site::start();
    let page = site.log_in();
    let id = site.gate.requester().ask_to_add("bob").to_string();
    let open = |ids: &[&str]| page.post("open", json!({"id": ids.join(",")}));

    open(&[id.as_str(); 101]).is(400).says("At most 100");
    open(&[&id, "<b>"]).is(404).says("is not a request id");
    open(&["bat_0123456789abcdef"]).is(404).says("no batch");
    let twice = open(&[&id, &id]).is(200).body;
    assert_eq!(twice.matches("data-binding").count(), 1);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_batch_whose_step_was_refused_says_so_and_offers_no_approval_of_the_rest() {
    let mut site = Site::start();
    let mut agent = site.gate.requester();
    let batch = agent.ask_to_add_all(&["ann", "bob", "cy"], json!({}));
    site.gate.gh.fail_for_user("bob", 422);
    let browser = Browser::log_in(&mut site, &format!("/requests/{}", batch.id));
    read_to_end(&browser);

    browser.press("Approve 3");

    browser.wait_for_in("#hint", "Retry or close step 2 first.");
    browser.wait_for_in("#status", "Partly done");
    browser.wait_for_in("#outcome", "Of 3: 1 executed · 1 refused · 1 pending.");
    assert!(browser.is_in_sight("#execute[aria-disabled=true]"));
    browser.press("Queue");
    browser.wait_for_in(&format!("#{}", batch.id), "Refused");
    assert_eq!(
        browser.value("document.querySelector('.mark')"),
        json!(null)
    );
}
