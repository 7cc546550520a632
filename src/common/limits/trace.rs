//! Following a value through topics, and reading dead letters.

use super::MIB;

/// Finding where a topic's range begins and ends takes several small requests, which mostly wait.
pub const TRACE_LOOKUPS_AT_ONCE: usize = 16;

/// Each read holds several fetch responses and has threads of its own. Two are enough for one to fetch
/// while the other starts or ends.
pub const TRACE_LARGE_TOPICS_AT_ONCE: usize = 2;

/// A topic with at most this many offsets in the range usually takes one fetch, so more are read at once.
pub const TRACE_SMALL_TOPIC_OFFSETS: u64 = 1000;
pub const TRACE_SMALL_TOPICS_AT_ONCE: usize = 6;

/// Hits are put in order in memory up to this size, and through a temporary file beyond it.
pub const TRACE_SORT_BYTES: usize = 32 * MIB;

/// A cluster with more records is searched for the last day only, unless the user chooses another time.
pub const TRACE_ANY_TIME_RECORDS_MAX: u64 = 1_000_000;

/// An id is far shorter, and the value has to fit in a text box of one line.
pub const TRACE_VALUE_BYTES_MAX: usize = 1024;

/// Causes are class names, so there are few. The dead letters with any further cause are counted together.
pub const DEAD_LETTER_CAUSES_MAX: usize = 1000;

/// A table is laid out in memory before it is printed. JSON has no such limit.
pub const DEAD_LETTERS_LISTED_MAX: usize = 10_000;

/// A class name or the line of a message is cut off here.
pub const DEAD_LETTER_TEXT_BYTES_MAX: usize = 2000;

/// A stack overflow prints 1,024 frames for each exception. The rest of a longer trace stays in its header.
pub const STACK_TRACE_LINES_MAX: usize = 5000;
