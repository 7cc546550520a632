//! Stands between the console and a plain broker, to record, change, hold or cut off its requests.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bytes::{Bytes, BytesMut};
use kacrab_protocol::generated::{ErrorCode, RequestHeaderData};
use kacrab_protocol::version::request_header_version;

const API_VERSIONS: i16 = 18;

/// For [`Proxy::hold_at`].
pub const ANY_KEY: i16 = -1;

/// Gets the bodies of a request and of its response, and their version. Writes the response body to send instead.
type Rewrite = Box<dyn FnMut(&mut Bytes, &mut Bytes, i16, &mut BytesMut) + Send>;

#[derive(Default)]
struct Shared {
    requests: Mutex<Vec<(i16, Vec<u8>)>>,
    sockets: Mutex<Vec<TcpStream>>,
    is_cut: AtomicBool,
    cuts_at: Mutex<Option<i16>>,
    /// A request key, and how many more such requests may pass.
    holds_at: Mutex<Option<(i16, usize)>>,
    held: AtomicUsize,
    rewrites: Mutex<HashMap<i16, Rewrite>>,
    has_ended: AtomicBool,
}

pub struct Proxy {
    pub address: String,
    shared: Arc<Shared>,
}

impl Proxy {
    /// The broker seems not to offer the requests with the keys `hidden`, as an old one would not.
    pub fn to(broker: &str, hidden: &'static [i16]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap().to_string(), shared: Arc::default() };
        let (broker, shared) = (broker.to_owned(), proxy.shared.clone());
        std::thread::spawn(move || {
            for client in
                listener.incoming().flatten().take_while(|_| !shared.has_ended.load(Ordering::SeqCst))
            {
                let (broker, shared) = (broker.clone(), shared.clone());
                shared.sockets.lock().unwrap().push(client.try_clone().unwrap());
                std::thread::spawn(move || {
                    let _ = relay(&client, &broker, hidden, &shared);
                    let _ = client.shutdown(Shutdown::Both);
                });
            }
        });
        proxy
    }

    /// Closes every connection when the next request with this key comes, which gets no answer.
    pub fn cut_at(&self, key: i16) {
        *self.shared.cuts_at.lock().unwrap() = Some(key);
    }

    /// Changes every response to a request with this key, which must come in a flexible version.
    pub fn rewrite(
        &self,
        key: i16,
        mut rewrite: impl FnMut(&mut Bytes, i16, &mut BytesMut) + Send + 'static,
    ) {
        let rewrite: Rewrite = Box::new(move |_, response, version, out| rewrite(response, version, out));
        self.shared.rewrites.lock().unwrap().insert(key, rewrite);
    }

    /// Like [`Self::rewrite`], but `answer` gets the body of the request, and the broker's response is ignored.
    pub fn answer(&self, key: i16, mut answer: impl FnMut(&mut Bytes, i16, &mut BytesMut) + Send + 'static) {
        let rewrite: Rewrite = Box::new(move |request, _, version, out| answer(request, version, out));
        self.shared.rewrites.lock().unwrap().insert(key, rewrite);
    }

    /// Lets `passing` more requests with this key through, and holds the rest until [`Self::release`].
    pub fn hold_at(&self, key: i16, passing: usize) {
        *self.shared.holds_at.lock().unwrap() = Some((key, passing));
    }

    /// How many requests have been held.
    pub fn held(&self) -> usize {
        self.shared.held.load(Ordering::SeqCst)
    }

    pub fn release(&self) {
        *self.shared.holds_at.lock().unwrap() = None;
    }

