//! Who may do what.

use egui::Ui;

use super::list::{self, Finder};
use super::{header, trouble};
use crate::console::{Acl, AclFilter, Panels};
use crate::ui::dialogs::{AddAcls, RemoveAcl};
use crate::ui::scene::Scene;
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{Button, Column, Icon, Placeholder, Table, Tone, badge, band, row, rule, text};

pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, panels: &Panels, finder: &mut Finder) {
    let obstacle = scene.console.write_obstacle();
    header::ui(ui, scene, |ui, scene| {
        if panels.acls.last.is_some() {
            if Button::new("Add ACL…").icon(Icon::Plus).primary().unless(obstacle).clicked(ui) {
                scene.open(AddAcls::default());
            }
            finder.input_ui(ui, "Filter ACLs");
        }
    });
    let Some(acls) = trouble::remote_ui(ui, scene, &panels.acls, "Reading ACLs") else { return };
    if acls.is_empty() {
        let explanation =
            "Only super users have access, unless the brokers set allow.everyone.if.no.acl.found.";
        Placeholder::new(Icon::Shield, "No ACLs", explanation).show(ui, []);
        return;
    }
    let is_topic = |name: &str| scene.console.listing().is_some_and(|listing| listing.topic(name).is_some());
    let filter = AclFilter::new(&finder.filter, acls, is_topic);
    let shown = arrange(acls, &filter, finder);
    band(ui, 12, |ui| {
        row(ui, 22.0, |ui| {
            list::count_ui(ui, shown.len(), acls.len(), "ACL");
            if !shown.iter().all(|acl| filter.is_spelled_out_in(acl)) {
                text::note(
                    ui,
                    "Includes the rules that apply through a prefix, a wildcard or a wider operation",
                );
            }
        })
    });
    rule(ui);
    if shown.is_empty() {
        return finder.no_match_ui(ui, acls.len(), "ACL");
    }
    let columns = [
        Column::wide("Principal"),
        Column::fixed("Permission", 100.0),
        Column::fixed("Operation", 130.0),
        Column::fixed("Resource", 120.0),
        Column::wide("Name"),
        Column::fixed("Host", 110.0),
        Column::fixed("", 46.0),
    ];
    let table =
        Table { sort: Some(&mut finder.sort), is_clickable: false, ..Table::new("acls", &columns, 34.0) };
    table.show(ui, shown.len(), |row, cells| {
        let acl = shown[row];
        cells.cell(|ui| text::name(ui, &acl.principal, fonts::body(), palette(ui).strong));
        cells.cell(|ui| {
            if acl.is_allowed { badge(ui, Tone::Success, "Allow") } else { badge(ui, Tone::Error, "Deny") }
        });
        cells.cell(|ui| text::body(ui, acl.operation));
        cells.cell(|ui| text::body(ui, acl.resource_kind));
        cells.cell(|ui| {
            ui.scope(|ui| {
                ui.set_max_width(ui.available_width() - if acl.is_prefix { 56.0 } else { 0.0 });
                text::name(ui, &acl.resource_name, fonts::mono(), palette(ui).text);
            });
            acl.is_prefix.then(|| badge(ui, Tone::Neutral, "prefix"))
        });
        cells.cell(|ui| if acl.host == "*" { text::subdued(ui, "any") } else { text::body(ui, &acl.host) });
        cells.cell(|ui| {
            if Button::icon_only(Icon::Trash2, &format!("Remove: {acl}")).small().unless(obstacle).clicked(ui)
            {
                scene.open(RemoveAcl::new(acl));
            }
        });
    });
}

fn arrange<'a>(acls: &'a [Acl], filter: &AclFilter, finder: &Finder) -> Vec<&'a Acl> {
    let mut shown: Vec<&Acl> = acls.iter().filter(|acl| filter.matches(acl)).collect();
    shown.sort_by_key(|acl| AclFilter::cells(acl).get(finder.sort.column).copied());
    if finder.sort.is_descending {
        shown.reverse();
    }
    shown
}
