//! The Access page and its first tab, which lists, adds and removes ACLs.

mod check;
mod dialogs;

use std::sync::Arc;

use egui::Ui;

use crate::client::acls::{Acl, AclFilter};
use crate::common::limits::LISTING_INTERVAL;
use crate::window::console::{
    Action, Console, Location, Pace, Page, PerVisit, Remote, Scene, Section, SectionInfo, Watched,
};
use crate::window::page::{ListState, PlannedDialog, header, list, placeholders};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, Column, Icon, Placeholder, Table, Tone, badge, band, row, rule, tabs, text,
};
pub use check::CheckSection;
use dialogs::{AddAclsForm, RemoveAclForm};

pub const ACCESS: &str = "acls";

#[derive(Default)]
pub struct AclsSection {
    acls: Watched<Remote<Arc<Vec<Acl>>>>,
    list_state: PerVisit<ListState>,
}

impl AclsSection {
    fn fetch(&self, console: &Console) -> Arc<Remote<Arc<Vec<Acl>>>> {
        self.acls
            .fetch(console, (), Pace::Every(LISTING_INTERVAL), |cluster| cluster.list_acls().map(Arc::new))
    }
}

/// The top of the page, for any of its tabs.
pub fn access_header_ui(ui: &mut Ui, scene: &mut Scene<'_>, actions: impl FnOnce(&mut Ui, &mut Scene<'_>)) {
    header::ui(ui, scene, actions);
    let others = scene
        .console
        .sections_at(Location::TabOf(ACCESS))
        .map(Section::info)
        .map(|info| (info.id, info.title));
    let all = Vec::from_iter([(ACCESS, "ACLs")].into_iter().chain(others));
    band(ui, 0, |ui| {
        if let Some(tab) = row(ui, 36.0, |ui| tabs(ui, scene.console.page.section, &all)) {
            scene.go(Page::of(tab));
        }
    });
    rule(ui);
}

impl Section for AclsSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: ACCESS, title: "Access", icon: Icon::Shield, location: Location::Cluster }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let acls = self.fetch(scene.console);
        table_ui(ui, scene, &acls, &mut self.list_state.get(scene.console.visit().page));
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let add = Action::new("Add ACL…", Icon::Shield, |scene| {
            scene.open(PlannedDialog::new(AddAclsForm::default()))
        });
        Vec::from_iter(console.listing().map(|_| add.disabled_reason(console.read_only_reason())))
    }
}

fn table_ui(ui: &mut Ui, scene: &mut Scene<'_>, remote: &Remote<Arc<Vec<Acl>>>, list_state: &mut ListState) {
    let disabled_reason = scene.console.read_only_reason();
    access_header_ui(ui, scene, |ui, scene| {
        if remote.last.is_some() {
            if Button::new("Add ACL…").icon(Icon::Plus).primary().disabled_reason(disabled_reason).clicked(ui)
            {
                scene.open(PlannedDialog::new(AddAclsForm::default()));
            }
            list_state.input_ui(ui, "Filter ACLs");
        }
    });
    let Some(acls) = placeholders::remote_ui(ui, scene, remote, "Reading ACLs") else { return };
    if acls.is_empty() {
        let explanation = if scene.console.cluster_key.is_sandbox() {
            "Every application may do everything in this space. Once a resource has an ACL, only the principals that its ACLs allow can use it. This window always has access."
        } else {
            "With no ACLs, only super users have access, unless the brokers set allow.everyone.if.no.acl.found."
        };
        Placeholder::new(Icon::Shield, "No ACLs", explanation).show(ui, []);
        return;
    }
    let is_topic = |name: &str| scene.console.listing().is_some_and(|listing| listing.topic(name).is_some());
    let filter = AclFilter::new(&list_state.filter, acls, is_topic);
    let shown = arrange(acls, &filter, list_state);
    band(ui, 12, |ui| {
        row(ui, 22.0, |ui| {
            list::count_ui(ui, shown.len(), acls.len(), "ACL");
            if !shown.iter().all(|acl| filter.is_spelled_out_in(acl)) {
                text::note(
                    ui,
                    "Includes ACLs that match through a prefix, a wildcard or a broader operation",
                );
            }
        })
    });
    rule(ui);
    if shown.is_empty() {
        return list_state.no_match_ui(ui, acls.len(), "ACL");
    }
    let host = Column::fixed("Host", 110.0);
    let columns = [
        Column::wide("Principal"),
        Column::fixed("Permission", 100.0),
        Column::fixed("Operation", 130.0),
        Column::fixed("Resource", 120.0),
        Column::wide("Name"),
        if shown.iter().all(|acl| acl.host == "*") { host.optional() } else { host },
        Column::fixed("", 46.0),
    ];
    let table =
        Table { sort: Some(&mut list_state.sort), is_clickable: false, ..Table::new("acls", &columns, 34.0) };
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
            if Button::icon_only(Icon::Trash2, &format!("Remove: {acl}"))
                .small()
                .disabled_reason(disabled_reason)
                .clicked(ui)
            {
                scene.open(PlannedDialog::new(RemoveAclForm(acl.clone())));
            }
        });
    });
}

fn arrange<'a>(acls: &'a [Acl], filter: &AclFilter, list_state: &ListState) -> Vec<&'a Acl> {
    let mut shown: Vec<&Acl> = acls.iter().filter(|acl| filter.matches(acl)).collect();
    shown.sort_by_key(|acl| AclFilter::cells(acl).get(list_state.sort.column).copied());
    if list_state.sort.is_descending {
        shown.reverse();
    }
    shown
}
