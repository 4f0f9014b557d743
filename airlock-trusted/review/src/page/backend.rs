//! Defines everything that the page can ask of the daemon.

use std::time::Duration;

use airlock_proto::passkey::{Assertion, Passkey, Registration};
use airlock_proto::reviewer::{
    Command, NewPasskeyPrompt, PasskeyPrompt, Passphrase, Rejection, Reply,
};
use futures_util::future::BoxFuture;

pub trait Backend: Send + Sync {
    /// The name may be left out if there is only one reviewer.
    fn log_in<'a>(
        &'a self,
        name: Option<&'a str>,
        passphrase: Passphrase,
        code: String,
    ) -> BoxFuture<'a, Result<Box<dyn Session>, Rejection>>;

    /// A refusal says why the page's address can't have passkeys.
    fn login_prompt(&self) -> Result<PasskeyPrompt, Rejection>;

    fn log_in_with_passkey(&self, assertion: &Assertion) -> Result<Box<dyn Session>, Rejection>;

    /// Takes an invitation's secret, and doesn't use it up.
    fn enrolment_prompt(&self, invitation: &str) -> Result<NewPasskeyPrompt, Rejection>;

    /// Uses an invitation up to enrol a passkey, and logs in with that.
    fn enrol(
        &self,
        invitation: &str,
        registration: &Registration,
    ) -> Result<(Box<dyn Session>, Passkey), Rejection>;
}

/// A session is one login. The daemon decides what it may do, and dropping it logs out.
pub trait Session: Send + Sync {
    fn reviewer(&self) -> &str;

    /// How long the login lasts from its start.
    fn lasts(&self) -> Duration;

    /// Whether the login was made with a passkey, and so signs each approval.
    fn must_sign(&self) -> bool;

    /// Checks that the login has not ended.
    fn check(&self) -> Result<(), Rejection>;

    fn perform(&self, command: Command) -> BoxFuture<'_, Result<Reply, Rejection>>;

    fn watch(&self) -> Box<dyn Changes>;
}

/// The reviewer counts as online until this is dropped.
pub trait Changes: Send {
    /// Waits until something that the page shows may have changed.
    fn next(&mut self) -> BoxFuture<'_, ()>;
}
