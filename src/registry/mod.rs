//! Confluent-style subjects and schemas, for each space.
