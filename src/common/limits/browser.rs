//! Bounds of reading, showing and writing messages.

use super::{Duration, KIB, MIB};

/// Messages read by one look at a topic, and by each "load more".
pub const PAGE_RECORDS: usize = 100;

/// A page ends early at this size, so that a topic of huge values still opens.
pub const PAGE_BYTES_MAX: usize = 32 * MIB;

/// What a message list holds. Past either bound, rows leave at the far end.
pub const ROWS_MAX: usize = 10_000;
pub const ROWS_BYTES_MAX: usize = 64 * MIB;

/// Hits listed at a time. All are counted, and the next ones are a click away.
pub const HITS_MAX: usize = 50_000;
/// While a search runs, the hits on screen and the better ones that will replace them are both in memory.
pub const HITS_BYTES_MAX: usize = 24 * MIB;

/// Each tab holds a list. At the limit, the least recently used tab is closed.
pub const TABS_MAX: usize = 8;
pub const RECENT_SEARCHES_MAX: usize = 12;

/// A timeline has up to this many bars. Each costs a broker one look-up in every partition.
pub const TIMELINE_BUCKETS: usize = 40;
/// The sandbox may misplace a bar's edge by the bar's length divided by this.
pub const TIMELINE_TOLERANCE_DIVISOR: i64 = 10;
/// A topic with hundreds of partitions gets fewer bars, to stay near this many look-ups.
pub const TIMELINE_LOOKUPS: usize = 8000;
/// The rows of a timeline whose step the user has chosen.
pub const TIMELINE_BUCKETS_MAX: usize = 2000;
/// While Live is on, the timeline is estimated again at most this often.
pub const TIMELINE_REFRESH_INTERVAL: Duration = Duration::from_secs(3);
/// The steps in which a search counts its hits. It must be far more than a timeline has buckets.
pub const TIME_COUNTS_MAX: usize = 16_384;
/// Requests are sent ahead of their answers up to this size. It fits in a socket's buffer, so that the
/// client is never still writing while the broker waits for it to read.
pub const PIPELINE_BYTES: usize = 32 * KIB;

/// A typed range of partitions is spelled out, so a slip such as `0-999999999` must be refused.
pub const TYPED_PARTITIONS_MAX: usize = 100_000;

/// A table cell shows one line, so more of a payload is never looked at.
pub const PREVIEW_BYTES: usize = 400;

/// A pinned field is looked up while its row is drawn, in payloads up to this size.
pub const PINNED_PAYLOAD_BYTES_MAX: usize = 256 * KIB;

/// Deeper data is shown as hex: whatever reads it recurses.
pub const JSON_DEPTH_MAX: usize = 128;

/// Longer lines are broken in the inspector, which lays out only the lines in view.
pub const INSPECTOR_LINE_BYTES_MAX: usize = 2 * KIB;

/// JSON that indentation would make this many times larger is shown as plain text.
pub const INDENTED_GROWTH_MAX: usize = 8;

/// A payload up to this size is decoded and laid out whole within a frame.
pub const SMALL_PAYLOAD_BYTES: usize = 16 * KIB;

/// A text box lays out all of its text on each key press. Larger payloads are sent again unchanged.
pub const EDITABLE_BYTES_MAX: usize = 128 * KIB;

/// After this time, the rest of a diff is approximated.
pub const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// Tails and scans report to the window at most this often, however fast they go.
pub const REPORT_INTERVAL: Duration = Duration::from_millis(100);

/// The latest per key takes 41 bytes a key, and twice that at its peak.
pub const LATEST_KEYS_MAX: usize = 1_800_000;

/// A search's regular expression, compiled.
pub const SEARCH_PATTERN_BYTES_MAX: usize = 10 * MIB;

/// Parsing recurses, so this bounds the stack that it takes.
pub const JQ_EXPRESSION_BYTES_MAX: usize = 2 * KIB;

/// For each jq process. The tree of a 10 MB value takes about a fifth.
pub const JQ_MEMORY_BYTES_MAX: u64 = 768 * MIB as u64;
pub const JQ_RECORD_TIMEOUT: Duration = Duration::from_secs(5);

/// Records go to a jq process in groups of this size.
pub const JQ_GROUP_BYTES: usize = MIB;

/// A few bytes of Avro can claim a billion nulls. Field names make real data grow far less.
pub const fn decoded_bytes_max(encoded_bytes: usize) -> usize {
    let bytes = MIB + 100 * encoded_bytes;
    if bytes < 128 * MIB { bytes } else { 128 * MIB }
}

/// Printing a decimal takes time by the square of its length. Databases stop at 1,000 digits.
pub const DECIMAL_DIGITS_MAX: usize = 1000;

/// Many times a large schema, so that picking a wrong, huge file does no harm.
pub const SCHEMA_FILE_BYTES_MAX: u64 = 8 * MIB as u64;
pub const REGISTRY_REPLY_BYTES_MAX: u64 = 64 * MIB as u64;
pub const SCHEMA_REFERENCES_MAX: usize = 200;

/// Binary data can look like endless different schema ids. After this many unknown ones, the
/// registry is left alone until [`SCHEMA_RETRY`] has passed.
pub const SCHEMA_MISSES_MAX: usize = 64;
/// As above, for schemas that are forbidden or not valid. A registry with permissions also forbids unknown ids.
pub const SCHEMA_FAILURES_MAX: usize = 512;
pub const SCHEMA_RETRY: Duration = Duration::from_secs(30);

/// Subjects asked for at a time, once the registry's first answer has ended.
pub const SUBJECTS_PER_PAGE: usize = 1000;
/// Ends the paging of a registry that never runs out.
pub const SUBJECTS_MAX: usize = 1_000_000;
/// For a decoder command's answer to one message. The first answer includes the start of a JVM.
pub const DECODER_TIMEOUT: Duration = Duration::from_secs(10);
pub const DECODER_LINE_BYTES_MAX: u64 = 128 * MIB as u64;
/// A command that fails this often in a row is not started again until [`DECODER_RETRY`] has passed.
pub const DECODER_FAILURES_MAX: usize = 3;
pub const DECODER_RETRY: Duration = Duration::from_secs(300);
/// How often the registry in view is listed again.
pub const SCHEMA_LISTING_INTERVAL: Duration = Duration::from_secs(5);

/// The largest record that a broker takes, in base64.
pub const IMPORT_LINE_BYTES_MAX: u64 = 140 * MIB as u64;

/// A CSV row may be far longer than its record, with JSON that is to be encoded or with unused
/// columns. Past this, a quote has been left open.
pub fn import_row_bytes_max(record_bytes_max: Option<usize>) -> u64 {
    let bytes = record_bytes_max.map_or(u64::MAX, |bytes| (bytes as u64).saturating_mul(16));
    bytes.clamp(16 * MIB as u64, IMPORT_LINE_BYTES_MAX)
}

/// How long a closing window waits for its transfers to stop.
pub const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// Marks in one line or payload. A search for one letter would otherwise split it in thousands.
pub const MARKED_HITS_MAX: usize = 200;

/// A copy is written out within one frame. More than this is for an export, which is a job.
pub const COPY_BYTES_MAX: usize = 8 * MIB;
