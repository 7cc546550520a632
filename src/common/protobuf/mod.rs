//! What the sandbox's registry and the client's decoder both need to compile a Protobuf schema.

pub mod known;
pub mod screening;
