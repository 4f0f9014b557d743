//! Chooses which steps of a batch, or which marked requests, a decision covers.

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Phase, Review, Summary};

use super::{Console, Detail, MessageKind};

impl Console {
    pub fn is_left_out(&self, id: RequestId) -> bool {
        self.left_out.contains(&id)
    }

    /// The requests that the approve or retry key would run.
    pub fn chosen<'a>(&self, detail: &'a Detail) -> Vec<&'a Review> {
        match detail.single() {
            Some(review) => vec![review],
            None => detail
                .reviews_in(Phase::Deciding)
                .filter(|review| !self.is_left_out(review.request.id))
                .collect(),
        }
    }

    /// The requests that a denial would end. When only steps that were left out remain, it is about those.
    pub fn chosen_to_end<'a>(&self, detail: &'a Detail) -> Vec<&'a Review> {
        let chosen = self.chosen(detail);
        if chosen.is_empty() {
            return detail.reviews_in(Phase::Deciding).collect();
        }
        chosen
    }

    /// Leaves out the step under the cursor with those that need it, or puts it back with those that it needs.
    pub(super) fn toggle_step(&mut self) {
        let (detail, step) = match self.step_under_cursor() {
            Ok(found) => found,
            Err(why) => {
                return self
                    .show_message(MessageKind::Error, format!("Nothing was left out: {why}"));
            }
        };
        let was_left_out = self.is_left_out(step.id);
        let goes_with_it = |other: &&Summary| match was_left_out {
            true => needs(step, other),
            false => needs(other, step),
        };
        let others = detail.requests().filter(goes_with_it);
        let ids: Vec<RequestId> = others.chain([step]).map(|request| request.id).collect();
        if was_left_out {
            self.left_out.retain(|id| !ids.contains(id));
        } else {
            self.left_out.extend(ids);
        }
    }

    fn step_under_cursor(&self) -> Result<(&Detail, &Summary), &'static str> {
        let several = self.detail.as_ref().filter(|all| all.single().is_none());
        let detail = several.ok_or("this is not a batch. Press d to deny a request.")?;
        let step = &detail
            .focused()
            .ok_or("press n or N to choose a step.")?
            .request;
        if step.phase != Phase::Deciding || self.is_decided_here() {
            return Err("this step waits for no decision. Press n for the next.");
        }
        Ok((detail, step))
    }
}

/// Whether `later` can run only after `earlier`.
fn needs(later: &Summary, earlier: &Summary) -> bool {
    later
        .place
        .zip(earlier.place)
        .is_some_and(|(later, earlier)| {
            !later.independent && later.batch == earlier.batch && later.step > earlier.step
        })
}
