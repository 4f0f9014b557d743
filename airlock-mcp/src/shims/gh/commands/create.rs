//! Plans `gh pr create` and `gh issue create`.

use serde_json::json;

use super::{
    ATTACH, BODY, BODY_FILE, Command, EDITOR, INTERACTIVE, MILESTONE, TEMPLATE, TITLE, WEB, fill,
    people, unsupported_switch, unsupported_value,
};
use crate::shims::checkout;
use crate::shims::gh::context::{Context, Head};
use crate::shims::gh::flags::{Flag, Parsed};
use crate::shims::gh::repo::Repo;
use crate::shims::gh::steps::{Condition, Plan, PrintedLink, Step};
use crate::shims::gh::{Result, input, reads};

const ASSIGNEE: Flag = Flag::list("assignee").short('a');
const LABEL: Flag = Flag::list("label").short('l');
const PROJECT: Flag = unsupported_value("project").short('p');
const RECOVER: Flag = Flag::value("recover").refused(INTERACTIVE);
const FROM_TEMPLATE: Flag = Flag::value("template").short('T').refused(TEMPLATE);

pub const PULL: Command = Command {
    name: "pr create",
    usage: "",
    operands: 0..=0,
    flags: &[
        TITLE,
        BODY,
        BODY_FILE,
        ASSIGNEE,
        LABEL,
        Flag::value("base").short('B'),
        Flag::value("head").short('H'),
        Flag::switch("draft").short('d'),
        Flag::switch("dry-run"),
        Flag::switch("fill").short('f'),
        Flag::switch("fill-first"),
        Flag::switch("fill-verbose"),
        Flag::list("reviewer").short('r'),
        ATTACH,
        EDITOR,
        MILESTONE,
        unsupported_switch("no-maintainer-edit"),
        PROJECT,
        RECOVER,
        FROM_TEMPLATE,
        WEB,
    ],
    plan: plan_pull,
};

pub const ISSUE: Command = Command {
    name: "issue create",
    usage: "",
    operands: 0..=0,
    flags: &[
        TITLE,
        BODY,
        BODY_FILE,
        ASSIGNEE,
        LABEL,
        ATTACH,
        unsupported_value("blocked-by"),
        unsupported_value("blocking"),
        EDITOR,
        MILESTONE,
        unsupported_value("parent"),
        PROJECT,
        RECOVER,
        FROM_TEMPLATE,
        unsupported_value("type"),
        WEB,
    ],
    plan: plan_issue,
};

fn plan_issue(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let title = parsed.filled("title").ok_or("Pass --title, and --body.")?;
    let body = input::flag_or_file(parsed, "body")?;
    let repo = context.repo()?;
    let issue = json!({"title": title, "body": body, "labels": parsed.values("label")});
    let mut steps = vec![Step::new("github.create_issue", &repo, issue)];
    steps.extend(assign(parsed, &repo)?);
    let link = PrintedLink::BeforeReference(format!("{}/issues/", repo.url()));
    Ok(Plan::new(steps).printing(link))
}

fn plan_pull(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let style = parsed.one_of(&["fill", "fill-first", "fill-verbose"])?;
    let mut title = parsed.filled("title").map(str::to_owned);
    if title.is_none() && style.is_none() {
        return Err("Pass --title and --body, or --fill to take them from the commits.".into());
    }
    let mut body = input::flag_or_file(parsed, "body")?;
    let repo = context.repo()?;
    let (head, local_branch) = match parsed.filled("head") {
        Some(head) => {
            let branch = head.split_once(':').map_or(head, |(_, branch)| branch);
            (head.to_owned(), branch.to_owned())
        }
        None => {
            let branch = checkout::current_branch()
                .ok_or("No branch is checked out. Pass --head BRANCH.")?;
            (pushed_head(context, &repo, &branch)?, branch)
        }
    };
    let base = (parsed.filled("base").map(str::to_owned))
        .or_else(|| checkout::setting(&format!("branch.{local_branch}.gh-merge-base")));
    let base = match base {
        Some(base) => base,
        None => context.default_branch(&repo, "--base")?,
    };
    if let Some(style) = style {
        let filled = fill::from_commits(context, &repo, &base, &local_branch, style)?;
        title.get_or_insert(filled.subject);
        body.get_or_insert(filled.body);
    }

    let draft = parsed.is_on("draft").then_some(true);
    let pull = json!({"head": head, "base": base, "title": title, "body": body, "draft": draft});
    let create = Step::new("github.create_pull_request", &repo, pull);
    let mut steps = vec![create.when(unless_open(&repo, &head, &base))];
    let labels = parsed.values("label");
    if !labels.is_empty() {
        let label = Step::new("github.add_labels", &repo, json!({"labels": labels}));
        steps.push(label.needing("number"));
    }
    steps.extend(assign(parsed, &repo)?);
    if let Some(reviewers) = people::reviewers(&repo, &parsed.values("reviewer"))? {
        steps.push(Step::new("github.request_reviewers", &repo, reviewers).needing("number"));
    }
    let link = PrintedLink::BeforeReference(format!("{}/pull/", repo.url()));
    Ok(Plan::new(steps).printing(link))
}

fn assign(parsed: &Parsed, repo: &Repo) -> Result<Option<Step>> {
    let assignees = people::assignees(repo, &parsed.values("assignee"))?;
    let step = Step::new("github.update_issue", repo, json!({"assignees": assignees}));
    Ok((!assignees.is_empty()).then(|| step.needing("number")))
}

/// Finds the branch on GitHub that is at the same commit as the local one.
fn pushed_head(context: &Context, base: &Repo, branch: &str) -> Result<String> {
    let commit = checkout::commit_of("HEAD").ok_or("This branch has no commits yet.")?;
    let is_tracked = |head: &&Head| {
        let tracking = |remote| format!("refs/remotes/{remote}/{}", head.branch);
        let seen = head.remote.as_ref().map(tracking);
        seen.and_then(|name| checkout::commit_of(&name)).as_ref() == Some(&commit)
    };
    // A push that was approved late, or asked for with a tool, has moved no tracking branch.
    let is_on_github = |head: &&Head| {
        reads::reference(&head.repo, &format!("heads/{}", head.branch)).is_ok_and(|id| id == commit)
    };
    let heads = context.heads_of(branch, base);
    let head = heads.iter().find(is_tracked);
    let head = head.or_else(|| heads.iter().find(is_on_github));
    let head = head.ok_or_else(|| {
        format!(
            "The latest commit of {branch} is not known to be on GitHub, so nothing was asked. Push it first with `git push -u origin HEAD`, or pass --head {branch} to use what is there."
        )
    })?;
    Ok(head.label(base))
}

/// Spares the reviewer a request that GitHub would refuse.
fn unless_open(repo: &Repo, head: &str, base: &str) -> Condition {
    let pulls = reads::pulls_from(repo, &repo.with_owner(head)).unwrap_or_default();
    let mut open = pulls.iter().filter(|pull| pull.state == "open");
    match open.find(|pull| pull.base.branch == base) {
        Some(pull) => Condition::Taken(format!(
            "A pull request from {head} into {base} already exists: {}/pull/{}",
            repo.url(),
            pull.number
        )),
        None => Condition::Always,
    }
}
