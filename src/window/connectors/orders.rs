//! The questions before a connector is paused, resumed, stopped, restarted or deleted, or its offsets are reset.

use crate::client::connectors::{Connector, ConnectorOrder, Order, ResetConnectorOffsets};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::common::files::Home;
use crate::common::units::capitalized;
use crate::window::console::{Action, Console};
use crate::window::page::{ChangeForm, PlannedDialog};
use crate::window::widgets::Icon;

#[derive(Clone, PartialEq)]
struct OrderForm {
    connect: String,
    name: String,
    order: Order,
}

impl ChangeForm for OrderForm {
    type Change = ConnectorOrder;

    fn labels(&self, _: &str) -> (String, String) {
        let verb = capitalized(self.order.verb());
        (format!("{verb} {}", self.name), format!("{verb} the connector"))
    }

    fn is_dangerous(&self) -> bool {
        self.order == Order::Delete
    }

    fn plan(&self, _: &Home, cluster: &Cluster) -> Result<ConnectorOrder, ClusterError> {
        ConnectorOrder::plan(cluster.connect_client(Some(&self.connect))?, self.name.clone(), self.order)
    }
}

#[derive(Clone, PartialEq)]
struct ResetForm {
    connect: String,
    name: String,
}

impl ChangeForm for ResetForm {
    type Change = ResetConnectorOffsets;

    fn labels(&self, _: &str) -> (String, String) {
        (format!("Reset the offsets of {}", self.name), "Reset the offsets".to_owned())
    }

    fn is_dangerous(&self) -> bool {
        true
    }

    fn plan(&self, _: &Home, cluster: &Cluster) -> Result<ResetConnectorOffsets, ClusterError> {
        ResetConnectorOffsets::plan(cluster.connect_client(Some(&self.connect))?, self.name.clone(), None)
    }
}

pub fn order_action(console: &Console, connect: &str, connector: &Connector, order: Order) -> Action {
    let (label, icon) = match order {
        Order::Pause => ("Pause…", Icon::Pause),
        Order::Resume => ("Resume…", Icon::Play),
        Order::Stop => ("Stop…", Icon::Square),
        Order::RestartFailed => ("Restart what failed…", Icon::RotateCw),
        Order::RestartAll => ("Restart everything…", Icon::RotateCw),
        Order::Delete => ("Delete connector…", Icon::Trash2),
    };
    let form = OrderForm { connect: connect.to_owned(), name: connector.name.clone(), order };
    let action = Action::new(label, icon, move |scene| scene.open(PlannedDialog::new(form.clone())))
        .disabled_reason(console.read_only_reason());
    if order == Order::Delete { action.destructive() } else { action }
}

/// Those that make sense in the connector's state.
pub fn order_actions(console: &Console, connect: &str, connector: &Connector) -> Vec<Action> {
    let state = connector.instance.state.as_str();
    let is_halted = ["PAUSED", "STOPPED"].contains(&state);
    let orders = [
        (Order::RestartFailed, connector.failed().next().is_some()),
        (Order::Pause, !is_halted),
        (Order::Resume, is_halted),
        (Order::Stop, state != "STOPPED"),
        (Order::RestartAll, state != "STOPPED"),
        (Order::Delete, true),
    ];
    let form = ResetForm { connect: connect.to_owned(), name: connector.name.clone() };
    let reset = Action::new("Reset offsets…", Icon::Rewind, move |scene| {
        scene.open(PlannedDialog::new(form.clone()))
    });
    let reset = reset.destructive().disabled_reason(
        console.read_only_reason().or((state != "STOPPED").then_some("Stop the connector first")),
    );
    let offered = orders
        .into_iter()
        .filter(|(_, is_offered)| *is_offered)
        .map(|(order, _)| order_action(console, connect, connector, order));
    [reset].into_iter().chain(offered).collect()
}
