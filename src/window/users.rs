//! The SCRAM users: creating one, replacing a password, and deleting one.

use egui::Ui;

use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::client::users::{DeleteUser, MECHANISMS, SetUser, User, checked_user_name, new_password};
use crate::common::files::Home;
use crate::common::limits::LISTING_INTERVAL;
use crate::window::acls::{ACCESS, access_header_ui};
use crate::window::console::{
    Action, Console, Location, Pace, PerVisit, Remote, Scene, Section, SectionInfo, Watched,
};
use crate::window::page::{ChangeForm, ListState, PlannedDialog, action_rows_ui, placeholders};
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{
    Button, Column, Field, Icon, Input, Placeholder, Table, copy_button, from_right, menu, row, segmented,
    text,
};

#[derive(Default)]
pub struct UsersSection {
    users: Watched<Remote<Vec<User>>>,
    list_state: PerVisit<ListState>,
}

impl Section for UsersSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: "users", title: "Users", icon: Icon::User, location: Location::TabOf(ACCESS) }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let (console, mut list_state) = (scene.console, self.list_state.get(scene.console.visit().page));
        let remote = self.users.fetch(console, (), Pace::Every(LISTING_INTERVAL), Cluster::list_users);
        access_header_ui(ui, scene, |ui, scene| {
            if remote.last.is_some() {
                if Button::new("Add user…")
                    .icon(Icon::Plus)
                    .primary()
                    .disabled_reason(console.read_only_reason())
                    .clicked(ui)
                {
                    scene.open(password_dialog(None));
                }
                list_state.input_ui(ui, "Filter users");
            }
        });
        let Some(users) = placeholders::remote_ui(ui, scene, &remote, "Reading users") else { return };
        if users.is_empty() {
            Placeholder::new(
                Icon::User,
                "No SCRAM users",
                "Kafka itself keeps only the users that log in with SCRAM. Other logins are not listed here.",
            )
            .show(ui, []);
            return;
        }
        let words = list_state.words();
        let shown = Vec::from_iter(
            users.iter().filter(|user| words.iter().all(|word| user.name.to_lowercase().contains(word))),
        );
        if shown.is_empty() {
            return list_state.no_match_ui(ui, users.len(), "user");
        }
        let columns = [Column::wide("User"), Column::wide("Mechanisms"), Column::fixed("", 46.0)];
        Table { is_clickable: false, ..Table::new("users", &columns, 34.0) }.show(
            ui,
            shown.len(),
            |row, cells| {
                let user = shown[row];
                cells.cell(|ui| text::name(ui, &user.name, fonts::body(), palette(ui).strong));
                cells.cell(|ui| text::body(ui, user.mechanisms.join(", ")));
                cells.cell(|ui| {
                    let label = format!("Actions on {}", user.name);
                    menu(ui, Button::icon_only(Icon::Ellipsis, &label).small(), |ui| {
                        action_rows_ui(ui, scene, &actions_on(console, user))
                    })
                });
            },
        );
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let add = Action::new("Add user…", Icon::User, |scene| scene.open(password_dialog(None)));
        Vec::from_iter(console.listing().map(|_| add.disabled_reason(console.read_only_reason())))
    }
}

fn actions_on(console: &Console, user: &User) -> [Action; 2] {
    let (user, name) = (user.clone(), user.name.clone());
    [
        Action::new("New password…", Icon::KeyRound, move |scene| scene.open(password_dialog(Some(&user)))),
        Action::new("Delete…", Icon::Trash2, move |scene| {
            scene.open(PlannedDialog::new(DeleteForm(name.clone())))
        })
        .destructive(),
    ]
    .map(|action| action.disabled_reason(console.read_only_reason()))
}

fn password_dialog(user: Option<&User>) -> PlannedDialog<PasswordForm> {
    PlannedDialog::new(PasswordForm {
        is_new: user.is_none(),
        name: user.map(|user| user.name.clone()).unwrap_or_default(),
        mechanism: user.and_then(|user| user.mechanisms.last().copied()).unwrap_or(MECHANISMS[1]),
        password: new_password(),
    })
}

#[derive(Clone, PartialEq)]
struct PasswordForm {
    is_new: bool,
    name: String,
    mechanism: &'static str,
    password: String,
}

impl ChangeForm for PasswordForm {
    type Change = SetUser;

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (
            if self.is_new {
                format!("Add a user to {cluster_name}")
            } else {
                format!("New password for {}", self.name)
            },
            "Set the password".to_owned(),
        )
    }

    fn ui(&mut self, ui: &mut Ui, _: &Console) -> bool {
        ui.columns_const(|[left, right]| {
            let field = Field::checked(checked_user_name(&self.name));
            left.add_enabled_ui(self.is_new, |ui| {
                field.input(ui, Input::new("Name", &mut self.name).first(ui))
            });
            let picked = Field::default().show(right, "Mechanism", |ui| {
                segmented(ui, CONTROL_HEIGHT, self.mechanism, &MECHANISMS.map(|one| (one, one)))
            });
            self.mechanism = picked.unwrap_or(self.mechanism);
        });
        Field::default().hint("Copy it now. It is stored nowhere, and cannot be shown again.").show(
            ui,
            "Password",
            |ui| {
                row(ui, CONTROL_HEIGHT, |ui| {
                    from_right(ui, |ui| {
                        copy_button(ui, "Copy the password", || self.password.clone());
                        Input::new("Password", &mut self.password).mono().show(ui);
                    });
                });
            },
        );
        checked_user_name(&self.name).is_ok() && !self.password.is_empty()
    }

    fn plan(&self, _: &Home, _: &Cluster) -> Result<SetUser, ClusterError> {
        let name = if self.is_new { self.name.trim() } else { &self.name };
        Ok(SetUser {
            name: name.to_owned(),
            mechanism: self.mechanism,
            password: self.password.clone().into(),
        })
    }
}

#[derive(Clone, PartialEq)]
struct DeleteForm(String);

impl ChangeForm for DeleteForm {
    type Change = DeleteUser;

    fn is_dangerous(&self) -> bool {
        true
    }

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (format!("Delete a user from {cluster_name}"), "Delete".to_owned())
    }

    fn plan(&self, _: &Home, _: &Cluster) -> Result<DeleteUser, ClusterError> {
        Ok(DeleteUser(self.0.clone()))
    }
}
