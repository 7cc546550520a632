//! Stopping, starting and disturbing the sandbox's brokers.

use std::sync::Arc;

use egui::Ui;

use super::{BROKERS, BrokersSection};
use crate::common::control::{BrokerState, BrokerStatus, ControlRequest, ROLL_PAUSE};
use crate::common::units::count_of;
use crate::window::console::{Action, Console, Page, Scene, Task, send_request};
use crate::window::page::{header, list};
use crate::window::widgets::{Button, Icon, Tone, badge, menu};

pub fn troubled(console: &Console) -> Vec<&BrokerStatus> {
    console.simulated_brokers().iter().filter(|broker| broker.state != BrokerState::Up).collect()
}

pub fn actions_on(broker: &BrokerStatus) -> Vec<Action> {
    let id = broker.id;
    let choices = [
        (BrokerState::Up, Icon::Play, format!("Start broker {id}")),
        (BrokerState::Stopped, Icon::Square, format!("Stop broker {id}")),
        (BrokerState::Hung, Icon::Pause, format!("Make broker {id} hang")),
        (BrokerState::Lagging, Icon::Clock, format!("Make broker {id} lag")),
    ];
    let action = |(state, icon, label): (BrokerState, Icon, String)| {
        Action::new(label, icon, move |scene| {
            let request = ControlRequest::SetBrokerState { id, state };
            scene.console.send_to_sandbox(request, state.report(id), Task::default());
        })
    };
    choices.into_iter().filter(|(state, ..)| *state != broker.state).map(action).collect()
}

pub fn roll_action(console: &Console) -> Option<Action> {
    let space = console.space(console.cluster_key)?.name.clone();
    let action = Action::new("Rolling restart", Icon::RotateCw, move |scene| {
        let (console, space) = (scene.console, space.clone());
        let running = console.track_change(console.cluster_key, "restart the brokers in turn");
        console.section::<BrokersSection>().rolling_restart.replace(Arc::downgrade(&running));
        console.run_on_sandbox(Task::default(), move |control| {
            let rolled = control.roll_brokers(&space, |_, _| {
                std::thread::sleep(ROLL_PAUSE);
                true
            });
            drop(running);
            rolled.map(|()| "Restarted every broker".to_owned()).map_err(|error| error.to_string())
        });
    });
    let is_running = console.section::<BrokersSection>().rolling_restart.borrow().strong_count() > 0;
    let reasons = [
        (is_running, "A rolling restart is under way"),
        (!troubled(console).is_empty(), "Every broker must be up first"),
    ];
    Some(action.disabled_reason(reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))))
}

pub fn state_ui(ui: &mut Ui, state: BrokerState) {
    match state {
        BrokerState::Up => return,
        BrokerState::Stopped => badge(ui, Tone::Error, "Stopped"),
        BrokerState::Hung => badge(ui, Tone::Error, "Hung"),
        BrokerState::Lagging => badge(ui, Tone::Warning, "Lagging"),
    };
}

pub fn menu_ui(ui: &mut Ui, scene: &mut Scene<'_>, broker: &BrokerStatus) {
    let name = format!("Actions on broker {}", broker.id);
    menu(ui, Button::icon_only(Icon::Ellipsis, &name).small(), |ui| {
        list::action_rows_ui(ui, scene, &actions_on(broker))
    });
}

pub fn banner_ui(ui: &mut Ui, scene: &mut Scene<'_>) {
    let console = scene.console;
    let troubled = troubled(console);
    let (message, label) = match troubled[..] {
        [] => return,
        [&BrokerStatus { id, state, .. }] => {
            (format!("Broker {id} of the sandbox is {}.", state.name()), format!("Start broker {id}"))
        }
        _ => (
            format!("{} of the sandbox are stopped, hung or lagging.", count_of(troubled.len(), "broker")),
            "Start them".to_owned(),
        ),
    };
    header::banner_ui(ui, Tone::Warning, &message, |ui| {
        if Button::new(&label).small().clicked(ui) {
            let ids = Vec::from_iter(troubled.iter().map(|broker| broker.id));
            console.run_on_sandbox(Task::default(), move |control| {
                let start = |id: i32| {
                    send_request(control, ControlRequest::SetBrokerState { id, state: BrokerState::Up })
                };
                ids.into_iter().try_for_each(start).map(|()| "Every broker is up".to_owned())
            });
        }
        if console.page.section != BROKERS && Button::new("Show brokers").small().clicked(ui) {
            scene.go(Page::of(BROKERS));
        }
    });
}
