//! `--resume` sends exactly the records that the first attempt did not.

use serde_json::json;

use super::writing::{SMALL_BATCHES, lines_for, resume_id, split_keys};
use crate::support::process::Finished;
use crate::support::scripted::broker::{ApiKey, ErrorCode, Step};
use crate::support::scripted::{Cluster, NEW_YEAR_MS, in_parallel, numbers_in, sorted};

const REFUSED: Step = Step::Fail(ErrorCode::InvalidRecord);

/// Some requests pass, the next one meets `step`, and all others are refused. Returns the command that resumes.
#[track_caller]
fn fail(cluster: &Cluster, command: &str, input: &str, passing: usize, step: Step) -> String {
    cluster.broker.play(move |cue| match cue.key {
        ApiKey::Produce if cue.number == passing => step,
        ApiKey::Produce if cue.number > passing => REFUSED,
        _ => Step::Pass,
    });
    let failed = cluster.run(command, input);
    cluster.broker.play(|_| Step::Pass);
    format!("{command} --resume {}", resume_id(&failed.stderr).unwrap_or_else(|| panic!("{failed:?}")))
}

fn produce(cluster: &Cluster) -> String {
    format!("produce orders --file - -b {}", cluster.broker.bootstrap)
}

fn copy(cluster: &Cluster) -> String {
    cluster.run("topic create source --partitions 1", "").succeeded();
    format!("copy source --source sandbox --as orders --yes --target {}", cluster.broker.bootstrap)
}

fn stored(cluster: &Cluster) -> Vec<i64> {
    numbers_in(&cluster.run("browse orders --all", "").succeeded())
}

#[track_caller]
fn assert_refused(finished: Finished, words: &str) {
    assert!(finished.code == Some(1) && finished.stderr.contains(words), "{finished:?}");
}

#[test]
fn a_resumed_copy_uses_the_latest_per_key_of_the_first_attempt() {
    let cluster = Cluster::start(1, &SMALL_BATCHES);
    let command = format!("{} --latest-per-key", copy(&cluster));
    cluster.run("produce source --file -", &lines_for(0..1000, false).repeat(2)).succeeded();
    let resume = fail(&cluster, &command, "", 2, REFUSED);
    cluster.run("produce source --file -", &lines_for(900..1000, false)).succeeded();
    cluster.run(&resume, "").succeeded();
    assert_eq!(stored(&cluster), Vec::from_iter(0..1000));
}

#[test]
fn a_copy_that_ends_short_of_its_preview_fails() {
    let (cluster, elsewhere) = (Cluster::start(1, &SMALL_BATCHES), Cluster::start(1, &[]));
    elsewhere.run("snapshot save empty", "").succeeded();
    elsewhere.run("produce orders --file -", &lines_for(0..1000, false)).succeeded();
    let (source, target) = (&elsewhere.serve.bootstrap, &cluster.broker.bootstrap);
    let command = format!("copy orders --source {source} --target {target} --yes --latest-per-key");
    let resume = fail(&cluster, &command, "", 1, REFUSED);
    elsewhere.run("snapshot restore empty --yes", "").succeeded();
    elsewhere.run("produce orders --file -", &lines_for(0..500, false).repeat(2)).succeeded();
    let lacking = format!("lacks {} messages", 500 - stored(&cluster).len());
    assert_refused(cluster.run(&resume, ""), &lacking);
}

