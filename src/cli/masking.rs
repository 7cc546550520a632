//! `hubdeck mask`, and the options that mask what other commands read.

use std::sync::Arc;

use super::formats::FormatArgs;
use super::output::{
    ConfirmOptions, confirm, or_dash, print, print_json, print_table, printable, remark, warn,
};
use super::target::{Target, find_connection, open_named};
use super::{Failure, Paths};
use crate::client::connection::{MaskMethod, MaskRule, OsKeyring, save_mask_rules};
use crate::client::kafka::Cluster;
use crate::client::masking::{MaskPath, Masking, check_rules};
use crate::client::messages::{Formats, MaskSample, SampledTopic, with_format};
use crate::common::limits::{MASK_SAMPLE_RECORDS, MASK_SAMPLE_TOPICS_MAX};
use crate::common::units::count_of;

#[derive(clap::Args)]
#[command(next_help_heading = "Masking")]
pub struct MaskArgs {
    /// Replace this part of each record with a blank of the same type: .value.email, .value.items[].name,
    /// .value..phone (at any depth), .key or .headers.NAME. May be repeated
    #[arg(long, value_name = "PATH")]
    redact: Vec<MaskPath>,
    /// Replace this part of each record with a pseudonym, which is equal for equal values. May be repeated
    #[arg(long, value_name = "PATH", alias = "pseudonymise")]
    pseudonymize: Vec<MaskPath>,
}

impl MaskArgs {
    fn rules(&self) -> Vec<MaskRule> {
        let lists = [(&self.redact, MaskMethod::Redact), (&self.pseudonymize, MaskMethod::Pseudonymize)];
        let rules = lists.into_iter().flat_map(|(paths, method)| {
            paths.iter().map(move |path| MaskRule::new(&path.to_string(), method))
        });
        rules.collect()
    }

