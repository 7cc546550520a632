//! What the sandbox's registry and the client's decoder both need to compile and compare a Protobuf schema.

pub mod encoding;
pub mod known;
pub mod screening;
