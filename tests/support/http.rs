//! An HTTP client that sends exactly what a test says, and nothing else.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

#[derive(Clone)]
pub struct Client {
    /// `host:port`.
    pub address: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    head: String,
    pub text: String,
}

impl Client {
    pub fn of(url: &str) -> Self {
        let address = url.rsplit('/').next().unwrap().to_owned();
        let client = Self { address: address.clone(), headers: Vec::new() };
        client.with("Host", &address).with("Content-Type", "application/json")
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(other, _)| other != name);
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    }

    /// `line` is the method and the path.
    pub fn request(&self, line: &str, body: &str) -> String {
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        format!(
            "{line} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    }

    pub fn send(&self, line: &str, body: impl ToString) -> Reply {
        Reply::to(self.connect(), &self.request(line, &body.to_string()))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send(&format!("GET {path}"), "").json(200)
    }
}

impl Reply {
    pub fn to(mut stream: impl Read + Write, request: &str) -> Self {
        stream.write_all(request.as_bytes()).unwrap();
        let mut whole = String::new();
        stream.read_to_string(&mut whole).unwrap();
        let (head, text) = whole.split_once("\r\n\r\n").unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.to_owned(), text: text.to_owned() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// Checks the status and parses the body. An empty body gives null.
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        if self.text.is_empty() { Value::Null } else { serde_json::from_str(&self.text).unwrap() }
    }

    /// Checks the error's code, the status that goes with it, and that the message names the `cause`.
    #[track_caller]
    pub fn refused(&self, code: u32, cause: &str) {
        let error = self.json(code.to_string()[..3].parse().unwrap());
        assert_eq!(error["error_code"], code, "{error}");
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    }
}
