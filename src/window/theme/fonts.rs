//! The bundled fonts. Their licences are in `assets`.

use egui::epaint::text::VariationCoords;
use egui::{FontData, FontDefinitions, FontFamily, FontId, FontTweak};

const SEMIBOLD: &str = "semibold";
const ICONS: &str = "icons";

pub fn definitions() -> FontDefinitions {
    let inter = |weight: f32| {
        let tweak = FontTweak { coords: VariationCoords::new([(b"wght", weight)]), ..Default::default() };
        FontData::from_static(damascene_fonts_inter::INTER_VARIABLE).tweak(tweak)
    };
    let faces = [
        ("inter", inter(430.0)),
        ("inter-semibold", inter(600.0)),
        // Hack has no ligatures, which would misrepresent a payload.
        ("hack", FontData::from_static(epaint_default_fonts::HACK_REGULAR)),
        (
            "lucide",
            FontData::from_static(lucide_icons::LUCIDE_FONT_BYTES)
                .tweak(FontTweak { y_offset: 1.0, ..Default::default() }),
        ),
    ];
    // Icons get a family of their own, since Inter uses some of the same private code points.
    let families: [(FontFamily, &[&str]); 4] = [
        (FontFamily::Proportional, &["inter", "hack"]),
        (FontFamily::Monospace, &["hack", "inter"]),
        (FontFamily::Name(SEMIBOLD.into()), &["inter-semibold", "hack"]),
        (FontFamily::Name(ICONS.into()), &["lucide", "inter"]),
    ];
    let mut definitions = FontDefinitions::empty();
    definitions.font_data.extend(faces.map(|(name, data)| (name.to_owned(), data.into())));
    definitions
        .families
        .extend(families.map(|(family, faces)| (family, faces.iter().map(ToString::to_string).collect())));
    definitions
}

pub fn body() -> FontId {
    FontId::proportional(13.0)
}

pub fn small() -> FontId {
    FontId::proportional(12.0)
}

/// The width of each character in [`mono`], rounded up.
pub const MONO_LETTER_WIDTH: f32 = 7.6;

pub fn mono() -> FontId {
    FontId::monospace(12.5)
}

pub fn semibold(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(SEMIBOLD.into()))
}

pub fn icons(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(ICONS.into()))
}
