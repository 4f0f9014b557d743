//! Tests getting round a diff.

use airlock_proto::reviewer::Reply;
use crossterm::event::KeyCode;
use insta::assert_snapshot;

use super::harness::Harness;
use super::samples::{labels, push};

fn top_line(ui: &Harness) -> String {
    ui.screen().lines().nth(2).unwrap().to_owned()
}

#[test]
fn the_list_of_files_has_their_marks_and_leads_to_each() {
    let mut ui = Harness::small(vec![push(1)]);
    assert_snapshot!("push", ui.screen());
    ui.type_in("f");
    assert_snapshot!("files", ui.screen());
    ui.resize(130, 24);
    ui.type_in("j");
    assert_snapshot!("files_wide", ui.screen());
    ui.press(KeyCode::Esc);
    ui.assert_shows("Oldest first");
    ui.assert_shows("▌▾ run.sh");
}

#[test]
fn the_name_stays_in_view_and_paging_hides_no_line_under_it() {
    let mut ui = Harness::small(vec![push(1)]);
    ui.type_in("n");
    let mut seen = ui.screen();
    while !seen.contains("Messages") {
        ui.type_in(" ");
        assert!(top_line(&ui).contains("▌▾ src/upload.rs  +60 -1"));
        seen += &ui.screen();
    }
    for n in 1..=60 {
        assert!(seen.contains(&format!(" {} +line {n} ", n + 98)), "{n}");
    }
}

#[test]
fn a_file_folds_from_its_middle_and_all_fold_at_once() {
    let mut ui = Harness::small(vec![push(1)]);
    ui.type_in("n z");
    ui.assert_shows("▌▸ src/upload.rs");
    ui.assert_lacks("+line");
    ui.assert_shows("+echo hello");
    ui.type_in("Z");
    ui.assert_lacks("+echo hello");
    ui.type_in("nz");
    ui.assert_shows("+echo hello");
    ui.type_in("ZZN");
    ui.assert_shows("+line 1 ");
    ui.type_in("N");
    assert!(top_line(&ui).contains("Push 1 commit"));
}

#[test]
fn reading_the_diff_never_takes_approve_away() {
    for keys in ["n", "G", "n z", "Z", "f", "fjj", "fjjzf", "nnnN"] {
        let mut ui = Harness::small(vec![push(1)]);
        for key in keys.chars() {
            ui.type_in(&key.to_string());
            ui.assert_shows("a Approve and execute");
        }
        ui.type_in("a");
        assert!(ui.answer(Ok(Reply::Done))["approve"].is_object());
    }
}

#[test]
fn a_jump_into_the_diff_does_not_count_as_reading_the_plan() {
    let mut ui = Harness::new(80, 12, vec![push(1)]);
    ui.wait(1_000);
    ui.type_in("nG");
    ui.assert_shows("g ↑ Plan");
    ui.type_in("a");
    ui.assert_refused("Press g to go back");
    assert_eq!(ui.ready, []);

    ui.type_in("gG");
    ui.assert_shows(":refs/heads/fix");
    ui.assert_lacks("Diff");
    ui.type_in("a");
    assert_eq!(ui.decisions.len(), 1);
}

#[test]
fn a_batch_names_the_step_of_each_file_at_every_size() {
    let mut steps = labels(2, false);
    let place = steps[1].request.place;
    steps[1] = push(2);
    steps[1].request.place = place;
    let mut ui = Harness::small(steps);
    ui.type_in("fjj");
    ui.assert_shows("▌▾ step 2 · src/upload.rs  +60 -1");
    for (columns, rows) in [(40, 12), (116, 12), (250, 80)] {
        ui.resize(columns, rows);
        ui.assert_shows("▌▾ step 2 · ");
    }
}
