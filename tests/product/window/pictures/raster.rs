//! Paints egui's triangles on the CPU, so that a picture depends on no driver and no display.

use egui::epaint::{ClippedPrimitive, Primitive, Vertex};
use egui::{Color32, ColorImage, Pos2, Rect};
use image::RgbImage;

/// Twice the signed area of the triangle.
fn area(a: Pos2, b: Pos2, c: Pos2) -> f32 {
    (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)
}

/// At one pixel a point. The font atlas is the only texture that the window has.
pub fn paint(primitives: &[ClippedPrimitive], atlas: &ColorImage, width: u32, height: u32) -> RgbImage {
    let mut picture = RgbImage::new(width, height);
    let whole = Rect::from_min_size(Pos2::ZERO, egui::vec2(width as f32, height as f32));
    for ClippedPrimitive { clip_rect, primitive } in primitives {
        let Primitive::Mesh(mesh) = primitive else { panic!("only meshes can be painted") };
        for corners in mesh.triangles() {
            paint_triangle(
                &mut picture,
                corners.map(|at| mesh.vertices[at as usize]),
                clip_rect.intersect(whole),
                atlas,
            );
        }
    }
    picture
}

fn paint_triangle(picture: &mut RgbImage, [a, b, c]: [Vertex; 3], clip: Rect, atlas: &ColorImage) {
    // A pixel wider, since an edge may run through the pixels' centres.
    let bounds = Rect::from_points(&[a.pos, b.pos, c.pos]).expand(1.0).intersect(clip);
    let whole = area(a.pos, b.pos, c.pos);
    if whole == 0.0 {
        return;
    }
    let colours = [a, b, c].map(|corner| corner.color.to_array().map(f32::from));
    for y in bounds.top().round() as u32..bounds.bottom().round() as u32 {
        for x in bounds.left().round() as u32..bounds.right().round() as u32 {
            // Slightly off the centre, so that no pixel lies on the edge that two triangles share.
            let point = egui::pos2(x as f32 + 0.503, y as f32 + 0.507);
            let (of_a, of_b) = (area(point, b.pos, c.pos) / whole, area(a.pos, point, c.pos) / whole);
            let of_c = area(a.pos, b.pos, point) / whole;
            if of_a < 0.0 || of_b < 0.0 || of_c < 0.0 {
                continue;
            }
            let mix = |a: f32, b: f32, c: f32| of_a * a + of_b * b + of_c * c;
            let (u, v) = (mix(a.uv.x, b.uv.x, c.uv.x), mix(a.uv.y, b.uv.y, c.uv.y));
            let at = (v * atlas.resolution()[1] as f32) as usize * atlas.resolution()[0]
                + (u * atlas.resolution()[0] as f32) as usize;
            let texel = atlas.pixels().get(at).unwrap_or(&Color32::TRANSPARENT).to_array();
            let source = |channel: usize| {
                mix(colours[0][channel], colours[1][channel], colours[2][channel]) * f32::from(texel[channel])
                    / 255.0
            };
            let (pixel, behind) = (picture.get_pixel_mut(x, y), 1.0 - source(3) / 255.0);
            for channel in 0..3 {
                pixel[channel] = (source(channel) + f32::from(pixel[channel]) * behind + 0.5) as u8;
            }
        }
    }
}
