//! Time-outs and a SOCKS5 proxy. A file never sets a jump host, because that would start a program.

use super::Imported;
use super::names::Setting;
use crate::client::connection::{SocksProxy, Timeouts, Tunnel};

pub const CONNECT_TIMEOUT: &str = "socket.connection.setup.timeout.ms";
pub const REQUEST_TIMEOUT: &str = "request.timeout.ms";

/// Takes the settings that it understands off the list of those that were not imported.
pub fn read(imported: &mut Imported, settings: &[Setting]) -> Result<(), String> {
    let named = |name: &'static str| settings.iter().filter(move |setting| setting.bare_name() == name);
    let (mut taken, defaults) = (Vec::new(), Timeouts::default());
    let timeouts = &mut imported.connection.timeouts;
    for (name, longest, default) in [
        (CONNECT_TIMEOUT, &mut timeouts.connect_ms, defaults.connect()),
        (REQUEST_TIMEOUT, &mut timeouts.request_ms, defaults.request()),
    ] {
        // An application's short time-out would make listing a large cluster fail.
        for setting in named(name) {
            if let Some(ms) =
                Timeouts::parse(&setting.value).ok().filter(|ms| u128::from(*ms) > default.as_millis())
            {
                *longest = Some(ms).max(*longest);
                taken.push(setting);
            }
        }
    }
    if let Some(host) = named("socksproxyhost").rfind(|host| !host.value.is_empty()) {
        if imported.connection.uses_own_credential() {
            return Err(host.locate(
                "A file may not send your own login through a proxy. Remove this line, and give the proxy in the form or with --socks",
            ));
        }
        let port = named("socksproxyport").next_back();
        let address = port.map_or(host.value.clone(), |port| format!("{}:{}", host.value, port.value));
        let tunnel = Tunnel::Socks(SocksProxy::parse(&address).map_err(|problem| host.locate(&problem))?);
        imported.notes.push(format!("The settings send all connections through {tunnel}"));
        imported.connection.tunnel = Some(tunnel);
        taken.extend([host].into_iter().chain(port));
    }
    let is_taken = |label: &str| {
        taken.iter().any(|setting| label == setting.label() || label == format!("line {}", setting.line))
    };
    imported.dropped.retain(|label| !is_taken(label));
    Ok(())
}
