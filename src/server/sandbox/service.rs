//! The running sandbox as `control` sees it.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::watch;

use super::case::Cases;
use super::ports::Ports;
use crate::common::control::{
    Addresses, BrokerStatus, ConsoleLogin, Control, ControlError, ControlRequest, Loss, SandboxSettings,
    Status, topics_file,
};
use crate::server::broker::{Broker, Refusal};
use crate::server::gateway::Gateway;

pub struct Service {
    pub broker: Arc<Broker>,
    pub gateway: Arc<Gateway>,
    pub addresses: Addresses,
    pub console: ConsoleLogin,
    /// As they were at the start.
    pub brokers: Vec<BrokerStatus>,
    pub ports: Ports,
    pub settings: SandboxSettings,
    pub notices: Vec<String>,
    pub is_temporary: bool,
    /// Of the case that it was started with.
    pub case_space: Option<String>,
    pub stop_requested: watch::Sender<bool>,
}

impl Control for Service {
    fn status(&self) -> Result<Status, ControlError> {
        let (broker, spaces) = (&self.broker, self.broker.space_statuses());
        Ok(Status {
            addresses: self.addresses.clone(),
            console: self.console.clone(),
            settings: self.settings.clone(),
            notices: [self.notices.clone(), broker.files().notices()].concat(),
            cluster_id: broker.cluster_id.clone(),
            process_id: std::process::id(),
            brokers: Vec::from_iter(self.brokers.iter().map(|at_start| BrokerStatus {
                state: broker.nodes.state(at_start.id),
                rack: broker.nodes.rack(at_start.id).map(str::to_owned),
                ..at_start.clone()
            })),
            dormant_keys: broker.keys.outside(&Vec::from_iter(spaces.iter().map(|space| space.id))),
            spaces,
            clients: broker.clients.list(),
            faults: broker.faults.list(broker.now_ms()),
            snapshots: broker.snapshots(),
            generation: broker.generation_number(),
            changes: broker.activity.changes(),
            bytes_in: broker.activity.bytes_in(),
        })
    }

    fn call(&self, request: ControlRequest) -> Result<Value, ControlError> {
        self.handle(request).map_err(|refusal| ControlError::Refused(refusal.message))
    }
}

impl Service {
    fn handle(&self, request: ControlRequest) -> Result<Value, Refusal> {
        let broker = &self.broker;
        match request {
            ControlRequest::Stop => self.stop_requested.send_modify(|is_requested| *is_requested = true),
            ControlRequest::SetBrokerState { id, state } => self.ports.set_state(broker, id, state)?,
            ControlRequest::CreateSpace { name, plan } => broker.create_space(&name, plan)?,
            ControlRequest::SetPlan { space, plan } => {
                broker.admin(&*broker.named_space(&space)?).set_plan(plan)?
            }
            ControlRequest::DeleteSpace { name } => broker.delete_space(&*broker.named_space(&name)?)?,
            ControlRequest::CreateKey { space, name } => {
                return Ok(json!(broker.create_key(&*broker.named_space(&space)?, &name)?));
            }
            ControlRequest::RevokeKey { user } => broker.revoke_key(&user)?,
            ControlRequest::RestartRest { space } => {
                space.as_deref().map(|name| broker.named_space(name)).transpose()?;
                self.gateway.restart_rest(space.as_deref());
            }
            ControlRequest::CheckTopicsFile { path } => {
                let check = |seeds: Vec<_>| {
                    broker
                        .check_seeds(&broker.anonymous().space, &seeds)
                        .map_err(|line_error| topics_file::describe(&path, line_error))
                };
                topics_file::read(&path).and_then(check).map_err(Refusal::invalid_request)?;
            }
            ControlRequest::SaveSnapshot { name, replace } => broker.save_snapshot(&name, replace)?,
            ControlRequest::RestoreSnapshot { name } => broker.restore_snapshot(&name)?,
            ControlRequest::DeleteSnapshot { name } => broker.delete_snapshot(&name)?,
            ControlRequest::FastForward { space, ms, is_preview } => {
                return Ok(json!(self.fast_forward(space.as_deref(), ms, is_preview)?));
            }
            ControlRequest::AddFault { fault } => {
                fault.space.as_deref().map(|name| broker.named_space(name)).transpose()?;
                return Ok(json!(broker.faults.add(fault, broker.now_ms())?));
            }
            ControlRequest::ClearFaults { id } => broker.faults.clear(id, broker.now_ms())?,
            ControlRequest::ArmFault { id } => broker.faults.arm(id, broker.now_ms())?,
            ControlRequest::OpenCase { path } => {
                let cases = Cases { broker, gateway: &self.gateway, is_temporary: self.is_temporary };
                return Ok(json!(cases.open(&path, false)?));
            }
            ControlRequest::Usage => return Ok(json!(broker.usage())),
            ControlRequest::ForgetUsage => broker.ledger.forget(),
            ControlRequest::Traffic { after } => return Ok(json!(broker.read_traffic(after))),
        }
        Ok(Value::Null)
    }

    fn fast_forward(&self, space: Option<&str>, ms: i64, is_preview: bool) -> Result<Vec<Loss>, Refusal> {
        let spaces = match space {
            Some(name) => vec![self.broker.named_space(name)?],
            None => self.broker.spaces(),
        };
        let losses = spaces.iter().map(|space| self.broker.fast_forward(space, ms, is_preview));
        Ok(losses.collect::<Result<Vec<_>, _>>()?.concat())
    }
}
