//! Reviewing and saving config edits: read the current values, compare, let the broker validate, and check for
//! concurrent changes just before saving. The window and the command line share this.

use std::time::{Duration, Instant};

use super::draft::{ConfigDraft, ConfigScope, Edit};
use super::expiry::{self, Expiry};
use super::values::readable_value;
use crate::client::connection::{Connection, is_secret_property};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::health::setting_risks;
use crate::client::history::ConfigRecord;
use crate::client::kafka::{Cluster, ConfigChange, MIN_IN_SYNC, Resource, Topic};
use crate::common::configs::{CLEANUP_POLICY, ConfigMap, Entry, PlanRules, RETENTION_MS, Source, ValueType};
use crate::common::limits::{CONFIG_WORKERS_MAX, PROPAGATION};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::units::count_of;

/// Brokers list these only while they are set.
const THROTTLES: [&str; 3] = [
    "leader.replication.throttled.rate",
    "follower.replication.throttled.rate",
    "replica.alter.log.dirs.io.max.bytes.per.second",
];

/// A plan may change either of these when the other is set.
const LINKED: [&str; 2] = [CLEANUP_POLICY, RETENTION_MS];

/// No `Debug`, here and below: a value may be a secret.
#[derive(Clone)]
pub struct Proposal {
    pub resource: Resource,
    pub draft: ConfigDraft,
}

impl Proposal {
    /// One for each resource. Secrets are left out, since their old values were never known.
    pub fn undoing(records: &[ConfigRecord]) -> Vec<Self> {
        let records = Vec::from_iter(records.iter().filter(|record| !record.is_secret));
        let proposal = |records: &[&ConfigRecord]| {
            let mut draft = ConfigDraft::default();
            for record in records {
                draft.put(&record.name, record.before.clone().map_or(Edit::Reset, Edit::Pin));
                draft.expect(&record.name, record.after.clone());
            }
            Self { resource: records[0].resource.clone(), draft }
        };
        records.chunk_by(|a, b| a.resource == b.resource).map(proposal).collect()
    }
}

#[derive(Clone)]
pub struct Review {
    pub resource: Resource,
    pub lines: Vec<Line>,
    /// What would be lost, and what someone else has changed.
    pub warnings: Vec<String>,
    pub side_effect: Option<String>,
    /// Good news, such as that no message is deleted at once.
    pub note: Option<&'static str>,
    /// Why it cannot be saved.
    pub refusal: Option<String>,
    topic_id: Option<uuid::Uuid>,
    /// A record for each line, and then for each linked config that the cluster may change with the lines.
    planned: Vec<ConfigRecord>,
}

/// One key's change, with both values ready to show.
#[derive(Clone)]
pub struct Line {
    pub before: String,
    pub after: String,
    change: ConfigChange,
    /// The override that the user was shown.
    seen: Option<String>,
    is_secret: bool,
}

impl Line {
    pub fn name(&self) -> &str {
        &self.change.name
    }

    pub fn is_reset(&self) -> bool {
        self.change.value.is_none()
    }
}

/// Changes nothing, and sends no more requests once `should_continue` says no.
pub fn review_all(
    cluster: &Cluster,
    proposals: &[Proposal],
    plan: Option<&PlanRules>,
    should_continue: impl Fn() -> bool + Sync,
) -> Vec<Review> {
    map_on_threads(proposals, Threads::UpTo(CONFIG_WORKERS_MAX), |proposal| {
        let resource = proposal.resource.clone();
        let mut review = Review {
            resource,
            lines: Vec::new(),
            warnings: Vec::new(),
            side_effect: None,
            note: None,
            refusal: None,
            topic_id: None,
            planned: Vec::new(),
        };
        if should_continue() {
            review.refusal = review.fill(cluster, &proposal.draft, plan).err();
        }
        review
    })
}

