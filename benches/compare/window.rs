//! The real window under Xvfb, drawn by Mesa's software renderer, over 1,000 partitions.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::brokers::{Installation, Kind};
use crate::process::{Process, elapsed_ms, retry};
use crate::support::wire::{filler, produce_request};
use crate::table::{Table, Target};
use crate::{Result, Setup};

const WIDTH: usize = 1280;
const HEIGHT: usize = 800;
const SETTLING: Duration = Duration::from_secs(3);
/// Long enough to hold every periodic job, of which the rarest comes every 10 s.
const IDLE: Duration = Duration::from_secs(10);

pub fn run(setup: &Setup, table: &mut Table) -> Result {
    let installation = Installation::new(setup, Kind::Hubdeck)?;
    let (broker, mut client) = (installation.launch()?, installation.connect()?);
    for name in (0..100).map(|number| format!("topic-{number}")) {
        client.create(&[&name], 10, &[])?;
        client.call(&produce_request(&name, 0..10, &filler(10, 100)?))?;
    }
    broker.stop_cleanly()?;
    for round in 0..=setup.rounds {
        table.is_warming_up = round == 0;
        let screen = Screen::start()?;
        let mut command = installation.hubdeck();
        command
            .args(installation.hubdeck_options())
            .env("DISPLAY", &screen.display)
            .env_remove("WAYLAND_DISPLAY");
        let launched = Instant::now();
        let window = Process::spawn(command.env("LIBGL_ALWAYS_SOFTWARE", "1"))?;
        retry(|| screen.shows_something())?;
        table.record(
            "Window: first frame, ms",
            Target::Under(500.0),
            installation.kind,
            elapsed_ms(launched),
        );
        if round > 0 {
            installation.connect()?.offsets(&["topic-0"], -1)?;
            std::thread::sleep(SETTLING);
            let mark = window.cpu_mark()?;
            std::thread::sleep(IDLE);
            let percent = window.cpu_seconds_since(&mark)? / IDLE.as_secs_f64() * 100.0;
            table.record("Window: idle CPU, % of a core", Target::Under(0.5), installation.kind, percent);
            table.record(
                "Window: memory, MiB",
                Target::Under(160.0),
                installation.kind,
                window.resident_mib()?,
            );
        }
    }
    Ok(())
}

/// An X server whose pixels lie in a file.
struct Screen {
    display: String,
    pixels: File,
    _server: Process,
    _dir: tempfile::TempDir,
}

impl Screen {
    fn start() -> Result<Self> {
        let (dir, mut command) = (tempfile::tempdir()?, Command::new("Xvfb"));
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-nocursor", "-br", "-screen", "0"]);
        command.arg(format!("{WIDTH}x{HEIGHT}x24")).arg("-fbdir").arg(dir.path());
        let mut server = Process::spawn(command.stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let mut number = String::new();
        BufReader::new(server.0.stdout.as_mut().ok_or("no pipe")?).read_line(&mut number)?;
        let pixels = File::open(dir.path().join("Xvfb_screen0"))?;
        Ok(Self { display: format!(":{}", number.trim()), pixels, _server: server, _dir: dir })
    }

    /// Whether a band across the middle has more than one colour.
    fn shows_something(&self) -> Result {
        const PIXEL_BYTES: usize = 4;
        let mut band = vec![0; WIDTH * PIXEL_BYTES * 8];
        let middle = self.pixels.metadata()?.len() - (WIDTH * PIXEL_BYTES * HEIGHT / 2) as u64;
        self.pixels.read_exact_at(&mut band, middle)?;
        let is_plain = band[PIXEL_BYTES..] == band[..band.len() - PIXEL_BYTES];
        if is_plain { Err("the screen is blank".into()) } else { Ok(()) }
    }
}
