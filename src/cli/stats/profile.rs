//! Printing a profile.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{JsonCount, remark_on, time_text, value_cell};
use crate::cli::Failure;
use crate::cli::output::{or_dash, print, print_json, print_table};
use crate::client::stats::{Profile, format_share, size_range};
use crate::common::units::{format_count, format_size};

pub fn print_profile(topic: &str, profile: &Profile, is_json: bool) -> Result<(), Failure> {
    if is_json {
        print_as_json(topic, profile)?;
    } else {
        print_summary(profile)?;
        print_tables(profile)?;
    }
    remark_on([
        profile.describe_undecoded(),
        profile.describe_cut_fields(),
        profile.describe_key_estimates(),
    ]);
    Ok(())
}

fn print_as_json(topic: &str, profile: &Profile) -> Result<(), Failure> {
    /// The keys are apart, because a `Value` would round long numbers.
    #[derive(Serialize)]
    struct Json {
        #[serde(flatten)]
        figures: Value,
        hot_keys: Vec<JsonCount>,
    }
    let fields = profile.fields.iter().map(|field| {
        let types = Map::from_iter(field.types.iter().map(|(kind, count)| (kind.name().into(), json!(count))));
        json!({"path": field.path.to_string(), "types": types, "present": field.present, "missing": field.missing})
    });
    let headers = profile.headers.iter().map(|(name, count)| {
        json!({"name": String::from_utf8_lossy(name), "present": count, "missing": profile.messages - count})
    });
    let partitions = (profile.partitions.iter())
        .map(|(number, (count, bytes))| json!({"partition": number, "count": count, "bytes": bytes}));
    let formats = profile.formats.iter().map(|format| {
        json!({
            "side": format.side.name(),
            "format": format.label,
            "schema_id": format.schema_id.map(|id| id.number().map_or_else(|| json!(id.to_string()), Value::from)),
            "subject": format.version.as_ref().map(|name| &name.subject),
            "version": format.version.as_ref().map(|name| name.version),
            "count": format.count,
        })
    });
    let sizes = &profile.sizes;
    let histogram =
        sizes.below.iter().map(|(bound, count)| json!({"from": bound / 2, "below": bound, "count": count}));
    let figures = json!({
        "topic": topic,
        "records": profile.messages,
        "tombstones": profile.tombstones,
        "without_key": profile.without_key,
        "undecoded": profile.undecoded.count,
        "distinct_keys": profile.distinct_keys,
        "first_timestamp": profile.times.as_ref().map(|times| times.start()),
        "last_timestamp": profile.times.as_ref().map(|times| times.end()),
        "sizes": {
            "total": sizes.total,
            "min": sizes.least,
            "mean": profile.mean_size(),
            "max": sizes.greatest.map(|(size, ..)| size),
            "largest": sizes.greatest.map(|(_, partition, offset)| json!({"partition": partition, "offset": offset})),
            "histogram": Value::from_iter(histogram),
        },
        "skew": profile.skew(),
        "partitions": Value::from_iter(partitions),
        "fields": Value::from_iter(fields),
        "has_all_fields": profile.describe_cut_fields().is_none(),
        "headers": Value::from_iter(headers),
        "formats": Value::from_iter(formats),
    });
    let is_estimate = profile.distinct_keys.is_none();
    let hot_keys =
        profile.hot_keys.iter().map(|key| JsonCount::new(&key.values[0], key, is_estimate)).collect();
    print_json(&Json { figures, hot_keys })
}

fn print_summary(profile: &Profile) -> Result<(), Failure> {
    let with_share =
        |count| Some(format!("{} ({})", format_count(count), format_share(count, profile.messages)));
    let sizes = &profile.sizes;
    let lines = [
        ("Records", Some(format_count(profile.messages))),
        ("Tombstones", with_share(profile.tombstones)),
        ("Without a key", with_share(profile.without_key)),
        ("Not decoded", with_share(profile.undecoded.count)),
        ("Distinct keys", Some(profile.distinct_keys.map_or("too many to count".to_owned(), format_count))),
        ("First timestamp", profile.times.as_ref().map(|times| time_text(*times.start()))),
        ("Last timestamp", profile.times.as_ref().map(|times| time_text(*times.end()))),
        ("Total size", Some(format_size(sizes.total))),
        ("Smallest record", sizes.least.map(format_size)),
        ("Mean size", profile.mean_size().map(format_size)),
        (
            "Largest record",
            (sizes.greatest).map(|(size, partition, offset)| {
                format!("{}, at offset {offset} of partition {partition}", format_size(size))
            }),
        ),
        ("Skew", profile.skew().map(|skew| format!("the busiest partition has {skew:.2} times the mean"))),
    ];
    lines.into_iter().try_for_each(|(name, figure)| print(format!("{name:17}{}", or_dash(figure))))
}

fn print_tables(profile: &Profile) -> Result<(), Failure> {
    fn table<const N: usize>(
        header: [&str; N],
        rows: impl ExactSizeIterator<Item = [String; N]>,
    ) -> Result<(), Failure> {
        if rows.len() == 0 { Ok(()) } else { print("").and_then(|()| print_table(header, rows)) }
    }
    let share = |count: u64| format_share(count, profile.messages);
    let fields = profile.fields.iter().map(|field| {
        let missing = format_share(field.missing, field.missing + field.present);
        [field.path.to_string(), field.describe_types(), format_count(field.present), missing]
    });
    table(["field", "type", "records", "missing"], fields)?;
    let headers = profile.headers.iter().map(|(name, count)| {
        [String::from_utf8_lossy(name).into_owned(), format_count(*count), share(profile.messages - count)]
    });
    table(["header", "records", "missing"], headers)?;
    let keys =
        profile.hot_keys.iter().map(|key| [value_cell(&key.values[0]), key.count_text(), share(key.count)]);
    table(["hottest key", "records", "share"], keys)?;
    let partitions = profile.partitions.iter().map(|(number, (count, bytes))| {
        [number.to_string(), format_count(*count), share(*count), format_size(*bytes)]
    });
    table(["partition", "records", "share", "size"], partitions)?;
    let sizes = profile
        .sizes
        .below
        .iter()
        .map(|(bound, count)| [size_range(*bound), format_count(*count), share(*count)]);
    table(["size", "records", "share"], sizes)?;
    let formats = profile.formats.iter().map(|format| {
        let version = or_dash(format.version.as_ref().map(ToString::to_string));
        [
            format.side.name().to_owned(),
            format.label.clone(),
            version,
            format_count(format.count),
            share(format.count),
        ]
    });
    table(["side", "format", "schema version", "records", "share"], formats)
}
