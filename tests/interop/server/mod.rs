//! The sandbox, used by real clients, tools and applications.

mod applications;
mod clients;
mod compaction;
mod differential;
mod http;
mod kafka_tools;
mod old_clients;
mod size_cap;
mod streams_and_connect;
mod suites;
mod transactions;
