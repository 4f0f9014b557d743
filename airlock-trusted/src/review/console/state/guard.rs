//! Tells a deliberate press from a paste or a held key, which a terminal delivers as the same bytes.
//!
//! A press counts only if it comes alone, so it waits a moment to see whether more follows.

use std::time::{Duration, Instant};

use airlock_proto::digest::Digest;

/// No hand types two keys this close together.
const BURST: Duration = Duration::from_millis(30);
/// A held key repeats faster than this.
const REPEAT: Duration = Duration::from_millis(200);
/// A held key starts to repeat sooner than this.
const REPEAT_DELAY: Duration = Duration::from_millis(1_200);

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Alone,
    /// The same key as a moment ago: a second press, or the first repeat of a held key.
    Again,
    Held,
    /// Too fast for a hand, but after the screen had answered the key before.
    Quick,
    Burst,
}

#[derive(Default)]
pub struct Guard {
    /// The last input, and its character if it was one.
    last: Option<(Option<char>, Instant)>,
    /// When no input was first found waiting after it.
    lull_at: Option<Instant>,
    /// The binding that a waiting press was meant for, and when its wait is over.
    press: Option<(Digest, Instant)>,
    /// Any other command's letter that is waiting, and when its wait is over.
    letter: Option<(char, Instant)>,
}

impl Guard {
    /// Takes note of every key and paste.
    pub fn pace(&mut self, key: Option<char>, at: Instant) -> Pace {
        let after_lull = self.lull_at.take().is_some_and(|lull| lull <= at);
        let Some((last_key, last_at)) = self.last.replace((key, at)) else {
            return Pace::Alone;
        };
        match at.saturating_duration_since(last_at) {
            gap if gap < BURST && after_lull => Pace::Quick,
            gap if gap < BURST => Pace::Burst,
            gap if gap < REPEAT && key == last_key => Pace::Held,
            gap if gap < REPEAT_DELAY && key == last_key => Pace::Again,
            _ => Pace::Alone,
        }
    }

    pub fn lull(&mut self, now: Instant) {
        self.lull_at.get_or_insert(now);
    }

    /// Starts the wait that a press must get through with no other input.
    pub fn hold(&mut self, binding: Digest, pace: Pace, at: Instant) -> Result<(), &'static str> {
        let wait = match pace {
            Pace::Alone => BURST,
            Pace::Again => REPEAT,
            Pace::Held => {
                return Err("the key is held down or repeating. Let go, then press it once.");
            }
            Pace::Quick | Pace::Burst => {
                return Err("the key came with others, as in a paste. Press it on its own.");
            }
        };
        self.press = Some((binding, at + wait));
        Ok(())
    }

    pub fn hold_letter(&mut self, letter: char, at: Instant) {
        self.letter = Some((letter, at + BURST));
    }

    pub fn cancel_letter(&mut self) -> Option<char> {
        self.letter.take().map(|(letter, _)| letter)
    }

    pub fn letter_settles_at(&self) -> Option<Instant> {
        self.letter.map(|(_, at)| at)
    }

    pub fn take_settled_letter(&mut self, now: Instant) -> Option<char> {
        self.letter
            .take_if(|(_, at)| *at <= now)
            .map(|(letter, _)| letter)
    }

    /// Gives whether a press was waiting.
    pub fn cancel(&mut self) -> bool {
        self.press.take().is_some()
    }

    pub fn settles_at(&self) -> Option<Instant> {
        self.press.map(|(_, at)| at)
    }

    pub fn take_settled(&mut self, now: Instant) -> Option<Digest> {
        self.press
            .take_if(|(_, at)| *at <= now)
            .map(|(binding, _)| binding)
    }
}
