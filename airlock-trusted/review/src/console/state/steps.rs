//! Chooses which steps of a batch, or which marked requests, a decision covers.

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Phase, Review, Summary};

use super::{Console, Detail, MessageKind};
use crate::layout::runs_only_after;

impl Console {
    pub fn is_left_out(&self, id: RequestId) -> bool {
        self.left_out.contains(&id)
    }

    /// The requests that the approve or retry key is about.
    pub fn chosen<'a>(&self, detail: &'a Detail) -> Vec<&'a Review> {
        match detail.single() {
            Some(review) => vec![review],
            None => detail
                .reviews_in(Phase::Deciding)
                .filter(|review| !self.is_left_out(review.request.id))
                .filter(|review| detail.can_be_approved(&review.request))
                .collect(),
        }
    }

    /// The requests that a denial or a closing would end. When no step is chosen, it is about all that remain.
    pub fn chosen_to_end<'a>(&self, detail: &'a Detail) -> Vec<&'a Review> {
        let mut chosen = self.chosen(detail);
        if chosen.is_empty() {
            chosen.extend(detail.reviews_in(Phase::Deciding));
        }
        chosen.retain(|review| review.request.may_deny());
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
            true => runs_only_after(step, other),
            false => runs_only_after(other, step),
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
        if !detail.can_be_approved(step) {
            return Err("this step waits for other reviewers. Press n for the next.");
        }
        Ok((detail, step))
    }
}
