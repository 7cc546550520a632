//! The way from a value's menu to the Trace page.

use egui::Ui;

use super::MessagesSection;
use super::value_menu::ChosenValue;
use crate::client::messages::{Literal, Property, Row};
use crate::client::payload::{Data, Decoder};
use crate::client::trace::TracedValue;
use crate::window::console::{Console, Page, Scene, TRACE};
use crate::window::widgets::{Icon, ListRow};

/// The text to follow, and the time of the message that it is from.
pub type FollowedValue = (String, Option<i64>);

/// The Trace page fetches the request, because it uses this module and cannot also be used by it.
pub fn take_followed_value(console: &Console) -> Option<FollowedValue> {
    console.section::<MessagesSection>().followed_value.take()
}

/// A row of the value's menu.
pub(super) fn row_ui(ui: &mut Ui, scene: &mut Scene<'_>, chosen: &ChosenValue, row: Option<&Row>) {
    let text = match (&chosen.property, &chosen.literal) {
        (Property::Partition, _) | (_, None) => return,
        (_, Some(Literal::Json(json))) => TracedValue::text_for(&Data::Json(json.into())),
        (Property::Header(_), Some(Literal::Bytes(bytes))) => {
            TracedValue::text_for(&Decoder::default().decode(Some(bytes)).data)
        }
        (_, Some(Literal::Bytes(bytes))) => TracedValue::text_for(&Data::Bytes(bytes)),
    };
    let reason =
        text.is_none().then_some("Only a short text or a number can be followed. Choose a single field.");
    if ListRow::new("Follow this value").icon(Icon::Route).disabled_reason(reason).show(ui).clicked() {
        let followed = text.map(|text| (text, row.and_then(|row| row.record.timestamp)));
        scene.console.section::<MessagesSection>().followed_value.set(followed);
        scene.go(Page::of(TRACE));
    }
}
