//! Lays out what a request points at on GitHub. Others wrote its text, so every piece is quoted or framed.

use airlock_proto::reviewer::{
    Checks, Issue, Name, PullRequest, Release, Review, ReviewComment, Subject, SubjectFailure,
    Target, WorkflowRun,
};
use airlock_proto::text::{quoted, safe};

use super::content::framed;
use super::edits;
use super::request::warning;
use super::rows::{Frame, Part, Row, Section, Tone, count, row};

/// A longer list of checks or files ends with how many more there are.
const MAX_LISTED: usize = 5;

pub fn subject(subject: &Subject) -> Section {
    let rows = match subject {
        Subject::Loading => vec![row("Subject", "Asking GitHub…", Tone::Quiet)],
        Subject::Failed(failure) => {
            let text = format!("{} You can still decide.", explain(*failure));
            vec![row("Subject", text, Tone::Warning)]
        }
        Subject::Fetched(fetched) => {
            let facts = &fetched.facts;
            let mut rows: Vec<Row> = facts.warnings.iter().map(|text| warning(text)).collect();
            rows.extend(match &facts.target {
                Target::Issue(target) => issue(target),
                Target::PullRequest(target) => pull_request(target),
                Target::Release(target) => release(target),
                Target::WorkflowRun(target) => workflow_run(target),
                Target::ReviewComment(target) => review_comment(target),
            });
            rows.extend(facts.edits.iter().flat_map(edits::rows));
            let source = "Others wrote this. It is as GitHub had it at";
            rows.push(row("Fetched", source, Tone::Quiet).at(fetched.at));
            rows
        }
    };
    Section::new(Part::Subject, rows)
}

/// The section of this review's subject, which starts with a warning if that should have been read.
pub(super) fn subject_of(review: &Review) -> Option<Section> {
    let mut section = subject(review.subject.as_ref()?);
    if let Some(text) = unread_warning(review) {
        section.rows.insert(0, warning(&text));
    }
    Some(section)
}

/// The warning that applies because the subject could not be read. A view repeats it like the subject's own.
pub fn unread_warning(review: &Review) -> Option<String> {
    let has_failed = matches!(review.subject, Some(Subject::Failed(_)));
    review
        .warning_if_unread
        .as_deref()
        .filter(|_| has_failed)
        .map(safe)
}

/// The warnings with which the subject's section starts. A reviewer may have scrolled past it before they
/// arrived, so a view repeats them where it offers the decision.
pub fn subject_warnings(subject: &Subject) -> Vec<String> {
    match subject {
        Subject::Fetched(fetched) => fetched.facts.warnings.iter().map(|w| safe(w)).collect(),
        Subject::Loading | Subject::Failed(_) => Vec::new(),
    }
}

fn explain(failure: SubjectFailure) -> &'static str {
    match failure {
        SubjectFailure::TooSlow => "GitHub did not say in time what this points at.",
        SubjectFailure::NotFound => {
            "GitHub did not find what this points at, or the token can't see it."
        }
        SubjectFailure::NotLoggedIn => {
            "What this points at is not known, since GitHub did not accept gh's login."
        }
        SubjectFailure::Refused => {
            "GitHub refused to show what this points at. The token lacks a permission or is rate-limited."
        }
        SubjectFailure::Unreadable => "What this points at could not be read from GitHub.",
        SubjectFailure::NotAsked => "What this points at was not looked up.",
    }
}

fn issue(issue: &Issue) -> Vec<Row> {
    let kind = if issue.is_pull_request {
        "Pull"
    } else {
        "Issue"
    };
    let labels = match issue.labels.as_slice() {
        [] => "no labels".to_owned(),
        labels => format!("labels {}", all_names(labels)),
    };
    let state = format!("{}{} · {labels}", issue.state, by(issue.author.as_ref()));
    vec![
        row(kind, name(&issue.title), Tone::Fetched),
        row("State", state, Tone::Fetched),
    ]
}

