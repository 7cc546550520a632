//! The sandbox's spaces: their plans, their menus, and the welcome page of an empty one.

mod banners;
mod dialog;
mod form;
mod menus;
mod welcome;

pub use banners::space_banners_ui;
pub use dialog::SpaceDialog;
pub use menus::{refusal_actions_ui, space_actions, space_menu_ui, space_plan_ui};
pub use welcome::welcome_ui;
