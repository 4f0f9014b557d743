//! The random challenges that passkeys answer. Each works once, for one purpose, for a few minutes.
//!
//! A challenge carries its own deadline and a keyed tag, and is remembered only once it has been answered. So a
//! stranger who asks for any number of them uses no memory, and can't push out a reviewer's.

use std::collections::HashMap;
use std::time::Duration;

use airlock_proto::digest::{Digest, canonical_json};
use airlock_proto::passkey::Challenge;
use airlock_proto::reviewer::{Rejection, RejectionCode};
use serde::Serialize;
use zeroize::Zeroizing;

const LASTS: Duration = Duration::from_secs(300);
/// How many one reviewer may have answered within that time.
const MAX_SPENT: usize = 256;
/// A challenge is the deadline, the random part and the tag, in that order.
const DEADLINE_BYTES: usize = 4;
const RANDOM_BYTES: usize = 12;

#[derive(Clone, Copy, Serialize)]
pub(super) enum Purpose {
    Login,
    /// A second factor, for the login with this number.
    Factor(u64),
    /// A new passkey, for the invitation with this digest.
    Enrolment(Digest),
}

#[derive(Default)]
pub(super) struct Challenges {
    /// It is made at the first need and never stored, so a restart ends every challenge.
    key: Option<Zeroizing<[u8; 32]>>,
    spent: HashMap<Challenge, Spent>,
}

struct Spent {
    reviewer: String,
    /// The uptime at which it would have ended anyway.
    ends_at: Duration,
}

/// A challenge that this daemon issued for the purpose at hand, and that can still be answered.
pub(super) struct OpenChallenge {
    pub challenge: Challenge,
    ends_at: Duration,
}

impl Challenges {
    pub fn issue(&mut self, purpose: Purpose, uptime: Duration) -> Result<Challenge, Rejection> {
        let deadline = u32::try_from((uptime + LASTS).as_secs()).unwrap_or(u32::MAX);
        let random = random_bytes::<RANDOM_BYTES>()?;
        let head = [deadline.to_be_bytes().as_slice(), random.as_slice()].concat();
        self.with_tag(&head, purpose).map(Challenge::from)
    }

    pub fn check(
        &mut self,
        challenge: Challenge,
        purpose: Purpose,
        uptime: Duration,
    ) -> Result<OpenChallenge, Rejection> {
        let bytes = challenge.to_bytes();
        let expected = self.with_tag(&bytes[..DEADLINE_BYTES + RANDOM_BYTES], purpose)?;
        let deadline = bytes.first_chunk().copied().map_or(0, u32::from_be_bytes);
        let ends_at = Duration::from_secs(deadline.into());
        // Digests compare in constant time.
        let problem = if Digest::of_bytes(&bytes) != Digest::of_bytes(&expected) {
            "The passkey answered a challenge that was not issued for this, or the daemon has restarted."
        } else if ends_at <= uptime {
            "The passkey's answer came too late."
        } else if self.spent.contains_key(&challenge) {
            "This answer of the passkey was already used."
        } else {
            return Ok(OpenChallenge { challenge, ends_at });
        };
        Err(RejectionCode::PasskeyRefused.because(format!("{problem} Try again.")))
    }

    pub fn spend(
        &mut self,
        open: OpenChallenge,
        reviewer: &str,
        uptime: Duration,
    ) -> Result<(), Rejection> {
        self.spent.retain(|_, spent| uptime < spent.ends_at);
        let own = self
            .spent
            .values()
            .filter(|spent| spent.reviewer == reviewer);
        if own.count() >= MAX_SPENT {
            return Err(RejectionCode::Throttled.because(
                "Your passkeys were used too often just now. Try again in a few minutes.",
            ));
        }
        let spent = Spent {
            reviewer: reviewer.to_owned(),
            ends_at: open.ends_at,
        };
        self.spent.insert(open.challenge, spent);
        Ok(())
    }

    fn with_tag(&mut self, head: &[u8], purpose: Purpose) -> Result<[u8; 32], Rejection> {
        let key = match &mut self.key {
            Some(key) => key,
            missing => missing.insert(random_bytes()?),
        };
        let tag = blake3::keyed_hash(key, &[head, &canonical_json(&purpose)].concat());
        let mut bytes = *tag.as_bytes();
        bytes[..head.len()].copy_from_slice(head);
        Ok(bytes)
    }
}

pub(super) fn random_bytes<const N: usize>() -> Result<Zeroizing<[u8; N]>, Rejection> {
    let mut bytes = Zeroizing::new([0; N]);
    getrandom::fill(&mut *bytes).map_err(|error| {
        RejectionCode::Unavailable.because(format!(
            "The system gave no random bytes ({error}). Try again."
        ))
    })?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Duration = Duration::from_secs(1000);

    #[test]
    fn a_challenge_works_only_for_its_purpose_and_its_daemon_until_its_deadline() {
        let mut challenges = Challenges::default();
        let challenge = challenges.issue(Purpose::Factor(1), START).unwrap();
        let mut is_open = |purpose, at| challenges.check(challenge, purpose, at).is_ok();

        assert!(is_open(Purpose::Factor(1), START + LASTS / 2));
        assert!(!is_open(Purpose::Factor(1), START + LASTS));
        assert!(!is_open(Purpose::Factor(2), START));
        assert!(!is_open(Purpose::Login, START));
        let mut restarted = Challenges::default();
        assert!(
            restarted
                .check(challenge, Purpose::Factor(1), START)
                .is_err()
        );
    }

    #[test]
    fn no_byte_of_a_challenge_can_be_changed() {
        let mut challenges = Challenges::default();
        let issued = challenges.issue(Purpose::Login, START).unwrap();
        for index in 0..32 {
            let mut bytes = issued.to_bytes();
            bytes[index] ^= 0x40;
            assert!(
                challenges
                    .check(bytes.into(), Purpose::Login, START)
                    .is_err()
            );
        }
    }

    #[test]
    fn only_answered_challenges_take_room_from_their_own_reviewer_and_they_give_it_back() {
        let mut challenges = Challenges::default();
        let mut answer = |reviewer, at| {
            let challenge = challenges.issue(Purpose::Login, at).unwrap();
            let open = challenges.check(challenge, Purpose::Login, at).unwrap();
            challenges.spend(open, reviewer, at)
        };
        for _ in 0..MAX_SPENT {
            answer("dana", START).unwrap();
        }

        assert_eq!(
            answer("dana", START).unwrap_err().code,
            RejectionCode::Throttled
        );
        answer("erin", START).unwrap();
        answer("dana", START + LASTS).unwrap();
        challenges.issue(Purpose::Login, START + LASTS).unwrap();
        assert_eq!(challenges.spent.len(), 1);
    }
}
