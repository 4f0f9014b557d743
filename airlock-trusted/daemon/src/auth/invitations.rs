//! Invitations, each of which enrols one passkey. They live in memory, so a restart ends them.

use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::ledger::Source;
use airlock_proto::passkey::{Passkey, Registration};
use airlock_proto::reviewer::{
    AccountWithPassphrase, INVITATION_LASTS, Invitation, NewPasskeyPrompt, Rejection,
    RejectionCode, is_same_name,
};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use zeroize::Zeroizing;

use super::accounts::{find_name, parse_name, valid_account};
use super::challenges::{Purpose, random_bytes};
use super::passkeys::{credentials_at, refused};
use super::{Auth, Reviewer};
use crate::actions::local::desktop::ScreenReservation;
use crate::config::{Name, PasskeySite};
use crate::model::{Account, Actor, EnrolledPasskey};
use crate::os::later;

const MAX_INVITATIONS: usize = 64;
const MAX_PASSKEYS: usize = 16;
/// With this many, the address still fits a QR code on a terminal of 24 lines.
const SECRET_BYTES: usize = 16;

/// There is at most one for each name.
#[derive(Default)]
pub(super) struct Invitations(Vec<Issued>);

struct Issued {
    /// Only the secret's digest is kept, because digests compare in constant time.
    digest: Digest,
    name: Name,
    invited_by: Actor,
    origin: String,
    /// This is an uptime, so setting the clock back doesn't extend it.
    ends_at: Duration,
    progress: Progress,
}

enum Progress {
    Open { _screen: ScreenReservation },
    Used(Box<Passkey>),
}

/// What has come of an invitation so far.
pub enum InvitationState {
    Open { time_left: Duration },
    Used(Box<Passkey>),
}

/// An invitation that can still be used, with the account that its passkey would join.
struct OpenInvitation {
    digest: Digest,
    invited_by: Actor,
    site: PasskeySite,
    account: Account,
    is_new_account: bool,
}

