//! Tests that a review can be read on a phone.

use airlock_tests::github::{Fault, GitHub};
use airlock_tests::{Browser, Engine, Site, free_port};
use serde_json::json;

use super::{APPROVE, ARMED, read_to_end};
use crate::github::ask;
use crate::github_actions::{DRAFT_RELEASE, SHA, add_sample_data};
use crate::push::Project;

/// Lists what is wider than a window of 320 pixels, or has text that is wider than itself.
const OVERFLOWING: &str = "[...document.querySelectorAll('html, nav a, button, .button, .line, h1')]
    .filter((box) => box.scrollWidth > box.clientWidth + 1 || box.getBoundingClientRect().right > 320)
    .map((box) => box.outerHTML.slice(0, 80))";

#[test]
#[ignore = "needs chromium, chromedriver and gh"]
fn a_review_starts_with_what_will_happen_and_fits_a_phone() {
    let github = GitHub::start();
    add_sample_data(&github);
    let hostile = "<img src=x> Fix\u{202e}";
    github.repo("acme/app", |repo| repo.issues[1].title = hostile.to_owned());
    let mut site = Site::start_with(|config| github.configure(config));
    let body = "It crashes when the file is empty, on every machine.\n".repeat(29) + "The end.";
    let issue = json!({"title": "A crash", "body": body});
    let issue = ask(&site.gate, "create_issue", issue);
    let moved_head = json!({"number": 2, "sha": "9".repeat(40)});
    let merge = ask(&site.gate, "merge_pull_request", moved_head);
    let draft = json!({"release": DRAFT_RELEASE});
    ask(&site.gate, "publish_release", draft);
    let comment = ask(&site.gate, "comment", json!({"number": 1, "body": "Done"}));
    let browser = Browser::log_in(&mut site, &format!("/requests/{issue}"));

    assert_eq!(browser.text_of(".frame.content"), "A crash");
    assert!(browser.is_in_sight(".framed + .framed p"));
    let text = browser.text();
    assert_eq!(text.matches("The end.").count(), 1);
    assert!(!text.contains("\\n"), "{text}");
    browser.press("Raw command and body");
    browser.wait_for("machine.\\nThe end.");

    browser.press("Queue");
    browser.click(&format!("#to-{merge}"));
    browser.wait_for_in(".subject", "<img src=x> Fix\\u{202e}");
    assert_eq!(
        browser.value("document.querySelector('main img')"),
        json!(null)
    );
    assert!(browser.text_of("#late-warnings").contains("head"));
    browser.press("Queue");
    browser.press("Publish");
    browser.wait_for_in(".subject", "Draft");

    browser.press("Queue");
    browser.click(&format!("#to-{comment}"));
    browser.wait_for_in(".subject", "Issue");
    browser.wait_until(ARMED);
    assert!(browser.is_in_sight("h1") && browser.is_in_sight("[data-part=Command]"));

    browser.resize(320, 640);
    browser.value("void (document.documentElement.style.fontSize = '200%')");

    assert_eq!(browser.value(OVERFLOWING), json!([]));
    read_to_end(&browser);
    assert!(browser.is_in_sight("#execute"));
    for (page, sign) in [
        ("Queue", "Mark all"),
        ("History", "A crash"),
        ("Bypasses", "Grant"),
    ] {
        browser.press(page);
        browser.wait_for(sign);
        assert_eq!(browser.value(OVERFLOWING), json!([]), "{page}");
    }
}

