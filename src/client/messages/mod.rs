//! Selecting, exporting, importing and sending messages.

mod change;
mod content;
mod encoders;
mod files;
mod form;
mod generate;
mod mask_sample;
mod offset;
mod partitions;
mod property;
mod resend;
mod row;
mod select;
mod sending;
mod subjects;
mod time;

pub use change::{SendMessages, describe_sent, transfer_history_text};
pub use content::{Content, Part, decode_content};
pub use encoders::{Preset, SubjectFinder, TopicEncoders};
pub use files::{Export, FileFormat, Import, ImportOptions};
pub use form::{MessageForm, PayloadField};
pub use generate::Generator;
pub use mask_sample::{MaskExample, MaskPreview, MaskSample, SampledTopic};
pub use offset::parse_offset;
pub use partitions::{format_partitions, parse_partitions};
pub use property::{Literal, Property};
pub use resend::{find_resend_problem, renewed};
pub use row::{CellKind, Row, merge_by_time};
pub use select::{
    Condition, Decoders, Facet, FacetValue, Fields, Formats, Found, Interval, LineWriter, NewHits, Query,
    ScanStats, Search, SearchKind, Selection, View, refusal,
};
pub use select::{Masks, check_matches, describe_unmatched, mask_cursor, with_format};
pub use sending::{CheckedImport, Failure, Messages, Sending, describe_partial};
pub use subjects::{SchemaChoice, SubjectEncoder};
pub use time::{TimeSyntax, format_time, parse_time};