    pub fn cut(&self, is_cut: bool) {
        self.shared.is_cut.store(is_cut, Ordering::SeqCst);
        for socket in self.shared.sockets.lock().unwrap().drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// The requests so far that have one of these keys, as text.
    pub fn requests(&self, keys: &[i16]) -> Vec<String> {
        let requests = self.shared.requests.lock().unwrap();
        requests
            .iter()
            .filter(|(key, _)| keys.contains(key))
            .map(|(_, frame)| String::from_utf8_lossy(frame).into_owned())
            .collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut(true);
        self.release();
        self.shared.has_ended.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(&self.address);
    }
}

fn wait_while_held(key: i16, shared: &Shared) {
    match &mut *shared.holds_at.lock().unwrap() {
        Some((held, 0)) if [key, ANY_KEY].contains(held) => shared.held.fetch_add(1, Ordering::SeqCst),
        Some((held, passing)) if *held == key => return *passing -= 1,
        _ => return,
    };
    while shared.holds_at.lock().unwrap().is_some() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

fn read_frame(mut socket: &TcpStream) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; 4];
    socket.read_exact(&mut frame)?;
    frame.resize(4 + u32::from_be_bytes([frame[0], frame[1], frame[2], frame[3]]) as usize, 0);
    socket.read_exact(&mut frame[4..])?;
    Ok(frame)
}

fn relay(mut client: &TcpStream, broker: &str, hidden: &[i16], shared: &Shared) -> io::Result<()> {
    /// In the first version of its answer: after the size, the request's number, an error and a count.
    const FIRST_API_AT: usize = 14;
    let mut broker = TcpStream::connect(broker)?;
    while !shared.is_cut.load(Ordering::SeqCst) {
        let request = read_frame(client)?;
        let key = i16::from_be_bytes([request[4], request[5]]);
        if shared.cuts_at.lock().unwrap().take_if(|at| *at == key).is_some() {
            shared.is_cut.store(true, Ordering::SeqCst);
        }
        wait_while_held(key, shared);
        if shared.is_cut.load(Ordering::SeqCst) {
            break;
        }
        let version = i16::from_be_bytes([request[6], request[7]]);
        broker.write_all(&request)?;
        shared.requests.lock().unwrap().push((key, request.clone()));
        let mut response = read_frame(&broker)?;
        for api in response
            .get_mut(FIRST_API_AT..)
            .filter(|_| key == API_VERSIONS)
            .into_iter()
            .flat_map(|apis| apis.chunks_exact_mut(6))
        {
            if hidden.contains(&i16::from_be_bytes([api[0], api[1]])) {
                api[0] = 0x7f;
            }
        }
        if let Some(rewrite) = shared.rewrites.lock().unwrap().get_mut(&key) {
            /// The size, the request's number and an empty list of tags.
            const HEADER_BYTES: usize = 9;
            let mut request = Bytes::from(request).slice(4..);
            RequestHeaderData::read(&mut request, request_header_version(key, version)).unwrap();
            let mut body = BytesMut::new();
            rewrite(&mut request, &mut response.split_off(HEADER_BYTES).into(), version, &mut body);
            response.extend(body);
            let size = response.len() as u32 - 4;
            response[..4].copy_from_slice(&size.to_be_bytes());
        }
        client.write_all(&response)?;
    }
    Ok(())
}

/// Has a proxy change each response of one type: `rewrite!(proxy, Metadata, MetadataResponseData, |response| …)`.
#[macro_export]
macro_rules! rewrite {
    ($proxy:expr, $key:ident, $type:ident, |$response:ident| $change:expr) => {
        $proxy.rewrite(kacrab_protocol::generated::ApiKey::$key as i16, move |body, version, out| {
            let mut $response = kacrab_protocol::generated::$type::read(body, version).unwrap();
            $change;
            $response.write(out, version).unwrap();
        })
    };
}

/// Returns each error that a moving coordinator or controller gives, in turn, and then no error.
pub fn handover_errors() -> impl FnMut() -> i16 {
    let mut errors = [
        ErrorCode::CoordinatorLoadInProgress,
        ErrorCode::NotCoordinator,
        ErrorCode::CoordinatorNotAvailable,
        ErrorCode::NotController,
    ]
    .into_iter();
    move || errors.next().map_or(0, |error| error.code())
}
