//! Bounds of reading, showing and writing messages.

use super::{Duration, KIB, MIB};

/// Messages read by one look at a topic, and by each "load more".
pub const PAGE_RECORDS: usize = 100;

/// A page ends early at this size, so that a topic of huge values still opens.
pub const PAGE_BYTES_MAX: usize = 64 * MIB;

/// What the message list holds. Past either bound, rows leave at the far end.
pub const ROWS_MAX: usize = 10_000;
pub const ROWS_BYTES_MAX: usize = 128 * MIB;

/// A table cell shows one line, so more of a payload is never looked at.
pub const PREVIEW_BYTES: usize = 400;

/// Deeper JSON is shown as plain text: its indentation would outgrow the payload.
pub const JSON_DEPTH_MAX: usize = 128;

/// Longer lines are broken in the inspector, which lays out only the lines in view.
pub const INSPECTOR_LINE_BYTES_MAX: usize = 2 * KIB;

/// JSON that indentation would make this many times larger is shown as plain text.
pub const INDENTED_GROWTH_MAX: usize = 8;

/// A payload up to this size is decoded and laid out whole within a frame.
pub const SMALL_PAYLOAD_BYTES: usize = 16 * KIB;

/// A live tail hands its messages over at most this often, however fast they come.
pub const TAIL_INTERVAL: Duration = Duration::from_millis(100);
