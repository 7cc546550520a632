//! The parts that pages are built from: the header, lists, figures, placeholders and questions.

mod confirm;
pub mod figures;
pub mod header;
pub mod list;
pub mod placeholders;
mod planned;
mod preview;
mod shortage;
mod stack_trace;

pub use confirm::Confirm;
pub use figures::{figure_ui, toned_figure_ui};
pub use list::{ListState, action_rows_ui, cluster_menu_ui, star_ui};
pub use planned::{ChangeForm, PlannedDialog};
pub use preview::preview_ui;
pub use shortage::{tone_of, topic_health_ui};
pub use stack_trace::StackTraceDialog;
