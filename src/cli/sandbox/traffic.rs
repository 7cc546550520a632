//! `hubdeck traffic`.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use super::{Sandbox, local_time};
use crate::cli::Failure;
use crate::cli::output::{print, print_json, print_table, printable, remark};
use crate::common::control::{
    Connection, ControlError, ControlRequest, Exchange, Mistake, TrafficPage, Usage,
};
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
    /// Start with the earlier requests that were kept: the refused ones, and all that came while a fault was listed
    #[arg(long)]
    earlier: bool,
    /// Only this space
    #[arg(long, value_name = "NAME")]
    space: Option<String>,
    /// Stop after this long
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<i64>,
    /// List the open connections instead
    #[arg(long)]
    clients: bool,
    /// List instead which clients have written and read which topics
    #[arg(long, conflicts_with_all = ["clients", "errors", "find"])]
    map: bool,
    /// List instead the common mistakes that clients make, and the setting that fixes each
    #[arg(long, conflicts_with_all = ["clients", "errors", "find", "map"])]
    advice: bool,
    /// Forget what clients have done so far, for --map, --advice and `acl learn`
    #[arg(long, exclusive = true)]
    forget: bool,
    /// Print requests as JSON Lines, and a list as one JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(sandbox: Sandbox<'_>, args: &Args) -> Result<(), Failure> {
    if let Some(name) = &args.space {
        sandbox.status()?.named_space(name)?;
    }
    if args.forget {
        sandbox.execute(ControlRequest::ForgetUsage)?;
        return print("Forgot what clients have done so far");
    }
    if args.map || args.advice {
        return show_usage(sandbox.query(ControlRequest::Usage)?, args);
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
    page.exchanges.retain(|_| args.errors || args.earlier);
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

fn show_usage(mut usage: Usage, args: &Args) -> Result<(), Failure> {
    let is_in_space = |space: &String| args.space.as_ref().is_none_or(|only| only == space);
    usage.uses.retain(|one| is_in_space(&one.space));
    usage.mistakes.retain(|one| is_in_space(&one.space));
    match (args.map, args.json) {
        (true, true) => print_json(&usage.links()),
        (true, false) => {
            let rows = usage.links().into_iter().map(|link| {
                [link.client_id, if link.reads { "reads" } else { "writes" }, link.topic, link.space]
                    .map(str::to_owned)
            });
            print_table(["Client", "Does", "Topic", "Space"], rows)
        }
        (false, true) => print_json(&usage.mistakes),
        (false, false) if usage.mistakes.is_empty() => print("No common mistake was seen"),
        (false, false) => {
            usage.mistakes.iter().try_for_each(|Mistake { subject, space, text, remedy, .. }| {
                print(format!("{} in {space}: {text}\n  {remedy}", printable(subject)))
            })
        }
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
