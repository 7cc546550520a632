//! A data folder of format 1, with its snapshot, opens whole however often the migration is cut short.

use std::io::IoSlice;
use std::path::Path;

use super::*;
use crate::server::broker::format::{FormatError, open_format};
use crate::server::storage::{Disk, Files, Journal};

const DATA: &str = "/data";

fn load(disk: &MemoryDisk, from: &Path, to: &Path) {
    disk.create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        let to = to.join(entry.file_name());
        if entry.path().is_dir() {
            load(disk, &entry.path(), &to);
        } else {
            let file = disk.open(&to, true).unwrap();
            file.append(&mut [IoSlice::new(&std::fs::read(entry.path()).unwrap())]).unwrap();
            file.sync().unwrap();
        }
    }
}

fn released() -> Arc<MemoryDisk> {
    let (disk, root) = (MemoryDisk::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    load(&disk, &root.join("tests/product/released/format-1/sandbox"), DATA.as_ref());
    disk
}

fn migrate(disk: &Arc<MemoryDisk>) -> Result<String, FormatError> {
    open_format(&Files::new(disk.clone()), DATA.as_ref())
}

fn contents(disk: &Arc<MemoryDisk>, ending: &str) -> Vec<Vec<u8>> {
    disk.find(ending).iter().map(|path| Files::new(disk.clone()).read_whole(path).unwrap()).collect()
}

#[test]
fn a_kill_or_power_loss_at_any_step_of_the_migration_loses_nothing() {
    let (original, whole) = (released(), released());
    let cluster_id = migrate(&whole).unwrap();
    assert!(String::from_utf8_lossy(&contents(&original, "sandbox.json")[0]).contains(&cluster_id));
    assert_eq!(contents(&whole, ".log"), contents(&original, ".log"));
    for steps in 0.. {
        let disk = released();
        disk.set_steps_left(steps);
        let is_done = migrate(&disk).is_ok();
        disk.lose_power(|unsynced| unsynced * (steps % 2));
        disk.set_steps_left(usize::MAX);
        if contents(&disk, "sandbox.json") == contents(&original, "sandbox.json") {
            assert_eq!(contents(&disk, "current"), contents(&original, "current"), "format 1 stays whole");
        }
        assert_eq!(migrate(&disk).unwrap(), cluster_id);
        assert_eq!(
            (disk.find(""), contents(&disk, "")),
            (whole.find(""), contents(&whole, "")),
            "{steps} steps"
        );
        if is_done {
            assert!(steps > 40);
            break;
        }
    }

    let broker = TestBroker::open(None, whole, Arc::new(ManualClock::at(NOW)));
    assert_eq!(broker.connect().all_values("orders", 0), ["first", "second", "after the snapshot"]);
    assert_eq!(broker.connect().committed("readers", "orders"), Ok(2));
    broker.broker.restore_snapshot("two-orders").unwrap();
    assert_eq!(broker.connect().all_values("orders", 0), ["first", "second"]);
    assert_eq!(broker.connect().committed("readers", "orders"), Ok(2));
    assert_eq!(broker.broker.files.notices(), [""; 0]);
}

#[test]
fn the_migration_protects_old_files_and_splits_their_journals() {
    let disk = released();
    migrate(&disk).unwrap();
    for ending in ["current", "keys.json", "space.json", "topic.json", "snapshot.json", "start-offset"] {
        let files = contents(&disk, ending);
        assert!(!files.is_empty() && files.iter().all(|bytes| bytes.starts_with(b"{\"crc32c\"")), "{ending}");
    }
    assert_eq!((disk.find("arrivals").len(), disk.find("arrival-times").len()), (0, 4));
    let read = |path: std::path::PathBuf| Journal::read(&Files::new(disk.clone()), &path).unwrap();
    let entries = Vec::from_iter(disk.find(".journal").into_iter().flat_map(read));
    assert!(entries.len() > 2);
    for entry in entries {
        assert_eq!(serde_json::from_slice::<Vec<serde_json::Value>>(&entry).unwrap().len(), 1);
    }
}

#[test]
fn no_flipped_bit_changes_the_cluster_id_or_passes_for_a_newer_format() {
    let disk = released();
    let cluster_id = migrate(&disk).unwrap();
    for name in ["/data/sandbox.json", "/data/cluster-id"] {
        for bit in 0..contents(&disk, name)[0].len() * 8 {
            disk.rot(name, |bytes| bytes[bit / 8] ^= 1 << (bit % 8));
            let files = Files::new(disk.clone());
            assert_eq!(open_format(&files, DATA.as_ref()).unwrap(), cluster_id);
            assert_eq!(files.notices().len(), 1, "bit {bit} of {name}");
        }
    }
    disk.edit("/data/sandbox.json", |bytes| *bytes = br#"{"format": 3, "format_copy": 3}"#.into());
    assert!(matches!(migrate(&disk), Err(FormatError::Newer(3))));
}
