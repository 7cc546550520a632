//! Adding and removing ACLs.

use egui::{Context, Ui};

use super::{Dialog, Flow, run_form};
use crate::configs::units::count_of;
use crate::console::forms::AclForm;
use crate::console::{Acl, Command, Task, Write};
use crate::ui::scene::Scene;
use crate::ui::theme::CONTROL_HEIGHT;
use crate::ui::widgets::{Button, Field, Input, Modal, Tone, Verdict, alert, checkbox, segmented, text};

#[derive(Default)]
pub struct AddAcls {
    form: AclForm,
    task: Task,
}

impl Dialog for AddAcls {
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
        let verdict = run_form(ctx, modal, &self.task, |ui| fields_ui(ui, form));
        if let (Verdict::Submit, Ok(acls)) = (verdict, form.request()) {
            scene.run(Command::Write(Write::AddAcls(acls), self.task.clone()));
        }
        verdict.into()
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
            .patient()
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
        alert(ui, Tone::Warning, "Deny wins over every Allow, and takes effect at once.");
    }
}

pub struct RemoveAcl {
    acl: Acl,
    task: Task,
}

impl RemoveAcl {
    pub fn new(acl: &Acl) -> Self {
        Self { acl: acl.clone(), task: Task::default() }
    }
}

impl Dialog for RemoveAcl {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let title = format!("Remove an ACL from {}", scene.console.cluster_name());
        let verdict = run_form(ctx, Modal::new(&title, Button::new("Remove").danger()), &self.task, |ui| {
            text::strong(ui, self.acl.to_string());
            text::body(ui, "This takes effect at once, also for clients that are connected.");
        });
        if verdict == Verdict::Submit {
            scene.run(Command::Write(Write::RemoveAcl(self.acl.clone()), self.task.clone()));
        }
        verdict.into()
    }
}
