//! Provides the calls that make, follow and withdraw a batch.

use airlock_proto::batch::{AttestedBatch, BatchId, BatchView, SourceOffer, Step};
use airlock_proto::ledger::{PublicKey, ReceiptError};
use airlock_proto::message::{Ask, Reply};
use serde_json::{Map, Value};

use super::calls::bad_receipt;
use super::supply::{Offer, call_offering};
use super::{Created, Link, LinkError, Session, View};

impl Link {
    /// Creates a request for every step, or for none. The call is never retried.
    pub async fn create_batch(
        &self,
        mut steps: Vec<Step>,
        options: Map<String, Value>,
    ) -> Result<Created, LinkError> {
        let session = self.session_with_batches().await?;
        let key = self.key()?;
        let mut offers = Vec::new();
        for step in &mut steps {
            let offer = Offer::of(&step.action, &step.arguments);
            step.source = offer.as_ref().map(|offer| SourceOffer {
                working_checkout: offer.working_checkout(),
            });
            offers.push(offer);
        }
        let reply = call_offering(&session, Ask::CreateBatch { steps, options }, &offers).await;
        let created = reply.and_then(|reply| match reply {
            Reply::BatchCreated {
                batch,
                wait_seconds,
            } => Ok(Created {
                view: View::Batch(check_receipts(batch, &key)?),
                wait_seconds,
                is_local: false,
            }),
            _ => Err(LinkError::unreadable()),
        });
        created.map_err(LinkError::after_asking)
    }

    pub(super) async fn get_batch(
        &self,
        id: BatchId,
        wait_seconds: u32,
    ) -> Result<BatchView, LinkError> {
        self.call_for_batch(id, Ask::GetBatch { id, wait_seconds })
            .await
    }

    pub(super) async fn cancel_batch(&self, id: BatchId) -> Result<BatchView, LinkError> {
        self.call_for_batch(id, Ask::CancelBatch { id }).await
    }

    async fn call_for_batch(&self, id: BatchId, ask: Ask) -> Result<BatchView, LinkError> {
        let session = self.session_with_batches().await?;
        let Reply::Batch(batch) = session.call(ask).await? else {
            return Err(LinkError::unreadable());
        };
        if batch.unchecked_id() != id {
            return Err(bad_receipt(id, ReceiptError::OtherSubject));
        }
        check_receipts(batch, &self.key()?)
    }

    /// An older daemon would only answer that it can't read the call.
    async fn session_with_batches(&self) -> Result<Session, LinkError> {
        let session = self.session().await?;
        if session.takes_batches().await? {
            Ok(session)
        } else {
            Err(LinkError::NoBatches)
        }
    }
}

fn check_receipts(batch: AttestedBatch, key: &PublicKey) -> Result<BatchView, LinkError> {
    let id = batch.unchecked_id();
    batch.check(key).map_err(|cause| bad_receipt(id, cause))
}
