//! Groups: their list, one group's page, a topic's Consumers tab, and the forms that change a group.

mod dialogs;
mod group;
mod stuck;
mod table;
mod watch;

use std::sync::Arc;

use egui::Ui;

pub use watch::{known_groups, watch_group_list};

use crate::client::groups::{Group, GroupList};
use crate::window::console::{
    Action, Console, Favourite, GROUP, Location, PerVisit, Remote, Scene, Section, SectionInfo, TOPICS,
    Watched,
};
use crate::window::page::ListState;
use crate::window::topics::topic_page_ui;
use crate::window::widgets::Icon;
use dialogs::{DeleteGroupDialog, ResetOffsetsDialog};
use group::GroupPage;
use table::{GroupTable, consumers_ui};
use watch::{GroupDetails, known_details, watch_group};

pub const GROUPS: &str = "groups";

#[derive(Default)]
pub struct GroupsSection {
    list: Watched<Remote<Arc<GroupList>>>,
    details: Watched<GroupDetails>,
    table: PerVisit<GroupTable>,
}

#[derive(Default)]
pub struct GroupSection(PerVisit<GroupPage>);

#[derive(Default)]
pub struct ConsumersSection(PerVisit<ListState>);

impl Section for GroupsSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: GROUPS, title: "Groups", icon: Icon::Users, location: Location::Cluster }
    }

    fn is_about_data(&self) -> bool {
        true
    }

    fn count(&self, console: &Console) -> Option<usize> {
        let list = self.list.if_watched(console).filter(|list| !list.is_loading)?;
        Some(list.last.as_ref()?.groups.len())
    }

    fn shows_broker_figures(&self) -> bool {
        true
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        self.table.get(scene.console.visit().cluster).ui(ui, scene);
    }
}

impl Section for GroupSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: GROUP, title: "Group", icon: Icon::Users, location: Location::ItemOf(GROUPS) }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        let (console, id) = (scene.console, &scene.console.page.item);
        self.0.get(console.visit().page).ui(ui, scene, &watch_group(console, id), id);
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let details = known_details(console);
        let Some(group) = details.group(&console.page.item).filter(|_| console.page.section == GROUP) else {
            return Vec::new();
        };
        let mut actions = group_actions(console, group);
        actions.push(Action::toggle_favourite(console, Favourite::Group(group.id.clone())));
        actions
    }
}

impl Section for ConsumersSection {
    fn info(&self) -> SectionInfo {
        SectionInfo {
            id: "consumers",
            title: "Consumers",
            icon: Icon::Users,
            location: Location::ItemOf(TOPICS),
        }
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        topic_page_ui(ui, scene, |ui, scene, topic| {
            consumers_ui(ui, scene, topic, &mut self.0.get(scene.console.visit().page))
        });
    }
}

fn group_actions(console: &Console, group: &Group) -> Vec<Action> {
    let (read_only, id) = (console.read_only_reason(), group.id.clone());
    let no_offsets = group.positions.is_empty().then_some("The group has no offsets");
    let [to_reset, to_clear, to_delete] = [(); 3].map(|()| group.clone());
    let mut actions = vec![
        Action::new("Reset offsets…", Icon::Rewind, move |scene| {
            scene.open(ResetOffsetsDialog::new(&to_reset))
        })
        .disabled_reason(read_only),
        Action::with_context("Copy the group's name", Icon::Copy, move |ctx, _| ctx.copy_text(id.clone())),
        Action::new("Delete offsets…", Icon::Eraser, move |scene| {
            scene.open(DeleteGroupDialog::offsets(&to_clear))
        })
        .destructive()
        .disabled_reason(read_only.or(no_offsets)),
        Action::new("Delete group…", Icon::Trash2, move |scene| {
            scene.open(DeleteGroupDialog::whole(&to_delete))
        })
        .destructive()
        .disabled_reason(read_only),
    ];
    actions.splice(1..1, stuck::skip_action(console, group));
    actions
}
