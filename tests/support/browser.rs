//! Browsing scenarios in the window, which run on both the sandbox and Apache Kafka.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use egui::Key;
use egui_kittest::kittest::Queryable;
use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};

use super::process::{hubdeck, run};
use super::window::Window;
use super::{timeout, wait_for};

/// 2023-11-14 22:13:20 UTC.
const LONG_AGO: i64 = 1_700_000_000_000;

/// A window that shows a cluster's topics.
pub struct Browser {
    pub window: Window,
    pub home: PathBuf,
    pub bootstrap: String,
    pub registry_url: String,
    /// Only the sandbox's topics open with Live on.
    pub starts_live: bool,
}

pub fn numbered(window: &Window) -> Vec<i64> {
    window.texts().iter().filter_map(|text| text.strip_prefix("value-")?.parse().ok()).collect()
}

/// Scrolls to the end, and returns every value that went by.
pub fn scroll_through(window: &mut Window, count: usize) -> Vec<i64> {
    let mut seen: Vec<i64> = Vec::new();
    window.0.hover_at(egui::pos2(700.0, 600.0));
    window.wait_until("every page", |window| {
        let shown = numbered(window);
        let known = seen.last().and_then(|last| shown.iter().position(|number| number == last));
        seen.extend(&shown[known.map_or(0, |at| at + 1)..]);
        window.0.event(egui::Event::MouseWheel {
            unit: egui::MouseWheelUnit::Point,
            phase: egui::TouchPhase::Move,
            delta: egui::vec2(0.0, -250.0),
            modifiers: Default::default(),
            source: egui::MouseWheelSource::Trackpad,
        });
        (seen.len() >= count).then_some(())
    });
    seen
}

pub fn search(window: &mut Window, kind: &str, text: &str) {
    hubdeck::cli::run_jq_with(env!("CARGO_BIN_EXE_hubdeck").into());
    window.click(kind);
    window.fill("Search messages", text);
    window.press(Key::Enter);
}

pub fn export(window: &mut Window, path: &Path) -> String {
    window.fill("File", path.to_str().unwrap());
    window.click("Export");
    window.see(&format!("to {}", path.display()));
    std::fs::read_to_string(path).unwrap()
}

fn send(producer: &BaseProducer, mut record: BaseRecord<'_, [u8], [u8]>) {
    while let Err((_, refused)) = producer.send(record) {
        producer.flush(timeout()).unwrap();
        record = refused;
    }
}

impl Browser {
    pub fn command(&self, args: &[&str], input: &str) -> String {
        run(hubdeck(&self.home).args(args).args(["-b", &self.bootstrap, "--yes"]), input).succeeded()
    }

    pub fn create(&self, topic: &str, partitions: &str, configs: &[&str]) {
        let configs = configs.iter().chain(&["retention.ms=-1"]).flat_map(|config| ["--set", config]);
        let args = ["topic", "create", topic, "--partitions", partitions].into_iter().chain(configs);
        self.command(&args.collect::<Vec<_>>(), "");
        // A broker hears of a new topic a moment after it is acknowledged.
        let mut browse = hubdeck(&self.home);
        browse.args(["browse", topic, "-b", &self.bootstrap]);
        wait_for("the topic", || (run(&mut browse, "").code == Some(0)).then_some(()));
    }

    pub fn produce(&self, topic: &str, records: impl IntoIterator<Item = Value>) {
        let lines: String = records.into_iter().map(|record| format!("{record}\n")).collect();
        self.command(&["produce", topic, "--file", "-", "--exact"], &lines);
    }

    pub fn open(&mut self, topic: &str) {
        if self.window.can_click("Back to topics") {
            self.window.click("Back to topics");
        }
        self.window.press(Key::F5);
        self.window.fill("Filter topics", topic);
        self.window.click(topic);
    }

