//! How soon `hubdeck serve` answers, and how much memory it holds while idle: `cargo bench`.
//! Linux only, since it reads `/proc`.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const ROUNDS: usize = 15;
const IDLE: Duration = Duration::from_millis(1500);
const API_VERSIONS_REQUEST: [u8; 14] = [0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 1, 255, 255];

fn main() -> Result<(), Box<dyn Error>> {
    let (mut ready_ms, mut idle_mib): (Vec<f64>, Vec<f64>) = Default::default();
    for _ in 0..ROUNDS {
        let (ready, idle) = measure(tempfile::tempdir()?.path())?;
        ready_ms.push(ready);
        idle_mib.push(idle);
    }
    for (name, mut values) in
        [("launch to first answer, ms", ready_ms), ("resident while idle, MiB", idle_mib)]
    {
        values.sort_by(f64::total_cmp);
        println!(
            "{name}: median {:.1}, from {:.1} to {:.1}",
            values[ROUNDS / 2],
            values[0],
            values[ROUNDS - 1]
        );
    }
    Ok(())
}

fn measure(home: &Path) -> Result<(f64, f64), Box<dyn Error>> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hubdeck"));
    command.env("HUBDECK_HOME", home).args(["serve", "--json", "--port", "0"]).stdout(Stdio::piped());
    let launched = Instant::now();
    let mut serve = command.spawn()?;
    let mut observe = || -> Result<(f64, f64), Box<dyn Error>> {
        let mut line = String::new();
        BufReader::new(serve.stdout.take().ok_or("no output")?).read_line(&mut line)?;
        let addresses: serde_json::Value = serde_json::from_str(&line)?;
        let mut stream = TcpStream::connect(addresses["bootstrap"].as_str().ok_or("no address")?)?;
        stream.write_all(&API_VERSIONS_REQUEST)?;
        stream.read_exact(&mut [0; 4])?;
        let ready_ms = launched.elapsed().as_secs_f64() * 1000.0;

        std::thread::sleep(IDLE);
        let status = std::fs::read_to_string(format!("/proc/{}/status", serve.id()))?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
        Ok((ready_ms, resident.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0))
    };
    let figures = observe();
    serve.kill()?;
    serve.wait()?;
    figures
}
