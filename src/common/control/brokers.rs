//! The sandbox's simulated brokers, and their rolling restart.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Control, ControlError, ControlRequest, SpaceId};

/// How long a rolling restart leaves each broker stopped, and how long it waits after starting the broker again.
pub const ROLL_PAUSE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BrokerState {
    Up,
    /// Its ports are closed, and other brokers have taken over its partitions and groups.
    Stopped,
    /// It keeps its connections and answers nothing. The cluster notices after `broker.session.timeout.ms`.
    Hung,
    /// It answers, but is out of sync on every partition that it does not lead.
    Lagging,
}

impl BrokerState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Up => "up",
            Self::Stopped => "stopped",
            Self::Hung => "hung",
            Self::Lagging => "lagging",
        }
    }

    /// What to tell the user who has put a broker into this state.
    pub fn report(self, id: i32) -> String {
        match self {
            Self::Up => format!("Broker {id} is up"),
            Self::Stopped => format!("Stopped broker {id}"),
            Self::Hung => format!("Broker {id} hangs, and answers no client until you start it again"),
            Self::Lagging => {
                format!("Broker {id} has fallen behind, and stays out of sync until you start it again")
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BrokerStatus {
    pub id: i32,
    pub state: BrokerState,
    /// `host:port` of the plain listener.
    pub address: String,
    pub sasl_address: Option<String>,
    pub rack: Option<String>,
}

impl BrokerStatus {
    /// Only the default space can be reached without a login.
    pub fn address_in(&self, space: SpaceId) -> &str {
        self.sasl_address.as_ref().filter(|_| space != SpaceId::DEFAULT).unwrap_or(&self.address)
    }
}

impl dyn Control {
    /// Stops and starts each broker of the space in turn. `after_step` waits, and ends the restart by returning
    /// false. A broker that was stopped is then still started again.
    pub fn roll_brokers(
        &self,
        space: &str,
        mut after_step: impl FnMut(i32, BrokerState) -> bool,
    ) -> Result<(), ControlError> {
        let status = self.status()?;
        let brokers = status.brokers_of(status.named_space(space).map_err(ControlError::Refused)?);
        if let Some(BrokerStatus { id, state, .. }) =
            brokers.iter().find(|broker| broker.state != BrokerState::Up)
        {
            return Err(ControlError::Refused(format!(
                "Broker {id} is {}. Start it first, since a rolling restart needs every other broker in sync.",
                state.name()
            )));
        }
        for &BrokerStatus { id, .. } in brokers {
            self.execute(ControlRequest::SetBrokerState { id, state: BrokerState::Stopped })?;
            let goes_on = after_step(id, BrokerState::Stopped);
            self.execute(ControlRequest::SetBrokerState { id, state: BrokerState::Up })?;
            if !(after_step(id, BrokerState::Up) && goes_on) {
                break;
            }
        }
        Ok(())
    }
}
