//! The part of the connection form that has the tunnel and the time-outs.

use super::Connection;
use super::form::ConnectionForm;
use super::secrets::Secret;
use super::timeouts::Timeouts;
use super::tunnel::{JumpHost, SocksProxy, Tunnel};
use crate::common::units::format_duration;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum RouteChoice {
    #[default]
    Direct,
    Ssh,
    Socks,
}

#[derive(Clone, Default, PartialEq)]
pub struct NetworkForm {
    pub route: RouteChoice,
    pub jump_host: String,
    pub proxy: String,
    pub proxy_user: String,
    pub connect_timeout: String,
    pub request_timeout: String,
}

impl NetworkForm {
    pub(super) fn of(connection: &Connection) -> Self {
        let text = |ms: Option<u32>| ms.map(|ms| format_duration(ms.into())).unwrap_or_default();
        let direct = Self {
            connect_timeout: text(connection.timeouts.connect_ms),
            request_timeout: text(connection.timeouts.request_ms),
            ..Self::default()
        };
        match &connection.tunnel {
            None => direct,
            Some(Tunnel::Ssh(host)) => {
                Self { route: RouteChoice::Ssh, jump_host: host.to_string(), ..direct }
            }
            Some(Tunnel::Socks(SocksProxy { address, username })) => Self {
                route: RouteChoice::Socks,
                proxy: address.to_string(),
                proxy_user: username.clone(),
                ..direct
            },
        }
    }

    /// What the user has entered wins over a file, so that importing a file never bypasses the tunnel.
    pub(super) fn over(mut self, imported: Self) -> Self {
        if self.route == RouteChoice::Direct {
            (self.route, self.proxy, self.proxy_user) = (imported.route, imported.proxy, imported.proxy_user);
        }
        if self.connect_timeout.trim().is_empty() {
            self.connect_timeout = imported.connect_timeout;
        }
        if self.request_timeout.trim().is_empty() {
            self.request_timeout = imported.request_timeout;
        }
        self
    }

    pub fn checked_tunnel(&self) -> Result<Option<Tunnel>, String> {
        Ok(match self.route {
            RouteChoice::Direct => None,
            RouteChoice::Ssh => Some(Tunnel::Ssh(JumpHost::parse(&self.jump_host)?)),
            RouteChoice::Socks => {
                let mut proxy = SocksProxy::parse(&self.proxy)?;
                if !self.proxy_user.trim().is_empty() {
                    self.proxy_user.trim().clone_into(&mut proxy.username);
                }
                Some(Tunnel::Socks(proxy))
            }
        })
    }

    /// A blank field stands for the default.
    pub fn checked_timeout(text: &str) -> Result<Option<u32>, String> {
        Some(text).filter(|text| !text.trim().is_empty()).map(Timeouts::parse).transpose()
    }
}

impl ConnectionForm {
    pub fn checked_proxy_password(&self) -> Result<(), String> {
        match self.network.checked_tunnel() {
            Ok(Some(tunnel)) if tunnel.needs_password() && !self.has(&Secret::ProxyPassword) => {
                Err("The proxy's login needs a password".to_owned())
            }
            _ => Ok(()),
        }
    }

    pub fn checked_network(&self) -> Result<(Option<Tunnel>, Timeouts), String> {
        self.checked_proxy_password()?;
        let timeouts = Timeouts {
            connect_ms: NetworkForm::checked_timeout(&self.network.connect_timeout)?,
            request_ms: NetworkForm::checked_timeout(&self.network.request_timeout)?,
        };
        Ok((self.network.checked_tunnel()?, timeouts))
    }
}

#[test]
fn an_import_keeps_the_tunnel_its_password_and_the_production_mark() {
    let mut form = ConnectionForm::blank();
    (form.bootstrap, form.connection.is_production) = ("a.test:1".into(), true);
    (form.network.route, form.network.proxy) = (RouteChoice::Socks, "ann@proxy.test".into());
    assert!(form.request(&[]).err().unwrap().contains("needs a password"));
    form.secret_mut(Secret::ProxyPassword).push_str("hunter2");
    let saved = form.request(&[]).unwrap().connection;
    let text = "bootstrap.servers=b.test:1\nsocksProxyHost=other.test\nrequest.timeout.ms=30000";
    for mut form in [form, ConnectionForm::editing(&saved)] {
        form.apply_import(&super::import_text(text, None).unwrap().choose(None).unwrap());
        let connection = form.request(&[]).unwrap().connection;
        assert_eq!(
            (&connection.tunnel, &connection.secrets),
            (&saved.tunnel, &[Secret::ProxyPassword].into())
        );
        assert!(connection.is_production && connection.timeouts.request_ms == Some(30_000));
    }
}
