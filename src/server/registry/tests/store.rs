//! What the registry keeps on the disk, and what that costs.

use std::path::Path;
use std::sync::Arc;

use super::*;
use crate::common::limits::JOURNAL_SLACK_BYTES;
use crate::server::storage::Files;
use crate::server::storage::memory_disk::MemoryDisk;

const JOURNAL: &str = "/space/schemas.journal";
const OLD_FILE: &str = "/space/schemas.json";

/// With all that format 1 could hold: a shared id, a reference, a deleted version, and settings.
const FORMAT_1: &str = r#"{"format":1,"last_id":5,"schemas":{
    "1":{"guid":"bd86f83f-8080-8a9b-988f-5aaca2c4c3fd","format":"AVRO",
         "text":"{\"type\":\"record\",\"name\":\"C\",\"fields\":[{\"name\":\"n\",\"type\":\"int\"}]}"},
    "4":{"guid":"00000000-8080-8a9b-988f-5aaca2c4c3fd","format":"AVRO","text":"[\"null\",\"C\"]",
         "references":[{"name":"C","subject":"a","version":1}],"metadata":{"owner":"shop"}}},
    "subjects":{"a":{"1":{"id":1,"is_deleted":false}},
                "b":{"2":{"id":1,"is_deleted":true},"3":{"id":4,"is_deleted":false}}},
    "levels":{"space":"FULL","subjects":{"a":"NONE"}},"modes":{"space":"READWRITE","subjects":{"b":"READONLY"}}}"#;

fn new_disk() -> Arc<MemoryDisk> {
    let disk = MemoryDisk::new();
    Files::new(disk.clone()).create_dir(Path::new("/space")).unwrap();
    disk
}

fn open_on(files: Arc<Files>) -> Registry {
    Registry::open(files, Path::new("/space"), "/last-id".into()).unwrap()
}

fn open(disk: &Arc<MemoryDisk>) -> Registry {
    open_on(Files::new(disk.restarted()))
}

