//! Says once what several steps have in common, so that each step's own rows stand out.

use airlock_proto::reviewer::Review;

use super::request::asker;
use super::rows::{Part, Row, Section, Tone, row, without_empty};
use super::{Layout, Step, command};

/// These stand for the words in which steps of one kind differ. A real word with such brackets is quoted.
const PLACEHOLDERS: [&str; 3] = ["‹A›", "‹B›", "‹C›"];

pub(super) fn share(layout: &mut Layout, reviews: &[Review]) {
    let steps = &mut layout.steps;
    let opening = [Part::Warnings, Part::Approvals].map(|part| share_rows(steps, part));
    let source = share_time_of_fetching(steps);
    let asker = share_asker(steps, reviews);
    let commands = share_commands(steps, reviews);
    for step in steps {
        step.sections.retain(|section| !section.rows.is_empty());
    }
    layout.opening = without_empty(opening.into());
    layout.closing = without_empty(vec![
        Section::new(Part::Subject, Vec::from_iter(source)),
        Section::new(Part::Asker, asker),
        Section::new(Part::Command, commands),
    ]);
}

fn rows_of(step: &mut Step, part: Part) -> Option<&mut Vec<Row>> {
    let mut sections = step.sections.iter_mut();
    Some(&mut sections.find(|section| section.part == part)?.rows)
}

/// Only a row that every step has is moved. Any other stays beside what it is about.
fn share_rows(steps: &mut [Step], part: Part) -> Section {
    let first = steps.first_mut().and_then(|step| rows_of(step, part));
    let mut shared = first.cloned().unwrap_or_default();
    for step in steps.iter_mut() {
        let own = rows_of(step, part);
        shared.retain(|row| own.as_ref().is_some_and(|own| own.contains(row)));
    }
    for step in steps {
        if let Some(own) = rows_of(step, part) {
            own.retain(|row| !shared.contains(row));
        }
    }
    for row in &mut shared {
        row.text = format!("In every step: {}", row.text);
    }
    Section::new(part, shared)
}

/// A fetched subject ends with the row that has its time. The earliest of those stands for all.
fn share_time_of_fetching(steps: &mut [Step]) -> Option<Row> {
    let times = steps.iter_mut().filter_map(|step| {
        let rows = rows_of(step, Part::Subject)?;
        rows.pop_if(|row| row.at.is_some())?.at
    });
    let text =
        "Others wrote what is shown from GitHub, and earlier steps may change it. It was so at";
    Some(row("Fetched", text, Tone::Quiet).at(times.min()?))
}

fn share_asker(steps: &mut [Step], reviews: &[Review]) -> Vec<Row> {
    let Some(first) = reviews.first() else {
        return Vec::new();
    };
    let is_alike = |review: &Review| {
        review.request.agent == first.request.agent && review.reason == first.reason
    };
    if !reviews.iter().all(is_alike) {
        return Vec::new();
    }
    for step in steps {
        step.sections.retain(|section| section.part != Part::Asker);
    }
    let mut actions: Vec<&str> = Vec::new();
    for review in reviews {
        if !actions.contains(&review.request.action.as_str()) {
            actions.push(&review.request.action);
        }
    }
    asker(first, &actions.join(", "))
}

/// Steps whose commands have the same program and length, and run in the same way.
struct Kind<'a> {
    action: &'a str,
    circumstances: Vec<Row>,
    /// Each step's place in the list, with the words of its command.
    members: Vec<(usize, Vec<String>)>,
}

fn share_commands(steps: &mut [Step], reviews: &[Review]) -> Vec<Row> {
    let mut kinds: Vec<Kind> = Vec::new();
    for (place, review) in reviews.iter().enumerate() {
        let Some(plan) = &review.plan else { continue };
        let words = command::words(plan, &review.content);
        let circumstances = command::circumstances(plan, &review.content);
        let same_kind = kinds.iter_mut().find(|kind| {
            let (_, first) = &kind.members[0];
            kind.action == review.request.action
                && kind.circumstances == circumstances
                && first.len() == words.len()
                && first.first() == words.first()
        });
        match same_kind {
            Some(kind) => kind.members.push((place, words)),
            None => kinds.push(Kind {
                action: &review.request.action,
                circumstances,
                members: vec![(place, words)],
            }),
        }
    }
    let shared = kinds.iter().map(|kind| kind.share(steps));
    shared.flatten().collect()
}

impl Kind<'_> {
    /// Leaves each step with only the words in which it differs, and returns the rows that they share.
    fn share(&self, steps: &mut [Step]) -> Vec<Row> {
        let [(_, first), _, ..] = self.members.as_slice() else {
            return Vec::new();
        };
        let differs = |&at: &usize| self.members.iter().any(|(_, words)| words[at] != first[at]);
        let differing: Vec<usize> = (0..first.len()).filter(differs).collect();
        if differing.len() > PLACEHOLDERS.len() {
            return Vec::new();
        }
        let mut numbers = Vec::new();
        for (place, words) in &self.members {
            let step = &mut steps[*place];
            numbers.push(step.number);
            if let Some(rows) = rows_of(step, Part::Command) {
                let own = PLACEHOLDERS.iter().zip(&differing);
                *rows = own
                    .map(|(name, &at)| row(name, &words[at], Tone::Exact))
                    .collect();
            }
        }
        let mut pattern = first.clone();
        for (name, &at) in PLACEHOLDERS.iter().zip(&differing) {
            pattern[at] = (*name).to_owned();
        }
        let own_words = match &PLACEHOLDERS[..differing.len()] {
            [] => String::new(),
            names => format!(", with its own {}", names.join(", ")),
        };
        let who = format!("{} each run this{own_words}:", ranges(&numbers));
        let mut rows = vec![
            row("Steps", who, Tone::Plain),
            row("Command", pattern.join(" "), Tone::Exact),
        ];
        rows.extend(self.circumstances.iter().cloned());
        rows
    }
}

/// Writes rising numbers such as `1 to 3, 5, 6`.
fn ranges(numbers: &[usize]) -> String {
    let runs = numbers.chunk_by(|one, next| one + 1 == *next);
    let runs = runs.map(|run| match run {
        [first, _, .., last] => format!("{first} to {last}"),
        few => {
            let few: Vec<String> = few.iter().map(usize::to_string).collect();
            few.join(", ")
        }
    });
    runs.collect::<Vec<_>>().join(", ")
}