/// Saves the reviews that are ready. Returns what was changed, and what failed.
pub fn save_all<'a>(
    cluster: &Cluster,
    reviews: &'a [Review],
) -> (Vec<ConfigRecord>, Vec<(&'a Review, ClusterError)>) {
    let ready: Vec<&Review> = reviews.iter().filter(|review| review.is_ready()).collect();
    let (mut records, mut failures) = (Vec::new(), Vec::new());
    for (review, outcome) in
        ready
            .iter()
            .zip(map_on_threads(&ready, Threads::UpTo(CONFIG_WORKERS_MAX), |review| review.save(cluster)))
    {
        match outcome {
            Ok(saved) => records.extend(saved),
            Err(error) => failures.push((*review, error)),
        }
    }
    (records, failures)
}

fn shown(name: &str, value: Option<&str>) -> String {
    value.map_or_else(|| "inherited".to_owned(), |value| readable_value(name, value))
}

impl Review {
    pub fn is_ready(&self) -> bool {
        self.refusal.is_none() && !self.lines.is_empty()
    }

    /// What saving would change. The old values hold, since saving stops if one of them has changed.
    pub fn planned_records(&self) -> impl Iterator<Item = ConfigRecord> {
        self.without_unchanged(self.planned.clone())
    }

    fn without_unchanged(&self, records: Vec<ConfigRecord>) -> impl Iterator<Item = ConfigRecord> {
        records.into_iter().filter(|record| record.before != record.after || self.has_line(&record.name))
    }

    fn has_line(&self, name: &str) -> bool {
        self.lines.iter().any(|line| line.name() == name)
    }

    /// Warns if the records are about an earlier topic of the same name.
    pub fn check_same_topic(&mut self, records: &[ConfigRecord]) {
        let recorded = records.iter().find(|record| record.resource == self.resource);
        if recorded.and_then(|record| record.topic_id.zip(self.topic_id)).is_some_and(|(old, new)| old != new)
        {
            let warning = format!(
                "{} was deleted and created again after that change, so this is a different topic.",
                self.resource
            );
            self.warnings.insert(0, warning);
        }
    }

    /// `stored` holds the overrides that the plan will store, if there is a plan.
    fn plan_records(&self, scope: &ConfigScope<'_>, stored: Option<ConfigMap>) -> Vec<ConfigRecord> {
        let record =
            |name: &str, before: Option<String>, sent: Option<String>, is_secret: bool| ConfigRecord {
                resource: self.resource.clone(),
                name: name.to_owned(),
                before: before.filter(|_| !is_secret),
                after: stored
                    .as_ref()
                    .map_or(sent, |stored| stored.get(name).cloned())
                    .filter(|_| !is_secret),
                is_secret,
                topic_id: self.topic_id,
            };
        let lines = self
            .lines
            .iter()
            .map(|line| record(line.name(), line.seen.clone(), line.change.value.clone(), line.is_secret));
        let is_linked = LINKED.iter().any(|name| self.has_line(name));
        let linked = LINKED.into_iter().filter(|name| is_linked && !self.has_line(name)).filter_map(|name| {
            let own = scope.own_value(scope.entry(name)?);
            Some(record(name, own.clone(), own, false))
        });
        lines.chain(linked).collect()
    }

    fn changes(&self) -> Vec<ConfigChange> {
        self.lines.iter().map(|line| line.change.clone()).collect()
    }

    fn fill(
        &mut self,
        cluster: &Cluster,
        draft: &ConfigDraft,
        plan: Option<&PlanRules>,
    ) -> Result<(), String> {
        let mut entries = cluster.describe_configs(&self.resource).map_err(|error| error.message)?;
        for name in draft.names() {
            if entries.iter().any(|entry| entry.name == name) {
                continue;
            }
            if draft.edit(name) == Some(&Edit::Reset) {
                return Err(format!("There is no config named {name} on {}.", self.resource));
            }
            // Brokers take keys that they do not list, such as one listener's.
            if !matches!(self.resource, Resource::Topic(_)) && !THROTTLES.contains(&name) {
                self.warnings.push(format!("The broker does not list {name}. Check its spelling."));
            }
            entries.push(unlisted(name));
        }
        let scope = ConfigScope { resource: &self.resource, entries: &entries, plan, is_read_only: false };
        for pending in draft.pending(&scope) {
            let (entry, after) = (pending.entry, pending.after(&scope));
            let (name, seen) = (&entry.name, scope.own_value(entry));
            if let Some(expected) =
                draft.expected(name).filter(|expected| **expected != seen && !entry.sensitive)
            {
                let [expected, seen] = [expected, &seen].map(|value| shown(name, value.as_deref()));
                self.warnings.push(format!(
                    "{name} has been changed meanwhile, from {expected} to {seen}. Saving overwrites that change."
                ));
            }
            let before = match entry.value.as_deref() {
                _ if entry.sensitive => "hidden".to_owned(),
                None | Some("") => "not set".to_owned(),
                Some(value) => readable_value(name, value),
            };
            let value = pending.outcome.map_err(|problem| format!("{name}: {problem}."))?;
            self.lines.push(Line {
                before,
                after,
                change: ConfigChange { name: name.clone(), value },
                seen,
                is_secret: entry.sensitive,
            });
        }
        if self.lines.is_empty() {
            return Ok(());
        }
        cluster
            .validate_configs(&self.resource, &self.changes())
            .map_err(|error| self.without_secrets(error).message)?;
        self.side_effect = draft.side_effect(&scope);
        let listing = match &self.resource {
            Resource::Topic(name) => cluster.locate(name).ok(),
            _ => None,
        };
        let topic = listing.as_ref().and_then(|listing| listing.topics.first());
        self.topic_id = topic.map(|topic| topic.id).filter(|id| !id.is_nil());
        self.planned = self.plan_records(&scope, draft.planned_overrides(&scope));
        let replicated = topic.filter(|_| cluster.capabilities().has_replicas);
        self.warnings.extend(replicated.and_then(|topic| self.lacking_replicas(topic)));
        self.warnings.extend(self.risks(cluster, topic));
        self.warnings.extend(draft.warnings(&scope));
        match expiry::estimate(cluster, &self.resource, draft.tighter_limits(&scope)) {
            Some(Expiry::Nothing(note)) => self.note = Some(note),
            Some(Expiry::Warnings(warnings)) => self.warnings.extend(warnings),
            None => {}
        }
        Ok(())
    }

    /// What the health check would say of the new values. A broker's or the cluster's value stands for its topics'.
    fn risks(&self, cluster: &Cluster, topic: Option<&Topic>) -> Vec<String> {
        let new_value =
            |key: &str| self.lines.iter().find(|line| line.name() == key)?.change.value.as_deref();
        let factor = match topic {
            _ if new_value(MIN_IN_SYNC).is_none() || !cluster.capabilities().has_replicas => None,
            Some(topic) => topic.replication_factor(),
            None => cluster.list().ok().and_then(|listing| {
                listing.topics.iter().filter_map(Topic::replication_factor).filter(|factor| *factor > 1).min()
            }),
        };
        let risks = setting_risks(
            topic.map_or("", |topic| &topic.name),
            factor.filter(|factor| *factor > 1),
            new_value,
        );
        risks.into_iter().map(|(_, meaning)| format!("{meaning}.")).collect()
    }

    fn lacking_replicas(&self, topic: &Topic) -> Option<String> {
        let needed: usize =
            self.lines.iter().find(|line| line.name() == MIN_IN_SYNC)?.change.value.as_ref()?.parse().ok()?;
        let fewest = topic.partitions.iter().map(|partition| partition.in_sync.len()).min()?;
        (fewest < needed).then(|| {
            format!(
                "A partition has only {} in sync, so producers with acks=all may be refused.",
                count_of(fewest, "replica")
            )
        })
    }

    /// A broker's refusal may quote the value.
    fn without_secrets(&self, mut error: ClusterError) -> ClusterError {
        let secrets =
            self.lines.iter().filter(|line| line.is_secret).filter_map(|line| line.change.value.as_ref());
        secrets
            .filter(|secret| !secret.is_empty())
            .for_each(|secret| error.message = error.message.replace(secret, "[hidden]"));
        error
    }

    /// The overrides that the keys of the planned records have now.
    fn read_own_values(&self, cluster: &Cluster) -> Result<Vec<Option<String>>, ClusterError> {
        let entries = cluster.describe_configs(&self.resource)?;
        let scope =
            ConfigScope { resource: &self.resource, entries: &entries, plan: None, is_read_only: false };
        Ok(self.planned.iter().map(|record| scope.own_value(scope.entry(&record.name)?)).collect())
    }

    fn save(&self, cluster: &Cluster) -> Result<Vec<ConfigRecord>, ClusterError> {
        let before = self.read_own_values(cluster)?;
        if let Some((line, now)) = self.lines.iter().zip(&before).find(|(line, now)| line.seen != **now) {
            let (name, now) = (line.name(), shown(line.name(), now.as_deref()));
            let message = format!(
                "Someone else has just changed {name}, to {now}, so nothing was saved. Review it again."
            );
            return Err(ClusterError::new(ErrorKind::Refused, message));
        }
        cluster
            .alter_configs(&self.resource, &self.changes())
            .map_err(|error| self.without_secrets(error))?;

        // Read back, since a cluster may store a value in a different form than it was sent in.
        let mut after = Vec::from_iter(self.planned.iter().map(|record| record.after.clone()));
        let deadline = Instant::now() + PROPAGATION;
        while after != before && Instant::now() < deadline {
            match self.read_own_values(cluster) {
                Ok(stored) if stored == before => std::thread::sleep(Duration::from_millis(25)),
                stored => {
                    after = stored.unwrap_or(after);
                    break;
                }
            }
        }
        let records =
            self.planned.iter().zip(before.into_iter().zip(after)).map(|(planned, (before, after))| {
                let [before, after] = [before, after].map(|value| value.filter(|_| !planned.is_secret));
                ConfigRecord { before, after, ..planned.clone() }
            });
        Ok(self.without_unchanged(records.collect()).collect())
    }

    /// The same change for Kafka's own tool, quoted for a POSIX shell, with no secret in it.
    pub fn kafka_command(&self, connection: &Connection) -> String {
        // The tool has no escapes, and quoting does not make control characters safe in a terminal.
        let is_unsafe =
            |text: &str| text.contains(|letter: char| letter.is_control() || "[]".contains(letter));
        let values =
            self.lines.iter().filter(|line| !line.is_secret).filter_map(|line| line.change.value.as_deref());
        if is_unsafe(&self.resource.to_string())
            || values.chain(self.lines.iter().map(Line::name)).any(is_unsafe)
        {
            return "# A value has brackets or a line break, so kafka-configs.sh needs --add-config-file"
                .to_owned();
        }
        let mut words = vec![
            "kafka-configs.sh".to_owned(),
            "--bootstrap-server".to_owned(),
            connection.bootstrap.join(","),
        ];
        if connection.protocol.uses_tls() || connection.protocol.uses_sasl() {
            words.extend(["--command-config", "client.properties"].map(str::to_owned));
        }
        words.push("--alter".to_owned());
        words.extend(match &self.resource {
            Resource::Topic(name) if name.starts_with('-') => vec![format!("--topic={name}")],
            Resource::Topic(name) => vec!["--topic".to_owned(), name.clone()],
            Resource::Broker(id) => vec!["--broker".to_owned(), id.to_string()],
            Resource::ClusterDefault => vec!["--broker-defaults".to_owned()],
            Resource::Loggers(id) => vec!["--broker-logger".to_owned(), id.to_string()],
        });
        let assignment = |line: &Line| match (line.name(), line.change.value.as_deref()?) {
            (name, _) if line.is_secret => Some(format!("{name}=<secret>")),
            (name, value) if value.contains([',', '=']) => Some(format!("{name}=[{value}]")),
            (name, value) => Some(format!("{name}={value}")),
        };
        let set: Vec<String> = self.lines.iter().filter_map(assignment).collect();
        let reset: Vec<String> =
            self.lines.iter().filter(|line| line.is_reset()).map(|line| line.name().to_owned()).collect();
        for (flag, items) in [("--add-config", set), ("--delete-config", reset)]
            .into_iter()
            .filter(|(_, items)| !items.is_empty())
        {
            words.extend([flag.to_owned(), items.join(",")]);
        }
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

fn unlisted(name: &str) -> Entry {
    Entry {
        name: name.to_owned(),
        value: None,
        source: Source::Default,
        read_only: false,
        sensitive: is_secret_property(name) || name.ends_with(".key"),
        synonyms: Vec::new(),
        value_type: ValueType::Unknown,
        help: None,
    }
}

#[test]
fn the_command_line_survives_a_shell_and_holds_no_secret() {
    let line = |name: &str, value: Option<&str>| Line {
        before: String::new(),
        after: String::new(),
        change: ConfigChange { name: name.to_owned(), value: value.map(str::to_owned) },
        seen: None,
        is_secret: name == "password",
    };
    let lines = vec![
        line("list", Some("a,b")),
        line("odd", Some("it's $(id)")),
        line("password", Some("hunter2")),
        line("gone", None),
    ];
    let review = Review {
        resource: Resource::Broker(2),
        lines,
        warnings: Vec::new(),
        side_effect: None,
        note: None,
        refusal: None,
        topic_id: None,
        planned: Vec::new(),
    };
    let command = review.kafka_command(&Connection { bootstrap: vec!["a:1".into()], ..Default::default() });
    let expected = [
        "--broker",
        "2",
        "--add-config",
        "list=[a,b],odd=it's $(id),password=<secret>",
        "--delete-config",
        "gone",
    ];
    assert_eq!(shlex::split(&command).unwrap()[4..], expected, "{command}");
    let review = Review { lines: vec![line("list", Some("a],other=[b"))], ..review };
    assert!(review.kafka_command(&Connection::default()).starts_with('#'));
}
