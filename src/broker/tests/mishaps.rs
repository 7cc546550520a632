//! Damaged files, failing disks and jumping clocks.