impl Auth<'_> {
    /// The caller has checked that `by` may invite this name. An earlier invitation of the name ends.
    pub fn invite(
        &mut self,
        by: &Reviewer,
        name: &str,
        screen: ScreenReservation,
    ) -> Result<Invitation, Rejection> {
        let site = self.config.passkey_site()?;
        let (account, _) = self.account_with_room(parse_name(name)?)?;
        let name = account.name;
        let may_be_someone_elses = account.passphrase_hash.is_some() && *name != *by.name();
        let joins = may_be_someone_elses.then(|| AccountWithPassphrase {
            added_by: self.store.who_added(&name).map(str::to_owned),
        });
        self.end_expired_invitations();
        let issued = &mut self.state.invitations.0;
        issued.retain(|earlier| !is_same_name(&earlier.name, &name));
        if issued.len() >= MAX_INVITATIONS {
            return Err(RejectionCode::Throttled.because(format!(
                "{MAX_INVITATIONS} people were invited just now. Try again in a few minutes."
            )));
        }
        let secret = Zeroizing::new(URL_SAFE_NO_PAD.encode(*random_bytes::<SECRET_BYTES>()?));
        let now = self.clock.now();
        self.store.log_invitation(&name, &by.actor(), now)?;
        issued.push(Issued {
            digest: Digest::of_bytes(secret.as_bytes()),
            name: name.clone(),
            invited_by: by.actor(),
            origin: site.origin.clone(),
            ends_at: self.clock.uptime() + INVITATION_LASTS,
            progress: Progress::Open { _screen: screen },
        });
        Ok(Invitation {
            reviewer: name.to_string(),
            address: format!("{}/invite#{}", site.origin, *secret).into(),
            secret,
            expires_at: later(now, INVITATION_LASTS),
            joins,
        })
    }

    /// This also gives agents the screen back.
    pub fn end_expired_invitations(&mut self) {
        let issued = &mut self.state.invitations.0;
        issued.retain(|invitation| self.clock.uptime() < invitation.ends_at);
    }

    /// Ends the invitations that this reviewer gave or was given.
    pub fn end_invitations_of(&mut self, name: &str) {
        self.state.invitations.0.retain(|invitation| {
            let inviter = invitation.invited_by.reviewer.as_deref();
            !is_same_name(&invitation.name, name) && inviter != Some(name)
        });
    }

    pub fn invitation_state(&self, secret: &str) -> Result<InvitationState, Rejection> {
        let invitation = self.find_invitation(secret)?;
        Ok(match &invitation.progress {
            Progress::Used(passkey) => InvitationState::Used(passkey.clone()),
            Progress::Open { .. } => InvitationState::Open {
                time_left: invitation.ends_at.saturating_sub(self.clock.uptime()),
            },
        })
    }

    /// This uses nothing up, so a preview of the link does no harm.
    pub fn enrolment_prompt(&mut self, secret: &str) -> Result<NewPasskeyPrompt, Rejection> {
        let OpenInvitation {
            digest,
            site,
            account,
            ..
        } = self.require_open_invitation(secret)?;
        let purpose = Purpose::Enrolment(digest);
        let user = Digest::of_json(&(self.store.public_key().id(), &site.origin, &*account.name));
        Ok(NewPasskeyPrompt {
            reviewer: account.name.to_string(),
            user_id: user.to_string().parse().map_err(refused)?,
            challenge: self.state.challenges.issue(purpose, self.clock.uptime())?,
            exclude: credentials_at(&account, &site),
            relying_party: site.relying_party,
        })
    }

    /// Stores the new passkey, and logs in with it. A refusal leaves the invitation open.
    pub fn enrol(
        &mut self,
        secret: &str,
        registration: &Registration,
    ) -> Result<(Reviewer, Passkey), Rejection> {
        let mut invitation = self.require_open_invitation(secret)?;
        let claimed = registration.claimed_challenge().map_err(refused)?;
        // The challenge need not be spent, because it is tied to the invitation, which is.
        let purpose = Purpose::Enrolment(invitation.digest);
        let challenges = &mut self.state.challenges;
        let open = challenges.check(claimed, purpose, self.clock.uptime())?;
        let passkey = registration
            .verify(
                &invitation.account.name,
                &invitation.site.origin,
                &open.challenge,
            )
            .map_err(refused)?;
        self.check_is_new(&passkey)?;

        let enrolled = EnrolledPasskey {
            passkey: passkey.clone(),
            enrolled_at: self.clock.now(),
        };
        invitation.account.passkeys.push(enrolled.clone());
        self.store_enrolment(&invitation, &enrolled)?;
        for issued in &mut self.state.invitations.0 {
            if issued.digest == invitation.digest {
                issued.progress = Progress::Used(passkey.clone().into());
            }
        }
        Ok((self.passkey_login(invitation.account, enrolled), passkey))
    }

    fn store_enrolment(
        &mut self,
        invitation: &OpenInvitation,
        new: &EnrolledPasskey,
    ) -> Result<(), Rejection> {
        let mut earlier = Vec::new();
        if invitation.is_new_account {
            earlier.push(
                invitation
                    .invited_by
                    .entry("reviewer_added", new.enrolled_at),
            );
        }
        let holder = Actor {
            reviewer: Some(invitation.account.name.to_string()),
            ..Source::Web.into()
        };
        let mut entry = holder.entry("passkey_enrolled", new.enrolled_at);
        if let serde_json::Value::Object(public_form) = serde_json::json!(new.passkey) {
            entry.details = public_form;
            // The entry has this field already.
            entry.details.remove("reviewer");
        }
        let entry = entry.with("invited_by", &invitation.invited_by.reviewer);
        Ok(self
            .store
            .put_account_after(&invitation.account, earlier, entry)?)
    }

    /// One key in two accounts would let one person give two approvals.
    fn check_is_new(&self, new: &Passkey) -> Result<(), Rejection> {
        let accounts = self.store.accounts()?.valid;
        let mut known = accounts.iter().flat_map(|account| &account.passkeys);
        if known.any(|EnrolledPasskey { passkey, .. }| {
            passkey.credential_id == new.credential_id || passkey.fingerprint() == new.fingerprint()
        }) {
            return Err(refused(
                "This passkey is already enrolled, and one key belongs to one account. Make a new one.",
            ));
        }
        Ok(())
    }

    fn find_invitation(&self, secret: &str) -> Result<&Issued, Rejection> {
        let digest = Digest::of_bytes(secret.trim().as_bytes());
        let uptime = self.clock.uptime();
        let mut issued = self.state.invitations.0.iter();
        let found = issued.find(|one| one.digest == digest && uptime < one.ends_at);
        found.ok_or_else(|| {
            refused(
                "This invitation has expired, was replaced or withdrawn, or was not copied whole. A restart of \
                 the daemon ends one too. Get a new one from `airlock-trusted reviewer invite NAME`.",
            )
        })
    }

    fn require_open_invitation(&self, secret: &str) -> Result<OpenInvitation, Rejection> {
        let site = self.config.passkey_site()?;
        let invitation = self.find_invitation(secret)?;
        if let Progress::Used(_) = invitation.progress {
            return Err(refused(
                "This invitation was already used. If that was you, log in with your passkey. If not, tell \
                 whoever invited you at once, so that they remove that key.",
            ));
        }
        if invitation.origin != site.origin {
            return Err(refused(
                "The page's address has changed since this invitation was made. Ask for a new one.",
            ));
        }
        let (account, is_new_account) = self.account_with_room(invitation.name.clone())?;
        Ok(OpenInvitation {
            digest: invitation.digest,
            invited_by: invitation.invited_by.clone(),
            site,
            account,
            is_new_account,
        })
    }

    /// Gives the account that a passkey of this name would join, and whether it has yet to be stored.
    fn account_with_room(&self, name: Name) -> Result<(Account, bool), Rejection> {
        match valid_account(self.store, &name)? {
            Some(account) if account.passkeys.len() < MAX_PASSKEYS => Ok((account, false)),
            Some(Account { name, .. }) => Err(RejectionCode::Invalid.because(format!(
                "{name} has {MAX_PASSKEYS} passkeys, which is the limit. Remove one first."
            ))),
            None if find_name(self.store, &name).is_ok() => {
                Err(RejectionCode::Invalid.because(format!(
                    "The stored account of {name} can't be used. `airlock-trusted doctor` says how to mend it."
                )))
            }
            None => Ok((Account::new(name, None), true)),
        }
    }
}
