//! Masking personal data.

use std::time::Duration;

use super::MIB;

/// Whoever guesses the key can test guesses against every pseudonym.
pub const PSEUDONYM_KEY_LETTERS_MIN: usize = 16;

/// Each rule is checked at every field of every message.
pub const MASK_RULES_MAX: usize = 500;
pub const MASK_PATH_BYTES_MAX: usize = 1000;

/// How much of each topic is read for suggestions and previews.
pub const MASK_SAMPLE_RECORDS: usize = 50;
pub const MASK_SAMPLE_BYTES: usize = MIB;
pub const MASK_SAMPLE_TOPICS_MAX: usize = 100;

/// An object whose names are data has new paths without end.
pub const MASK_SAMPLE_PATHS_MAX: usize = 5000;

/// A pseudonym is fitted to a pattern by trying every letter in every position.
pub const MASK_PATTERN_LETTERS_MAX: usize = 256;

/// How long typing must pause before other topics are read for a preview.
pub const MASK_PREVIEW_DELAY: Duration = Duration::from_millis(300);
