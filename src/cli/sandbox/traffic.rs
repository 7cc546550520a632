//! `hubdeck traffic`.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use super::{Sandbox, local_time};
use crate::cli::Failure;
use crate::cli::output::{print_json, print_table, printable, remark};
use crate::common::control::{Connection, ControlError, ControlRequest, Exchange, TrafficPage};
use crate::common::limits::TRAFFIC_INTERVAL;
use crate::common::units::{count_of, format_size, parse_duration};

#[derive(clap::Args)]
pub struct Args {
    /// Only requests whose client, type, topic, group or error contains all of these words. Write -WORD to hide
    /// the requests that contain WORD
    #[arg(
        long,
        allow_hyphen_values = true,
        value_name = "WORDS",
        default_value = "",
        hide_default_value = true
    )]
    find: String,
    /// Only requests that ended in an error, including earlier requests
    #[arg(long)]
    errors: bool,
    /// Only this space
    #[arg(long, value_name = "NAME")]
    space: Option<String>,
    /// Stop after this long
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<i64>,
    /// List the open connections instead
    #[arg(long)]
    clients: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(sandbox: Sandbox<'_>, args: &Args) -> Result<(), Failure> {
    if let Some(name) = &args.space {
        sandbox.status()?.named_space(name)?;
    }
    let is_in_space = |space: &str| args.space.as_ref().is_none_or(|only| space.is_empty() || only == space);
    let (started, mut page): (_, TrafficPage) =
        (Instant::now(), sandbox.query(ControlRequest::Traffic { after: 0 })?);
    if args.clients {
        page.connections.retain(|connection| is_in_space(&connection.space));
        let header = ["Client", "Library", "Space", "Key", "From", "Requests", "In", "Out"];
        return if args.json {
            print_json(&page.connections)
        } else {
            print_table(header, page.connections.into_iter().map(row))
        };
    }
    page.exchanges.retain(|_| args.errors);
    loop {
        if page.skipped > 0 {
            remark(format!("{} came too fast to be shown", count_of(page.skipped, "request")));
        }
        let wanted = page.exchanges.iter().filter(|exchange| {
            is_in_space(&exchange.space)
                && (!args.errors || exchange.problem.is_some())
                && exchange.matches(&args.find)
        });
        for exchange in wanted {
            let line = if args.json { serde_json::to_string(exchange)? } else { printable(&line(exchange)) };
            match writeln!(io::stdout(), "{line}") {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(()),
                written => written?,
            }
        }
        if args.duration.is_some_and(|ms| started.elapsed() >= Duration::from_millis(ms as u64)) {
            return Ok(());
        }
        std::thread::sleep(TRAFFIC_INTERVAL);
        page = match sandbox.query(ControlRequest::Traffic { after: page.last }) {
            Err(ControlError::Unreachable(_)) => {
                return Err("the sandbox has stopped; start it again with `hubdeck serve`".into());
            }
            answer => answer?,
        };
    }
}

fn line(exchange: &Exchange) -> String {
    let outcome =
        exchange.problem.as_ref().map(|problem| format!("  {}: {}", problem.error, problem.explanation));
    let faults = (!exchange.faults.is_empty()).then(|| format!("  [{}]", exchange.faults.join(", ")));
    format!(
        "{}  {:<20} {:<24} {:>9}  {}{}{}",
        local_time(exchange.time_ms, "%H:%M:%S%.3f"),
        exchange.client_id,
        exchange.request,
        exchange.latency(),
        exchange.about(),
        faults.unwrap_or_default(),
        outcome.unwrap_or_default(),
    )
}

fn row(connection: Connection) -> [String; 8] {
    let Connection { client_id, library, space, key, address, requests, bytes_in, bytes_out, .. } =
        connection;
    let [library, key] = [library, key].map(|known| known.unwrap_or_else(|| "-".to_owned()));
    [
        client_id,
        library,
        space,
        key,
        address,
        requests.to_string(),
        format_size(bytes_in),
        format_size(bytes_out),
    ]
}
