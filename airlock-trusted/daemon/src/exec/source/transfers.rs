//! Routes the parts that arrive on one connection to the sources that wait for them. Nothing here ever waits, so a
//! transfer can't hold up the connection's other calls.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use airlock_proto::message::{Answer, ErrorCode, Refusal, Reply};
use airlock_proto::transfer::{Need, PARTS_IN_FLIGHT, Part};
use tokio::sync::mpsc;

#[derive(Clone)]
pub struct Transfers {
    open: Arc<Mutex<Open>>,
    outbox: mpsc::UnboundedSender<Answer>,
}

#[derive(Default)]
struct Open {
    last_number: u64,
    /// Where the parts of each open transfer go, by its number.
    inboxes: HashMap<u64, mpsc::Sender<Delivery>>,
}

/// A part that has arrived. Dropping it answers its call, which lets the sender send another.
pub struct Delivery {
    pub part: Part,
    call: u64,
    outbox: mpsc::UnboundedSender<Answer>,
}

impl Transfers {
    /// Also returns the frames that the connection has to send.
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Answer>) {
        let (outbox, frames) = mpsc::unbounded_channel();
        let open = Arc::default();
        (Self { open, outbox }, frames)
    }

    /// Sends a need for this call, and returns the parts that answer it. They end early if the sender has too many
    /// in flight.
    pub(super) fn begin(
        &self,
        call: u64,
        step: Option<usize>,
        need: Need,
    ) -> mpsc::Receiver<Delivery> {
        let (inbox, parts) = mpsc::channel(PARTS_IN_FLIGHT);
        let mut open = self.lock();
        open.inboxes.retain(|_, inbox| !inbox.is_closed());
        open.last_number += 1;
        let transfer = open.last_number;
        open.inboxes.insert(transfer, inbox);
        let _ = self.outbox.send(Answer::Need {
            id: call,
            transfer,
            need,
            step,
        });
        parts
    }

    /// Unless this refuses the call, it is answered once the part has been taken.
    pub fn deliver(&self, call: u64, transfer: u64, part: Part) -> Result<(), Refusal> {
        let mut open = self.lock();
        let inbox = open.inboxes.remove(&transfer);
        let Some(Ok(room)) = inbox.map(mpsc::Sender::try_reserve_owned) else {
            return Err(ErrorCode::InvalidArguments.because(
                "This transfer is not open. Send no more of it; the answer to its call says why.",
            ));
        };
        let is_last = matches!(part, Part::End(_));
        let outbox = self.outbox.clone();
        let inbox = room.send(Delivery { part, call, outbox });
        if !is_last {
            open.inboxes.insert(transfer, inbox);
        }
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        let _ = self.outbox.send(Answer::Reply {
            id: self.call,
            reply: Reply::Supplied.into(),
        });
    }
}
