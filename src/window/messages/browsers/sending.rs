//! The jobs behind the forms that send messages.

use std::path::PathBuf;
use std::sync::Arc;

use super::transfers::client_or_failure;
use super::{Browsers, with_browsers};
use crate::client::change::{apply, log_warning};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, NewRecord, Placement, Sender, Start};
use crate::client::messages::{
    CheckedImport, ImportOptions, SchemaChoice, SendMessages, SubjectEncoder, TopicEncoders, describe_sent,
};
use crate::common::units::format_count;
use crate::window::console::{ClusterKey, Console, Slot, Task, TaskState};

impl Browsers {
    pub fn send(&mut self, console: &mut Console, topic: String, record: NewRecord, task: Task) {
        let (client, key, home) = (client_or_failure(console), console.cluster_key, console.home.clone());
        task.set(TaskState::Working);
        let running = console.track_change(key, &format!("send a message to {topic}"));
        console.jobs.start_detached(move |reporter| {
            let sent = client.and_then(|client| {
                let mut sender = client.sender(&topic).map_err(|error| error.message)?;
                let push = |sender: &mut Sender<'_>| {
                    sender.push(record.clone()).and_then(|()| sender.flush()).map(|()| describe_sent(sender))
                };
                let sent = apply(&home, &client, &mut SendMessages::new(&mut sender, push), log_warning)
                    .map(|_| sender.last);
                let doubt = " The message may have arrived, so look for it before you send it again.";
                sent.map_err(|error| error.message + if error.is_unsettled { doubt } else { "" })
            });
            drop(running);
            let place = sent.map(|sent| match sent {
                Some(sent) => {
                    format!("Sent to partition {} at offset {}", sent.partition, format_count(sent.offset))
                }
                None => format!("Sent the message to {topic}"),
            });
            reporter.report(move |console| {
                console.finish_task(task, place);
                with_browsers(console, |browsers, console| browsers.show_sent(console, key, &topic));
            });
        });
    }

    pub fn show_sent(&mut self, console: &mut Console, key: ClusterKey, topic: &str) {
        console.refresh(key);
        let is_stale = self.browser.as_ref().is_some_and(|browser| {
            (browser.cluster_key, browser.topic.as_str(), browser.query.span.start)
                == (key, topic, Start::Newest)
                && !browser.is_tailing()
                && !browser.query.needs_scan()
        });
        if is_stale {
            self.reread(console);
        }
    }

    pub fn find_placement(
        &mut self,
        console: &mut Console,
        topic: String,
        answer: Slot<Result<Arc<Placement>, String>>,
    ) {
        let client = client_or_failure(console);
        console.jobs.start_detached(move |reporter| {
            let find = |client: Arc<Cluster>| {
                client.placement(&topic, &|| answer.is_abandoned()).map_err(|error| error.message)
            };
            answer.put_and_wake(client.and_then(find).map(Arc::new), reporter);
        });
    }

    pub fn check_import(
        &mut self,
        console: &mut Console,
        topic: String,
        path: PathBuf,
        options: ImportOptions,
        answer: Slot<Result<CheckedImport, String>>,
    ) {
        let client = client_or_failure(console);
        console.jobs.start_detached(move |reporter| {
            let check = |client: Arc<Cluster>| {
                CheckedImport::open(&client, &topic, &path, options, &|| answer.is_abandoned())
            };
            answer.put_and_wake(
                client.and_then(|client| check(client).map_err(|error: ClusterError| error.message)),
                reporter,
            );
        });
    }

    pub fn load_schema(
        &mut self,
        console: &mut Console,
        choice: SchemaChoice,
        answer: Slot<Result<SubjectEncoder, String>>,
    ) {
        let client = client_or_failure(console);
        console.jobs.start_detached(move |reporter| {
            let loaded = client.and_then(|client| choice.load(&client).map_err(|error| error.message));
            answer.put_and_wake(loaded, reporter);
        });
    }

    pub fn find_encoders(&mut self, console: &mut Console, topic: String, answer: Slot<TopicEncoders>) {
        let (client, formats) = (console.client(), console.topic_preferences(&topic).formats.clone());
        console.jobs.start_detached(move |reporter| {
            answer.put_and_wake(TopicEncoders::find(client.as_ref(), &topic, formats), reporter);
        });
    }
}
