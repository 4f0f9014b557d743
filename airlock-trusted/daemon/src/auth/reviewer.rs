//! A reviewer who has logged in, and what their login may do.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use airlock_proto::ledger::Source;
use airlock_proto::reviewer::{Rejection, RejectionCode, View};

use crate::model::{Account, Actor};

/// Where a reviewer logs in.
pub enum Entrance {
    Socket(View),
    /// A login on the page takes a second factor, and lasts a limited time.
    Web {
        code: String,
        lasts: Duration,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Permission {
    /// To see and decide requests, and to grant and revoke bypasses.
    Review,
    /// To change accounts, passphrases and second factors.
    ManageAccounts,
    Reload,
}

impl Entrance {
    fn permissions(&self) -> &'static [Permission] {
        match self {
            Self::Socket(_) => &[
                Permission::Review,
                Permission::ManageAccounts,
                Permission::Reload,
            ],
            Self::Web { .. } => &[Permission::Review],
        }
    }

    pub(super) fn source(&self) -> Source {
        match self {
            Self::Socket(View::Console) => Source::Console,
            Self::Socket(View::Cli) => Source::Cli,
            Self::Web { .. } => Source::Web,
        }
    }

    /// How long a login lasts, if it has a limit.
    pub fn lasts(&self) -> Option<Duration> {
        match self {
            Self::Socket(_) => None,
            Self::Web { lasts, .. } => Some(*lasts),
        }
    }

    /// The second factor's code, if the login takes one.
    pub(super) fn code(&self) -> Option<&str> {
        match self {
            Self::Socket(_) => None,
            Self::Web { code, .. } => Some(code),
        }
    }
}

/// One login. Only [`super::Auth::finish_login`] gives one out, and every decision needs one.
pub struct Reviewer {
    /// The account as it was at the login.
    pub(super) account: Account,
    /// The uptime at which the login ends, if it has a limit.
    pub(super) ends_at: Option<Duration>,
    /// Whether the login took a second factor, and so ends when that is changed.
    pub(super) took_factor: bool,
    source: Source,
    permissions: &'static [Permission],
    connection: u64,
}

impl Reviewer {
    pub(super) fn new(account: Account, entrance: &Entrance, uptime: Duration) -> Self {
        static CONNECTIONS: AtomicU64 = AtomicU64::new(0);
        Self {
            account,
            ends_at: entrance.lasts().map(|lasts| uptime.saturating_add(lasts)),
            took_factor: entrance.code().is_some(),
            source: entrance.source(),
            permissions: entrance.permissions(),
            connection: CONNECTIONS.fetch_add(1, Ordering::Relaxed),
        }
    }

    pub fn name(&self) -> &str {
        &self.account.name
    }

    /// A number that no other login has.
    pub fn connection(&self) -> u64 {
        self.connection
    }

    pub fn require(&self, permission: Permission) -> Result<(), Rejection> {
        if self.permissions.contains(&permission) {
            return Ok(());
        }
        Err(RejectionCode::Invalid
            .because("This login can't do this. Use the console or the command line."))
    }

    pub fn actor(&self) -> Actor {
        Actor {
            reviewer: Some(self.name().to_owned()),
            ..self.source.into()
        }
    }
}
