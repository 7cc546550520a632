//! `hubdeck schema`.

mod check;
mod show;

use std::path::PathBuf;

use super::change::ChangeOptions;
use super::output::{print, print_json, printable};
use super::target::Target;
use super::{Failure, Paths, usage_error};
use crate::client::schemas::{
    ChangeSetting, DeleteSchema, Reference, RegisterSchema, RegisteredSchema, SchemaType, Setting,
    read_schema_text,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the subjects, each with its latest version
    List {
        /// Also list the soft-deleted subjects
        #[arg(long)]
        deleted: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a subject's settings, references, topics, fields and text
    Show(show::ShowArgs),
    /// Compare two versions of a subject, by field and as text
    Diff {
        /// The subject's name
        subject: String,
        /// A version's number, or latest
        #[arg(value_name = "V1", value_parser = parse_version)]
        from: Version,
        /// A version's number, or latest
        #[arg(value_name = "V2", value_parser = parse_version)]
        to: Version,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check a schema without registering it. Exits with 1 if it is incompatible or cannot read a message
    Check(check::CheckArgs),
    /// Register a new subject or a new version
    Register {
        /// The subject's name
        subject: String,
        #[command(flatten)]
        file: SchemaFile,
        #[command(flatten)]
        options: ChangeOptions,
    },
    /// Show or set the compatibility level: BACKWARD, FORWARD or FULL, each also with _TRANSITIVE, or NONE
    Level(SettingArgs),
    /// Show or set the mode: READWRITE, READONLY or IMPORT
    Mode(SettingArgs),
    /// Delete a subject or a version. Unless --permanent is given, its messages can still be decoded
    Delete {
        /// The subject's name
        subject: String,
        /// Delete only this version: a number, or latest
        #[arg(long, value_name = "V", value_parser = parse_version)]
        version: Option<Version>,
        /// Also remove the schema's text and id, which cannot be undone
        #[arg(long)]
        permanent: bool,
        #[command(flatten)]
        options: ChangeOptions,
    },
}

/// `None` is the latest version.
#[derive(Clone, Copy, Default)]
struct Version(Option<i32>);

fn parse_version(text: &str) -> Result<Version, String> {
    match (text, text.trim_start_matches('v').parse()) {
        ("latest", _) => Ok(Version(None)),
        (_, Ok(number @ 1..)) => Ok(Version(Some(number))),
        _ => Err("use a number from 1, or latest".to_owned()),
    }
}

#[derive(clap::Args)]
struct SchemaFile {
    /// The schema: an .avsc file for Avro, .proto for Protobuf, or .json for JSON Schema
    #[arg(long, value_name = "FILE")]
    file: PathBuf,
    /// The schema's format, if the file's extension does not give it
    #[arg(long)]
    format: Option<Format>,
    /// A schema that it refers to. NAME is the type's full name, the import's path or the $ref's URL. May be repeated
    #[arg(long = "reference", value_name = "NAME=SUBJECT:VERSION", value_parser = parse_reference)]
    references: Vec<Reference>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Avro,
    Protobuf,
    Json,
}

fn parse_reference(text: &str) -> Result<Reference, String> {
    let parts = || {
        let (name, (subject, version)) =
            text.split_once('=').and_then(|(name, rest)| Some((name, rest.rsplit_once(':')?)))?;
        Some(Reference {
            name: name.to_owned(),
            subject: subject.to_owned(),
            version: parse_version(version).ok()?.0?,
        })
    };
    parts().ok_or_else(|| "write NAME=SUBJECT:VERSION, such as shop.Money=money:1".to_owned())
}

impl SchemaFile {
    fn read(&self) -> Result<RegisteredSchema, Failure> {
        let schema_type = match self.format {
            Some(Format::Avro) => SchemaType::Avro,
            Some(Format::Protobuf) => SchemaType::Protobuf,
            Some(Format::Json) => SchemaType::Json,
            None => SchemaType::of_file(&self.file).unwrap_or_else(|| {
                usage_error("the file does not end in .avsc, .proto or .json; name its format with --format")
            }),
        };
        Ok(RegisteredSchema {
            schema_type,
            schema: read_schema_text(&self.file)?,
            references: self.references.clone(),
        })
    }
}

#[derive(clap::Args)]
struct SettingArgs {
    /// The subject. Leave it out with --global
    #[arg(required_unless_present = "global")]
    subject: Option<String>,
    /// The new value. Without it, the current value is shown
    #[arg(conflicts_with = "global")]
    value: Option<String>,
    /// The registry's default, which applies to every subject that has no value of its own
    #[arg(long)]
    global: bool,
    /// Remove the subject's own value, so that the registry's default applies
    #[arg(long, conflicts_with_all = ["global", "value"])]
    reset: bool,
    #[command(flatten)]
    options: ChangeOptions,
}

impl SettingArgs {
    fn run(self, paths: &Paths, target: &Target, setting: Setting) -> Result<(), Failure> {
        // With --global, the only argument is the value.
        let (subject, value) = if self.global { (None, self.subject) } else { (self.subject, self.value) };
        let value = value.map(|value| setting.parse(&value).unwrap_or_else(|problem| usage_error(&problem)));
        let cluster = target.open(paths)?;
        if value.is_some() || self.reset {
            return self.options.run(paths, &cluster, &mut ChangeSetting::new(setting, subject, value));
        }
        let registry = cluster.require_registry()?;
        let current = registry.setting(setting, subject.as_deref())?;
        // Otherwise `schema level FULL` would print the default level of a subject named FULL.
        if let Some(subject) = subject.filter(|_| current.is_inherited) {
            registry.existing_version(&subject, None)?;
        }
        if self.options.json { print_json(&current) } else { print(printable(&current.value)) }
    }
}

pub fn run(paths: &Paths, Args { command, target }: Args) -> Result<(), Failure> {
    let open = || target.open(paths);
    match command {
        Command::List { deleted, json } => show::list(&open()?.require_registry()?, deleted, json),
        Command::Show(args) => show::show(&open()?, &args),
        Command::Diff { subject, from, to, json } => {
            show::diff(&open()?.require_registry()?.compare(&subject, from.0, to.0)?, json)
        }
        Command::Check(args) => check::run(paths, &target, args),
        Command::Register { subject, file, options } => {
            let mut change = RegisterSchema::new(subject, file.read()?);
            options.run(paths, &open()?, &mut change)
        }
        Command::Level(args) => args.run(paths, &target, Setting::Level),
        Command::Mode(args) => args.run(paths, &target, Setting::Mode),
        Command::Delete { subject, version, permanent, options } => {
            let cluster = open()?;
            // The number is fixed now, so that the version that was previewed is the version that is deleted.
            let number = |version: Version| {
                cluster.require_registry()?.existing_version(&subject, version.0).map(|found| found.version)
            };
            let version = version.map(number).transpose()?;
            options.run(paths, &cluster, &mut DeleteSchema::new(subject, version, permanent))
        }
    }
}
