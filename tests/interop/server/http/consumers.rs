//! REST consumers beside Kafka's own.

use std::process::Command;

use serde_json::{Value, json};

use crate::restarts::{Program, eventually};
use crate::support::hub::{Hub, values};
use crate::tools::kcat;

const INSTANCE: &str = "/consumers/g/instances/c";

fn subscribe(hub: &Hub) {
    hub.api.send("POST /consumers/g", json!({"name": "c", "auto.offset.reset": "earliest"})).json(200);
    hub.api.send(&format!("POST {INSTANCE}/subscription"), json!({"topics": ["t"]})).json(204);
}

fn read(hub: &Hub, count: usize) -> Vec<String> {
    let mut read = Vec::new();
    eventually("records", || {
        read.extend(values(&hub.api.get(&format!("{INSTANCE}/records"))));
        read.len() >= count
    });
    read
}

#[test]
fn rest_reads_every_codec_and_transactions_and_shares_its_offsets_with_kcat() {
    let hub = Hub::start(&[]);
    let bootstrap = hub.address("bootstrap");
    let in_group = |args: &[&str]| {
        kcat(bootstrap, &[&["-G", "g", "-q", "-X", "auto.offset.reset=earliest"], args, &["t"]].concat(), "")
    };
    hub.create("t", 1);
    hub.produce("t", 0, &["for kcat"]);
    assert_eq!(in_group(&["-c", "1"]), "for kcat\n");

    let lines = ["gzip", "snappy", "lz4", "zstd"].map(|codec| {
        let line = format!("{codec} ").repeat(50);
        kcat(bootstrap, &["-P", "-t", "t", "-z", codec, "-X", "transactional.id=writer"], &line);
        line
    });
    subscribe(&hub);
    assert_eq!(read(&hub, 4), lines);
    hub.api.send(&format!("POST {INSTANCE}/offsets"), "").json(200);
    hub.api.send(&format!("DELETE {INSTANCE}"), "").json(204);

    hub.produce("t", 0, &["for kcat again"]);
    assert_eq!(in_group(&["-c", "1"]), "for kcat again\n");
}

#[test]
fn a_rest_instance_and_kcat_share_a_group_whichever_of_them_leads_it() {
    for rest_leads in [true, false] {
        let hub = Hub::start(&[]);
        hub.create("t", 2);
        let wait_for_shares = |expected: &[usize]| {
            eventually("the group to settle", || {
                let group: Value =
                    serde_json::from_str(&hub.api.send("GET /admin/consumergroups/g", "").text).unwrap();
                let members = group["members"].as_array().into_iter().flatten();
                members
                    .map(|member| member["assignments"].as_array().unwrap().len())
                    .eq(expected.iter().copied())
            });
        };
        if rest_leads {
            subscribe(&hub);
        }
        let settings = "-G g -q -u -X auto.offset.reset=earliest -X heartbeat.interval.ms=500 t";
        let mut other = Program::start(
            Command::new("kcat").args(["-b", hub.address("bootstrap")]).args(settings.split(' ')),
        );
        if !rest_leads {
            wait_for_shares(&[2]);
            subscribe(&hub);
        }
        wait_for_shares(&[1, 1]);

        (0..2).for_each(|partition| hub.produce("t", partition, &[&format!("p{partition}")]));
        other.wait_for_lines("p", 1);
        let mut all = [read(&hub, 1), other.lines.clone()].concat();
        all.sort();
        assert_eq!(all, ["p0", "p1"]);
    }
}
