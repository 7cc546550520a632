//! The sandbox's own commands, with librdkafka as the application.

mod brokers;
mod default_spaces;
mod listeners;
mod spaces;
mod tools;
