//! `hubdeck produce`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::resume::Resumption;
use super::{explain_missing_topic, progress_bar, show_progress, stop_on_signal};
use crate::cli::change::ChangeOptions;
use crate::cli::output::{printable, remark};
use crate::cli::target::Target;
use crate::cli::{Failure, Paths, usage_error};
use crate::client::kafka::{Checkpoint, Cluster, Sender};
use crate::client::messages::{
    Import, ImportOptions, SchemaChoice, SendMessages, SubjectFinder, describe_partial, refusal,
};
use crate::client::payload::Side;
use crate::client::payload::{Encoder, Format};
use crate::common::units::{count_of, format_size};
use crate::common::wire::partitioner::Partitioner;

#[derive(clap::Args)]
pub struct Args {
    /// The topic's name
    topic: String,
    /// The file to send: JSON Lines as `browse`, kcat -J or rpk print them, or CSV with a column called value.
    /// Use - for standard input
    #[arg(long, value_name = "F")]
    file: PathBuf,
    /// The file's encoding, such as shift_jis, windows-1252 or utf-16le, if the guess is wrong
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// Keep each record's partition and timestamp
    #[arg(long)]
    exact: bool,
    /// How to encode keys: registry (the topic's schema), avro:FILE, protobuf:FILE#MESSAGE, int64, uuid, hex
    /// and more
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    key_format: Format,
    /// How to encode values. The choices are the same as for --key-format
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    value_format: Format,
    /// With --value-format registry, the subject to encode values with [default: the topic's only subject]
    #[arg(long, value_name = "S")]
    subject: Option<String>,
    /// The version of that subject [default: the latest]
    #[arg(long, value_name = "V", value_parser = clap::value_parser!(i32).range(1..))]
    schema_version: Option<i32>,
    /// The Protobuf message type for lines that have no value_type [default: the type that the subject is named
    /// after, or that the topic's newest records all have]
    #[arg(long, value_name = "NAME")]
    message: Option<String>,
    /// With --key-format registry, the subject to encode keys with
    #[arg(long, value_name = "S")]
    key_subject: Option<String>,
    /// The Protobuf message type for lines that have no key_type
    #[arg(long, value_name = "NAME")]
    key_message: Option<String>,
    /// The partitioner that assigns keys to partitions [default: detected from the topic's records]
    #[arg(long, value_name = "NAME")]
    partitioner: Option<Partitioner>,
    /// Continue after a failure. Its error message gives the ID
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    #[command(flatten)]
    options: ChangeOptions,
    #[command(flatten)]
    target: Target,
}

/// What `--resume` needs.
#[derive(serde::Serialize, serde::Deserialize)]
struct ResumePoint {
    checkpoint: Checkpoint,
    records_in_file: u64,
    file_digest: u64,
}

impl ResumePoint {
    fn check_file(&self, count: u64, digest: u64) -> Result<(), String> {
        let change = if count != self.records_in_file {
            let [then, now] = [self.records_in_file, count].map(|count| count_of(count, "record"));
            format!("the file had {then} and now has {now}")
        } else if digest != self.file_digest {
            "the file's content has changed".to_owned()
        } else {
            return Ok(());
        };
        Err(format!("{change}; --resume needs the same file"))
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes()).ok_or(
        "no encoding has this name; examples are utf-8, utf-16le, windows-1252, iso-8859-2, shift_jis, gbk, big5 and euc-kr",
    )
}

impl Args {
    fn check_usage(&self) {
        let chooses_schema =
            self.subject.is_some() || self.schema_version.is_some() || self.message.is_some();
        if chooses_schema && self.value_format != Format::Registry {
            usage_error("--subject, --schema-version and --message need --value-format registry");
        }
        if (self.key_subject.is_some() || self.key_message.is_some()) && self.key_format != Format::Registry {
            usage_error("--key-subject and --key-message need --key-format registry");
        }
    }

    /// Also returns why each line must name its message type, if no type can be assumed.
    fn encoder(
        &self,
        cluster: &Arc<Cluster>,
        finder: &SubjectFinder<'_>,
        side: Side,
    ) -> Result<(Encoder, Option<String>), Failure> {
        let (format, subject, option, parts) = match side {
            Side::Key => (&self.key_format, &self.key_subject, "--key-subject", "Keys"),
            Side::Value => (&self.value_format, &self.subject, "--subject", "Values"),
        };
        if *format != Format::Registry {
            return Ok((Encoder::new(format).map_err(refusal)?, None));
        }
        let subject = subject.clone().map_or_else(|| finder.only_subject(side, option), Ok)?;
        let choice = match side {
            Side::Key => SchemaChoice { message: self.key_message.clone(), ..SchemaChoice::latest(&subject) },
            Side::Value => SchemaChoice {
                subject,
                version: self.schema_version,
                message: self.message.clone(),
                usual_message: None,
            },
        };
        let mut found = choice.load(cluster)?;
        let mut question = None;
        if choice.message.is_none() {
            let option = if side == Side::Key { "--key-message" } else { "--message" };
            match finder.only_message(side, &found, option) {
                Ok(encoder) => found.encoder = encoder,
                Err(error) => question = Some(error.message),
            }
        }
        let schema = if question.is_some() {
            format!("version {} of {}", found.version, found.subject)
        } else if found.encoder.message_names().len() > 1 {
            format!("{}, unless a line names another message type", found.describe())
        } else {
            found.describe()
        };
        remark(printable(&format!("{parts} are encoded with {schema}.")));
        Ok((found.encoder, question))
    }
}

