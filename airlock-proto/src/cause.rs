//! Says why an attempt did not succeed, and what the verifier noticed beside its verdict.
//!
//! Both come from closed lists, so they carry none of a command's output.

use crate::named_enum;

named_enum! {
    Cause {
        Invalid = "invalid",
        AlreadyExists = "already_exists",
        Moved = "moved",
        HeadMoved = "head_moved",
        Conflict = "conflict",
        MethodNotAllowed = "method_not_allowed",
        NeedsQueue = "needs_queue",
        Protected = "protected",
        SecretDetected = "secret_detected",
        TooLarge = "too_large",
        LfsMissing = "lfs_missing",
        NotFound = "not_found",
        NotLoggedIn = "not_logged_in",
        Forbidden = "forbidden",
        MissingScope = "missing_scope",
        RateLimited = "rate_limited",
        ChecksPending = "checks_pending",
        ReviewRequired = "review_required",
        Rejected = "rejected",
        NotStarted = "not_started",
        ProviderError = "provider_error",
        NoReply = "no_reply",
        CommandFailed = "command_failed",
        EarlierStep = "earlier_step",
        ServerNotStarted = "server_not_started",
        ToolChanged = "tool_changed",
        ServerExited = "server_exited",
        ServerTimeout = "server_timeout",
        BadReply = "bad_reply",
        ReplyTooLarge = "reply_too_large",
        Flooded = "flooded",
        NeedsInput = "needs_input",
    }
}

/// What a cause means for its request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CauseKind {
    /// Nothing was done, and only a different request can succeed. The request closes by itself.
    NeedsAnotherRequest,
    /// Nothing was done, and time or the owner can mend it. The request stays open.
    CanBeMended,
    /// It may have taken effect. The request stays open.
    InDoubt,
}

impl Cause {
    pub fn kind(self) -> CauseKind {
        match self {
            Self::Invalid
            | Self::AlreadyExists
            | Self::Moved
            | Self::HeadMoved
            | Self::Conflict
            | Self::MethodNotAllowed
            | Self::NeedsQueue
            | Self::Protected
            | Self::SecretDetected
            | Self::TooLarge
            | Self::LfsMissing
            | Self::EarlierStep => CauseKind::NeedsAnotherRequest,
            Self::NotFound
            | Self::NotLoggedIn
            | Self::Forbidden
            | Self::MissingScope
            | Self::RateLimited
            | Self::ChecksPending
            | Self::ReviewRequired
            | Self::Rejected
            | Self::NotStarted
            | Self::ServerNotStarted
            | Self::ToolChanged => CauseKind::CanBeMended,
            Self::ProviderError
            | Self::NoReply
            | Self::CommandFailed
            | Self::ServerExited
            | Self::ServerTimeout
            | Self::BadReply
            | Self::ReplyTooLarge
            | Self::Flooded
            | Self::NeedsInput => CauseKind::InDoubt,
        }
    }

    pub fn shows_nothing_was_done(self) -> bool {
        self.kind() != CauseKind::InDoubt
    }

    /// Gives the reviewer's text with the name of the server whose tool this action is.
    pub fn for_reviewer_of(self, action: &str) -> String {
        let server = action.split('.').next().unwrap_or(action);
        self.for_reviewer()
            .replace("server trust NAME", &format!("server trust {server}"))
    }