#[test]
fn another_file_or_other_options_are_refused() {
    let (cluster, input) = (Cluster::start(2, &SMALL_BATCHES), lines_for(0..1000, false));
    let resume = fail(&cluster, &produce(&cluster), &input, 2, REFUSED);
    assert_refused(cluster.run(&resume, &lines_for(1..1001, false)), "needs the same file");
    assert_refused(cluster.run(&format!("{resume} --value-format int64"), &input), "other options");
    assert_refused(cluster.run(&format!("{resume} --partitioner crc32"), &input), "another partitioner");
    cluster.run(&resume, &input).succeeded();
    assert_eq!(sorted(stored(&cluster)), Vec::from_iter(0..1000));

    let cluster = Cluster::start(1, &SMALL_BATCHES);
    let command = format!("{} --from 2h", copy(&cluster));
    cluster.run("produce source --file -", &input).succeeded();
    let resume = fail(&cluster, &command, "", 2, REFUSED);
    assert_refused(cluster.run(&format!("{resume} --find 7"), ""), "other options");
    assert_refused(cluster.run(&resume.replace("--from 2h", "--from 3h"), ""), "other options");
    assert_refused(cluster.run(&resume.replace("--as orders", "--as other"), ""), "has no topic other");
    cluster.run(&resume, "").succeeded();
    assert_eq!(stored(&cluster), Vec::from_iter(0..1000));
}

#[test]
fn existing_keys_keep_their_partitions_after_a_resume() {
    let cluster = Cluster::start(3, &SMALL_BATCHES);
    let line =
        |key: i64| format!("{}\n", json!({"partition": key % 3, "key": key.to_string(), "value": "1"}));
    cluster.run("produce orders --file - --exact", &String::from_iter((0..24).map(line))).succeeded();
    let input = lines_for(100..9000, false) + &lines_for(0..24, false);
    let resume = fail(&cluster, &format!("{} --partitioner crc32", produce(&cluster)), &input, 20, REFUSED);
    cluster.run(&resume, &input).succeeded();
    assert_eq!((stored(&cluster).len(), split_keys(&cluster)), (8948, Vec::new()));
}

#[test]
fn equal_records_are_each_sent_once_whoever_else_writes_them() {
    let line = format!("{}\n", json!({"partition": 0, "timestamp": NEW_YEAR_MS, "key": "7", "value": "7"}));
    in_parallel([REFUSED, Step::HangUp, Step::LoseAnswer], |step| {
        let (cluster, input) = (Cluster::start(1, &SMALL_BATCHES), line.repeat(3000));
        let command = format!("{} --exact", produce(&cluster));
        let resume = fail(&cluster, &command, &input, 2, step);
        cluster.append(0, [(NEW_YEAR_MS, 7); 5], 0);
        fail(&cluster, &resume, &input, 2, step);
        cluster.append(0, [(NEW_YEAR_MS, 7); 5], 0);
        cluster.run(&resume, &input).succeeded();
        assert_eq!(stored(&cluster).len(), 3010, "{step:?}");
    });
}

#[test]
fn after_a_plain_refusal_nothing_has_to_be_read() {
    let cluster = Cluster::start(1, &SMALL_BATCHES);
    let input = lines_for(0..500, false);
    let resume = fail(&cluster, &produce(&cluster), &input, 1, REFUSED);
    cluster.fill(0, [-1], 1, 0);
    cluster.broker.play_steps(ApiKey::Fetch, &[Step::Fail(ErrorCode::TopicAuthorizationFailed)]);
    cluster.run(&resume, &input).succeeded();
    assert_eq!(sorted(stored(&cluster)), Vec::from_iter(-1..500));
}

#[test]
fn records_that_the_replicas_lack_are_waited_for_and_too_long_a_search_is_refused() {
    const LATEST: Option<i64> = Some(-1);
    let (cluster, input) = (Cluster::start(1, &SMALL_BATCHES), lines_for(0..1000, false));
    let resume = fail(&cluster, &produce(&cluster), &input, 1, Step::LoseAnswer);
    assert!(stored(&cluster).len() > 1, "a batch is stored and not confirmed");
    let play_ends = |offset: i64, mut times: usize| {
        cluster.broker.play(move |cue| {
            if cue.asked != LATEST || times == 0 {
                return Step::Pass;
            }
            times -= 1;
            Step::Offset(offset)
        });
    };
    play_ends(6_000_000, usize::MAX);
    assert_refused(cluster.run(&resume, &input), "too many to search");
    play_ends(1, 6);
    cluster.run(&resume, &input).succeeded();
    assert_eq!(stored(&cluster), Vec::from_iter(0..1000));
}
