//! The client quotas, and the form that sets them.

use std::collections::BTreeMap;

use egui::Ui;

use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::client::quotas::{DEFAULT_NAME, Entity, QUOTA_KEYS, Quotas, SetQuota, format_quota, parse_quota};
use crate::common::files::Home;
use crate::common::limits::LISTING_INTERVAL;
use crate::common::units::capitalized;
use crate::window::acls::{ACCESS, access_header_ui};
use crate::window::console::{Action, Console, Location, Pace, Remote, Scene, Section, SectionInfo, Watched};
use crate::window::page::{ChangeForm, PlannedDialog, action_rows_ui, placeholders};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Button, Column, Field, Icon, Input, Placeholder, Table, menu, text};

#[derive(Default)]
pub struct QuotasSection(Watched<Remote<Quotas>>);

impl Section for QuotasSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: "quotas", title: "Quotas", icon: Icon::Gauge, location: Location::TabOf(ACCESS) }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let console = scene.console;
        let remote = self.0.fetch(console, (), Pace::Every(LISTING_INTERVAL), Cluster::list_quotas);
        access_header_ui(ui, scene, |ui, scene| {
            if remote.last.is_some()
                && Button::new("Add quota…")
                    .icon(Icon::Plus)
                    .primary()
                    .disabled_reason(console.read_only_reason())
                    .clicked(ui)
            {
                scene.open(PlannedDialog::new(QuotaForm::default()));
            }
        });
        let Some(quotas) = placeholders::remote_ui(ui, scene, &remote, "Reading quotas") else { return };
        if quotas.is_empty() {
            Placeholder::new(
                Icon::Gauge,
                "No quotas",
                "A quota slows down a user or a client id that sends, reads or asks for more than its share.",
            )
            .show(ui, []);
            return;
        }
        let (rows, columns) = (
            Vec::from_iter(quotas),
            [Column::wide("For"), Column::wide("Limits at each broker"), Column::fixed("", 46.0)],
        );
        Table { is_clickable: false, ..Table::new("quotas", &columns, 34.0) }.show(
            ui,
            rows.len(),
            |row, cells| {
                let (entity, values) = rows[row];
                let limits = QUOTA_KEYS.iter().filter_map(|(key, label)| {
                    Some(format!("{label} {}", format_quota(key, *values.get(*key)?)))
                });
                cells.cell(|ui| {
                    text::name(ui, &capitalized(&entity.to_string()), fonts::body(), palette(ui).strong)
                });
                cells.cell(|ui| text::body(ui, Vec::from_iter(limits).join(", ")));
                cells.cell(|ui| {
                    let label = format!("Actions on {entity}");
                    menu(ui, Button::icon_only(Icon::Ellipsis, &label).small(), |ui| {
                        action_rows_ui(ui, scene, &actions_on(console, entity, values))
                    })
                });
            },
        );
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let add = Action::new("Add client quota…", Icon::Gauge, |scene| {
            scene.open(PlannedDialog::new(QuotaForm::default()))
        });
        Vec::from_iter(console.listing().map(|_| add.disabled_reason(console.read_only_reason())))
    }
}

fn actions_on(console: &Console, entity: &Entity, values: &BTreeMap<String, f64>) -> [Action; 2] {
    let shown =
        QUOTA_KEYS.map(|(key, _)| values.get(key).map(|value| format_quota(key, *value)).unwrap_or_default());
    let emptied = QuotaForm { edited: Some(entity.clone()), ..QuotaForm::default() };
    let filled = QuotaForm { values: shown, ..emptied.clone() };
    [
        Action::new("Edit…", Icon::Pencil, move |scene| scene.open(PlannedDialog::new(filled.clone()))),
        Action::new("Remove…", Icon::Trash2, move |scene| scene.open(PlannedDialog::new(emptied.clone())))
            .destructive(),
    ]
    .map(|action| action.disabled_reason(console.read_only_reason()))
}

#[derive(Clone, Default, PartialEq)]
struct QuotaForm {
    /// With it, an empty field removes that limit. Without it, an empty field changes nothing.
    edited: Option<Entity>,
    names: [String; 3],
    values: [String; QUOTA_KEYS.len()],
}

impl QuotaForm {
    fn entity(&self) -> Result<Entity, String> {
        self.edited
            .clone()
            .map_or_else(|| Entity::parse(self.names.each_ref().map(String::as_str))?.checked(), Ok)
    }

    fn value(&self, index: usize) -> Result<Option<f64>, String> {
        Some(self.values[index].trim())
            .filter(|typed| !typed.is_empty())
            .map(|typed| parse_quota(QUOTA_KEYS[index].0, typed))
            .transpose()
    }

    fn request(&self) -> Result<SetQuota, String> {
        let mut values: BTreeMap<String, Option<f64>> = (0..QUOTA_KEYS.len())
            .map(|index| Ok((QUOTA_KEYS[index].0.to_owned(), self.value(index)?)))
            .collect::<Result<_, String>>()?;
        values.retain(|_, value| value.is_some() || self.edited.is_some());
        Ok(SetQuota::new(self.entity()?, values))
    }
}

impl ChangeForm for QuotaForm {
    type Change = SetQuota;

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (
            self.edited
                .as_ref()
                .map_or(format!("Add a quota to {cluster_name}"), |entity| format!("The quota of {entity}")),
            "Save".to_owned(),
        )
    }

    fn ui(&mut self, ui: &mut Ui, _: &Console) -> bool {
        if self.edited.is_none() {
            ui.columns(3, |columns| {
                for ((ui, label), name) in
                    columns.iter_mut().zip(["User", "Client id", "Or an IP address"]).zip(&mut self.names)
                {
                    let input = Input::new(label, name).mono();
                    Field::default().input(ui, if label == "User" { input.first(ui) } else { input });
                }
            });
            let problem = self.entity().err().filter(|_| self.names.iter().any(|name| !name.is_empty()));
            text::note(
                ui,
                problem.unwrap_or(format!("{DEFAULT_NAME} stands for all that have no quota of their own.")),
            );
        }
        let is_for_address = self.entity().is_ok_and(|entity| entity.0.contains_key("ip"));
        let examples = [
            "Such as 10MiB/s",
            "Such as 20MiB/s",
            "Such as 50% of one thread",
            "Such as 5/s",
            "Such as 10/s",
        ];
        let offered: &[usize] = if is_for_address { &[4] } else { &[0, 1, 2, 3] };
        for pair in offered.chunks(2) {
            ui.columns(2, |columns| {
                for (ui, &index) in columns.iter_mut().zip(pair) {
                    Field::checked(self.value(index)).input(
                        ui,
                        Input::new(QUOTA_KEYS[index].1, &mut self.values[index]).placeholder(examples[index]),
                    );
                }
            });
        }
        self.request().is_ok() && (self.edited.is_some() || self.values.iter().any(|value| !value.is_empty()))
    }

    fn plan(&self, _: &Home, _: &Cluster) -> Result<SetQuota, ClusterError> {
        self.request().map_err(ClusterError::refused)
    }
}