    fn producer(&self, settings: &[(&str, &str)]) -> BaseProducer {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.bootstrap);
        for (name, value) in settings {
            config.set(*name, *value);
        }
        config.create().unwrap()
    }

    pub fn register(&self, subject: &str, schema: &Value) -> u32 {
        let url = format!("{}/subjects/{subject}/versions", self.registry_url);
        let reply: Value = ureq::post(url).send_json(schema).unwrap().body_mut().read_json().unwrap();
        reply["id"].as_u64().unwrap() as u32
    }

    pub fn a_message_sent_by_form_is_read_back_unchanged(&mut self) {
        const VALUE: &str = r#"{"id":23958446825181076828,"total":9.90}"#;
        self.create("task-form", "6", &[]);
        self.open("task-form");
        let window = &mut self.window;
        window.click("Send message…");
        window.fill("Key", "foobar");
        window.fill("Value", VALUE);
        for (number, value) in [(1, "first"), (2, "second")] {
            window.click("Add header");
            window.fill(&format!("Name of header {number}"), "trace");
            window.fill(&format!("Value of header {number}"), value);
        }
        window.click("Send");
        let sent = window.see("Sent to partition");
        window.click("foobar");
        window.see("\"id\": 23958446825181076828,");
        window.see("2  ·  21 B");

        let copied = window.copy_with("Copy the message as a JSON line");
        window.click("Save to a file…");
        assert_eq!(export(window, &self.home.join("form.jsonl")), copied);
        let line: Value = serde_json::from_str(&copied).unwrap();
        assert_eq!(line["value"], VALUE);
        assert_eq!(
            line["headers"],
            json!([{"name": "trace", "value": "first"}, {"name": "trace", "value": "second"}])
        );

        let as_java = self.producer(&[("partitioner", "murmur2")]);
        send(&as_java, BaseRecord::to("task-form").key(&b"foobar"[..]).payload(b"again"));
        as_java.flush(timeout()).unwrap();
        let newest: Value =
            serde_json::from_str(&self.command(&["browse", "task-form", "--newest", "1"], "")).unwrap();
        assert_eq!(
            (sent, &newest["offset"]),
            (format!("Sent to partition {} at offset 0", newest["partition"]), &json!(1))
        );
    }

    pub fn null_empty_and_the_text_null_are_shown_differently(&mut self) {
        self.create("task-nulls", "1", &[]);
        self.produce("task-nulls", ["a", "b", "c"].map(|key| json!({"key": key, "value": "old"})));
        self.open("task-nulls");
        let window = &mut self.window;
        for (key, value) in [("a", None), ("b", Some("")), ("c", Some("null"))] {
            window.click("Send message…");
            window.fill("Key", key);
            match value {
                None => window.click("Send a null value (a tombstone)"),
                Some(text) => window.fill("Value", text),
            }
            window.click("Send");
            window.see_no("Send and keep editing");
        }
        for row in [["a", "(null)"], ["b", "(empty)"], ["c", "null"]] {
            window.see_row(&row);
        }
        window.click("Latest per key");
        window.see("2 keys in 6 messages");
        window.see_row(&["b", "(empty)"]);
        window.see_row(&["c", "null"]);
        assert!(!window.texts().iter().any(|text| ["a", "old"].contains(&text.as_str())));
    }

    pub fn paging_crosses_compacted_transactions(&mut self) {
        const TOPIC: &str = "task-compacted";
        self.create(TOPIC, "2", &["min.cleanable.dirty.ratio=0.01"]);
        let producer = self.producer(&[("transactional.id", TOPIC)]);
        producer.init_transactions(timeout()).unwrap();
        // Fifty keys are written over and over, between others that are written once.
        let key = |number: i64| if number % 20 == 0 { number } else { -(number % 50) };
        let rounds = [(0..1500, true), (1500..2500, false), (2500..4000, true), (4000..4400, false)];
        for (numbers, commits) in rounds.clone() {
            producer.begin_transaction().unwrap();
            for number in numbers {
                let (name, value) = (key(number).to_string(), format!("value-{number}"));
                let record = BaseRecord::to(TOPIC)
                    .partition((key(number) / 20 % 2).abs() as i32)
                    .timestamp(LONG_AGO + number);
                send(&producer, record.key(name.as_bytes()).payload(value.as_bytes()));
            }
            producer.flush(timeout()).unwrap();
            if commits {
                producer.commit_transaction(timeout())
            } else {
                producer.abort_transaction(timeout())
            }
            .unwrap();
        }
        let committed: Vec<i64> =
            rounds.into_iter().filter(|(_, commits)| *commits).flat_map(|(numbers, _)| numbers).collect();
        let is_last =
            |number: &i64| !committed.iter().any(|later| later > number && key(*later) == key(*number));
        let kept: Vec<i64> = committed.iter().copied().filter(is_last).rev().collect();

        // Later records close the segments, which compaction waits for.
        self.command(&["config", "set", TOPIC, "segment.ms=1", "cleanup.policy=compact"], "");
        wait_for("compaction", || {
            self.produce(
                TOPIC,
                [0, 1].map(|partition| json!({"partition": partition, "key": "end", "value": "end"})),
            );
            std::thread::sleep(std::time::Duration::from_millis(500));
            (self.command(&["browse", TOPIC, "--all", "--find", "value-"], "").lines().count() == kept.len())
                .then_some(())
        });
        self.open(TOPIC);
        assert_eq!(scroll_through(&mut self.window, kept.len()), kept);
        self.window.wait_until("the end", |window| {
            (!window.texts().iter().any(|text| text.ends_with(" so far"))).then_some(())
        });
    }

    pub fn a_search_finds_one_order_in_a_million(&mut self) {
        const TOPIC: &str = "task-million";
        self.create(TOPIC, "4", &[]);
        let producer = self.producer(&[("linger.ms", "50")]);
        for number in 0..1_000_000 {
            // The same order stands once before the times, and once between them.
            let value = format!("{{\"order\":\"A-{}\",\"n\":1}}", if number == 7 { 654_321 } else { number });
            let record =
                BaseRecord::to(TOPIC).partition((number % 4) as i32).timestamp(LONG_AGO + number * 100);
            send(&producer, record.payload(value.as_bytes()));
        }
        producer.flush(timeout()).unwrap();
        self.open(TOPIC);
        let window = &mut self.window;
        window.choose("Message options", "Time zone…");
        window.fill("Find a zone", "tokyo");
        window.click("Use this zone");
        window.click("From time");
        window.fill("Start time", "2023-11-15 08:00");
        window.fill("End time (exclusive)", "2023-11-16 09:00");
        window.press(Key::Enter);
        window.see("2023-11-15 08:00:00.000");
        window.see("Time (JST)");

        search(window, "jq", "[range(3000)] == []");
        window.see("% done");
        window.click("Stop searching");
        window.see("The rest was not searched");
        for _ in 0..2 {
            search(window, "Plain", "a-654321");
            let end = window.see("Searched all of the chosen range");
            assert!(end.starts_with("1 hit in 900,000 messages"), "{end}");
            window.see_row(&["2023-11-16 01:23:52.100", "1", "163,580"]);
        }
    }

    pub fn large_binary_avro_and_corrupt_records_can_be_opened(&mut self) {
        const TOPIC: &str = "task-formats";
        self.create(TOPIC, "1", &["max.message.bytes=20000000"]);
        let schema =
            json!({"type": "record", "name": "Order", "fields": [{"name": "sku", "type": "string"}]});
        let framed = [
            &[0],
            &self.register("task-formats-value", &json!({"schema": schema.to_string()})).to_be_bytes()[..],
        ]
        .concat();
        let large = format!(
            "{{\"lines\":[{}],\"last\":true}}",
            vec![format!("\"{}\"", "x".repeat(97)); 105_000].join(",")
        );
        let producer = self.producer(&[("message.max.bytes", "20000000")]);
        for (key, value) in [
            (&b"large"[..], large.into_bytes()),
            (&9_007_199_254_740_993i64.to_be_bytes(), b"by number".to_vec()),
            (b"avro", [&framed[..], b"\x0cKETTLE"].concat()),
            (b"corrupt", [&framed[..], b"\x7eKETTLE"].concat()),
        ] {
            send(&producer, BaseRecord::to(TOPIC).key(key).payload(&value));
        }
        producer.flush(timeout()).unwrap();
        self.open(TOPIC);
        let window = &mut self.window;
        window.see_row(&["9007199254740993", "by number"]);
        window.see_row(&["avro", r#"{"sku":"KETTLE"}"#]);
        assert!(window.see("{\"lines\":[").ends_with('…'));

        window.click("corrupt");
        window.see("the message is cut short");
        window.see("7e 4b 45");
        window.click("large");
        window.see("10 MiB");
        window.click("Fold \"lines\": [");
        window.see("\"lines\": [ 105,000 items ],");
        window.see("\"last\": true");
    }

    pub fn a_selected_row_stays_in_place_while_the_topic_is_busy(&mut self) {
        const TOPIC: &str = "task-busy";
        self.create(TOPIC, "3", &[]);
        self.produce(TOPIC, (0..40).map(|number| json!({"value": format!("value-{number}")})));
        self.open(TOPIC);
        let (producer, has_ended) = (self.producer(&[]), AtomicBool::new(false));
        let window = &mut self.window;
        window.click("value-35");
        window.see("Close the inspector");
        if !self.starts_live {
            window.click("Live");
        }
        let place =
            |window: &Window| window.0.query_all_by_label("value-34").next().map(|row| row.rect().top());
        let before = place(window);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for _ in (0..3000).take_while(|_| !has_ended.load(Ordering::Relaxed)) {
                    (0..100).for_each(|_| send(&producer, BaseRecord::to(TOPIC).payload(b"busy")));
                    producer.flush(timeout()).unwrap();
                    std::thread::sleep(std::time::Duration::from_millis(20));
                }
            });
            window.wait_until("the list to fill", |window| {
                let is_full =
                    window.texts().iter().any(|text| text.contains("Live has paused to keep your place"));
                assert!(
                    is_full || place(window).zip(before).is_some_and(|(now, then)| (now - then).abs() < 3.0),
                    "the row has moved from {before:?} to {:?}",
                    place(window)
                );
                is_full.then_some(())
            });
            has_ended.store(true, Ordering::Relaxed);
        });
        assert!(numbered(window).contains(&34));
        let count_in = |text: &String| text.replace(',', "").split_once(" messages")?.0.parse::<u32>().ok();
        let count = window.wait_until("a count", |window| window.texts().iter().find_map(count_in));
        assert!(count <= 10_000, "{count}");
    }
}
