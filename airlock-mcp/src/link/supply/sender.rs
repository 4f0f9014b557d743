//! Sends the parts of one transfer, no faster than the daemon takes them.

use std::collections::VecDeque;

use airlock_proto::message::Ask;
use airlock_proto::transfer::{Chunk, Ending, PARTS_IN_FLIGHT, Part};

use crate::link::session::SentCall;
use crate::link::{LinkError, Session};

pub struct Sender<'a> {
    session: &'a Session,
    transfer: u64,
    unanswered: VecDeque<SentCall>,
}

impl<'a> Sender<'a> {
    pub fn new(session: &'a Session, transfer: u64) -> Self {
        Self {
            session,
            transfer,
            unanswered: VecDeque::new(),
        }
    }

    pub async fn send(&mut self, bytes: Vec<u8>) -> Result<(), LinkError> {
        self.wait_until_fewer_than(PARTS_IN_FLIGHT).await?;
        self.send_part(Part::Bytes(Chunk(bytes)))
    }

    /// Waits for every answer first, so that a transfer with a refused part never counts as complete.
    pub async fn end(mut self, ending: Ending) -> Result<(), LinkError> {
        self.wait_until_fewer_than(1).await?;
        self.send_part(Part::End(ending))
    }

    fn send_part(&mut self, part: Part) -> Result<(), LinkError> {
        let transfer = self.transfer;
        let sent = self.session.send(Ask::Supply { transfer, part }, None)?;
        self.unanswered.push_back(sent);
        Ok(())
    }

    async fn wait_until_fewer_than(&mut self, count: usize) -> Result<(), LinkError> {
        while self.unanswered.len() >= count
            && let Some(oldest) = self.unanswered.pop_front()
        {
            oldest.reply().await?;
        }
        Ok(())
    }
}
