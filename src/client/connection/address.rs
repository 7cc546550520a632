//! Broker addresses, as people paste them.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use crate::common::configs::is_host_name;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(formatter, "[{}]:{}", self.host, self.port)
        } else {
            write!(formatter, "{}:{}", self.host, self.port)
        }
    }
}

pub fn is_loopback_host(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

pub fn is_loopback_url(url: &str) -> bool {
    let uri = url.parse::<ureq::http::Uri>().unwrap_or_default();
    is_loopback_host(uri.host().unwrap_or_default().trim_matches(['[', ']']))
}

/// Parses a list of `host:port`. Quotes, a leading scheme and any usual separator are accepted.
pub fn parse_addresses(text: &str) -> Result<Vec<Address>, String> {
    // The text is saved and shown, so it must not be echoed if it holds a login.
    if text.contains('@') {
        return Err("Give only host:port here; the user name and password have their own fields".to_owned());
    }
    let items = text.split(|letter: char| letter.is_whitespace() || ",;\"'".contains(letter));
    let addresses: Vec<Address> =
        items.filter(|item| !item.is_empty()).map(parse_address).collect::<Result<_, _>>()?;
    if addresses.is_empty() {
        return Err("Give at least one broker, as host:port".to_owned());
    }
    Ok(addresses)
}

fn parse_address(item: &str) -> Result<Address, String> {
    let bare = item.split_once("://").map_or(item, |(_, rest)| rest).trim_end_matches('/');
    let (host, port) =
        bare.rsplit_once(':').ok_or_else(|| format!("{item} has no port; write it like {bare}:9092"))?;
    let port = port
        .parse()
        .ok()
        .filter(|port| *port > 0)
        .ok_or_else(|| format!("The port of {item} must be 1 to 65535"))?;
    let in_brackets = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));

    match in_brackets {
        Some(ip) if ip.parse::<Ipv6Addr>().is_ok() => Ok(Address { host: ip.to_owned(), port }),
        None if is_host_name(host) => Ok(Address { host: host.to_owned(), port }),
        _ => Err(format!("{item} is not host:port; an IPv6 address goes in brackets, like [::1]:9092")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_lists_are_tidied() {
        let parsed = parse_addresses(" \"SASL_SSL://a.test:9093/\",\n b-2.test:1; [::1]:9092 ").unwrap();
        let printed: Vec<String> = parsed.iter().map(Address::to_string).collect();
        assert_eq!(printed, ["a.test:9093", "b-2.test:1", "[::1]:9092"]);
    }

    #[test]
    fn each_mistake_is_named_and_a_password_is_never_echoed() {
        let cases = [
            ("", "at least one"),
            ("a.test", "a.test:9092"),
            ("a:0", "65535"),
            ("::1:9092", "brackets"),
            (":1", "host:port"),
        ];
        for (text, hint) in cases {
            assert!(parse_addresses(text).unwrap_err().contains(hint), "{text}");
        }
        assert!(!parse_addresses("alice:hunter2@a.test:9092").unwrap_err().contains("hunter2"));
    }
}
