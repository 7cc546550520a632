//! Bounds of the HTTP APIs and the schema registry.
