//! Masking personal data: a connection's saved rules, and the rules for one copy or export.

mod choice;
mod editor;
mod example;
mod saved;

pub use choice::MaskChoice;
pub use saved::SavedRules;

use crate::client::kafka::{Masked, Record};
use crate::window::console::{Action, Console, Location, Section, SectionInfo};
use crate::window::widgets::Icon;

pub const MASK_ICON: Icon = Icon::EyeOff;

pub struct MaskingSection;

impl Section for MaskingSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: "masking", title: "Masking", icon: MASK_ICON, location: Location::MenusOnly }
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let action = console.connection(console.cluster_key).cloned().map(|connection| {
            Action::new("Masking rules…", MASK_ICON, move |scene| scene.open(SavedRules::new(&connection)))
        });
        Vec::from_iter(action)
    }
}

/// Why these records cannot be sent again, if any of them is masked.
pub fn masked_reason<'a>(records: impl IntoIterator<Item = &'a Record>) -> Option<&'static str> {
    records.into_iter().any(|record| record.masked != Masked::No).then_some(
        "A masked message cannot be sent again, because masked values would replace the real ones. Use a connection without masking rules.",
    )
}
