//! Stops one request of an application, so that a sweep can cause a failure at exactly that point.

use std::collections::HashMap;
use std::sync::mpsc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::net::CloseReason;
use super::{Broker, Space};
use crate::common::wire::ApiKey;

/// The request of a type that has this number, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    pub request: ApiKey,
    pub number: u64,
    /// It has been carried out, and its reply is not sent yet.
    pub is_after: bool,
}

/// A request that waits. It goes on if it is told to, and its connection is closed if this is dropped.
pub type Caught = oneshot::Sender<()>;

pub struct Trap {
    moment: Option<Moment>,
    caught: mpsc::Sender<Caught>,
    counts: Mutex<HashMap<i16, u64>>,
}

impl Broker {
    pub fn time_out_clients(&self, space: &Space, transactions: bool) {
        if transactions {
            self.coordinator(space).expire_transactions();
        }
        self.coordinator(space).expire_members();
    }
}

impl Trap {
    /// Without a moment, it only counts.
    pub fn new(moment: Option<Moment>) -> (Self, mpsc::Receiver<Caught>) {
        let (caught, receiver) = mpsc::channel();
        (Self { moment, caught, counts: Mutex::default() }, receiver)
    }

    pub fn count_of(&self, request: ApiKey) -> u64 {
        self.counts.lock().get(&(request as i16)).copied().unwrap_or(0)
    }

    pub(super) async fn around<T>(
        &self,
        request: ApiKey,
        handling: impl Future<Output = Result<T, CloseReason>>,
    ) -> Result<T, CloseReason> {
        let number = *self.counts.lock().entry(request as i16).and_modify(|count| *count += 1).or_insert(1);
        self.hold(Moment { request, number, is_after: false }).await?;
        let outcome = handling.await;
        self.hold(Moment { request, number, is_after: true }).await.and(outcome)
    }

    async fn hold(&self, now: Moment) -> Result<(), CloseReason> {
        if self.moment != Some(now) {
            return Ok(());
        }
        let (go_on, told) = oneshot::channel();
        let _ = self.caught.send(go_on);
        told.await.map_err(|_| CloseReason::Fault)
    }
}
