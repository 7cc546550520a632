//! Applying a change to a cluster from the window.

use std::sync::{Arc, Weak};

use super::notices::Level;
use super::task::{Task, TaskState};
use super::{ClusterKey, Console};
use crate::client::change::{Change, apply};
use crate::common::limits::PROPAGATION;

impl Console {
    /// A sentence for each change that closing the window would cut short.
    pub fn unfinished_changes(&self) -> Vec<String> {
        self.running_changes
            .borrow()
            .iter()
            .filter_map(Weak::upgrade)
            .map(|change| change.to_string())
            .collect()
    }

    /// While the caller holds the returned value, closing the window asks for confirmation.
    pub fn track_change(&self, key: ClusterKey, intent: &str) -> Arc<String> {
        let (headline, _) = intent.split_once(": ").unwrap_or((intent, ""));
        let sentence = Arc::new(format!("Hubdeck is still working to {headline} in {}.", self.name_of(key)));
        let mut running = self.running_changes.borrow_mut();
        running.retain(|change| change.strong_count() > 0);
        running.push(Arc::downgrade(&sentence));
        sentence
    }

    /// `on_success` runs if the cluster is still in view by then.
    pub fn apply_change(
        &self,
        key: ClusterKey,
        mut change: Box<dyn Change + Send>,
        task: Task,
        on_success: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        task.set(TaskState::Working);
        let (open, home, running) =
            (self.opener(key), self.home.clone(), self.track_change(key, &change.describe()));
        self.jobs.start_detached(move |reporter| {
            let warn =
                |warning: String| reporter.report(move |console| console.notify(Level::Warning, warning));
            let outcome = open().and_then(|cluster| apply(&home, &cluster, &mut *change, warn));
            drop(running);
            reporter.report(move |console| {
                if outcome.is_ok() && console.cluster_key == key {
                    on_success(console);
                }
                console.finish_task(task, outcome.map_err(|error| error.message));
                console.refresh_after_change(key);
            });
            if !key.capabilities().announces_changes {
                std::thread::sleep(PROPAGATION);
                reporter.report(move |console| console.refresh_after_change(key));
            }
        });
    }
}
