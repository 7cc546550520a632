//! `hubdeck schema list`, `show` and `diff`.

use serde_json::json;

use super::{Version, parse_version};
use crate::cli::Failure;
use crate::cli::output::{or_dash, print, print_json, print_table, printable, remark, warn};
use crate::client::kafka::Cluster;
use crate::client::payload::LineChange;
use crate::client::schema_trial::find_topics;
use crate::client::schemas::{
    Comparison, RegistryClient, SettingValue, SubjectDetail, SubjectVersion, topic_named_in,
};

#[derive(clap::Args)]
pub struct ShowArgs {
    /// The subject's name
    subject: String,
    /// A version's number [default: latest]
    #[arg(long, value_name = "V", value_parser = parse_version)]
    version: Option<Version>,
    /// Also find the topics that use the subject without being named in it, by reading every topic's newest messages
    #[arg(long)]
    search_topics: bool,
    /// Print only the schema's text
    #[arg(long, conflicts_with_all = ["json", "search_topics"])]
    text: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn list(registry: &RegistryClient, with_deleted: bool, as_json: bool) -> Result<(), Failure> {
    let live = registry.subjects()?;
    let deleted = if with_deleted { registry.deleted_subjects(&live)? } else { Vec::new() };
    let latest = registry.latest_versions(&live)?;
    let rows = live.iter().zip(latest).map(|(subject, latest)| (subject, latest, false));
    let rows = rows.chain(deleted.iter().map(|subject| (subject, None, true)));
    if as_json {
        let object = |(subject, latest, is_deleted): (&String, Option<SubjectVersion>, bool)| {
            let latest = latest.as_ref();
            json!({
                "subject": subject,
                "format": latest.map(|latest| latest.schema.schema_type),
                "version": latest.map(|latest| latest.version),
                "id": latest.map(|latest| latest.id),
                "deleted": is_deleted,
            })
        };
        return print_json(&Vec::from_iter(rows.map(object)));
    }
    let row = |(subject, latest, is_deleted): (&String, Option<SubjectVersion>, bool)| {
        let latest = latest.as_ref();
        [
            subject.clone(),
            or_dash(latest.map(|latest| latest.schema.schema_type.label().to_owned())),
            or_dash(
                latest.map(|latest| latest.version.to_string()).or(is_deleted.then(|| "deleted".to_owned())),
            ),
            or_dash(latest.map(|latest| latest.id.to_string())),
        ]
    };
    print_table(["subject", "format", "version", "id"], rows.map(row))
}

/// Keeps the line breaks and tabs of a schema's text.
fn print_text(text: &str) -> Result<(), Failure> {
    print(text.replace(|letter: char| letter.is_control() && !matches!(letter, '\n' | '\t'), " "))
}

fn topics_of(cluster: &Cluster, args: &ShowArgs) -> Result<Vec<String>, Failure> {
    // The schema can be shown even if the brokers do not answer.
    let listing =
        cluster.list().inspect_err(|error| warn(format!("the topics could not be listed: {error}"))).ok();
    let named = topic_named_in(&args.subject, |name| {
        listing.as_ref().is_some_and(|listing| listing.topic(name).is_some())
    });
    let mut topics = Vec::from_iter(named.map(str::to_owned));
    if args.search_topics {
        let search = find_topics(cluster, &args.subject, &|| false)?;
        remark(search.describe());
        topics.extend(search.topics.into_iter().filter(|topic| Some(topic.as_str()) != named));
    }
    Ok(topics)
}

pub fn show(cluster: &Cluster, args: &ShowArgs) -> Result<(), Failure> {
    let detail =
        cluster.require_registry()?.describe_subject(&args.subject, args.version.unwrap_or_default().0)?;
    let shown = &detail.shown;
    if args.text {
        return print_text(&shown.schema.document().text);
    }
    let topics = topics_of(cluster, args)?;
    if let Err(problem) = &detail.fields {
        warn(format!("the fields cannot be listed. {problem}"));
    }
    if args.json {
        return print_json(&json!({
            "subject": shown.subject,
            "version": shown.version,
            "id": shown.id,
            "format": shown.schema.schema_type,
            "deleted": detail.is_deleted(),
            "versions": detail.versions,
            "deleted_versions": detail.deleted_versions,
            "level": detail.level.as_ref().map(|level| &level.value),
            "mode": detail.mode.as_ref().map(|mode| &mode.value),
            "references": shown.schema.references,
            "referenced_by": detail.referrers,
            "topics": topics,
            "fields": detail.fields.as_ref().ok(),
            "schema": shown.schema.schema,
        }));
    }
    print_facts(&detail, topics)?;
    if let Some(fields) = detail.fields.as_ref().ok().filter(|fields| !fields.is_empty()) {
        print("")?;
        let rows = fields.iter().map(|field| [field.path.clone(), field.type_name.clone(), field.details()]);
        print_table(["field", "type", "details"], rows)?;
    }
    print_text(&format!("\n{}", shown.schema.document().text))
}

fn print_facts(detail: &SubjectDetail, topics: Vec<String>) -> Result<(), Failure> {
    let shown = &detail.shown;
    let version = |version: &i32| {
        format!("{version}{}", if detail.deleted_versions.contains(version) { " (deleted)" } else { "" })
    };
    let setting = |setting: &SettingValue| {
        format!("{}{}", setting.value, if setting.is_inherited { " (the registry's default)" } else { "" })
    };
    let facts = [
        ("Subject", vec![shown.subject.clone()]),
        ("Version", vec![version(&shown.version)]),
        ("Id", vec![shown.id.to_string()]),
        ("Format", vec![shown.schema.schema_type.label().to_owned()]),
        ("All versions", detail.versions.iter().map(version).collect()),
        ("Compatibility", detail.level.iter().map(setting).collect()),
        ("Mode", detail.mode.iter().map(setting).collect()),
        (
            "Refers to",
            shown
                .schema
                .references
                .iter()
                .map(|to| format!("{} v{} as {}", to.subject, to.version, to.name))
                .collect(),
        ),
        ("Referred to by", detail.referrers.iter().flatten().map(ToString::to_string).collect()),
        ("Topics", topics),
    ];
    facts.into_iter().try_for_each(|(name, values)| {
        print(printable(&format!("{name:16}{}", or_dash((!values.is_empty()).then(|| values.join(", "))))))
    })
}

pub fn diff(comparison: &Comparison, as_json: bool) -> Result<(), Failure> {
    let line = |(change, text): &(LineChange, String)| match change {
        LineChange::Kept => format!("  {text}"),
        LineChange::Removed => format!("- {text}"),
        LineChange::Added => format!("+ {text}"),
        LineChange::Gap => "…".to_owned(),
    };
    let (lines, [from, to]) = (Vec::from_iter(comparison.lines.iter().map(line)), comparison.versions);
    if let Err(problem) = &comparison.fields {
        warn(format!("the fields cannot be compared. {problem}"));
    }
    if as_json {
        return print_json(
            &json!({"from": from, "to": to, "fields": comparison.fields.as_ref().ok(), "lines": lines}),
        );
    }
    match comparison.fields.as_deref() {
        Ok([]) => print(format!("Versions {from} and {to} have the same fields."))?,
        Ok(changes) => {
            let rows = changes.iter().map(|change| {
                [change.field.clone(), change.kind.label().to_lowercase(), change.text.clone()]
            });
            print_table(["field", "change", "details"], rows)?;
        }
        Err(_) => {}
    }
    if lines.is_empty() { Ok(()) } else { print_text(&format!("\n{}", lines.join("\n"))) }
}
