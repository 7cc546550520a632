//! Hubdeck beside Apache Kafka, kfake and a bare copy. `benches/run` provides what it needs.

mod bare;
mod brokers;
mod clients;
mod growth;
mod library;
mod load;
mod probe;
mod process;
mod restart;
mod table;
mod window;

// Public, so that the helpers which only other programs use do not count as dead code.
#[path = "../../tests/support/mod.rs"]
pub mod support;

use std::path::PathBuf;

use clap::Parser;

use brokers::Kind;
use table::Table;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Group {
    Launch,
    Cpu,
    Throughput,
    Latency,
    Topics,
    Traffic,
    Restart,
    Growth,
    Library,
    Window,
}

#[derive(Parser)]
struct Setup {
    #[arg(required = true)]
    groups: Vec<Group>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Leave out Kafka and kfake
    #[arg(long)]
    alone: bool,
    /// Of the group `growth`, only the loads whose name contains this
    #[arg(long, default_value = "")]
    only: String,
    /// The smaller size of those loads, in place of their own
    #[arg(long, requires = "only")]
    size: Option<usize>,
    /// The folder of Kafka's jars
    #[arg(long)]
    kafka_libs: PathBuf,
    #[arg(long)]
    kfake: PathBuf,
    /// The folder of ca.pem and broker.{pem,key,p12}
    #[arg(long)]
    certificates: PathBuf,
    #[arg(long, default_value = env!("CARGO_BIN_EXE_hubdeck"))]
    hubdeck: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Setup {
    fn wants(&self, group: Group) -> bool {
        self.groups.contains(&group)
    }

    fn kinds(&self) -> &'static [Kind] {
        if self.alone { &[Kind::Hubdeck] } else { &[Kind::Hubdeck, Kind::Kafka, Kind::Kfake] }
    }
}

type Part = fn(&Setup, &mut Table) -> Result;

fn main() -> Result {
    let (setup, mut table) = (Setup::parse(), Table::default());
    let parts: [(&[Group], Part); 7] = [
        (&[Group::Launch], probe::launch),
        (&[Group::Cpu, Group::Throughput, Group::Latency, Group::Topics], load::run),
        (&[Group::Traffic], probe::traffic_view),
        (&[Group::Restart], restart::run),
        (&[Group::Growth], growth::run),
        (&[Group::Library], library::run),
        (&[Group::Window], window::run),
    ];
    let mut wanted = parts.iter().filter(|(groups, _)| groups.iter().any(|group| setup.wants(*group)));
    let outcome = wanted.try_for_each(|(_, part)| part(&setup, &mut table));
    println!("Medians of {} rounds, with the least and the greatest.\n\n{table}", setup.rounds);
    outcome
}
