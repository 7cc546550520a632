//! A SOCKS5 proxy that alone knows the names under `far.test`, which all lead to loopback.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use openssl::ssl::SslAcceptor;

pub struct FarEnd {
    pub address: SocketAddr,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    password: Option<&'static str>,
    tls: Option<SslAcceptor>,
    names: Mutex<Vec<String>>,
    rejected: AtomicUsize,
}

impl FarEnd {
    pub fn start(password: Option<&'static str>) -> Self {
        Self::of(State { password, ..State::default() })
    }

    /// Makes the plain brokers behind it look as if they used TLS.
    pub fn with_tls(acceptor: SslAcceptor) -> Self {
        Self::of(State { tls: Some(acceptor), ..State::default() })
    }

    fn of(state: State) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let far_end = Self { address: listener.local_addr().unwrap(), state: Arc::new(state) };
        let state = Arc::downgrade(&far_end.state);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(state) = state.upgrade() else { return };
                std::thread::spawn(move || state.serve(client));
            }
        });
        far_end
    }

    /// The host names that it was asked for, sorted and each once.
    pub fn names(&self) -> Vec<String> {
        let mut names = self.state.names.lock().unwrap().clone();
        names.sort();
        names.dedup();
        names
    }

    pub fn rejected(&self) -> usize {
        self.state.rejected.load(Ordering::SeqCst)
    }
}

impl Drop for FarEnd {
    fn drop(&mut self) {
        self.state = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

fn read(stream: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

fn read_counted(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let count = read(stream, 1)?[0];
    read(stream, count.into())
}

fn pass_frame(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    let size = read(from, 4)?;
    let frame = read(from, u32::from_be_bytes(size[..].try_into().unwrap()) as usize)?;
    to.write_all(&[size, frame].concat())
}

impl State {
    fn log_in(&self, client: &mut TcpStream) -> io::Result<bool> {
        read(client, 1)?;
        let methods = read_counted(client)?;
        let Some(password) = self.password else { return client.write_all(&[5, 0]).map(|()| true) };
        if !methods.contains(&2) {
            return client.write_all(&[5, 255]).map(|()| false);
        }
        client.write_all(&[5, 2])?;
        read(client, 1)?;
        let is_right = [read_counted(client)?, read_counted(client)?] == [b"ann", password.as_bytes()];
        self.rejected.fetch_add((!is_right).into(), Ordering::SeqCst);
        client.write_all(&[1, (!is_right).into()]).map(|()| is_right)
    }

    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        if !self.log_in(&mut client)? || read(&mut client, 4)? != [5, 1, 0, 3] {
            return Ok(());
        }
        let name = String::from_utf8(read_counted(&mut client)?).unwrap();
        let port = u16::from_be_bytes(read(&mut client, 2)?[..].try_into().unwrap());
        self.names.lock().unwrap().push(name.clone());
        if !name.ends_with(".far.test") {
            return client.write_all(&[5, 4, 0, 1, 0, 0, 0, 0, 0, 0]);
        }
        let mut server = TcpStream::connect(("127.0.0.1", port))?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        if let Some(acceptor) = &self.tls {
            let mut client = acceptor.accept(client).map_err(|_| io::Error::other("no handshake"))?;
            loop {
                pass_frame(&mut client, &mut server)?;
                pass_frame(&mut server, &mut client)?;
            }
        }
        std::thread::scope(|scope| {
            for (mut from, mut to) in [(&client, &server), (&server, &client)] {
                scope.spawn(move || {
                    let _ = io::copy(&mut from, &mut to);
                    to.shutdown(Shutdown::Both)
                });
            }
        });
        Ok(())
    }
}
