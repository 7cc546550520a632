//! A Kafka client inside the process, for the HTTP APIs.
