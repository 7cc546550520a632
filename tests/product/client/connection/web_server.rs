//! An HTTP server that gives one answer to everything, and remembers what it was asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct WebServer {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
    /// The user and password of each request that had them, in base64.
    pub logins: Arc<Mutex<Vec<String>>>,
}

impl WebServer {
    pub fn start(status: u16, body: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            requests: Arc::default(),
            logins: Arc::default(),
        };
        let (requests, logins) = (Arc::downgrade(&server.requests), server.logins.clone());
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let mut reader = BufReader::new(&client);
                let head = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head = Vec::from_iter(head);
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let _ = reader.read_exact(&mut vec![0; length.unwrap_or(0)]);
                let (Some(requests), Some(line)) = (requests.upgrade(), head.first()) else { return };
                let login = head.iter().find_map(|line| line.strip_prefix("authorization: Basic "));
                requests.lock().unwrap().push(line.clone());
                logins.lock().unwrap().extend(login.map(str::to_owned));
                let length = body.len();
                let _ = write!(
                    client,
                    "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
                );
            }
        });
        server
    }

    /// The first line of each request.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        let _ = TcpStream::connect(self.address);
    }
}