fn describe_binary_keys(format: &Format) -> String {
    let named = Format::PLAIN.into_iter().find(|(_, plain)| plain == format && *format != Format::Hex);
    let advice = named.map_or("Choose their format with --key-format".to_owned(), |(name, _)| {
        format!("Add --key-format {name} to encode them")
    });
    format!("The topic's keys are not text, but the file's keys are sent as text. {advice}.")
}

pub fn run(paths: &Paths, args: &Args) -> Result<(), Failure> {
    args.check_usage();
    let (cluster, topic) = (Arc::new(args.target.open(paths)?), &args.topic);
    args.options.check_allowed(&cluster)?;
    let mut sender = cluster.sender(topic).map_err(|error| explain_missing_topic(error, &cluster, topic))?;
    let finder = SubjectFinder::new(&cluster, topic);
    let (key, key_question) = args.encoder(&cluster, &finder, Side::Key)?;
    let (value, value_question) = args.encoder(&cluster, &finder, Side::Value)?;
    let type_questions = [key_question, value_question];
    let options = ImportOptions { is_exact: args.exact, encoding: args.encoding, key, value, type_questions };
    let import = Import::open(&args.file, options)?;
    let summary = import.check(&sender.rules, &|| false).map_err(|error| printable(&error.message))?;
    if let Some(guess) = &summary.guessed_encoding {
        remark(printable(&format!("{guess} If that is wrong, name the encoding with --encoding.")));
    }
    let masking_warning = summary.masking_warning(topic);
    summary.remarks.iter().chain(&masking_warning).for_each(|line| remark(printable(line)));
    let amount = format!("{} ({})", count_of(summary.count, "record"), format_size(summary.size_bytes));
    if args.value_format == Format::Text && finder.has_subject() {
        remark(
            "The topic has a schema, but values are sent unchanged. Add --value-format registry to encode JSON with the schema.",
        );
    }
    if args.key_format == Format::Text
        && summary.has_text_keys
        && let Some(format) = finder.binary_key_format()
    {
        remark(describe_binary_keys(&format));
    }
    let schemas = (&args.subject, args.schema_version, &args.message, &args.key_subject, &args.key_message);
    let options = (args.exact, &args.key_format, &args.value_format, schemas);
    let resumption = Resumption::new(&paths.home, args.resume.as_deref(), &options)?;
    let (rest, file_digest) = (resumption.load::<ResumePoint>()?, import.digest()?);
    let amount = if rest.is_some() { format!("the rest of {amount}") } else { amount };
    if let Some(rest) = rest {
        rest.check_file(summary.count, file_digest)?;
        sender.placement = rest.checkpoint.placement(&cluster, args.partitioner, &|| false)?;
        sender.resume(rest.checkpoint)?;
    } else if let Some(chosen) = args.partitioner.filter(|_| summary.is_placed_by_key) {
        sender.placement = Some(Arc::new(sender.placement()?.with(chosen)));
    }
    if let Some(question) = import.find_unplaced_key(&summary, &mut sender)? {
        return Err(format!("{question} Choose with --partitioner murmur2, crc32 or fnv1a, or give each record its partition and add --exact. No messages were sent.").into());
    }
    let questions = [
        (masking_warning.is_some(), "Send the masked messages?"),
        (summary.guessed_encoding.is_some() && io::stdin().is_terminal(), "Does that text read correctly?"),
        (summary.has_blank_tombstones, "Keys that have no value in the file will be deleted. Go ahead?"),
    ];
    let questions =
        Vec::from_iter(questions.into_iter().filter_map(|(is_asked, text)| is_asked.then_some(text)));
    let push = |sender: &mut Sender<'_>| {
        resumption.forget().map_err(refusal)?;
        let bar = progress_bar();
        let outcome = import.send(sender, |progress| show_progress(&bar, progress), &stop_on_signal());
        bar.finish_and_clear();
        let checkpoint = sender.checkpoint();
        let mut error = match outcome {
            Ok(()) if checkpoint.sent >= summary.count => return Ok(format!("Sent {amount} to {topic}")),
            Ok(()) => refusal("Sending was stopped."),
            Err(error) => error,
        };
        error.message +=
            &format!(" {}", describe_partial(checkpoint.sent, summary.count, error.is_unsettled));
        if checkpoint.sent > 0 || error.is_unsettled || args.resume.is_some() {
            let rest = ResumePoint { checkpoint, records_in_file: summary.count, file_digest };
            error.message += &format!(" {}", resumption.save(&rest));
        }
        Err(error)
    };
    let question = (!questions.is_empty()).then(|| questions.join(" "));
    args.options.run(
        paths,
        &cluster,
        &mut SendMessages { sender: &mut sender, amount: amount.clone(), question, push },
    )
}

impl clap::ValueEnum for Partitioner {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        let (name, help) = match self {
            Self::Murmur2 => ("murmur2", "The default in Java, KafkaJS, franz-go and kafka-python"),
            Self::Crc32 => {
                ("crc32", "The default in librdkafka, kcat and Confluent's clients for Python, Go and .NET")
            }
            Self::Fnv1a => ("fnv1a", "The default in Sarama"),
        };
        Some(clap::builder::PossibleValue::new(name).help(help))
    }
}
