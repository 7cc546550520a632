//! Stands in front of a sandbox as a broker that asks for a PLAIN login, and counts the attempts.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

const METADATA: i16 = 3;
const SASL_HANDSHAKE: i16 = 17;
const API_VERSIONS: i16 = 18;
const SASL_AUTHENTICATE: i16 = 36;

pub struct LoginBroker {
    /// Three addresses, of which the first is advertised.
    pub addresses: Vec<SocketAddr>,
    state: Arc<State>,
}

struct State {
    sandbox: SocketAddr,
    advertised: SocketAddr,
    api_versions: RangeInclusive<u8>,
    password: Mutex<String>,
    accepted: AtomicUsize,
    rejected: AtomicUsize,
    has_ended: AtomicBool,
}

impl LoginBroker {
    /// It offers only these versions of the ApiVersions request.
    pub fn start(sandbox: &str, password: &str, api_versions: RangeInclusive<u8>) -> Self {
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let addresses = Vec::from_iter(listeners.iter().map(|listener| listener.local_addr().unwrap()));
        let state = Arc::new(State {
            sandbox: sandbox.parse().unwrap(),
            advertised: addresses[0],
            api_versions,
            password: Mutex::new(password.to_owned()),
            accepted: AtomicUsize::new(0),
            rejected: AtomicUsize::new(0),
            has_ended: AtomicBool::new(false),
        });
        for listener in listeners {
            let state = state.clone();
            std::thread::spawn(move || {
                let clients = listener.incoming().flatten();
                for client in clients.take_while(|_| !state.has_ended.load(Ordering::SeqCst)) {
                    let state = state.clone();
                    std::thread::spawn(move || state.serve(client));
                }
            });
        }
        Self { addresses, state }
    }

    pub fn bootstrap(&self) -> String {
        Vec::from_iter(self.addresses.iter().map(ToString::to_string)).join(",")
    }

    pub fn set_password(&self, password: &str) {
        *self.state.password.lock().unwrap() = password.to_owned();
    }

    pub fn accepted(&self) -> usize {
        self.state.accepted.load(Ordering::SeqCst)
    }

    pub fn rejected(&self) -> usize {
        self.state.rejected.load(Ordering::SeqCst)
    }
}

impl Drop for LoginBroker {
    fn drop(&mut self) {
        self.state.has_ended.store(true, Ordering::SeqCst);
        for address in &self.addresses {
            let _ = TcpStream::connect(address);
        }
    }
}

fn read_frame(socket: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut size = [0; 4];
    socket.read_exact(&mut size)?;
    let mut frame = vec![0; u32::from_be_bytes(size) as usize];
    socket.read_exact(&mut frame).map(|()| frame)
}

fn write_frame(socket: &mut TcpStream, frame: &[u8]) -> io::Result<()> {
    socket.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}

fn replace(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    if let Some(at) = find(bytes, old) {
        bytes[at..at + new.len()].copy_from_slice(new);
    }
}

impl State {
    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let mut sandbox = TcpStream::connect(self.sandbox)?;
        let offered = [0, 18, 0, *self.api_versions.start(), 0, *self.api_versions.end()];
        let on_the_wire =
            |address: SocketAddr| [&b"127.0.0.1\0\0"[..], &address.port().to_be_bytes()].concat();
        loop {
            let request = read_frame(&mut client)?;
            let (key, version, id) =
                (i16::from_be_bytes([request[0], request[1]]), request[3], &request[4..8]);
            let response = match key {
                API_VERSIONS if !self.api_versions.contains(&version) => {
                    [id, &[0, 35, 0, 0, 0, 1], &offered].concat()
                }
                SASL_HANDSHAKE => [id, &[0, 0, 0, 0, 0, 1, 0, 5], b"PLAIN"].concat(),
                SASL_AUTHENTICATE => self.authenticate(&request, version),
                _ => {
                    write_frame(&mut sandbox, &request)?;
                    let mut response = read_frame(&mut sandbox)?;
                    match key {
                        API_VERSIONS => replace(&mut response, &[0, 18, 0, 0, 0, 4], &offered),
                        METADATA => {
                            replace(&mut response, &on_the_wire(self.sandbox), &on_the_wire(self.advertised))
                        }
                        _ => {}
                    }
                    response
                }
            };
            write_frame(&mut client, &response)?;
        }
    }

    fn authenticate(&self, request: &[u8], version: u8) -> Vec<u8> {
        let is_right = find(request, format!("\0{}", self.password.lock().unwrap()).as_bytes()).is_some();
        let (count, code) = if is_right { (&self.accepted, [0, 0]) } else { (&self.rejected, [0, 58]) };
        count.fetch_add(1, Ordering::SeqCst);
        let (id, lifetime) = (&request[4..8], [0; 8]);
        match version {
            0 => [id, &code, &[255, 255, 0, 0, 0, 0]].concat(),
            1 => [id, &code, &[255, 255, 0, 0, 0, 0], &lifetime].concat(),
            _ => [id, &[0], &code, &[0, 1], &lifetime, &[0]].concat(),
        }
    }
}
