//! Joins the page to the daemon. Neither crate knows the other.

use std::time::Duration;

use airlock_daemon::server::{PageEntrance, PageSetup, ReviewerSession, Watch};
use airlock_proto::passkey::{Assertion, Passkey, Registration};
use airlock_proto::reviewer::{
    Command, NewPasskeyPrompt, PasskeyPrompt, Passphrase, Rejection, Reply,
};
use airlock_review::page;
use futures_util::future::BoxFuture;

pub fn serve_page(setup: PageSetup) {
    let backend = Box::new(Backend(setup.entrance));
    page::serve(
        setup.listeners,
        setup.port,
        setup.origin,
        backend,
        setup.stop,
    );
}

struct Backend(PageEntrance);

impl page::Backend for Backend {
    fn log_in<'a>(
        &'a self,
        name: Option<&'a str>,
        passphrase: Passphrase,
        code: String,
    ) -> BoxFuture<'a, Result<Box<dyn page::Session>, Rejection>> {
        Box::pin(async move {
            let session = self.0.log_in(name, passphrase, code).await?;
            Ok(Box::new(Session(session)) as Box<dyn page::Session>)
        })
    }

    fn login_prompt(&self) -> Result<PasskeyPrompt, Rejection> {
        self.0.login_prompt()
    }

    fn log_in_with_passkey(
        &self,
        assertion: &Assertion,
    ) -> Result<Box<dyn page::Session>, Rejection> {
        Ok(Box::new(Session(self.0.log_in_with_passkey(assertion)?)))
    }

    fn enrolment_prompt(&self, invitation: &str) -> Result<NewPasskeyPrompt, Rejection> {
        self.0.enrolment_prompt(invitation)
    }

    fn enrol(
        &self,
        invitation: &str,
        registration: &Registration,
    ) -> Result<(Box<dyn page::Session>, Passkey), Rejection> {
        let (session, passkey) = self.0.enrol(invitation, registration)?;
        Ok((Box::new(Session(session)), passkey))
    }
}

struct Session(ReviewerSession);

impl page::Session for Session {
    fn reviewer(&self) -> &str {
        self.0.reviewer()
    }

    fn lasts(&self) -> Duration {
        self.0.lasts().unwrap_or_default()
    }

    fn must_sign(&self) -> bool {
        self.0.must_sign()
    }

    fn check(&self) -> Result<(), Rejection> {
        self.0.check()
    }

    fn perform(&self, command: Command) -> BoxFuture<'_, Result<Reply, Rejection>> {
        Box::pin(self.0.perform(command))
    }

    fn watch(&self) -> Box<dyn page::Changes> {
        Box::new(Changes(self.0.watch()))
    }
}

struct Changes(Watch);

impl page::Changes for Changes {
    fn next(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(self.0.changed())
    }
}
