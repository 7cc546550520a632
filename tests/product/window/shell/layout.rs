//! Every page and dialog in a small window, with names that are far too long.

use egui::accesskit::Role;
use egui::{Key, Rect, pos2, vec2};
use egui_kittest::kittest::{NodeT, Queryable};

use crate::support::proxied_window::ProxiedWindow;
use crate::support::window::Window;

/// Lists scroll, so only the width is checked.
#[track_caller]
fn assert_controls_fit_and_have_names(window: &mut Window, place: &str) {
    window.0.run_steps(6);
    let screen = Rect::from_min_size(pos2(0.0, 0.0), vec2(1024.0, 640.0));
    let roles = [
        Role::Button,
        Role::CheckBox,
        Role::ComboBox,
        Role::RadioButton,
        Role::Tab,
        Role::TextInput,
        Role::MultilineTextInput,
        Role::PasswordInput,
    ];
    for control in window.0.query_all_by(|node| roles.contains(&node.role())) {
        let (label, rect) = (control.accesskit_node().label().unwrap_or_default(), control.rect());
        assert!(!label.is_empty(), "in {place}, a control at {rect:?} has no name");
        assert!(
            screen.left() <= rect.left() && rect.right() <= screen.right(),
            "in {place}, {label} lies at {rect:?}"
        );
    }
}

#[test]
fn long_names_push_no_control_out_of_a_small_window() {
    let (topic, group) =
        (format!("lengthy{}", ".shipment-status".repeat(15)), format!("請求-wordy{}", "-billing".repeat(25)));
    let ProxiedWindow { window, .. } = &mut ProxiedWindow::new(|external| {
        external.create(&topic, 2, &[]);
        external.send(&topic, &[(0, 0, "Заказ отправлен"), (0, 0, "注文")]);
        external.commit(&group, &topic, &[1, 0]);
    });
    // The test has none of the system's fonts.
    window.0.ctx.set_missing_glyph_policy(egui::MissingGlyphPolicy::Tofu);
    window.0.set_size(vec2(1024.0, 640.0));
    window.click("Groups");
    window.see(&group);
    let tour = [
        ("wordy", &["Reset offsets", "Delete offsets", "Delete group"][..]),
        (
            "lengthy",
            &[
                "Send message",
                "Export messages",
                "Import messages",
                "Generate messages",
                "Formats of",
                "Time zone",
                "Compare configs",
                "Add partitions",
                "Empty topic",
                "Delete topic",
                "Copy to the sandbox",
            ],
        ),
        ("topic's partitions", &[]),
        ("topic's config", &[]),
        ("topic's consumers", &[]),
        (
            "Go to Topics",
            &[
                "Create topic",
                "Change many topics",
                "Export a topics file",
                "Edit connection",
                "Remove connection",
                "Import a connection",
            ],
        ),
        ("Go to Groups", &["Add ACL", "Keyboard shortcuts"]),
        (
            "Go to Brokers",
            &[
                "Sandbox settings",
                "New space",
                "Save a snapshot",
                "Fast-forward",
                "Add a fault",
                "Connect an app",
            ],
        ),
    ];
    for (page, dialogs) in tour {
        window.command(page);
        if page == "wordy" {
            window.see("Next unread");
        }
        assert_controls_fit_and_have_names(window, page);
        for dialog in dialogs {
            window.command(dialog);
            window.see("Close dialog");
            assert_controls_fit_and_have_names(window, dialog);
            window.press(Key::Escape);
            window.see_no("Close dialog");
        }
    }
}
