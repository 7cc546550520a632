//! Debezium on PostgreSQL, in a distributed Connect worker.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::{assert_topic, connect_command};
use crate::restarts::{Program, RestartableSandbox, eventually};
use crate::support::lasting_port;
use crate::support::process::run;
use crate::tools::{kcat, provided};

/// PostgreSQL refuses to run as root, so root runs it as this user.
const NOBODY: u32 = 65_534;
const TOPIC: &str = "shop.public.orders";

struct Postgres {
    dir: TempDir,
    port: u16,
}

impl Postgres {
    fn start() -> Self {
        let postgres = Self { dir: tempdir().unwrap(), port: lasting_port() };
        if postgres.dir.path().metadata().unwrap().uid() == 0 {
            chown(postgres.dir.path(), Some(NOBODY), None).unwrap();
        }
        run(postgres.command("initdb").args(["-D", "data", "-U", "shop", "-A", "trust", "--no-sync"]), "")
            .succeeded();
        let options =
            format!("-h 127.0.0.1 -p {} -c unix_socket_directories= -c wal_level=logical", postgres.port);
        run(postgres.command("pg_ctl").args(["start", "-D", "data", "-l", "log", "-o", &options]), "")
            .succeeded();
        postgres
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(format!("{}/{program}", provided("HUBDECK_TEST_POSTGRES")));
        command.current_dir(self.dir.path()).uid(self.dir.path().metadata().unwrap().uid());
        command
    }

    fn execute(&self, sql: &str) {
        let url = format!("postgresql://shop@127.0.0.1:{}/postgres", self.port);
        run(self.command("psql").args(["-X", "-c", sql, &url]), "").succeeded();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        run(self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]), "");
    }
}

/// Each as Debezium's letter for the operation, and the row's id.
fn changes(bootstrap: &str) -> Vec<String> {
    if !kcat(bootstrap, &["-L"], "").contains(TOPIC) {
        return Vec::new();
    }
    let describe = |line: &str| {
        let change = &serde_json::from_str::<Value>(line).unwrap()["payload"];
        format!("{}{}", change["op"].as_str().unwrap(), change["after"]["id"])
    };
    kcat(bootstrap, &["-C", "-t", TOPIC, "-e", "-q"], "").lines().map(describe).collect()
}

#[test]
fn debezium_follows_a_table_and_resumes_after_a_restart() {
    const JSON: &str = "org.apache.kafka.connect.json.JsonConverter";
    let (sandbox, postgres) = (RestartableSandbox::start(""), Postgres::start());
    postgres
        .execute("CREATE TABLE orders (id int PRIMARY KEY, total int); INSERT INTO orders VALUES (1, 10)");
    let (properties, url) =
        (sandbox.home.path().join("worker.properties"), format!("http://127.0.0.1:{}", lasting_port()));
    let settings = format!(
        "bootstrap.servers={} listeners={url} group.id=workers plugin.discovery=service_load \
         config.storage.topic=configs offset.storage.topic=offsets status.storage.topic=statuses \
         key.converter={JSON} value.converter={JSON}",
        sandbox.bootstrap
    );
    std::fs::write(&properties, settings.replace(' ', "\n")).unwrap();
    let start_worker = || {
        Program::start(connect_command("org.apache.kafka.connect.cli.ConnectDistributed").arg(&properties))
    };
    let wait_for_change =
        |change: &str| eventually(change, || changes(&sandbox.bootstrap).iter().any(|seen| seen == change));

    let worker = start_worker();
    let connector = json!({
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "topic.prefix": "shop",
        "database.hostname": "127.0.0.1",
        "database.port": postgres.port,
        "database.user": "shop",
        "database.dbname": "postgres",
    });
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    eventually("the worker to take the connector", || {
        agent.put(format!("{url}/connectors/shop/config")).send_json(&connector).is_ok()
    });
    wait_for_change("r1");
    postgres.execute("INSERT INTO orders VALUES (2, 20)");
    wait_for_change("c2");

    worker.stop();
    postgres.execute("UPDATE orders SET total = 11 WHERE id = 1");
    let _worker = start_worker();
    wait_for_change("u1");
    assert_eq!(changes(&sandbox.bootstrap), ["r1", "c2", "u1"]);
    assert_topic(&sandbox.bootstrap, "offsets", 25, &["cleanup.policy=compact"]);
}
