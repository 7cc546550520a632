//! Bounds on the broker's buffers and on its work on the disk.

use super::KIB;

/// Replies are copied from segment to socket in pieces, so a slow reader holds only this much.
pub const REPLY_BUFFER_BYTES: usize = 256 * KIB;
