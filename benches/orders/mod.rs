//! What the benchmarks of searches and questions share: their records, and how they time the window.

use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use egui_kittest::kittest::Queryable;
use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::support;
use crate::support::process::{hubdeck, run};
use crate::support::window::Window;

pub type Outcome<T> = Result<T, Box<dyn Error>>;

pub const MILLION: usize = 1_000_000;

/// With room for the whole topic in its queue, kcat never waits before it fetches again.
pub const KCAT: &str = "kcat -C -e -q -X queued.min.messages=10000000 -X queued.max.messages.kbytes=2097151 \
                    -X fetch.wait.max.ms=10 -X fetch.message.max.bytes=4194304";

/// All that follows the id: about 1 KB, in 40 fields.
fn order_details(number: usize) -> String {
    let item = |at: usize| {
        let (sku, cents) = ((number * 31 + at * 7) % 9000, (number + at * 13) % 100);
        format!(
            r#"{{"sku":"SKU-{sku:04}","name":"Stoneware teapot with strainer","quantity":{},"price":{}.{cents:02}}}"#,
            at + 1,
            5 + at
        )
    };
    format!(
        r#""customer":"C-{:06}","status":"{}","address":{{"street":"17 Rue des Marronniers","city":"Lyon","country":"FR"}},"items":[{}],"note":"{}","total":{}.90}}"#,
        number % 50_000,
        ["placed", "paid", "shipped"][number % 3],
        (0..7).map(item).collect::<Vec<_>>().join(","),
        "Leave it with the neighbour if nobody is in. ".repeat(5),
        number * 7919 % 1000,
    )
}

/// Sends the orders with these numbers to a new topic.
pub fn fill(home: &Path, bootstrap: &str, topic: &str, numbers: Range<usize>, codec: &str) -> Outcome<()> {
    run(hubdeck(home).args(["topic", "create", topic, "--partitions", "6"]), "").succeeded();
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", bootstrap)
        .set("compression.codec", codec)
        .set("queue.buffering.max.kbytes", "32768");
    let producer: BaseProducer = config.create()?;
    let details: Vec<String> = (0..50_000).map(order_details).collect();
    for number in numbers {
        // No two ids are alike, so that a search on one can recall no earlier verdict.
        let (key, value) =
            (format!("A-{number}"), format!(r#"{{"id":{number},{}"#, details[number % details.len()]));
        while producer.send(BaseRecord::to(topic).key(&key).payload(&value)).is_err() {
            producer.poll(Duration::from_millis(1));
        }
    }
    Ok(producer.flush(support::timeout())?)
}

/// The median, and all as text.
pub fn spread(mut values: Vec<f64>) -> (f64, String) {
    values.sort_by(f64::total_cmp);
    let median = values[values.len() / 2];
    (median, format!("median {median:.2}, from {:.2} to {:.2}", values[0], values[values.len() - 1]))
}

/// Draws frames until one shows `part`, and returns what each cost, in milliseconds.
pub fn frames_until(window: &mut Window, part: &str, pause: Duration) -> Vec<f64> {
    let mut frames = Vec::new();
    while frames.is_empty() || window.0.query_all_by_label_contains(part).next().is_none() {
        std::thread::sleep(pause);
        let started = thread_cpu_ms();
        window.0.step();
        window.0.ctx.tessellate(window.0.output().shapes.clone(), 1.0);
        frames.push(thread_cpu_ms() - started);
        assert!(frames.len() < 20_000, "{part} never came");
    }
    frames
}

fn thread_cpu_ms() -> f64 {
    // The scheduler brings its count up to date when the thread leaves the processor.
    std::thread::sleep(Duration::from_micros(1));
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").expect("no scheduler statistics");
    statistics.split(' ').next().and_then(|nanoseconds| nanoseconds.parse::<f64>().ok()).expect("no CPU time")
        / 1e6
}
