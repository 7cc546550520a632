//! Adding and removing ACLs.

use egui::Ui;

use crate::client::acls::{Acl, AclForm, AddAcls, Preset, PresetForm, RemoveAcls};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::common::files::Home;
use crate::common::units::count_of;
use crate::window::console::Console;
use crate::window::page::ChangeForm;
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{Field, Input, checkbox, segmented, text};

const KINDS: [(Option<Preset>, &str); 5] = [
    (None, "Custom"),
    (Some(Preset::Producer), "Producer"),
    (Some(Preset::Consumer), "Consumer"),
    (Some(Preset::Transactional), "Transactional"),
    (Some(Preset::Streams), "Streams"),
];

#[derive(Clone, Default, PartialEq)]
pub struct AddAclsForm {
    has_preset: bool,
    fields: PresetForm,
}

impl AddAclsForm {
    fn acls(&self) -> Result<Vec<Acl>, String> {
        if self.has_preset { self.fields.acls(AclForm::request) } else { self.fields.common.request() }
    }
}

impl ChangeForm for AddAclsForm {
    type Change = AddAcls;

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (
            format!("Add ACLs to {cluster_name}"),
            format!("Add {}", count_of(self.acls().map_or(1, |acls| acls.len().max(1)), "ACL")),
        )
    }

    fn ui(&mut self, ui: &mut Ui, _: &Console) -> bool {
        if let Some(preset) =
            segmented(ui, CONTROL_HEIGHT, self.has_preset.then_some(self.fields.preset), &KINDS)
        {
            let AclForm { principal, host, .. } = self.fields.common.clone();
            let common = AclForm { principal, host, ..AclForm::default() };
            *self = Self {
                has_preset: preset.is_some(),
                fields: PresetForm { preset: preset.unwrap_or_default(), common, ..PresetForm::default() },
            };
        }
        let form = &mut self.fields.common;
        ui.columns_const(|[left, right]| {
            let field = Field::checked(form.checked_principal());
            let input = Input::new("Principal", &mut form.principal).placeholder("User:alice").first(left);
            field.input(left, input);
            Field::checked(form.checked_host())
                .validate_on_blur()
                .input(right, Input::new("Host", &mut form.host).placeholder("Any"));
        });
        if !self.has_preset {
            fields_ui(ui, form);
            return self.acls().is_ok_and(|acls| !acls.is_empty());
        }
        preset_ui(ui, &mut self.fields);
        // The command line's option stands in brackets.
        self.acls()
            .map_err(|problem| text::note(ui, problem.split(" (--").next().unwrap_or_default()))
            .is_ok()
    }

    fn plan(&self, _: &Home, _: &Cluster) -> Result<AddAcls, ClusterError> {
        self.acls().map(AddAcls::new).map_err(ClusterError::refused)
    }
}

fn preset_ui(ui: &mut Ui, form: &mut PresetForm) {
    let PresetForm { preset, topics, output_topics, group, transactional_id, common } = form;
    let mut fields = match preset {
        Preset::Producer => vec![("Topics", topics), ("Transactional id, if any", transactional_id)],
        Preset::Consumer => vec![("Topics", topics), ("Group", group)],
        Preset::Transactional => vec![
            ("Output topics", output_topics),
            ("Transactional id", transactional_id),
            ("Input topics, if any", topics),
            ("Group, if any", group),
        ],
        Preset::Streams => {
            vec![("Input topics", topics), ("Output topics", output_topics), ("Application id", group)]
        }
    };
    for pair in fields.chunks_mut(2) {
        ui.columns(2, |columns| {
            for (ui, (label, text)) in columns.iter_mut().zip(pair) {
                let placeholder = if label.contains("opics") { "Such as orders, refunds" } else { "" };
                Field::default().input(ui, Input::new(label, text).placeholder(placeholder).mono());
            }
        });
    }
    checkbox(ui, &mut common.is_prefix, "The names are prefixes");
}

fn fields_ui(ui: &mut Ui, form: &mut AclForm) {
    let either = |ui: &mut Ui, label: &str, value: &mut bool, options: [(bool, &str); 2]| {
        *value = Field::default()
            .show(ui, label, |ui| segmented(ui, CONTROL_HEIGHT, *value, &options))
            .unwrap_or(*value);
    };
    let kinds = AclForm::RESOURCE_KINDS.map(|kind| (kind, kind));
    let picked =
        Field::default().show(ui, "Resource", |ui| segmented(ui, CONTROL_HEIGHT, form.resource_kind, &kinds));
    form.resource_kind = picked.unwrap_or(form.resource_kind);
    if !form.is_for_cluster() {
        ui.columns_const(|[left, right]| {
            Field::checked(form.checked_name())
                .input(left, Input::new("Name", &mut form.resource_name).placeholder("* for all").mono());
            either(right, "Match", &mut form.is_prefix, [(false, "Exact"), (true, "Prefix")]);
        });
    }
    either(ui, "Permission", &mut form.is_allowed, [(true, "Allow"), (false, "Deny")]);
    Field::default().hint("Allowing Read, Write, Delete or Alter also allows Describe").show(
        ui,
        "Operations",
        |ui| {
            ui.columns(3, |columns| {
                for (index, operation) in form.offered_operations().iter().enumerate() {
                    let mut is_chosen = form.operations.remove(operation);
                    checkbox(&mut columns[index % 3], &mut is_chosen, operation);
                    form.operations.extend(is_chosen.then_some(*operation));
                }
            });
        },
    );
}

#[derive(Clone, PartialEq)]
pub struct RemoveAclForm(pub Acl);

impl ChangeForm for RemoveAclForm {
    type Change = RemoveAcls;

    fn is_dangerous(&self) -> bool {
        true
    }

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (format!("Remove an ACL from {cluster_name}"), "Remove".to_owned())
    }

    fn plan(&self, _: &Home, _: &Cluster) -> Result<RemoveAcls, ClusterError> {
        Ok(RemoveAcls::new(vec![self.0.clone()]))
    }
}