#[test]
#[ignore = "needs chromium, chromedriver and gh"]
fn a_merge_is_read_with_its_early_subject_and_flagged_without_any() {
    let github = GitHub::start();
    add_sample_data(&github);
    github.repo("acme/app", |repo| {
        repo.issues[1].title = "A long title. ".repeat(18)
    });
    let mut site = Site::start_with(|config| github.configure(config));
    let merge = ask(
        &site.gate,
        "merge_pull_request",
        json!({"number": 2, "sha": SHA}),
    );
    let browser = Browser::log_in(&mut site, "/");
    browser.resize(390, 800);

    // Each `focus` starts the half second again, so the subject comes within it however slow the machine is.
    browser
        .value("void (window.focusing = setInterval(() => dispatchEvent(new Event('focus')), 20))");
    browser.click(&format!("#to-{merge}"));
    browser.wait_for_in(".subject", "A long title.");
    browser.value("void clearInterval(window.focusing)");

    assert_eq!(
        browser.text_of("#hint"),
        "Scroll to the end of the plan first."
    );
    read_to_end(&browser);

    browser.press("Queue");
    github.fail_once("GET /repos/acme/app/pulls/2", Fault::Status(500));
    browser.click(&format!("#to-{merge}"));
    browser.wait_for_in("#late-warnings", "Whether its checks pass is not known");
    read_to_end(&browser);
}

fn the_files_of_a_push_open_fold_and_stay_named(engine: Engine) {
    let port = free_port();
    let project = Project::start(|config| _ = config.line("web", &format!("port = {port}")));
    let lines: String = (1..=100).map(|n| format!("<b>line {n}</b>\n")).collect();
    project.commit("old-name", "This file only moves.\n");
    project.push_directly("HEAD:main");
    project.git(&["mv", "old-name", "new-name"]);
    for number in 1..=14 {
        let file = project.gate.workspace().join(format!("file{number:02}"));
        std::fs::write(file, format!("{number}\n{lines}")).unwrap();
    }
    let id = project.ask("fix", &project.commit("README", "Goodbye\n"));
    let mut site = Site::of(project.gate, port);
    let browser = Browser::log_in_with(engine, &mut site, &format!("/requests/{id}"));
    let open_files = "document.querySelectorAll('.file[open]').length";
    let ninth = ".file:nth-of-type(10)";

    browser.wait_for("old-name => new-name (renamed)");
    assert_eq!(browser.value(open_files), 0);
    assert!(browser.text_of(ninth).contains("new"));
    browser.press("README");
    assert_eq!(browser.text_of(".diff .removed[data-old='1']"), "-Hello");
    browser.press("Fold all");
    browser.press("Open all");
    assert_eq!(browser.value(open_files), 16);

    browser.choose(".file-tools select", "file09");
    assert!(browser.is_in_sight(&format!("{ninth} [data-new='1']")));
    let line = format!("{ninth} [data-new='81']");
    assert_eq!(browser.text_of(&line), "+<b>line 80</b>");
    browser.value(&format!(
        "document.querySelector({}).scrollIntoView({{block: 'center'}})",
        json!(line)
    ));
    assert!(browser.is_in_sight(&format!("{ninth} summary")));
    assert!(browser.is_in_sight(".file-tools select"));
    browser.press("file09");
    assert_eq!(browser.value(open_files), 15);
    assert!(browser.is_in_sight(&format!("{ninth} summary")));
    assert_eq!(browser.value(ARMED), json!(null));

    read_to_end(&browser);
    assert!(browser.is_in_sight("[data-part=Command]"));
    browser.choose(".file-tools select", "file03");
    assert!(browser.is_in_sight("#execute[aria-disabled=false]"));
    browser.press(APPROVE);
    browser.wait_for("It ran and succeeded");
}

#[test]
#[ignore = "needs chromium, chromedriver, gh, git and bubblewrap"]
fn the_files_of_a_push_open_fold_and_stay_named_in_chromium() {
    the_files_of_a_push_open_fold_and_stay_named(Engine::Chromium);
}

#[test]
#[ignore = "needs firefox-esr, geckodriver, gh, git and bubblewrap"]
fn the_files_of_a_push_open_fold_and_stay_named_in_firefox() {
    the_files_of_a_push_open_fold_and_stay_named(Engine::Firefox);
}
