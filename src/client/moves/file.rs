//! Plans in the JSON of `kafka-reassign-partitions`.

use std::path::Path;

use serde::Deserialize;

use crate::client::history::Assignment;
use crate::common::files::read_text;
use crate::common::limits::PLAN_FILE_BYTES_MAX;

#[derive(Deserialize)]
struct Plan {
    version: Option<i32>,
    partitions: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(flatten)]
    assignment: Assignment,
    #[serde(default)]
    log_dirs: Vec<String>,
}

pub fn read_plan(path: &Path) -> Result<Vec<Assignment>, String> {
    let text = read_text(path, PLAN_FILE_BYTES_MAX)?;
    parse_plan(&text).map_err(|problem| format!("{}: {problem}", path.display()))
}

fn parse_plan(text: &str) -> Result<Vec<Assignment>, String> {
    if text.contains("Proposed partition reassignment") {
        return Err("this is all that --generate prints, with the current and the proposed plan. Keep only the JSON of one".to_owned());
    }
    let plan: Plan = serde_json::from_str(text)
        .map_err(|error| format!("this is not a plan in the JSON of kafka-reassign-partitions: {error}"))?;
    if let Some(version) = plan.version.filter(|version| *version != 1) {
        return Err(format!("the plan has version {version}, and Hubdeck reads version 1"));
    }
    if plan.partitions.iter().flat_map(|entry| &entry.log_dirs).any(|dir| dir != "any") {
        return Err(
            "Hubdeck does not move replicas between a broker's folders. Set every log_dirs entry to \"any\""
                .to_owned(),
        );
    }
    Ok(plan.partitions.into_iter().map(|entry| entry.assignment).collect())
}
