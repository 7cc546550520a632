//! A result that a dialog requests once and waits for without blocking the window.

use std::sync::{Arc, OnceLock};

use super::{ClusterKey, Console};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;

/// Set only once. Each request gets a new `Answer`, so a slow reply to an old request is never shown.
pub struct Answer<T>(Arc<OnceLock<Result<T, ClusterError>>>);

impl<T> Default for Answer<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Answer<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Answer<T> {
    /// `None` until the result has arrived.
    pub fn get(&self) -> Option<&Result<T, ClusterError>> {
        self.0.get()
    }

    pub fn value(&self) -> Option<&T> {
        self.get()?.as_ref().ok()
    }

    pub fn failure(&self) -> Option<&ClusterError> {
        self.get()?.as_ref().err()
    }
}

impl Console {
    /// Runs `work` on another thread. Its argument tells whether anyone is still waiting for the result.
    pub fn answer<T: Send + Sync + 'static>(
        &self,
        work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> Result<T, ClusterError> + Send + 'static,
    ) -> Answer<T> {
        let answer = Answer::default();
        let filled = answer.clone();
        self.jobs.start_detached(move |reporter| {
            let _ = filled.0.set(work(&|| Arc::strong_count(&filled.0) > 1));
            reporter.report(|_| {});
        });
        answer
    }

    /// Like [`Self::answer`], for a request to a cluster.
    pub fn ask<T: Send + Sync + 'static>(
        &self,
        key: ClusterKey,
        work: impl FnOnce(&Cluster, &(dyn Fn() -> bool + Sync)) -> Result<T, ClusterError> + Send + 'static,
    ) -> Answer<T> {
        let open = self.opener(key);
        self.answer(move |is_awaited| work(&*open()?, is_awaited))
    }
}