fn pull_request(pull: &PullRequest) -> Vec<Row> {
    let state = format!(
        "{}{} · {}, {}, +{} -{}",
        pull.state,
        by(pull.author.as_ref()),
        count(pull.commits, "commit"),
        count(pull.files, "file"),
        pull.added,
        pull.removed
    );
    let branches = format!("{} into {}", name(&pull.head), name(&pull.base));
    let mut rows = vec![
        row("Pull", name(&pull.title), Tone::Fetched),
        row("State", state, Tone::Fetched),
        row("Branches", branches, Tone::Fetched),
    ];
    if let Some(checks) = &pull.checks {
        rows.push(row("Checks", describe_checks(checks), Tone::Fetched));
    }
    rows
}

fn describe_checks(checks: &Checks) -> String {
    let mut parts = Vec::new();
    for (names, what) in [
        (&checks.failed, "failed"),
        (&checks.unfinished, "not finished"),
    ] {
        if !names.is_empty() {
            parts.push(format!("{} {what} ({})", names.len(), first_names(names)));
        }
    }
    for (number, what) in [(checks.passed, "passed"), (checks.skipped, "skipped")] {
        if number > 0 {
            parts.push(format!("{number} {what}"));
        }
    }
    match (parts.is_empty(), checks.is_partial) {
        (true, true) => "could not be read".to_owned(),
        (true, false) => "none were reported".to_owned(),
        (false, true) => parts.join(", ") + ", and others could not be read",
        (false, false) => parts.join(", "),
    }
}

fn release(release: &Release) -> Vec<Row> {
    let mut text = format!("tag {}", name(&release.tag));
    if let Some(title) = &release.name {
        text += &format!(" · named {}", name(title));
    }
    if release.is_draft {
        text += &format!(" · from {}", name(&release.target));
    }
    if release.is_prerelease {
        text += " · a prerelease";
    }
    let kind = if release.is_draft { "Draft" } else { "Release" };
    let mut rows = vec![row(kind, text, Tone::Fetched)];
    if !release.assets.is_empty() {
        rows.push(row("Assets", all_names(&release.assets), Tone::Fetched));
    }
    match release.notes.as_ref().map(|notes| notes.as_str()) {
        Some("") => rows.push(row("Notes", "none", Tone::Plain)),
        Some(notes) => rows.extend(passage("Notes", notes)),
        None => {}
    }
    rows
}

fn workflow_run(run: &WorkflowRun) -> Vec<Row> {
    let mut title = name(&run.title);
    if let Some(workflow) = &run.workflow {
        title += &format!(" in the workflow {}", name(workflow));
    }
    let mut start = format!("by the event {}", name(&run.event));
    if let Some(author) = &run.author {
        start += &format!(" from {}", name(author));
    }
    if let Some(branch) = &run.branch {
        start += &format!(" on {}", name(branch));
    }
    start += &format!(" at {}", name(&run.commit));
    let mut rows = vec![
        row("Run", title, Tone::Fetched),
        row("Started", start, Tone::Fetched),
    ];
    if let Some(result) = &run.result {
        rows.push(row("Result", name(result), Tone::Fetched));
    }
    rows
}

fn review_comment(comment: &ReviewComment) -> Vec<Row> {
    let mut place = format!("on {}", name(&comment.path));
    if let Some(line) = comment.line {
        place += &format!(", line {line}");
    }
    place += &by(comment.author.as_ref());
    let mut rows = vec![row("Comment", place, Tone::Fetched)];
    rows.extend(passage("It says", comment.body.as_str()));
    rows
}

/// GitHub's own editor ends lines with CR LF. This text is only read, so that need not show.
fn passage(label: &str, text: &str) -> Vec<Row> {
    let text = text.replace("\r\n", "\n");
    framed(label, text.trim_end(), Frame::Fetched, Tone::Fetched)
}

fn by(author: Option<&Name>) -> String {
    author
        .map(|author| format!(" · by {}", name(author)))
        .unwrap_or_default()
}

fn name(name: &Name) -> String {
    quoted(name.as_str())
}

pub(super) fn all_names(names: &[Name]) -> String {
    names.iter().map(name).collect::<Vec<_>>().join(", ")
}

fn first_names(names: &[Name]) -> String {
    match names.split_at_checked(MAX_LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", all_names(first), rest.len()),
        _ => all_names(names),
    }
}
