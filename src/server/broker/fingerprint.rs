//! Telling whether two generations hold the same, as far as a snapshot keeps it.

use std::io;

use base64::prelude::*;
use openssl::sha::Sha256;
use uuid::Uuid;

use super::layout::JOURNAL_FILE;
use super::new_topics::LIST_FILE;
use super::space::Frozen;
use super::topic::TopicRecord;
use crate::common::configs::Layers;
use crate::server::storage::Files;

/// It leaves out what every restore changes: leader epochs, and the times that ages count from.
pub(super) fn fingerprint(files: &Files, layers: &Layers, spaces: &mut [Frozen<'_>]) -> io::Result<String> {
    let mut hash = Sha256::new();
    hash.update(&serde_json::to_vec(&(&layers.broker, &layers.other_brokers, &layers.cluster_default))?);
    for frozen in spaces {
        // Keys belong to a space by its id.
        hash.update(frozen.space.id.0.as_bytes());
        let mut names = files.list(&frozen.space.dir)?;
        names.retain(|name| is_content(name));
        names.sort();
        for name in names {
            hash.update(&files.read(&frozen.space.dir.join(name))?.unwrap_or_default());
        }
        hash.update(&frozen.store.fingerprint()?);
        // The offsets topic is written anew at every restore.
        for (topic, partitions) in frozen.topics.iter_mut().filter(|(topic, _)| !topic.is_internal()) {
            let record = TopicRecord {
                leader_epoch: 0,
                epoch_starts: Vec::new(),
                ages_from_ms: None,
                ..topic.record.clone()
            };
            let logs = Vec::from_iter(partitions.iter_mut().map(|partition| partition.log().fingerprint()));
            hash.update(&serde_json::to_vec(&(topic.id, record, logs))?);
        }
    }
    Ok(BASE64_STANDARD.encode(hash.finish()))
}

/// Of the names in a space's folder: its own record, its ACLs and users, and its schemas.
fn is_content(name: &str) -> bool {
    let (stem, extensions) = name.split_once('.').unwrap_or((name, ""));
    let is_leftover = extensions.ends_with("tmp") || extensions.contains("damaged");
    Uuid::try_parse(stem).is_err() && ![JOURNAL_FILE, LIST_FILE].contains(&name) && !is_leftover
}
