//! A value that a job stores and the window takes once. The job may stop when the window drops the slot.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Console;
use super::jobs::Reporter;

pub struct Slot<T>(Arc<Mutex<Option<T>>>);

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Slot<T> {
    pub fn take(&self) -> Option<T> {
        self.0.lock().take()
    }

    pub fn is_abandoned(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    /// Stores the value. Use this on the UI thread.
    pub fn put(&self, value: T) {
        *self.0.lock() = Some(value);
    }

    /// Stores the value from a job, and wakes the window.
    pub fn put_and_wake(&self, value: T, reporter: &Reporter) {
        self.put(value);
        reporter.report(|_| {});
    }
}

impl<T: Send + 'static> Slot<T> {
    /// Replaces what the window has not taken yet, so that reports never pile up while it is hidden.
    pub fn post(&self, value: T, reporter: &Reporter, apply: impl FnOnce(&mut Console, T) + Send + 'static) {
        if self.0.lock().replace(value).is_none() {
            let slot = self.clone();
            reporter.report(move |console| {
                if let Some(value) = slot.take() {
                    apply(console, value);
                }
            });
        }
    }
}