    pub fn unlock(&self) -> Result<Masking, Failure> {
        Ok(Masking::unlock(self.rules(), &OsKeyring)?)
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a connection's rules
    List {
        /// The saved connection's name
        connection: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Save rules on a connection. They then hold for everything that is read through it
    Add(Add),
    /// Remove rules from a connection
    Remove {
        /// The saved connection's name
        connection: String,
        /// The paths of the rules
        #[arg(value_name = "PATH", required_unless_present = "all")]
        paths: Vec<MaskPath>,
        /// Remove all of the connection's rules
        #[arg(long, conflicts_with = "paths")]
        all: bool,
        #[command(flatten)]
        confirmation: ConfirmOptions,
    },
    /// List the fields, keys and headers that look personal and are not masked yet
    Suggest {
        /// The topics to look at [default: all]
        #[arg(value_name = "TOPIC")]
        topics: Vec<String>,
        #[command(flatten)]
        formats: FormatArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("rules").args(["redact", "pseudonymize"]).multiple(true).required(true))]
pub struct Add {
    /// The saved connection's name
    connection: String,
    /// The topics that the rules are for, such as 'orders*,customers' or '!logs-*' [default: all]
    #[arg(long, value_name = "PATTERNS")]
    topics: Option<String>,
    #[command(flatten)]
    formats: FormatArgs,
    /// Save the rules without checking that they match any of the newest records
    #[arg(long)]
    unchecked: bool,
    #[command(flatten)]
    masking: MaskArgs,
}

pub fn run(paths: &Paths, command: Command) -> Result<(), Failure> {
    match command {
        Command::List { connection, json: true } => print_json(&find_connection(paths, &connection)?.masking),
        Command::List { connection, .. } => print_rules(&find_connection(paths, &connection)?.masking),
        Command::Add(args) => add(paths, &args),
        Command::Remove { connection, paths: named, all, confirmation } => {
            let connection = find_connection(paths, &connection)?;
            let has_path = |rule: &MaskRule, path: &MaskPath| rule.path.parse().as_ref() == Ok(path);
            if let Some(path) =
                named.iter().find(|path| !connection.masking.iter().any(|rule| has_path(rule, path)))
            {
                return Err(
                    format!("{} has no rule for {path}; see `hubdeck mask list`", connection.name).into()
                );
            }
            let is_removed = |rule: &MaskRule| all || named.iter().any(|path| has_path(rule, path));
            let removed = Vec::from_iter(connection.masking.iter().filter(|rule| is_removed(rule)).cloned());
            print("Without these rules, the original values will be shown, copied and exported:")?;
            print_rules(&removed)?;
            if !confirm(confirmation, "Remove them?")? {
                return Ok(());
            }
            save_mask_rules(&paths.home, connection.id, |rules| {
                rules.retain(|rule| !removed.contains(rule))
            })?;
            print(format_args!(
                "Removed {} from {}",
                count_of(removed.len(), "masking rule"),
                connection.name
            ))
        }
        Command::Suggest { topics, formats, json, target } => {
            suggest(target.open(paths)?, &topics, &formats.formats(), json)
        }
    }
}

fn print_rules(rules: &[MaskRule]) -> Result<(), Failure> {
    let rows = rules.iter().map(|rule| {
        let topics = if rule.topics.is_empty() { "all" } else { &rule.topics };
        let format = or_dash(Some(rule.format.clone()).filter(|format| !format.is_empty()));
        [rule.path.clone(), rule.method.name().to_owned(), topics.to_owned(), format]
    });
    print_table(["path", "method", "topics", "format"], rows)
}

fn sample(cluster: &Arc<Cluster>, topics: Vec<String>, formats: &Formats) -> Result<MaskSample, Failure> {
    let sampled = |name| SampledTopic { name, formats: formats.clone() };
    let sample = MaskSample::take(cluster, &Vec::from_iter(topics.into_iter().map(sampled)), &|| false)?;
    if sample.unread_topics > 0 {
        let unread = count_of(sample.unread_topics, "topic");
        warn(format!(
            "Hubdeck did not look at {unread}. It reads at most {MASK_SAMPLE_TOPICS_MAX}, and only those that it may read."
        ));
    }
    Ok(sample)
}

/// For a user who masks something, and may have overlooked a field.
pub fn warn_of_unmasked(cluster: &Arc<Cluster>, topics: &[String], formats: &Formats, masking: &Masking) {
    if !cluster.access().connection.masking.is_empty() || !masking.rules.is_empty() {
        warn_of_personal_data(cluster, topics, formats, masking);
    }
}

pub fn warn_of_personal_data(
    cluster: &Arc<Cluster>,
    topics: &[String],
    formats: &Formats,
    masking: &Masking,
) {
    let rules = [&cluster.access().connection.masking[..], &masking.rules].concat();
    // A topic that cannot be read is reported by whatever reads it next.
    let sample = sample(cluster, topics.to_vec(), formats).ok();
    let open = sample.iter().flat_map(|sample| sample.suggestions_beyond(&rules));
    let paths = Vec::from_iter(open.map(|suggestion| suggestion.path.as_str()));
    if !paths.is_empty() {
        warn(format!("These look personal, and are not masked: {}.", paths.join(", ")));
    }
}

fn all_topics(cluster: &Cluster) -> Result<impl Iterator<Item = String> + use<>, Failure> {
    Ok(cluster.list()?.topics.into_iter().filter(|topic| !topic.is_internal).map(|topic| topic.name))
}

fn add(paths: &Paths, args: &Add) -> Result<(), Failure> {
    let (connection, formats) = (find_connection(paths, &args.connection)?, args.formats.formats());
    let complete = |rule: MaskRule| {
        with_format(&MaskRule { topics: args.topics.clone().unwrap_or_default(), ..rule }, &formats)
    };
    let masking = Masking::unlock(args.masking.rules().into_iter().map(complete).collect(), &OsKeyring)?;
    check_rules(&[&connection.masking[..], &masking.rules].concat())?;
    masking.key.as_ref().and_then(|key| key.warning()).into_iter().for_each(warn);
    if !args.unchecked {
        let advise = |problem: &dyn std::fmt::Display| {
            printable(&format!("{problem} Nothing was saved. To save the rules anyway, add --unchecked."))
        };
        let check = || {
            let cluster = Arc::new(open_named(&connection.name, paths)?);
            let topics = all_topics(&cluster)?.filter(|topic| masking.rules[0].applies_to(topic));
            Ok::<_, Failure>(sample(&cluster, topics.collect(), &formats)?.preview(&masking, true)?)
        };
        let preview = check().map_err(|failure| advise(&failure))?;
        if let Some(path) = preview.unmatched.first() {
            let problem = preview.problem.map(|problem| format!(" {problem}")).unwrap_or_default();
            return Err(advise(&format_args!(
                "{path} matches nothing in the newest {MASK_SAMPLE_RECORDS} records of each topic.{problem}"
            ))
            .into());
        }
        if let Some(problem) = preview.problem {
            warn(format!("{problem} Such messages will be hidden. To leave a topic out, use --topics."));
        }
    }
    let successor = |old: &MaskRule| {
        masking.rules.iter().find(|new| (&new.path, &new.topics) == (&old.path, &old.topics))
    };
    save_mask_rules(&paths.home, connection.id, |rules| {
        rules.retain(|old| successor(old).is_none());
        rules.extend(masking.rules.iter().cloned());
    })?;
    let describe = |rule: &MaskRule| {
        let format = if rule.format.is_empty() { String::new() } else { format!(" as {}", rule.format) };
        format!("{} {}{format}", rule.method.name(), rule.path)
    };
    for old in &connection.masking {
        if let Some(new) = successor(old).filter(|new| *new != old) {
            warn(format!("The rule “{}” replaces the rule “{}”.", describe(new), describe(old)));
        }
    }
    print(format_args!("Saved {} on {}", count_of(masking.rules.len(), "masking rule"), connection.name))
}

fn suggest(cluster: Cluster, topics: &[String], formats: &Formats, as_json: bool) -> Result<(), Failure> {
    for topic in topics {
        cluster.locate(topic).map_err(|error| format!("{topic}: {error}"))?;
    }
    let topics = if topics.is_empty() { all_topics(&cluster)?.collect() } else { topics.to_vec() };
    let cluster = Arc::new(cluster);
    let sample = sample(&cluster, topics, formats)?;
    let suggestions = sample.suggestions_beyond(&cluster.access().connection.masking);
    remark(format!(
        "These are guesses from the newest {MASK_SAMPLE_RECORDS} records of each topic. Other fields may be personal too."
    ));
    if as_json {
        return print_json(&suggestions);
    }
    let rows = suggestions.into_iter().cloned().map(|suggestion| {
        [
            suggestion.path,
            suggestion.method.name().to_owned(),
            suggestion.reason,
            Vec::from_iter(suggestion.topics).join(", "),
        ]
    });
    print_table(["path", "method", "reason", "topics"], rows)
}
