//! Sending messages, as a change that History records.

use crate::client::change::{Change, Preview};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Sender};
use crate::common::units::count_of;

pub struct SendMessages<'a, 'cluster, Push> {
    pub sender: &'a mut Sender<'cluster>,
    /// Such as "3 records (1 KiB)".
    pub amount: String,
    pub question: Option<String>,
    /// Gives the sender every message and flushes it. Returns the sentence that says what was done.
    pub push: Push,
}

impl<'a, 'cluster, Push: FnMut(&mut Sender<'cluster>) -> Result<String, ClusterError>>
    SendMessages<'a, 'cluster, Push>
{
    pub fn new(sender: &'a mut Sender<'cluster>, push: Push) -> Self {
        Self { sender, amount: "messages".to_owned(), question: None, push }
    }
}

impl<'cluster, Push: FnMut(&mut Sender<'cluster>) -> Result<String, ClusterError>> Change
    for SendMessages<'_, 'cluster, Push>
{
    fn describe(&self) -> String {
        format!("send messages to {}", self.sender.topic())
    }

    fn question(&self) -> Option<String> {
        self.question.clone()
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        let warnings = Vec::from_iter(self.sender.outage().map(|outage| outage.message));
        Ok(Preview {
            warnings,
            ..Preview::new(format!("Would send {} to {}", self.amount, self.sender.topic()))
        })
    }

    fn send(&mut self, _: &Cluster) -> Result<String, ClusterError> {
        (self.push)(self.sender)
    }

    fn history_text(&self, outcome: &Result<String, ClusterError>) -> Option<String> {
        let failure = outcome.as_ref().err();
        (self.sender.sent > 0 || failure.is_some_and(|failure| failure.is_unsettled))
            .then(|| transfer_history_text(&describe_sent(self.sender), failure))
    }
}

/// How many messages the cluster has confirmed.
pub fn describe_sent(sender: &Sender<'_>) -> String {
    format!("Sent {} to {}", count_of(sender.sent, "message"), sender.topic())
}

/// The text of the failure is left out, since it may quote a message.
pub fn transfer_history_text(summary: &str, failure: Option<&ClusterError>) -> String {
    let ending = match failure {
        None => "",
        Some(failure) if failure.is_unsettled => ": then it failed, and more messages may have arrived",
        Some(_) => ": then it failed",
    };
    format!("{summary}{ending}")
}
