//! The least that a broker could do: copy from a socket to a file, and from the file to a socket.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::Result;
use crate::process::thread_seconds;

/// As much as librdkafka puts in a batch, and asks of a partition.
const PIECE_BYTES: usize = 1 << 20;

/// The CPU seconds of writing and syncing this many bytes, and of reading them.
pub fn copy(size_bytes: usize) -> Result<[f64; 2]> {
    let mut file = tempfile::tempfile()?;
    let written = serve(size_bytes, send, |socket| {
        receive(socket, size_bytes, |piece| file.write_all(piece))?;
        Ok(file.sync_data()?)
    })?;
    let drain = |socket: &mut TcpStream, size_bytes| receive(socket, size_bytes, |_| Ok(()));
    let read = serve(size_bytes, drain, |socket| send_file(&file, socket, size_bytes))?;
    Ok([written, read])
}

/// Two sockets. Each message that goes into the first is appended to a file, and comes out of the second.
pub fn relay(message_bytes: usize) -> Result<[TcpStream; 2]> {
    let (listener, mut file) = (TcpListener::bind("127.0.0.1:0")?, tempfile::tempfile()?);
    let pair = || -> Result<_> { Ok((TcpStream::connect(listener.local_addr()?)?, listener.accept()?.0)) };
    let ((producer, mut input), (consumer, mut output)) = (pair()?, pair()?);
    producer.set_nodelay(true)?;
    output.set_nodelay(true)?;
    std::thread::spawn(move || -> std::io::Result<()> {
        let mut message = vec![0; message_bytes];
        loop {
            input.read_exact(&mut message)?;
            file.write_all(&message)?;
            output.write_all(&message)?;
        }
    });
    Ok([producer, consumer])
}

/// Returns the CPU seconds of `server`.
fn serve(
    size_bytes: usize,
    client: fn(&mut TcpStream, usize) -> Result,
    server: impl FnOnce(&mut TcpStream) -> Result,
) -> Result<f64> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let mut far_end = TcpStream::connect(listener.local_addr()?)?;
    let (mut socket, _) = listener.accept()?;
    let client = std::thread::spawn(move || client(&mut far_end, size_bytes));
    let own_seconds = || {
        // The count is brought up to date when the thread is switched out.
        std::thread::sleep(std::time::Duration::from_micros(1));
        thread_seconds("/proc/thread-self".as_ref())
    };
    let before = own_seconds()?;
    server(&mut socket)?;
    let seconds = own_seconds()? - before;
    client.join().map_err(|_| "the copy's client failed")??;
    Ok(seconds)
}

fn send(socket: &mut TcpStream, size_bytes: usize) -> Result {
    let piece = vec![b'x'; PIECE_BYTES];
    for sent in (0..size_bytes).step_by(PIECE_BYTES) {
        socket.write_all(&piece[..PIECE_BYTES.min(size_bytes - sent)])?;
    }
    Ok(())
}

fn receive(
    socket: &mut TcpStream,
    size_bytes: usize,
    mut sink: impl FnMut(&[u8]) -> std::io::Result<()>,
) -> Result {
    let mut buffer = vec![0; PIECE_BYTES];
    for received in (0..size_bytes).step_by(PIECE_BYTES) {
        let piece = &mut buffer[..PIECE_BYTES.min(size_bytes - received)];
        socket.read_exact(piece)?;
        sink(piece)?;
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn send_file(file: &File, socket: &TcpStream, size_bytes: usize) -> Result {
    let mut position = 0;
    while position < size_bytes as u64 {
        rustix::fs::sendfile(socket, file, Some(&mut position), PIECE_BYTES)?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn send_file(_: &File, _: &TcpStream, _: usize) -> Result {
    Err("the benchmark runs on Linux only".into())
}
