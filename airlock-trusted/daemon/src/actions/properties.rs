//! How an action behaves. The gate asks for these properties, and never which action it has.

use crate::model::OwnerMarks;

#[derive(Clone, Copy)]
pub struct Properties {
    /// Whether a request stays open after the agent's session ends, and can be attempted again.
    pub outlives_session: bool,
    /// Whether the arguments are stored. Otherwise they stay in memory, and only a preview is stored.
    pub stores_arguments: bool,
    /// Whether the agent gets the output.
    pub returns_output: bool,
    /// Whether the owner has said that it changes nothing, so that a failure needs nobody's attention.
    pub read_only: bool,
    /// Whether a person is asked when no rule matches.
    pub asks_by_default: bool,
    /// Whether the same request soon after an attempt goes to a person, whatever allows it.
    pub guards_repeats: bool,
    /// Whether the effect can be looked for afterwards.
    pub has_verifier: bool,
    /// Whether it starts a process, and so counts against `max_running`.
    pub starts_process: bool,
    /// Whether it could see or press what a reviewer has on screen.
    pub uses_screen: bool,
    /// Whether it could read a secret that a reviewer has copied.
    pub reads_clipboard: bool,
}

impl Properties {
    /// The properties of a built-in action that runs with a credential.
    pub const CREDENTIALED: Self = Self::credentialed(false, false);

    pub const fn credentialed(returns_output: bool, read_only: bool) -> Self {
        Self {
            outlives_session: true,
            stores_arguments: true,
            returns_output,
            read_only,
            asks_by_default: !read_only,
            guards_repeats: !read_only,
            has_verifier: !read_only,
            starts_process: true,
            uses_screen: false,
            reads_clipboard: false,
        }
    }

    /// Whether it could get at a secret that is being shown to a reviewer.
    pub fn can_see_secrets(self) -> bool {
        self.uses_screen || self.reads_clipboard
    }

    /// A local action has none, since the owner doesn't define it.
    pub fn marks(self) -> OwnerMarks {
        OwnerMarks {
            returns_output: self.returns_output && self.outlives_session,
            read_only: self.read_only,
        }
    }
}
