//! Forms for the sandbox's own tools.

mod settings;

pub use settings::SandboxDialog;
