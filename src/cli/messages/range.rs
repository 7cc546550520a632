//! The options that select records.

use crate::cli::Failure;
use crate::cli::formats::FormatArgs;
use crate::client::kafka::{Span, Start};
use crate::client::messages::{Formats, Query, Search, SearchKind, TimeSyntax, View, parse_partitions};
use crate::client::payload::{Encoder, Format};

#[derive(clap::Args, serde::Serialize)]
#[command(group = clap::ArgGroup::new("sought").args(["find", "regex", "jq", "key"]).multiple(true))]
pub struct RangeArgs {
    /// The last N records, newest first
    #[arg(long, value_name = "N", group = "extent", value_parser = clap::value_parser!(u64).range(1..))]
    newest: Option<u64>,
    /// The first N records, oldest first
    #[arg(long, value_name = "N", group = "extent", value_parser = clap::value_parser!(u64).range(1..))]
    oldest: Option<u64>,
    /// Every record, in offset order within each partition
    #[arg(long, group = "extent")]
    all: bool,
    /// Only these partitions, such as 0,3,10-20
    #[arg(long, value_name = "LIST", value_parser = partitions)]
    #[serde(serialize_with = "as_one_list")]
    partition: Vec<Partitions>,
    /// Start at this offset in each partition, and read forwards
    #[arg(long, value_name = "N", conflicts_with = "newest", value_parser = clap::value_parser!(i64).range(0..))]
    offset: Option<i64>,
    /// Only records from this time on: 2026-01-31T09:00Z, 09:00, 15m (ago) or milliseconds
    #[arg(long, value_name = "TIME", value_parser = time)]
    from: Option<Time>,
    /// Only records from before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Time>,
    /// Only records with this text in the decoded key, value or headers
    #[arg(long, value_name = "TEXT", group = "search", allow_hyphen_values = true)]
    find: Option<String>,
    /// Only records whose decoded key, value or headers match this regular expression
    #[arg(long, value_name = "R", group = "search", allow_hyphen_values = true)]
    regex: Option<String>,
    /// Only records for which this jq expression is true, such as '.value.total > 100' or
    /// 'any(.headers[]; .name == "source")'. Its input is the line that `browse --decode` prints
    #[arg(long = "where", value_name = "JQ", group = "search", allow_hyphen_values = true)]
    jq: Option<String>,
    /// Select the records that could not be searched, because decoding or the expression failed, instead of the
    /// hits
    #[arg(long, requires = "sought")]
    unsearched: bool,
    /// Make --find and --regex ignore case
    #[arg(long, conflicts_with = "jq")]
    ignore_case: bool,
    /// Only records with exactly this key, as it is stored or as --decode prints it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    key: Option<String>,
    /// Only the last record of each key, unless its value is null
    #[arg(long, conflicts_with = "key")]
    latest_per_key: bool,
    /// Include records of aborted and open transactions
    #[arg(long)]
    uncommitted: bool,
    #[command(flatten)]
    #[serde(flatten)]
    formats: FormatArgs,
}

#[derive(Clone, serde::Serialize)]
struct Time {
    /// A resumed command compares this text, since `2h` means a different time on each run.
    typed: String,
    #[serde(skip)]
    ms: i64,
}

fn time(text: &str) -> Result<Time, String> {
    Ok(Time { typed: text.to_owned(), ms: TimeSyntax::Scripted { now: &jiff::Zoned::now() }.parse(text)? })
}

#[derive(Clone)]
struct Partitions(Vec<i32>);

fn partitions(text: &str) -> Result<Partitions, String> {
    let numbers = Some(parse_partitions(text)?).filter(|numbers| !numbers.is_empty());
    numbers.map(Partitions).ok_or_else(|| "name at least one partition, or leave the option out".to_owned())
}

fn as_one_list<S: serde::Serializer>(lists: &[Partitions], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(lists.iter().flat_map(|list| &list.0))
}

impl RangeArgs {
    /// `None` if no number of records is named.
    pub fn count(&self) -> Option<u64> {
        self.newest.or(self.oldest)
    }

    pub fn is_newest(&self) -> bool {
        self.newest.is_some()
    }

    pub fn ignores_case(&self) -> bool {
        self.ignore_case
    }

    pub fn is_all(&self) -> bool {
        self.all
    }

    pub fn formats(&self) -> Formats {
        self.formats.formats()
    }

    pub fn query(&self) -> Result<Query, Failure> {
        let [from, until] = [&self.from, &self.until].map(|time| time.as_ref().map(|time| time.ms));
        if from.zip(until).is_some_and(|(from, until)| from >= until) {
            return Err("--from is not before --until, so no record could match".into());
        }
        let start = match self.offset {
            Some(offset) => Start::Offset(offset),
            None if self.oldest.is_some() || self.all => Start::Oldest,
            None => Start::Newest,
        };
        let searches =
            [(SearchKind::Text, &self.find), (SearchKind::Regex, &self.regex), (SearchKind::Jq, &self.jq)];
        let search = searches.into_iter().find_map(|(kind, text)| {
            Some(Search { kind, text: text.clone()?, ignores_case: self.ignore_case })
        });
        if let Some((search, error)) =
            search.as_ref().and_then(|search| Some((search, search.check().err()?)))
        {
            let before: String =
                search.text.chars().take(error.position).skip(error.position.saturating_sub(30)).collect();
            let after: String = search.text.chars().skip(error.position).take(30).collect();
            return Err(crate::cli::output::printable(&format!(
                "the expression is not valid: {error}: {before}▶{after}"
            ))
            .into());
        }
        let format = self.formats().key;
        let needs_decoding = format.can_only_decode()
            || matches!(
                format,
                Format::Auto | Format::Registry | Format::Avro { .. } | Format::Protobuf { .. }
            );
        let view = match &self.key {
            Some(key) if needs_decoding => View::Key(key.clone()),
            Some(key) => {
                let bytes = Encoder::new(&format).and_then(|encoder| encoder.encode(key));
                View::History(bytes.map_err(|problem| format!("--key does not fit --key-format: {problem}"))?)
            }
            None if self.latest_per_key => View::LatestPerKey,
            None => View::All,
        };
        let partitions = self.partition.iter().flat_map(|list| list.0.clone()).collect();
        Ok(Query {
            span: Span { start, from, until, partitions, shows_uncommitted: self.uncommitted },
            search,
            view,
            conditions: Vec::new(),
            lists_unsearched: self.unsearched,
        })
    }
}