    /// Says only what went wrong, for when there is nothing left to do about it.
    pub fn explanation(self) -> &'static str {
        let text = self.for_reviewer();
        text.find(". ").map_or(text, |end| &text[..=end])
    }

    /// Says what went wrong, in the first sentence, and then what the reviewer can do.
    fn for_reviewer(self) -> &'static str {
        match self {
            Self::Invalid => "GitHub found the request invalid. The agent has to correct it.",
            Self::AlreadyExists => {
                "GitHub says that this already exists. The agent can use what is there."
            }
            Self::Moved => {
                "The repository or issue has moved, and Airlock follows no redirect. The agent has to use its new name."
            }
            Self::HeadMoved => {
                "The branch has changed since this was asked. The agent has to fetch it and ask again."
            }
            Self::Conflict => {
                "It conflicts with what is on GitHub now. The agent has to resolve that first."
            }
            Self::MethodNotAllowed => {
                "The repository does not allow this merge method. The agent has to choose another."
            }
            Self::NeedsQueue => {
                "This branch takes changes only through its merge queue. The agent has to ask for that."
            }
            Self::Protected => {
                "A branch protection or a ruleset forbids this. The agent has to use a pull request or another name."
            }
            Self::SecretDetected => {
                "GitHub found a secret in it. Replace that secret, and have the agent take it out of every commit."
            }
            Self::TooLarge => "It is over GitHub's size limit. The agent has to make it smaller.",
            Self::LfsMissing => {
                "It points to Git LFS objects that GitHub doesn't have. Upload them yourself with `git lfs push`."
            }
            Self::NotFound => {
                "GitHub did not find it, or the token can't see it. Check the link and the token's access, then retry or close."
            }
            Self::NotLoggedIn => {
                "GitHub did not accept gh's login. Run `gh auth login` as the daemon's user, then retry."
            }
            Self::Forbidden => {
                "The token's account may not do this. Give it the permission, then retry, or close this."
            }
            Self::MissingScope => {
                "The token lacks a scope. Add it, such as with `gh auth refresh --scopes workflow`, then retry."
            }
            Self::RateLimited => "GitHub's rate limit was reached. Retry in a few minutes.",
            Self::ChecksPending => "Required checks have not passed yet. Retry once they have.",
            Self::ReviewRequired => {
                "The pull request needs an approving review first. Retry once it has one."
            }
            Self::Rejected => {
                "GitHub refused it for a reason that Airlock doesn't recognise. Look at the link, then retry or close."
            }
            Self::NotStarted => {
                "The command could not be started. Run `airlock-trusted doctor`, then retry."
            }
            Self::ProviderError => {
                "GitHub reported an error of its own. Verify it before you retry."
            }
            Self::NoReply => {
                "No whole reply came, or it could not be stored. Verify it before you retry."
            }
            Self::CommandFailed => {
                "The command reported an error. Check what it did before you retry."
            }
            Self::EarlierStep => {
                "An earlier step of its batch did not go through. The agent has to ask again."
            }
            Self::ServerNotStarted => {
                "The server did not get ready, so the call was not sent. `airlock-trusted doctor` shows why; then retry."
            }
            Self::ToolChanged => {
                "The server's tool is no longer the one that was trusted, so the call was not sent. Look at the change with `airlock-trusted server trust NAME`, then retry."
            }
            Self::ServerExited => {
                "The server ended before it answered. Check what it did before you retry."
            }
            Self::ServerTimeout => {
                "The server did not answer within its `timeout_seconds`. Check what it did before you retry."
            }
            Self::BadReply => {
                "The server printed something that is not an MCP message, and was stopped. Check what it did before you retry."
            }
            Self::ReplyTooLarge => {
                "The server's answer was too large to read, and it was stopped. Check what it did before you retry."
            }
            Self::Flooded => {
                "The server sent a flood of messages in place of an answer, and was stopped. Check what it did before you retry."
            }
            Self::NeedsInput => {
                "The server asked for more input, which Airlock never gives. Check what it did, then close this."
            }
        }
    }

    /// Says what went wrong and what the agent can do.
    pub fn for_agent(self) -> &'static str {
        match self {
            Self::Invalid => "GitHub found the request invalid. Correct it, then ask again.",
            Self::AlreadyExists => {
                "GitHub says that this already exists. Look it up and use it, or choose another name."
            }
            Self::Moved => {
                "The repository or issue has moved. Look up its new name, then ask again with that."
            }
            Self::HeadMoved => {
                "The branch has changed since you asked. Fetch it, look at what is new, then ask again."
            }
            Self::Conflict => {
                "It conflicts with what is on GitHub now. Fetch, resolve the conflict, then ask again."
            }
            Self::MethodNotAllowed => {
                "The repository does not allow this merge method. Ask again with another `method`."
            }
            Self::NeedsQueue => {
                "This branch takes changes only through its merge queue. Ask again with `queue` set to true."
            }
            Self::Protected => {
                "A branch protection or a ruleset forbids this. Use another branch and a pull request, or tell the user."
            }
            Self::SecretDetected => {
                "GitHub found a secret in it. Take the secret out of every commit, tell the user, then ask again."
            }
            Self::TooLarge => {
                "It is over GitHub's size limit. Take the large file out of every commit or make it smaller, then ask again."
            }
            Self::LfsMissing => {
                "It points to Git LFS objects that GitHub doesn't have, and Airlock doesn't upload those. Tell the user."
            }
            Self::NotFound => {
                "GitHub did not find it, or Airlock's token can't see it. Check the names and numbers."
            }
            Self::NotLoggedIn => {
                "Airlock's own login to GitHub does not work. Tell the user; only they can mend it."
            }
            Self::Forbidden => "Airlock's account may not do this. Tell the user.",
            Self::MissingScope => {
                "Airlock's token lacks a scope that this needs. Tell the user; only they can add it."
            }
            Self::RateLimited => {
                "GitHub's rate limit was reached, so it has to be tried again later."
            }
            Self::ChecksPending => {
                "Required checks have not passed yet. Look at them, and tell the user once they have."
            }
            Self::ReviewRequired => {
                "The pull request needs an approving review first. Tell the user."
            }
            Self::Rejected => {
                "GitHub refused it for a reason that Airlock doesn't recognise. Check the state of what it names."
            }
            Self::NotStarted => "The command could not be started. Tell the user.",
            Self::ProviderError => "GitHub reported an error of its own.",
            Self::NoReply => "No whole reply came.",
            Self::CommandFailed => "The command reported an error.",
            Self::EarlierStep => {
                "An earlier step of its batch did not go through. Look at that step, then ask again for what is still needed."
            }
            Self::ServerNotStarted => {
                "The server did not get ready, so the call was not sent. Tell the user."
            }
            Self::ToolChanged => {
                "This tool has changed since the user trusted it, so the call was not sent. Tell the user; only they can trust it again."
            }
            Self::ServerExited => "The server ended before it answered.",
            Self::ServerTimeout => "The server did not answer in time.",
            Self::BadReply => "The server printed something that is not an MCP message.",
            Self::ReplyTooLarge => "The server's answer was too large to read.",
            Self::Flooded => "The server sent a flood of messages in place of an answer.",
            Self::NeedsInput => {
                "The server asked for more input, which can't be given through Airlock."
            }
        }
    }
}

named_enum! {
    /// Something that a verdict alone doesn't tell.
    Remark {
        Invited = "invited",
        AccessRemains = "access_remains",
        HigherRole = "higher_role",
        OnlyQueued = "only_queued",
        /// It was not found, but GitHub may not show it yet. The verifier looks again by itself.
        NotSeenYet = "not_seen_yet",
    }
}

impl Remark {
    /// The sentence is the same for the reviewer and for the agent.
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Invited => {
                "The invitation was seen, and the invitee must still accept it before they have access."
            }
            Self::AccessRemains => {
                "They are no longer a collaborator, but still have access through a team or the organisation."
            }
            Self::HigherRole => {
                "They have a higher role through a team or the organisation, and that role is the one that counts."
            }
            Self::OnlyQueued => {
                "The pull request is not merged yet. The merge queue merges it later, if its checks pass."
            }
            Self::NotSeenYet => {
                "It is not there yet, but GitHub can take up to a minute to show it. The verifier will look again."
            }
        }
    }
}
