//! Reading what a run has written.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::Args;
use super::verdict::Written;
use crate::cli::Failure;
use crate::client::kafka::{Cluster, RecordRef};
use crate::client::messages::{Decoders, Facet, Fields, Formats, Query, Selection};

/// The end of each partition.
pub type Ends = BTreeMap<(String, i32), i64>;
type Id = Vec<Option<Vec<u8>>>;

struct Found<'a> {
    partition: (&'a str, i32),
    offset: i64,
    key: Option<Vec<u8>>,
    /// `None` for a record that was there before the run.
    id: Option<Result<Id, String>>,
}

pub fn ends(cluster: &Cluster) -> Result<Ends, Failure> {
    let mut listing = cluster.list()?;
    cluster.add_figures(&mut listing, |_| true);
    let ends = listing.topics.iter().filter(|topic| !topic.is_internal).flat_map(|topic| {
        topic.partitions.iter().map(|one| Some(((topic.name.clone(), one.number), one.offsets.as_ref()?.end)))
    });
    Ok(ends.collect::<Option<Ends>>().ok_or("the scratch sandbox did not give its offsets")?)
}

pub fn written(args: &Args, cluster: &Arc<Cluster>, before: &Ends) -> Result<Vec<Written>, Failure> {
    let (listing, mut found) = (cluster.list()?, Vec::new());
    for name in listing.topics.iter().filter(|topic| !topic.is_internal).map(|topic| topic.name.as_str()) {
        let selection =
            Selection::open(cluster.clone(), name, &Query::default(), &Formats::default(), drop, &|| false)?;
        let gather = |part: &mut Vec<_>, record: &RecordRef<'_>| {
            let is_new =
                record.offset >= before.get(&(name.to_owned(), record.partition)).copied().unwrap_or(0);
            if !is_new || args.compares(name) {
                let (key, id) = (
                    record.key.map(<[u8]>::to_vec),
                    is_new.then(|| identify(args, record, &selection.decoders)),
                );
                part.push(Found { partition: (name, record.partition), offset: record.offset, key, id });
            }
        };
        let take = |part: Vec<_>, _: &_| {
            found.extend(part);
            Ok(())
        };
        let (stats, gaps) = selection.scan(gather, take, &|| false)?.into_parts();
        stats.shortfall(&gaps).map_or(Ok(()), Err)?;
    }
    found.sort_by_key(|one| (one.partition, one.offset));
    // Kafka keeps no order between partitions. So a key has an order only if it comes from one, and goes to one.
    let mut partitions = HashMap::<_, BTreeSet<_>>::new();
    for Found { partition, key, id, .. } in &found {
        partitions.entry((id.is_some().then_some(partition.0), key)).or_default().insert(partition);
    }
    let has_one_input = before.values().filter(|end| **end > 0).count() <= 1;
    let is_in_one = |output: Option<&str>, key: &Option<Vec<u8>>| {
        partitions.get(&(output, key)).is_some_and(|all| all.len() == 1)
    };
    let describe = |Found { partition: (topic, number), offset, key, id }: &Found<'_>| {
        let id = id.clone()?.map_err(|reason| {
            format!("the record at offset {offset} of {topic}-{number} {reason}. Check --id, or choose topics with --compare")
        });
        let can_scatter =
            key.is_none() && listing.topic(topic).is_some_and(|topic| topic.partitions.len() > 1);
        let has_order = !can_scatter
            && is_in_one(Some(topic), key)
            && (has_one_input || key.is_some() && is_in_one(None, key));
        let stream = has_order.then(|| key.clone().unwrap_or_default());
        Some(id.map(|id| Written { topic: topic.to_string(), id, stream }))
    };
    Ok(found.iter().filter_map(describe).collect::<Result<_, _>>()?)
}

fn identify(args: &Args, record: &RecordRef<'_>, decoders: &Decoders) -> Result<Id, String> {
    let headers = args.id_headers.iter().map(|name| Facet::Header(name.clone().into_bytes()));
    let (facets, fields) =
        (Vec::from_iter(args.ids.iter().cloned().chain(headers)), Fields::new(record, decoders));
    if facets.is_empty() {
        return Ok(vec![record.key.map(<[u8]>::to_vec), record.value.map(<[u8]>::to_vec)]);
    }
    let mut id = Vec::new();
    for facet in &facets {
        let read = fields.read(facet, &mut |found| {
            id.push(
                Some(found.value())
                    .filter(|value| !value.is_null())
                    .map(|value| value.text().as_bytes().to_vec()),
            )
        });
        read.map_err(|reason| format!("cannot be decoded ({reason})"))?;
    }
    // Otherwise every record would count as the same one, and a repeat could hide a loss.
    if id.iter().all(Option::is_none) { Err(format!("has no {}", facets[0])) } else { Ok(id) }
}
