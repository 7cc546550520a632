//! Everything that talks to a cluster, for the window and the command line alike. Every call blocks.

pub mod acls;
pub mod brokers;
pub mod change;
pub mod check;
pub mod cluster_file;
pub mod configs;
pub mod connection;
pub mod connectors;
pub mod copy;
pub mod dead_letters;
pub mod error;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
pub mod groups;
pub mod health;
pub mod history;
pub mod kafka;
pub mod masking;
pub mod messages;
pub mod moves;
pub mod payload;
pub mod programs;
pub mod quotas;
pub mod samples;
pub mod schema_trial;
pub mod schemas;
pub mod stack_trace;
pub mod stats;
pub mod steps;
pub mod timeline;
pub mod topics;
pub mod trace;
pub mod transactions;
pub mod trends;
pub mod undo;
pub mod users;
