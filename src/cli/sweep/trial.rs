//! One run of the command against a scratch sandbox, with at most one mishap.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Args;
use super::points::{Mishap, Point, REQUESTS};
use super::verdict::Written;
use crate::cli::Failure;
use crate::client::connection::sandbox_access;
use crate::client::kafka::{Cluster, RecordRef};
use crate::client::messages::{Decoders, Facet, Fields, Formats, Query, Selection};
use crate::client::programs::ProcessTree;
use crate::common::control::DEFAULT_SPACE;
use crate::common::limits::{KIB, SWEEP_RESTARTS_MAX};
use crate::common::units::format_age;
use crate::server::sandbox::trap::{Caught, Trap};
use crate::server::sandbox::{Sandbox, SandboxOptions};

const POLL: Duration = Duration::from_millis(5);
const OUTPUT_BYTES: usize = 2 * KIB;

pub struct Outcome {
    pub written: Vec<Written>,
    /// Of [`REQUESTS`].
    pub counts: [u64; REQUESTS.len()],
    /// The run got as far as its point of failure.
    pub is_reached: bool,
    /// Why the command did not get to its end.
    pub failure: Option<String>,
    pub time: Duration,
}

pub struct Trial<'a> {
    pub args: &'a Args,
    pub timeout: Duration,
    pub is_stopped: &'a (dyn Fn() -> bool + Sync),
}

/// The end of each partition, by topic.
type Ends = BTreeMap<(String, i32), i64>;

impl Trial<'_> {
    pub fn run(&self, point: Option<Point>) -> Result<Outcome, Failure> {
        let mut options = SandboxOptions::default().brokers(3).set("default.replication.factor", "3");
        (options.case, options.settings.topics_file) = (self.args.case.clone(), self.args.topics.clone());
        options.settings.configs.extend(self.args.configs.iter().cloned());
        let sandbox = Sandbox::start(options)?;
        // A case's own faults would make the clean run fail too.
        sandbox.clear_faults()?;
        let cluster = Arc::new(Cluster::new(sandbox_access(&sandbox.control().status()?, DEFAULT_SPACE)?));
        let (before, (trap, caught)) = (ends(&cluster)?, Trap::new(point.map(Point::moment)));
        let (trap, started) = (sandbox.set_trap(trap), Instant::now());
        let mut output = tempfile::tempfile()?;
        let (mut program, mut is_reached, mut restarts) = (self.start(&sandbox, &output)?, false, 0);
        let failure = loop {
            if (self.is_stopped)() {
                return Err("the sweep was stopped".into());
            }
            if let (Ok(caught), Some(point)) = (caught.recv_timeout(POLL), point) {
                is_reached = true;
                if matches!(point.mishap, Mishap::KillBefore | Mishap::KillAfter) {
                    program = self.restart(program, Some(caught), &sandbox, &output)?;
                } else {
                    disturb(&sandbox, point.mishap, caught)?;
                }
            }
            match program.child.try_wait()? {
                Some(status) if status.success() => break None,
                // As its supervisor would in production.
                Some(_) if is_reached && restarts < SWEEP_RESTARTS_MAX => {
                    (program, restarts) = (self.restart(program, None, &sandbox, &output)?, restarts + 1);
                }
                Some(status) => break Some(format!("The command failed ({status}).")),
                None if started.elapsed() > self.timeout => {
                    let limit = format_age(self.timeout.as_millis() as i64);
                    break Some(format!(
                        "The command did not end within {limit}. It must end by itself when its work is done; --timeout allows more time."
                    ));
                }
                None => {}
            }
        };
        drop(program);
        let time = started.elapsed();
        // An open transaction would hide the committed records behind it.
        sandbox.time_out_clients(true);
        let failure = failure.map(|reason| format!("{reason}{}", last_words(&mut output)));
        Ok(Outcome {
            written: self.written(&cluster, &before)?,
            counts: REQUESTS.map(|request| trap.count_of(request)),
            is_reached,
            failure,
            time,
        })
    }

    fn start(&self, sandbox: &Sandbox, output: &std::fs::File) -> Result<ProcessTree, Failure> {
        let (name, arguments) = self.args.command.split_first().ok_or("give a command after --")?;
        let mut command = Command::new(name);
        command.args(arguments).stdin(Stdio::null());
        command
            .env("KAFKA_BOOTSTRAP_SERVERS", sandbox.bootstrap())
            .env("SCHEMA_REGISTRY_URL", sandbox.schema_registry_url().unwrap_or_default());
        if self.args.only.is_some() {
            command.stdout(std::io::stderr());
        } else {
            command.stdout(output.try_clone()?).stderr(output.try_clone()?);
        }
        Ok(ProcessTree::start(&mut command).map_err(|error| format!("cannot run {name}: {error}"))?)
    }

    fn restart(
        &self,
        program: ProcessTree,
        caught: Option<Caught>,
        sandbox: &Sandbox,
        output: &std::fs::File,
    ) -> Result<ProcessTree, Failure> {
        drop((program, caught));
        sandbox.time_out_clients(true);
        self.start(sandbox, output)
    }

    fn written(&self, cluster: &Arc<Cluster>, before: &Ends) -> Result<Vec<Written>, Failure> {
        let (mut written, has_one_input) = (Vec::new(), before.values().filter(|end| **end > 0).count() <= 1);
        for topic in cluster
            .list()?
            .topics
            .iter()
            .filter(|topic| !topic.is_internal && self.args.compares(&topic.name))
        {
            let selection = Selection::open(
                cluster.clone(),
                &topic.name,
                &Query::default(),
                &Formats::default(),
                drop,
                &|| false,
            )?;
            let mut found = Vec::new();
            let gather = |part: &mut Vec<_>, record: &RecordRef<'_>| {
                if record.offset >= before.get(&(topic.name.clone(), record.partition)).copied().unwrap_or(0)
                {
                    // Kafka keeps no order between partitions, so records without a key have one only in a single line.
                    let stream = record
                        .key
                        .or((has_one_input && topic.partitions.len() == 1).then_some(&[]))
                        .map(<[u8]>::to_vec);
                    let one = self.identify(record, &selection.decoders).map(|id| Written {
                        topic: topic.name.clone(),
                        id,
                        stream,
                    });
                    part.push(((record.partition, record.offset), one));
                }
            };
            let take = |part: Vec<_>, _: &_| {
                found.extend(part);
                Ok(())
            };
            let (stats, gaps) = selection.scan(gather, take, &|| false)?.into_parts();
            stats.shortfall(&gaps).map_or(Ok(()), Err)?;
            found.sort_by_key(|(place, _)| *place);
            for ((partition, offset), one) in found {
                written.push(one.map_err(|reason| format!("the record at offset {offset} of {}-{partition} {reason}. Check --id, or choose topics with --compare", topic.name))?);
            }
        }
        Ok(written)
    }

    fn identify(&self, record: &RecordRef<'_>, decoders: &Decoders) -> Result<Vec<Option<Vec<u8>>>, String> {
        let headers = self.args.id_headers.iter().map(|name| Facet::Header(name.clone().into_bytes()));
        let (facets, fields) =
            (Vec::from_iter(self.args.ids.iter().cloned().chain(headers)), Fields::new(record, decoders));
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
}

