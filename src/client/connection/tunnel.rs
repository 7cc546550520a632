//! The jump host or proxy through which a cluster is reached.

use std::fmt;
use std::net::Ipv6Addr;

use serde::{Deserialize, Serialize};

use super::address::{Address, parse_addresses};
use crate::common::configs::is_host_name;

const SOCKS_PORT_DEFAULT: u16 = 1080;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tunnel {
    Ssh(JumpHost),
    Socks(SocksProxy),
}

impl Tunnel {
    /// The host alone, as the user would type it.
    pub fn host(&self) -> String {
        match self {
            Self::Ssh(jump_host) => jump_host.to_string(),
            Self::Socks(proxy) => proxy.address.to_string(),
        }
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if matches!(self, Self::Ssh(_)) { "ssh" } else { "socks5" }, self.host())
    }

    pub fn needs_password(&self) -> bool {
        matches!(self, Self::Socks(proxy) if !proxy.username.is_empty())
    }
}

impl fmt::Display for Tunnel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if matches!(self, Self::Ssh(_)) { "jump host" } else { "proxy" };
        write!(formatter, "the {kind} {}", self.host())
    }
}

/// Only [`Self::parse`] makes one, also from a settings file. So no part can be an option of ssh, or mean
/// anything to the shell that runs a `ProxyCommand`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct JumpHost {
    user: Option<String>,
    host: String,
    port: Option<u16>,
}

impl JumpHost {
    /// Reads `[user@]host[:port]`. The message never repeats the text, which could hold a password.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let text = ["ssh://", "ssh "].iter().find_map(|start| text.strip_prefix(start)).unwrap_or(text);
        let text = text.trim().trim_end_matches('/');
        if text.is_empty() {
            return Err("Give the jump host, such as user@bastion.example.com".to_owned());
        }
        let (user, rest) = text.rsplit_once('@').map_or((None, text), |(user, rest)| (Some(user), rest));
        let (host, port) = match rest.rsplit_once(':') {
            Some((host, port)) if !rest.ends_with(']') && rest.parse::<Ipv6Addr>().is_err() => {
                (host, Some(port))
            }
            _ => (rest, None),
        };
        let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        let is_name = |name: &str| is_host_name(name) && !name.starts_with('-');
        let is_host = is_name(host) || host.parse::<Ipv6Addr>().is_ok();
        if !is_host || !user.is_none_or(|user| user.split(['@', '+']).all(is_name)) {
            return Err("Write the jump host as host, user@host or user@host:port. Keys and other options go in your ssh config".to_owned());
        }
        let port = port.map(|port| port.parse().ok().filter(|port| *port > 0));
        let port = port.map(|port| port.ok_or("The jump host's port must be 1 to 65535")).transpose()?;
        Ok(Self { user: user.map(str::to_owned), host: host.to_owned(), port })
    }

    /// The last arguments of `ssh`.
    pub fn arguments(&self) -> Vec<String> {
        let port = self.port.map(|port| ["-p".to_owned(), port.to_string()]);
        let user = self.user.clone().map(|user| ["-l".to_owned(), user]);
        port.into_iter().chain(user).flatten().chain(["--".to_owned(), self.host.clone()]).collect()
    }
}

impl fmt::Display for JumpHost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(user) = &self.user {
            write!(formatter, "{user}@")?;
        }
        match self.port {
            Some(port) => Address { host: self.host.clone(), port }.fmt(formatter),
            None => formatter.write_str(&self.host),
        }
    }
}

impl TryFrom<String> for JumpHost {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl From<JumpHost> for String {
    fn from(jump_host: JumpHost) -> Self {
        jump_host.to_string()
    }
}

/// The password is [`super::Secret::ProxyPassword`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SocksProxy {
    pub address: Address,
    /// Empty if the proxy needs no login.
    #[serde(default)]
    pub username: String,
}

impl SocksProxy {
    /// Reads `[user@]host[:port]`. The message never repeats the text, which could hold a password.
    pub fn parse(text: &str) -> Result<Self, String> {
        let rest = match text.trim().split_once("://") {
            Some((scheme, rest)) if ["socks", "socks5", "socks5h"].contains(&&*scheme.to_lowercase()) => rest,
            Some(_) => return Err("Only SOCKS5 proxies are supported. Write it as host:port".to_owned()),
            None => text.trim(),
        };
        let (username, host) = rest.trim_end_matches('/').rsplit_once('@').unwrap_or(("", rest));
        if username.contains(':') {
            return Err("Leave the password out of the proxy's address".to_owned());
        }
        let with_port = format!("{}:{SOCKS_PORT_DEFAULT}", host.trim_end_matches('/'));
        match parse_addresses(host).or_else(|_| parse_addresses(&with_port)).as_deref() {
            Ok([address]) => Ok(Self { address: address.clone(), username: username.to_owned() }),
            _ => Err("Give the proxy as host:port, such as localhost:1080".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_host_is_read_as_people_write_it() {
        let cases = [
            ("bastion", "-- bastion"),
            (" ssh ec2-user@10.0.0.1 ", "-l ec2-user -- 10.0.0.1"),
            ("ssh://ann@corp.test@gate.test:2222/", "-p 2222 -l ann@corp.test -- gate.test"),
            ("[::1]:22", "-p 22 -- ::1"),
            ("ann@fe80::1", "-l ann -- fe80::1"),
        ];
        for (text, arguments) in cases {
            let jump_host = JumpHost::parse(text).unwrap();
            assert_eq!(jump_host.arguments().join(" "), arguments);
            assert_eq!(JumpHost::parse(&jump_host.to_string()), Ok(jump_host));
        }
    }

    #[test]
    fn no_part_of_a_jump_host_can_be_an_option_or_shell_syntax() {
        let texts =
            ["-v", "ssh -v", "ann@-v", "-v@host", "host -v", "a;b", "$(a)@host", "a`b`", "%h", "a\nb"];
        for text in texts.into_iter().chain(["", "@host", "host:0", "host:-1", "ann:hunter2@host"]) {
            assert!(!JumpHost::parse(text).unwrap_err().contains("hunter2"), "{text}");
            assert!(serde_json::from_value::<Tunnel>(serde_json::json!({"ssh": text})).is_err(), "{text}");
        }
    }

    #[test]
    fn a_proxy_is_read_as_people_write_it() {
        let read =
            |text| SocksProxy::parse(text).map(|proxy| format!("{} {}", proxy.username, proxy.address));
        assert_eq!(read("proxy.test").unwrap(), " proxy.test:1080");
        assert_eq!(read("socks5h://ann@[::1]:9/").unwrap(), "ann [::1]:9");
        for text in ["", "http://proxy.test:3128", "a:1,b:2", "a:0", "ann:hunter2@proxy.test:1080"] {
            assert!(!read(text).unwrap_err().contains("hunter2"), "{text}");
        }
    }
}
