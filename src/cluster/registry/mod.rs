//! The client of a Confluent-style schema registry.
