//! The running sandbox as `control` sees it.

use std::sync::Arc;

use tokio::sync::watch;

use crate::broker::Broker;
use crate::configs::Plan;
use crate::control::{Addresses, Control, ControlError, SandboxSettings, SpaceStatus, Status};

pub struct Service {
    pub broker: Arc<Broker>,
    pub addresses: Addresses,
    pub local_bootstrap: String,
    pub settings: SandboxSettings,
    pub stop_requested: watch::Sender<bool>,
}

impl Control for Service {
    fn status(&self) -> Result<Status, ControlError> {
        let spaces = self.broker.spaces();
        Ok(Status {
            addresses: self.addresses.clone(),
            local_bootstrap: self.local_bootstrap.clone(),
            settings: self.settings.clone(),
            cluster_id: self.broker.cluster_id.clone(),
            process_id: std::process::id(),
            spaces: spaces
                .iter()
                .map(|space| SpaceStatus { name: space.name.clone(), plan: space.rules() })
                .collect(),
            clients: self.broker.clients.list(),
            changes: self.broker.activity.changes(),
            bytes_in: self.broker.activity.bytes_in(),
        })
    }

    fn set_plan(&self, space: &str, plan: Plan) -> Result<(), ControlError> {
        let missing = || ControlError::Refused(format!("there is no space named {space}"));
        let space = self.broker.space(space).ok_or_else(missing)?;
        self.broker.admin(&space).set_plan(plan).map_err(|refusal| ControlError::Refused(refusal.message))
    }

    fn stop(&self) -> Result<(), ControlError> {
        self.stop_requested.send_replace(true);
        Ok(())
    }
}
