//! Adding and removing ACLs.

use egui::{Context, Ui};

use crate::client::acls::{Acl, AclForm, AddAcls, DENY_WARNING, REMOVAL_WARNING, RemoveAcls};
use crate::common::units::count_of;
use crate::window::console::{Dialog, Flow, Scene, Task, run_form};
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{
    Button, DialogResult, Field, Input, Modal, Tone, alert, checkbox, segmented, text,
};

#[derive(Default)]
pub struct AddAclsDialog {
    form: AclForm,
    task: Task,
}

impl Dialog for AddAclsDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let form = &mut self.form;
        let count =
            form.offered_operations().iter().filter(|operation| form.operations.contains(*operation)).count();
        let (title, label) = (
            format!("Add ACLs to {}", scene.console.cluster_name()),
            format!("Add {}", count_of(count.max(1), "ACL")),
        );
        let modal = Modal {
            width: 520.0,
            can_submit: count > 0,
            ..Modal::new(&title, Button::new(&label).primary())
        };
        let result = run_form(ctx, modal, &self.task, |ui| fields_ui(ui, form));
        if let (DialogResult::Submit, Ok(acls)) = (result, form.request()) {
            scene.apply(AddAcls::new(acls), &self.task);
        }
        result.into()
    }
}

fn fields_ui(ui: &mut Ui, form: &mut AclForm) {
    let either = |ui: &mut Ui, label: &str, value: &mut bool, options: [(bool, &str); 2]| {
        *value = Field::default()
            .show(ui, label, |ui| segmented(ui, CONTROL_HEIGHT, *value, &options))
            .unwrap_or(*value);
    };
    ui.columns_const(|[left, right]| {
        let field = Field::checked(form.checked_principal());
        let input = Input::new("Principal", &mut form.principal).placeholder("User:alice").first(left);
        field.input(left, input);
        Field::checked(form.checked_host())
            .validate_on_blur()
            .input(right, Input::new("Host", &mut form.host).placeholder("Any"));
    });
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
    if !form.is_allowed {
        alert(ui, Tone::Warning, DENY_WARNING);
    }
}

pub struct RemoveAclDialog {
    acl: Acl,
    task: Task,
}

impl RemoveAclDialog {
    pub fn new(acl: &Acl) -> Self {
        Self { acl: acl.clone(), task: Task::default() }
    }
}

impl Dialog for RemoveAclDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let title = format!("Remove an ACL from {}", scene.console.cluster_name());
        let result = run_form(ctx, Modal::new(&title, Button::new("Remove").danger()), &self.task, |ui| {
            text::strong(ui, self.acl.to_string());
            text::body(ui, REMOVAL_WARNING);
        });
        if result == DialogResult::Submit {
            scene.apply(RemoveAcls::new(vec![self.acl.clone()]), &self.task);
        }
        result.into()
    }
}
