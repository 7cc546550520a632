//! Programs written for Message Hub and for Confluent's registry, given only what `key create --save` writes.

mod consumers;
#[cfg(feature = "console")]
mod copy;
mod exported;
mod faults;
#[cfg(feature = "console")]
mod keyring;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::hub::Hub;
use crate::support::process::run;
use crate::tools::provided;

/// A sandbox, and the settings for its space `message-hub`.
struct Exported {
    hub: Hub,
    dir: PathBuf,
}

impl Exported {
    fn start(args: &[&str]) -> Self {
        let hub = Hub::start(args);
        // Each kind of file has its own way to write such a path.
        let dir = hub.home.path().join("Zoë's settings");
        let mut export = crate::support::process::hubdeck(hub.home.path());
        run(export.args(["key", "create", "--space", "message-hub", "--save"]).arg(&dir), "").succeeded();
        Self { hub, dir }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap()
    }
}

fn source(path: &str) -> String {
    format!("{}/tests/interop/server/http/{path}", env!("CARGO_MANIFEST_DIR"))
}

fn python(script: &str) -> Command {
    let mut command = Command::new(provided("HUBDECK_TEST_PYTHON"));
    command.arg(source(script)).env("no_proxy", "127.0.0.1");
    command
}

#[test]
fn ibms_node_client_creates_produces_and_consumes_over_https() {
    let app = Exported::start(&[]);
    let mut node = Command::new("node");
    node.arg(source("scripts/message-hub-rest.js")).arg(app.file("credentials.json"));
    node.env("NODE_PATH", provided("HUBDECK_TEST_NODE_MODULES"))
        .env("NODE_EXTRA_CA_CERTS", app.file("ca.pem"));
    assert_eq!(run(&mut node, "").succeeded(), "done\n");
}

#[test]
fn ibms_python_sdk_manages_topics_over_https() {
    let app = Exported::start(&[]);
    assert_eq!(
        run(python("scripts/event_streams.py").arg(app.file("credentials.json")), "").succeeded(),
        "done\n"
    );
}

#[test]
fn confluents_python_client_writes_and_reads_all_three_formats_through_the_registry() {
    let app = Exported::start(&[]);
    let mut script = python("scripts/schema_registry.py");
    assert_eq!(
        run(script.arg(app.hub.address("schema_registry_url")).arg(&app.dir), "").succeeded(),
        "done\n"
    );
    assert_eq!(
        app.hub.registry().get("/subjects"),
        serde_json::json!([]),
        "the key's schemas are in its own space"
    );
}

#[test]
fn the_openapi_file_is_valid() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/openapi.yaml");
    run(Command::new(provided("HUBDECK_TEST_PYTHON")).args(["-m", "openapi_spec_validator"]).arg(file), "")
        .succeeded();
}
