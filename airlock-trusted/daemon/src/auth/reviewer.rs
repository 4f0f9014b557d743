//! A reviewer who has logged in, and what their login may do.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use airlock_proto::ledger::Source;
use airlock_proto::reviewer::{Rejection, RejectionCode, View};

use crate::model::{Account, Actor, EnrolledPasskey};

static CONNECTIONS: AtomicU64 = AtomicU64::new(0);

/// Where a reviewer logs in with a passphrase.
pub enum Entrance {
    /// A socket, reached by the daemon's own Unix user or by root.
    Socket(View),
    /// The group's socket, reached by any other Unix user.
    OtherUser(View),
    /// A login on the page takes a second factor, and lasts a limited time.
    Web { code: String, lasts: Duration },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Permission {
    /// To see and decide requests, and to grant and revoke bypasses.
    Review,
    /// To change accounts, passphrases and second factors.
    ManageAccounts,
    /// To decide who the reviewers are: to invite one and, where there are roles, to add or remove one.
    ChooseReviewers,
    Reload,
}

const ON_THE_PAGE: &[Permission] = &[Permission::Review];

impl Entrance {
    fn permissions(&self) -> &'static [Permission] {
        match self {
            Self::Socket(_) => &[
                Permission::Review,
                Permission::ManageAccounts,
                Permission::ChooseReviewers,
                Permission::Reload,
            ],
            Self::OtherUser(_) => &[
                Permission::Review,
                Permission::ManageAccounts,
                Permission::Reload,
            ],
            Self::Web { .. } => ON_THE_PAGE,
        }
    }

    pub(super) fn source(&self) -> Source {
        match self {
            Self::Socket(View::Console) | Self::OtherUser(View::Console) => Source::Console,
            Self::Socket(View::Cli) | Self::OtherUser(View::Cli) => Source::Cli,
            Self::Web { .. } => Source::Web,
        }
    }

    /// How long a login lasts, if it has a limit.
    fn lasts(&self) -> Option<Duration> {
        match self {
            Self::Socket(_) | Self::OtherUser(_) => None,
            Self::Web { lasts, .. } => Some(*lasts),
        }
    }

    /// The second factor's code, if the login takes one.
    pub(super) fn code(&self) -> Option<&str> {
        match self {
            Self::Socket(_) | Self::OtherUser(_) => None,
            Self::Web { code, .. } => Some(code),
        }
    }
}

/// One login. Only a checked passphrase or passkey makes one, and every decision needs one.
pub struct Reviewer {
    /// The account as it was at the login.
    pub(super) account: Account,
    /// The uptime at which the login ends, if it has a limit.
    pub(super) ends_at: Option<Duration>,
    /// Whether the login took a second factor, and so ends when that is changed.
    pub(super) took_factor: bool,
    /// The passkey that the login was made with. The login ends when that is removed.
    pub(super) passkey: Option<EnrolledPasskey>,
    lasts: Option<Duration>,
    source: Source,
    permissions: &'static [Permission],
    connection: u64,
}

impl Reviewer {
    pub(super) fn new(account: Account, entrance: &Entrance, uptime: Duration) -> Self {
        Self {
            account,
            ends_at: entrance.lasts().map(|lasts| uptime.saturating_add(lasts)),
            took_factor: entrance.code().is_some(),
            passkey: None,
            lasts: entrance.lasts(),
            source: entrance.source(),
            permissions: entrance.permissions(),
            connection: CONNECTIONS.fetch_add(1, Ordering::Relaxed),
        }
    }

    pub(super) fn with_passkey(
        account: Account,
        passkey: EnrolledPasskey,
        lasts: Duration,
        uptime: Duration,
    ) -> Self {
        Self {
            account,
            ends_at: Some(uptime.saturating_add(lasts)),
            took_factor: false,
            passkey: Some(passkey),
            lasts: Some(lasts),
            source: Source::Web,
            permissions: ON_THE_PAGE,
            connection: CONNECTIONS.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// How long the login lasts from its start, if it has a limit.
    pub fn lasts(&self) -> Option<Duration> {
        self.lasts
    }

    /// A login that was made with a passkey signs each approval with one.
    pub fn must_sign(&self) -> bool {
        self.passkey.is_some()
    }

    pub fn is_on_page(&self) -> bool {
        self.source == Source::Web
    }

    /// Such a login can invite itself and so gain a passkey, whatever second factor its account has.
    pub fn can_invite(&self) -> bool {
        self.permissions.contains(&Permission::ChooseReviewers)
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
        if permission == Permission::ChooseReviewers && !self.is_on_page() {
            return Err(RejectionCode::NotPermitted.because(
                "Nothing was changed: only the daemon's own Unix user may do this. Run the command as that user.",
            ));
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
