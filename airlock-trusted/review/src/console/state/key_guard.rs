//! Distinguishes a deliberate key press from a paste or a held key.
//!
//! A terminal delivers all three as the same bytes. A press counts only if it comes on its own, so
//! it is delayed for a moment to see whether more input follows.

use std::time::{Duration, Instant};

use airlock_proto::reviewer::Bound;

/// Nobody types two keys this close together.
const BURST_GAP: Duration = Duration::from_millis(30);
/// A held key repeats faster than this.
const REPEAT_GAP: Duration = Duration::from_millis(200);
/// A held key starts to repeat sooner than this.
const REPEAT_DELAY: Duration = Duration::from_millis(1_200);

/// How a key arrived, compared with the input before it.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyTiming {
    Alone,
    /// The same key came a moment ago. This is a second press, or the first repeat of a held key.
    Again,
    Held,
    /// The key came too fast to be typed, but the console had already handled the previous one.
    Quick,
    /// The key came together with the previous one, as in a paste.
    Burst,
}

#[derive(Default)]
pub struct KeyGuard {
    /// The previous input's character, if it had one, and its time.
    last: Option<(Option<char>, Instant)>,
    /// When the console first became idle after the previous input.
    idle_at: Option<Instant>,
    /// A delayed approval or retry: the bindings that it is for, and when its delay ends.
    decision: Option<(Vec<Bound>, Instant)>,
    /// A delayed press of any other command letter, and when its delay ends.
    letter: Option<(char, Instant)>,
}

impl KeyGuard {
    /// Records a key or a paste, and classifies it by its timing.
    pub fn classify(&mut self, key: Option<char>, at: Instant) -> KeyTiming {
        let after_idle = self.idle_at.take().is_some_and(|idle_at| idle_at <= at);
        let Some((last_key, last_at)) = self.last.replace((key, at)) else {
            return KeyTiming::Alone;
        };
        match at.saturating_duration_since(last_at) {
            gap if gap < BURST_GAP && after_idle => KeyTiming::Quick,
            gap if gap < BURST_GAP => KeyTiming::Burst,
            gap if gap < REPEAT_GAP && key == last_key => KeyTiming::Held,
            gap if gap < REPEAT_DELAY && key == last_key => KeyTiming::Again,
            _ => KeyTiming::Alone,
        }
    }

    pub fn mark_idle(&mut self, now: Instant) {
        self.idle_at.get_or_insert(now);
    }

    /// Delays an approval or retry. It is cancelled if other input arrives during the delay.
    pub fn delay_decision(
        &mut self,
        requests: Vec<Bound>,
        timing: KeyTiming,
        at: Instant,
    ) -> Result<(), &'static str> {
        let wait = match timing {
            KeyTiming::Alone => BURST_GAP,
            KeyTiming::Again => REPEAT_GAP,
            KeyTiming::Held => {
                return Err("the key is held down or repeating. Let go, then press it once.");
            }
            KeyTiming::Quick | KeyTiming::Burst => {
                return Err("the key came with others, as in a paste. Press it on its own.");
            }
        };
        self.decision = Some((requests, at + wait));
        Ok(())
    }

    pub fn delay_letter(&mut self, letter: char, at: Instant) {
        self.letter = Some((letter, at + BURST_GAP));
    }

    pub fn cancel_letter(&mut self) -> Option<char> {
        self.letter.take().map(|(letter, _)| letter)
    }

    pub fn letter_due_at(&self) -> Option<Instant> {
        self.letter.map(|(_, at)| at)
    }

    pub fn take_due_letter(&mut self, now: Instant) -> Option<char> {
        self.letter
            .take_if(|(_, at)| *at <= now)
            .map(|(letter, _)| letter)
    }

    /// Cancels the delayed approval or retry, and returns whether there was one.
    pub fn cancel_decision(&mut self) -> bool {
        self.decision.take().is_some()
    }

    pub fn decision_due_at(&self) -> Option<Instant> {
        self.decision.as_ref().map(|(_, at)| *at)
    }

    pub fn take_due_decision(&mut self, now: Instant) -> Option<Vec<Bound>> {
        self.decision
            .take_if(|(_, at)| *at <= now)
            .map(|(requests, _)| requests)
    }
}
