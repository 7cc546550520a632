//! `hubdeck produce`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::{Resumption, name_missing, progress_bar, show_progress, stop_on_signal};
use crate::cli::cluster::Target;
use crate::cli::{Consent, Failure, Places, confirm, print, printable, remark};
use crate::configs::units::{count_of, format_size};
use crate::console::History;
use crate::console::browser::{
    Checkpoint, Format, Import, ImportOptions, Partitioner, describe_partial, encoder_for,
};

#[derive(clap::Args)]
pub struct Args {
    topic: String,
    /// JSON Lines as `browse`, kcat -J or rpk print them, or CSV with a column called value; - is standard input
    #[arg(long, value_name = "F")]
    file: PathBuf,
    /// The file's encoding, such as shift_jis, windows-1252 or utf-16le, if the guess is wrong
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// Keep each record's partition and timestamp
    #[arg(long)]
    exact: bool,
    /// Encode keys: registry (the topic's schema), avro:FILE, protobuf:FILE#MESSAGE, int64, uuid, hex and more
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    key_format: Format,
    /// As --key-format, for values
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    value_format: Format,
    /// How keys choose their partitions, in place of what the topic's records show
    #[arg(long, value_name = "NAME")]
    partitioner: Option<Partitioner>,
    /// Send the rest after a failure, whose message gives the ID
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    target: Target,
}

/// What `--resume` needs.
#[derive(serde::Serialize, serde::Deserialize)]
struct Rest {
    checkpoint: Checkpoint,
    records_in_file: u64,
    file_digest: u64,
}

impl Rest {
    fn check_file(&self, count: u64, digest: u64) -> Result<(), String> {
        let change = if count != self.records_in_file {
            let [then, now] = [self.records_in_file, count].map(|count| count_of(count, "record"));
            format!("the file had {then} and now has {now}")
        } else if digest != self.file_digest {
            "the file's text is not what it was".to_owned()
        } else {
            return Ok(());
        };
        Err(format!("{change}; --resume needs the same file"))
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes()).ok_or(
        "no encoding has this name; some that exist are utf-8, utf-16le, windows-1252, iso-8859-2, shift_jis, gbk, big5 and euc-kr",
    )
}

pub fn run(places: &Places, args: &Args) -> Result<(), Failure> {
    let (cluster, topic) = (Arc::new(args.target.open(places)?), &args.topic);
    let mut sender = cluster.sender(topic).map_err(|error| name_missing(error, topic))?;
    let options = ImportOptions {
        is_exact: args.exact,
        encoding: args.encoding,
        key: encoder_for(&cluster, topic, "key", &args.key_format)?,
        value: encoder_for(&cluster, topic, "value", &args.value_format)?,
    };
    let import = Import::open(&args.file, options)?;
    let summary = import.check(&sender.rules, &|| false).map_err(|error| printable(&error.message))?;
    if let Some(guess) = &summary.guessed_encoding {
        remark(printable(&format!("{guess} If that is wrong, name the encoding with --encoding.")));
    }
    summary.remarks.iter().for_each(|line| remark(printable(line)));
    let amount = format!("{} ({})", count_of(summary.count, "record"), format_size(summary.size_bytes));
    let has_schema = || cluster.registry()?.version(&format!("{topic}-value"), None).ok()?;
    if args.value_format == Format::Text && has_schema().is_some() {
        remark(
            "The topic has a schema, and values are sent as they stand. --value-format registry encodes JSON with it.",
        );
    }
    let options = (args.exact, &args.key_format, &args.value_format);
    let resumption = Resumption::new(&places.home, args.resume.as_deref(), &options)?;
    let (rest, file_digest) = (resumption.load::<Rest>()?, import.digest()?);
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
    if args.consent.dry_run {
        return print(format!("Would send {amount} to {topic}"));
    }
    if summary.guessed_encoding.is_some() && io::stdin().is_terminal() {
        confirm(args.consent, "Does that text read correctly?")?;
    }
    if summary.has_blank_tombstones {
        confirm(args.consent, "Delete the keys that have no value in the file?")?;
    }
    let entry = History::begin_sending(&places.home, &cluster, topic)?;
    resumption.forget()?;
    let bar = progress_bar();
    let outcome = import.send(&mut sender, |progress| show_progress(&bar, progress), &stop_on_signal());
    bar.finish_and_clear();
    entry.finish_sending(topic, sender.sent, outcome.as_ref().err());
    let checkpoint = sender.checkpoint();
    let (reason, may_be_more) = match outcome {
        Ok(()) if checkpoint.sent >= summary.count => return print(format!("Sent {amount} to {topic}")),
        Ok(()) => ("The sending was stopped.".to_owned(), false),
        Err(error) => (printable(&error.message), error.is_unsettled),
    };
    let message = format!("{reason} {}", describe_partial(checkpoint.sent, summary.count, may_be_more));
    if checkpoint.sent == 0 && !may_be_more && args.resume.is_none() {
        return Err(message.into());
    }
    let rest = Rest { checkpoint, records_in_file: summary.count, file_digest };
    Err(format!("{message} {}", resumption.save(&rest)).into())
}
