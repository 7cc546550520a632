//! Who may use a topic, and what a principal may do.

use egui::Ui;

use super::{ACCESS, AclsSection, access_header_ui};
use crate::client::acls::{AclForm, Grant, NO_ACL_NOTE, SUPER_USERS_NOTE, grants_of, grants_on};
use crate::client::kafka::Topic;
use crate::window::console::{Action, Console, Location, Page, PerVisit, Scene, Section, SectionInfo};
use crate::window::page::placeholders;
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{Column, Icon, Input, Placeholder, Table, band, row, rule, segmented, text};

const CHECK: &str = "check-access";

#[derive(Default)]
pub struct CheckSection(PerVisit<Option<Question>>);

struct Question {
    is_about_topic: bool,
    name: String,
}

impl Section for CheckSection {
    fn info(&self) -> SectionInfo {
        SectionInfo {
            id: CHECK,
            title: "Check access",
            icon: Icon::ShieldCheck,
            location: Location::TabOf(ACCESS),
        }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        access_header_ui(ui, scene, |_, _| {});
        let remote = console.section::<AclsSection>().fetch(console);
        let Some(acls) = placeholders::remote_ui(ui, scene, &remote, "Reading ACLs") else { return };
        let mut question = self.0.get(console.visit().page);
        let Question { is_about_topic, name } = question
            .get_or_insert_with(|| Question { is_about_topic: true, name: console.page.item.clone() });
        band(ui, 12, |ui| {
            row(ui, CONTROL_HEIGHT, |ui| {
                if let Some(choice) = segmented(
                    ui,
                    CONTROL_HEIGHT,
                    *is_about_topic,
                    &[(true, "Who may use a topic"), (false, "What a principal may do")],
                ) {
                    (*is_about_topic, *name) = (choice, String::new());
                }
                let (label, example) =
                    if *is_about_topic { ("Topic", "The topic's name") } else { ("Principal", "User:alice") };
                Input::new(label, name).placeholder(example).mono().width(260.0).show(ui);
            });
            text::note(ui, SUPER_USERS_NOTE);
        });
        rule(ui);
        let principal = AclForm { principal: name.clone(), ..AclForm::default() }.checked_principal();
        let (grants, title, explanation) = match principal {
            _ if name.trim().is_empty() => (
                Vec::new(),
                "Enter a name",
                "The answer follows Kafka's rules for prefixes, wildcards and denials.".to_owned(),
            ),
            _ if *is_about_topic => (grants_on(acls, name.trim()), "No ACLs", NO_ACL_NOTE.to_owned()),
            Ok(principal) => {
                (grants_of(acls, &principal), "No ACLs", format!("No ACL is for {principal} or for User:*."))
            }
            Err(problem) => (Vec::new(), "Enter a principal", problem),
        };
        if grants.is_empty() {
            Placeholder::new(Icon::ShieldCheck, title, &explanation).show(ui, []);
        } else {
            grants_ui(ui, &grants, *is_about_topic);
        }
    }

    fn topic_actions(&self, _: &Console, topic: &Topic) -> Vec<Action> {
        vec![Action::page("Who can read or write?", Icon::ShieldCheck, Page::about(CHECK, &topic.name))]
    }
}

fn grants_ui(ui: &mut Ui, grants: &[Grant], is_about_topic: bool) {
    let columns = [
        Column::wide(if is_about_topic { "Principal" } else { "Resource" }),
        Column::fixed("From", 110.0),
        Column::wide("Allowed"),
        Column::wide("Denied"),
    ];
    Table { is_clickable: false, ..Table::new("grants", &columns, 34.0) }.show(
        ui,
        grants.len(),
        |row, cells| {
            let Grant { principal, host, resource, allowed, denied } = &grants[row];
            cells.cell(|ui| {
                text::name(
                    ui,
                    if is_about_topic { principal } else { resource },
                    fonts::body(),
                    palette(ui).strong,
                )
            });
            cells.cell(|ui| if host == "*" { text::subdued(ui, "any host") } else { text::body(ui, host) });
            for operations in [allowed, denied] {
                cells
                    .cell(|ui| text::figure(ui, Some(operations.join(", ")).filter(|text| !text.is_empty())));
            }
        },
    );
}
