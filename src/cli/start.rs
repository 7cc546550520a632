//! The options that `hubdeck` and `hubdeck serve` share.

use std::net::IpAddr;

use crate::configs::Plan;
use crate::control::SandboxSettings;
use crate::home::Home;
use crate::sandbox::SandboxOptions;

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct StartArgs {
    /// The plain Kafka port; 0 picks a free one [default: 9092]
    #[arg(long)]
    port: Option<u16>,
    /// The default space's plan, which is remembered: message-hub (at first) or open
    #[arg(long, value_parser = parse_plan)]
    plan: Option<Plan>,
    /// Set a static broker config; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_setting)]
    configs: Vec<(String, String)>,
    /// Keep the data in a temporary folder, and remove it on exit
    #[arg(long)]
    pub(super) ephemeral: bool,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    bind: Option<IpAddr>,
    /// The host name that clients are told to connect to
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,
    /// Allow a listener without login on an address other than loopback
    #[arg(long)]
    allow_open_access: bool,
}

impl StartArgs {
    /// `base` with what was given on the command line laid over it. An ephemeral sandbox
    /// takes nothing from what is remembered, so that it is the same on every machine.
    pub fn over(&self, mut base: SandboxOptions, home: &Home) -> SandboxOptions {
        if self.ephemeral {
            base.settings = SandboxSettings::default();
        }
        base.data_dir = (!self.ephemeral).then(|| home.data_dir.clone());
        base.ephemeral_run_dir = Some(home.ephemeral_run_dir());
        base.plan = self.plan;
        let settings = &mut base.settings;
        settings.port = self.port.unwrap_or(settings.port);
        settings.bind = self.bind.unwrap_or(settings.bind);
        settings.advertise = self.advertise.clone().or(settings.advertise.take());
        settings.allow_open_access |= self.allow_open_access;
        settings.configs.extend(self.configs.iter().cloned());
        base
    }
}

fn parse_plan(text: &str) -> Result<Plan, String> {
    let mut plans = [Plan::MessageHub, Plan::Open].into_iter();
    plans.find(|plan| plan.to_string() == text).ok_or_else(|| "the plans are message-hub and open".to_owned())
}

fn parse_setting(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE, such as num.partitions=4")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}
