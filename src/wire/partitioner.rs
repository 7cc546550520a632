//! Java's choice of a partition for a key.
