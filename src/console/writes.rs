//! Carrying out changes to a cluster.

use std::time::Duration;

use super::{Console, Page, Task, TaskState, Write, samples};
use crate::cluster::{Cluster, ClusterError};
use crate::configs::units::{count_of, format_count};

/// A broker hears of a change from its controller a moment after the change is acknowledged.
const PROPAGATION: Duration = Duration::from_secs(1);

impl Console {
    pub(super) fn write(&mut self, write: Write, task: Task) {
        let Some(client) = self.client() else {
            return self.conclude(task, Err(format!("{} is not connected.", self.cluster_name())));
        };
        task.set(TaskState::Working);
        let key = self.cluster_key;
        self.jobs.start_to_the_end(move |reporter| {
            let outcome = carry_out(&client, &write).map_err(|error| error.message);
            reporter.report(move |console| {
                if outcome.is_ok() && console.cluster_key == key {
                    console.show_effect_of(&write);
                }
                console.conclude(task, outcome);
                console.refresh(key);
            });
            if !key.is_sandbox() {
                std::thread::sleep(PROPAGATION);
                reporter.report(move |console| console.refresh(key));
            }
        });
    }

    fn show_effect_of(&mut self, write: &Write) {
        match (write, &self.reading.browser) {
            (Write::CreateTopic(topic), _) => self.created_topic = Some(topic.name.clone()),
            (Write::DeleteTopic(deleted), _) if matches!(&self.page, Page::Topic(name, _) if name == deleted) => {
                self.page = Page::Topics
            }
            (Write::Send { .. }, Some(_)) => self.reread(),
            _ => {}
        }
    }
}

/// Returns a sentence that says what was done.
fn carry_out(cluster: &Cluster, write: &Write) -> Result<String, ClusterError> {
    match write {
        Write::CreateTopic(topic) => cluster.create_topic(topic).map(|()| format!("Created {}", topic.name)),
        Write::GrowTopic { name, total } => cluster
            .grow_topic(name, *total)
            .map(|()| format!("{name} now has {}", count_of(*total, "partition"))),
        Write::EmptyTopic(name) => cluster.empty_topic(name).map(|()| format!("Emptied {name}")),
        Write::DeleteTopic(name) => cluster.delete_topic(name).map(|()| format!("Deleted {name}")),
        Write::Send { topic, record } => {
            let deliveries = cluster.send(topic, std::slice::from_ref(record))?;
            let places = deliveries.iter().map(|sent| {
                format!("Sent to partition {} at offset {}", sent.partition, format_count(sent.offset))
            });
            Ok(places.collect())
        }
        Write::AlterConfigs(requests) => {
            requests.iter().try_for_each(|(resource, changes)| cluster.alter_configs(resource, changes))?;
            Ok(format!(
                "Saved {}",
                count_of(requests.iter().map(|(_, changes)| changes.len()).sum::<usize>(), "change")
            ))
        }
        Write::AddSamples => samples::add_to(cluster),
    }
}