fn numbered(number: usize) -> Submission {
    submission(json!({"schemaType": "JSON", "schema": format!(r#"{{"title": "{number:05}"}}"#)}))
}

/// Everything but the last id, which may run ahead after a refusal.
fn content(registry: &Registry) -> Value {
    json!(Vec::from_iter(registry.catalog().changes_from_nothing().skip(1)))
}

fn listing(registry: &Registry) -> Vec<String> {
    let show = |entry: Entry<'_>| format!("{} {} {}", entry.subject, entry.version, entry.schema.text);
    registry.catalog().entries(Scope::All).map(show).collect()
}

#[test]
fn changes_survive_power_loss_and_a_refused_one_leaves_no_trace() {
    let disk = new_disk();
    let registry = open(&disk);
    registry.change(|catalog| catalog.register("s", &avro(&json!("long")))).unwrap();
    registry.change(|catalog| catalog.register("s", &avro(&json!("int")))).unwrap_err();
    disk.set_room(10);
    registry.change(|catalog| catalog.delete_subject("s", false)).unwrap_err();
    disk.set_room(usize::MAX);
    registry.change(|catalog| catalog.set_level(None, Some(Level::Full))).unwrap();

    disk.lose_power(|_| 0);
    assert_eq!(content(&open(&disk)), content(&registry));
    let catalog = open(&disk).catalog();
    assert_eq!((catalog.entries(Scope::Live).count(), catalog.levels.in_force("s")), (1, Level::Full));
}

#[test]
fn a_new_schema_writes_the_same_bytes_however_many_are_stored_and_a_known_one_writes_none() {
    let disk = new_disk();
    let registry = open(&disk);
    let bytes_for = |registry: &Registry, number: usize| {
        let subject = format!("{number:05}");
        disk.bytes_written_by(|| {
            registry.change(|catalog| catalog.register(&subject, &numbered(number))).unwrap();
        })
    };
    let written = Vec::from_iter((1..10_000).map(|number| bytes_for(&registry, number)));
    // Only the digits of the id and of its checksum differ.
    assert!(written.iter().all(|bytes| bytes.abs_diff(written[0]) < 30), "{:?}", written.iter().max());
    assert!(bytes_for(&open(&disk), 10_000) < 500, "a start brings no rewrite");
    assert_eq!(bytes_for(&registry, 7), 0);
}

#[test]
fn the_journal_sheds_what_was_deleted() {
    let disk = new_disk();
    let registry = open(&disk);
    registry.change(|catalog| catalog.register("kept", &numbered(1))).unwrap();
    let size_bytes = registry.catalog().size_bytes;
    let large = submission(
        json!({"schemaType": "JSON", "schema": json!({"title": "x".repeat(200_000)}).to_string()}),
    );
    for _ in 0..20 {
        registry.change(|catalog| catalog.register("s", &large)).unwrap();
        registry.change(|catalog| catalog.set_level(Some("s"), Some(Level::None))).unwrap();
        for permanently in [false, true] {
            registry.change(|catalog| catalog.delete_subject("s", permanently)).unwrap();
        }
    }
    assert!(
        Files::new(disk.clone()).read_whole(JOURNAL.as_ref()).unwrap().len()
            < 2 * JOURNAL_SLACK_BYTES as usize
    );
    assert_eq!((listing(&open(&disk)).len(), registry.catalog().size_bytes), (1, size_bytes));
}

#[test]
fn a_flipped_bit_is_reported_and_never_gives_a_version_or_an_id_another_schema() {
    let fill = |disk: &Arc<MemoryDisk>| {
        let registry = open(disk);
        for (subject, number) in [("a", 1), ("b", 1), ("c", 2)] {
            registry.change(|catalog| catalog.register(subject, &numbered(number))).unwrap();
        }
        listing(&registry)
    };
    let disk = new_disk();
    let (whole, size) = (fill(&disk), Files::new(disk).read_whole(JOURNAL.as_ref()).unwrap().len());
    for at in 0..size {
        let disk = new_disk();
        fill(&disk);
        disk.rot(JOURNAL, |bytes| bytes[at] ^= 1 << (at % 8));
        let files = Files::new(disk.clone());
        let registry = open_on(files.clone());
        let left = listing(&registry);
        assert!(!left.is_empty() && left.iter().all(|line| whole.contains(line)), "byte {at}");
        assert_eq!(files.notices().len(), 1, "byte {at}");
        assert_eq!(registry.change(|catalog| Ok(register(catalog, "d", &numbered(3)))).unwrap(), Ok(3));
    }
}

fn released() -> Arc<MemoryDisk> {
    let disk = new_disk();
    let files = Files::new(disk.clone());
    files.replace(OLD_FILE.as_ref(), FORMAT_1.as_bytes()).unwrap();
    files.protect_json(OLD_FILE.as_ref()).unwrap();
    disk
}

#[test]
fn format_1_opens_whole() {
    let catalog = open(&released()).catalog();
    let entries =
        catalog.entries(Scope::All).map(|entry| (entry.subject, entry.version, entry.id, entry.is_deleted));
    assert_eq!(Vec::from_iter(entries), [("a", 1, 1, false), ("b", 2, 1, true), ("b", 3, 4, false)]);
    assert_eq!(["a", "b"].map(|subject| catalog.levels.in_force(subject)), [Level::None, Level::Full]);
    assert_eq!(["a", "b"].map(|subject| catalog.modes.in_force(subject)), [Mode::ReadWrite, Mode::ReadOnly]);
    assert_eq!(catalog.schema("4", "").unwrap().1.metadata, Some(json!({"owner": "shop"})));
    let mut catalog = Catalog::clone(&catalog);
    assert_eq!(catalog.delete_subject("a", false).unwrap_err().code(), 42206);
    let known = submission(json!({"schema": catalog.schema("1", "").unwrap().1.text}));
    assert_eq!(
        [register(&mut catalog, "c", &known), register(&mut catalog, "d", &numbered(1))],
        [Ok(1), Ok(6)]
    );
}

#[test]
fn format_1_keeps_versions_that_break_each_other_and_subjects_that_look_like_contexts() {
    let schema = |number: u8, format: &str, text: &str, references: Value| json!({"guid": uuid::Uuid::from_bytes([number; 16]), "format": format, "text": text, "references": references});
    let version = |id: i32| json!({"id": id, "is_deleted": false});
    let stored = json!({"last_id": 4,
        "schemas": {
            "1": schema(1, "JSON", r#"{"type": "string"}"#, json!([])),
            "2": schema(2, "JSON", r#"{"$ref": "nowhere.json"}"#, json!([])),
            "3": schema(3, "AVRO", r#"{"type": "fixed", "name": "F", "size": 1}"#, json!([])),
            "4": schema(4, "AVRO", r#"["F"]"#, json!([{"name": "F", "subject": "f", "version": 1}]))},
        "subjects": {"j": {"1": version(1), "2": version(2)}, "f": {"1": version(3)},
                     ":.test:u": {"1": version(4)}, ":.:j": {"1": version(3)}},
        "levels": {"space": "FULL_TRANSITIVE", "subjects": {}}, "modes": {"space": "READWRITE", "subjects": {}}});
    let disk = new_disk();
    Files::new(disk.clone()).write_json(OLD_FILE.as_ref(), &stored).unwrap();
    Files::new(disk.clone()).write_json("/last-id".as_ref(), &9).unwrap();
    assert_eq!(open(&disk).change(|catalog| Ok(register(catalog, "new", &numbered(1)))).unwrap(), Ok(10));

    let mut catalog = Catalog::clone(&open(&disk).catalog());
    assert_eq!(catalog.entries(Scope::Live).count(), 6);
    for subject in ["", ":.test:u"] {
        assert_eq!(catalog.schema("4", subject).unwrap().1.text, r#"["F"]"#);
    }
    assert_eq!(catalog.subject_named("", ":.:j"), ":.:j");
    assert_eq!(catalog.levels.in_force(":.test:u"), Level::FullTransitive);
    assert_eq!(catalog.check(":.test:u", &avro(&json!("int")), None).unwrap().len(), 2);
    assert_eq!(register(&mut catalog, "j", &json_schema(&json!({"type": "number"}))), Err(409));
    assert_eq!(register(&mut catalog, ":.test:new", &numbered(2)), Ok(5));
}

#[test]
fn a_kill_at_any_step_of_leaving_format_1_loses_nothing() {
    let add =
        |registry: &Registry| registry.change(|catalog| catalog.set_level(Some("new"), Some(Level::None)));
    let whole = open(&released());
    let before = content(&whole);
    add(&whole).unwrap();
    for steps in 0.. {
        let disk = released();
        disk.set_steps_left(steps);
        let is_done = add(&open(&disk)).is_ok();
        disk.lose_power(|_| 0);
        disk.set_steps_left(usize::MAX);
        assert_eq!(content(&open(&disk)), if is_done { content(&whole) } else { before.clone() });
        add(&open(&disk)).unwrap();
        assert_eq!((content(&open(&disk)), disk.find("schemas.json").len()), (content(&whole), 0));
        if is_done {
            assert!(steps > 3);
            break;
        }
    }
}