fn disturb(sandbox: &Sandbox, mishap: Mishap, Caught { broker, go_on }: Caught) -> Result<(), Failure> {
    match mishap {
        Mishap::Rebalance => {
            sandbox.time_out_clients(false);
            let _ = go_on.send(());
        }
        Mishap::LeaderMove => {
            sandbox.stop_broker(broker)?;
            drop(go_on);
            sandbox.start_broker(broker)?;
        }
        Mishap::LostReply | Mishap::KillBefore | Mishap::KillAfter => {}
    }
    Ok(())
}

fn ends(cluster: &Cluster) -> Result<Ends, Failure> {
    let mut listing = cluster.list()?;
    cluster.add_figures(&mut listing, |_| true);
    let ends = listing.topics.iter().filter(|topic| !topic.is_internal).flat_map(|topic| {
        topic.partitions.iter().map(|one| Some(((topic.name.clone(), one.number), one.offsets.as_ref()?.end)))
    });
    Ok(ends.collect::<Option<Ends>>().ok_or("the scratch sandbox did not give its offsets")?)
}

fn last_words(output: &mut std::fs::File) -> String {
    let mut bytes = Vec::new();
    let _ = output
        .seek(SeekFrom::End(-(OUTPUT_BYTES as i64)))
        .or_else(|_| output.seek(SeekFrom::Start(0)))
        .and_then(|_| output.read_to_end(&mut bytes));
    let text = String::from_utf8_lossy(&bytes);
    let lines = Vec::from_iter(text.trim().lines().map(crate::cli::output::printable));
    if lines.is_empty() { String::new() } else { format!(" Its output ended with:\n{}", lines.join("\n")) }
}
