//! Colours by role. No other file names a colour.

use egui::Color32;

use crate::client::connection::Colour;

pub struct Palette {
    pub sidebar: Color32,
    pub panel: Color32,
    /// Cards, menus and dialogs.
    pub raised: Color32,
    pub field: Color32,
    pub hover: Color32,
    pub selected: Color32,
    /// The chosen part of a segmented control.
    pub knob: Color32,
    /// The empty part of a meter.
    pub track: Color32,
    pub line: Color32,
    pub outline: Color32,
    pub shadow: Color32,
    pub backdrop: Color32,

    pub strong: Color32,
    pub text: Color32,
    pub subdued: Color32,

    pub accent: Color32,
    pub on_accent: Color32,
    pub success: Color32,
    pub warning: Color32,
    /// Amber for meters. The light theme's `warning` is too brown as a fill.
    pub warning_fill: Color32,
    pub error: Color32,
    pub danger: Color32,
    pub on_danger: Color32,
    /// Behind what a search has matched.
    pub hit: Color32,
    pub on_hit: Color32,

    pub json_key: Color32,
    pub json_string: Color32,
    pub json_scalar: Color32,

    /// For the lines of a plot.
    pub series: [Color32; 6],
    /// For connections, in the order of [`Colour::ALL`].
    marks: [Color32; 6],
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

pub const DARK: Palette = Palette {
    sidebar: rgb(0x0c0e10),
    panel: rgb(0x121417),
    raised: rgb(0x1a1d21),
    field: rgb(0x21252a),
    hover: rgb(0x1e2226),
    selected: rgb(0x14302d),
    knob: rgb(0x383e46),
    track: rgb(0x2a2f35),
    line: rgb(0x25292e),
    outline: rgb(0x363c44),
    shadow: Color32::from_black_alpha(128),
    backdrop: Color32::from_black_alpha(150),
    strong: rgb(0xf4f6f8),
    text: rgb(0xcfd4da),
    subdued: rgb(0x959ea9),
    accent: rgb(0x3ccfb4),
    on_accent: rgb(0x04211c),
    success: rgb(0x52d98a),
    warning: rgb(0xf5b04a),
    warning_fill: rgb(0xf5b04a),
    error: rgb(0xff8591),
    danger: rgb(0xcf3447),
    on_danger: rgb(0xffffff),
    hit: rgb(0x6b5312),
    on_hit: rgb(0xfff3cf),
    json_key: rgb(0x8ec5ff),
    json_string: rgb(0x8fdcb0),
    json_scalar: rgb(0xf2b880),
    series: [rgb(0x3ccfb4), rgb(0x8ec5ff), rgb(0xf5b04a), rgb(0xc9a2ff), rgb(0xff8591), rgb(0xb5d95a)],
    marks: [rgb(0xff7580), rgb(0xff9f52), rgb(0xecd050), rgb(0x52d98a), rgb(0x6fb1ff), rgb(0xc39bff)],
};

pub const LIGHT: Palette = Palette {
    sidebar: rgb(0xf5f6f7),
    panel: rgb(0xffffff),
    raised: rgb(0xffffff),
    field: rgb(0xf1f3f5),
    hover: rgb(0xedeff2),
    selected: rgb(0xdcf2ed),
    knob: rgb(0xffffff),
    track: rgb(0xe3e6ea),
    line: rgb(0xe4e7ea),
    outline: rgb(0xd0d5db),
    shadow: Color32::from_black_alpha(36),
    backdrop: Color32::from_black_alpha(70),
    strong: rgb(0x0d1117),
    text: rgb(0x2a3037),
    subdued: rgb(0x5b6470),
    accent: rgb(0x0a7265),
    on_accent: rgb(0xffffff),
    success: rgb(0x14713c),
    warning: rgb(0x8f5200),
    warning_fill: rgb(0xe8960c),
    error: rgb(0xb81f33),
    danger: rgb(0xc42b3e),
    on_danger: rgb(0xffffff),
    hit: rgb(0xffe48a),
    on_hit: rgb(0x2b2000),
    json_key: rgb(0x1558b0),
    json_string: rgb(0x14713c),
    json_scalar: rgb(0x9a4a00),
    series: [rgb(0x0a8f7d), rgb(0x1f6fd6), rgb(0xd98200), rgb(0x8a4fd8), rgb(0xd6394f), rgb(0x6a8f00)],
    marks: [rgb(0xc42b3e), rgb(0xb85500), rgb(0x857000), rgb(0x14713c), rgb(0x1558b0), rgb(0x7a3fc9)],
};

impl Palette {
    pub fn mark(&self, colour: Colour) -> Color32 {
        self.marks[colour as usize]
    }

    /// The background of an alert or badge whose text is `tone`.
    pub fn tint(&self, tone: Color32) -> Color32 {
        self.panel.lerp_to_gamma(tone, 0.11)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contrast(a: Color32, b: Color32) -> f32 {
        let [a, b] = [a, b]
            .map(egui::Rgba::from)
            .map(|color| 0.2126 * color.r() + 0.7152 * color.g() + 0.0722 * color.b() + 0.05);
        a.max(b) / a.min(b)
    }

    #[test]
    fn every_text_colour_is_legible_on_every_surface() {
        for p in [&DARK, &LIGHT] {
            let mut pairs =
                vec![(p.on_accent, p.accent), (p.on_danger, p.danger), (p.strong, p.knob), (p.on_hit, p.hit)];
            for text in [
                p.strong,
                p.text,
                p.subdued,
                p.accent,
                p.success,
                p.warning,
                p.error,
                p.json_key,
                p.json_string,
                p.json_scalar,
            ] {
                pairs.extend(
                    [p.sidebar, p.panel, p.raised, p.field, p.hover, p.selected, p.tint(text)]
                        .map(|surface| (text, surface)),
                );
            }
            pairs.extend(p.marks.map(|mark| (mark, p.panel)));
            for (text, surface) in pairs {
                assert!(contrast(text, surface) >= 4.5, "{text:?} on {surface:?}");
            }
        }
    }
}
