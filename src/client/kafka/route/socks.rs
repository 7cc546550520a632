//! The client's side of SOCKS5 (RFC 1928), with the password login of RFC 1929.

use std::io::{self, Read, Write};
use std::net::IpAddr;

use secrecy::zeroize::Zeroizing;

use crate::client::connection::Address;

const VERSION: u8 = 5;
const NO_LOGIN: u8 = 0;
const PASSWORD_LOGIN: u8 = 2;
const PASSWORD_LOGIN_VERSION: u8 = 1;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

#[derive(Debug, thiserror::Error)]
pub enum SocksError {
    #[error("it does not answer as a SOCKS5 proxy")]
    NotSocks,
    #[error("it offers no kind of login that Hubdeck supports")]
    NoCommonLogin,
    #[error("it rejected the login")]
    LoginRejected,
    #[error("SOCKS5 allows at most 255 bytes in a name or a password")]
    TooLong,
    #[error("{0}")]
    Refused(&'static str),
    #[error("no answer in time")]
    TimedOut,
    #[error("the connection was closed")]
    Closed,
}

impl From<io::Error> for SocksError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => Self::TimedOut,
            _ => Self::Closed,
        }
    }
}

fn read<const N: usize>(stream: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

fn put_text(message: &mut Vec<u8>, text: &str) -> Result<(), SocksError> {
    message.push(text.len().try_into().map_err(|_| SocksError::TooLong)?);
    message.extend(text.as_bytes());
    Ok(())
}

/// `login` is a user name and its password.
pub fn greet(stream: &mut (impl Read + Write), login: Option<(&str, &str)>) -> Result<(), SocksError> {
    let greeting: &[u8] =
        if login.is_some() { &[VERSION, 2, NO_LOGIN, PASSWORD_LOGIN] } else { &[VERSION, 1, NO_LOGIN] };
    stream.write_all(greeting)?;
    match (read(stream)?, login) {
        ([VERSION, NO_LOGIN], _) => Ok(()),
        ([VERSION, PASSWORD_LOGIN], Some((user, password))) => {
            let mut message = Zeroizing::new(vec![PASSWORD_LOGIN_VERSION]);
            put_text(&mut message, user)?;
            put_text(&mut message, password)?;
            stream.write_all(&message)?;
            match read(stream)? {
                [_, 0] => Ok(()),
                _ => Err(SocksError::LoginRejected),
            }
        }
        ([VERSION, _], _) => Err(SocksError::NoCommonLogin),
        _ => Err(SocksError::NotSocks),
    }
}

/// Afterwards the stream leads to `address`. A name is passed on as it is, for the proxy to resolve.
pub fn request_connection(stream: &mut (impl Read + Write), address: &Address) -> Result<(), SocksError> {
    let mut request = vec![VERSION, CONNECT, 0];
    match address.host.parse() {
        Ok(IpAddr::V4(ip)) => request.extend([IPV4].into_iter().chain(ip.octets())),
        Ok(IpAddr::V6(ip)) => request.extend([IPV6].into_iter().chain(ip.octets())),
        Err(_) => {
            request.push(NAME);
            put_text(&mut request, &address.host)?;
        }
    }
    request.extend(address.port.to_be_bytes());
    stream.write_all(&request)?;
    read_proxy_reply(stream)
}

/// Reads exactly the reply, since the next byte is the server's.
pub fn read_proxy_reply(stream: &mut impl Read) -> Result<(), SocksError> {
    let host_bytes = match read(stream)? {
        [VERSION, 0, _, IPV4] => 4,
        [VERSION, 0, _, IPV6] => 16,
        [VERSION, 0, _, NAME] => usize::from(read::<1>(stream)?[0]),
        [VERSION, code @ 1..=u8::MAX, ..] => {
            return Err(SocksError::Refused(match code {
                2 => "the proxy's rules do not allow it",
                3 => "the network is unreachable",
                4 => "the host was not found or is unreachable",
                5 => "nothing is listening on that port",
                6 => "no answer in time",
                _ => "the proxy could not connect",
            }));
        }
        _ => return Err(SocksError::NotSocks),
    };
    Ok(stream.read_exact(&mut vec![0; host_bytes + size_of::<u16>()])?)
}

#[test]
fn a_reply_is_read_to_its_end_and_no_further() {
    let bound_addresses: [&[u8]; 3] = [&[IPV4, 1, 2, 3, 4], &[NAME, 1, b'a'], &[IPV6; 17]];
    for bound in bound_addresses {
        let bytes = [&[VERSION, 0, 0], bound, &[0, 80], b"next"].concat();
        let mut rest = &bytes[..];
        read_proxy_reply(&mut rest).unwrap();
        assert_eq!(rest, b"next");
    }
    assert!(matches!(read_proxy_reply(&mut &b"HTTP/1.1 400"[..]), Err(SocksError::NotSocks)));
}
