//! The palette's entries for connections.

use super::ConnectionDialog;
use super::production::lock_action;
use super::remove::RemoveConnection;
use crate::window::console::{Action, ClusterKey, Console, Page};
use crate::window::widgets::Icon;

pub fn connection_actions(console: &Console) -> Vec<Action> {
    let others = console.cluster_choices().into_iter().filter(|(key, _)| *key != console.cluster_key);
    let switch = |(key, name): (ClusterKey, String)| {
        Action::new(format!("Switch to {name}"), Icon::Server, move |scene| {
            scene.go_to(key, Page::first_of(key))
        })
    };
    let mut actions = Vec::from_iter(others.map(switch));
    actions.extend(lock_action(console));
    if let Some(connection) = console.connection(console.cluster_key) {
        let [edited, checked, removed] = [(); 3].map(|()| connection.clone());
        actions.extend([
            Action::new("Edit connection…", Icon::Pencil, move |scene| {
                scene.open(ConnectionDialog::editing(&edited))
            }),
            Action::new("Check connection…", Icon::Activity, move |scene| {
                scene.open(ConnectionDialog::checking(&checked))
            }),
            Action::new("Remove connection…", Icon::Trash2, move |scene| {
                scene.open(RemoveConnection::new(&removed))
            }),
        ]);
    }
    actions.extend([
        Action::new("Add cluster…", Icon::Plug, |scene| scene.open(ConnectionDialog::blank())),
        Action::new("Import a connection…", Icon::FileUp, |scene| {
            scene.open(ConnectionDialog::importing(None))
        }),
    ]);
    actions
}
