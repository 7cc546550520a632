//! Storing topics that are being created. A folder for each takes the disk a quarter of a second for a thousand,
//! so many topics are first made durable in one list, and get their folders after the answer.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::layout::{TOPIC_FILE, folder_name};
use super::topic::TopicRecord;
use crate::server::storage::{DELETED_EXTENSION, Draft, Files};

pub const LIST_FILE: &str = "new-topics";

pub type TopicRecords = BTreeMap<Uuid, TopicRecord>;

/// Of one space. Whoever writes through it holds the admin lock.
pub struct NewTopics<'a> {
    pub files: &'a Files,
    pub space_dir: &'a Path,
}

impl NewTopics<'_> {
    fn list_file(&self) -> PathBuf {
        self.space_dir.join(LIST_FILE)
    }

    fn dir(&self, id: Uuid) -> PathBuf {
        self.space_dir.join(folder_name(id))
    }

    /// Its own file is never older than the list.
    pub fn has_own_file(&self, id: Uuid) -> bool {
        self.files.disk.stat(&self.dir(id).join(TOPIC_FILE)).is_ok()
    }

    /// A full disk has no room for a shorter list. So a listed topic that is deleted keeps its mark.
    pub fn is_deleted(&self, id: Uuid) -> bool {
        self.files.disk.stat(&self.dir(id).with_extension(DELETED_EXTENSION)).is_ok()
    }

    pub fn listed(&self) -> io::Result<TopicRecords> {
        Ok(self.files.read_json(&self.list_file())?.unwrap_or_default())
    }

    /// Durable on return. After an error, what was written is removed again.
    pub fn store_in_list(&self, records: &TopicRecords) -> io::Result<()> {
        self.move_list_to_folders()?;
        self.files.write_json(&self.list_file(), records).inspect_err(|_| {
            let _ = self.files.disk.remove_file(&self.list_file());
        })
    }

    /// Durable on return. After an error, what was written is removed again.
    pub fn store_in_folders(&self, records: &TopicRecords) -> io::Result<()> {
        self.write_folders(records)
            .inspect_err(|_| records.keys().for_each(|id| self.files.discard(&self.dir(*id))))
    }

    /// Call this before a topic is changed, since that needs its folder.
    pub fn take_off_list(&self, id: Uuid) -> io::Result<()> {
        if self.listed()?.contains_key(&id) { self.move_list_to_folders() } else { Ok(()) }
    }

    /// After an error the list stays, and its topics are served all the same.
    pub fn move_list_to_folders(&self) -> io::Result<()> {
        let listed = self.listed()?;
        if listed.is_empty() {
            return Ok(());
        }
        self.write_folders(&listed)?;
        self.files.disk.remove_file(&self.list_file())?;
        self.files.disk.sync_dir(self.space_dir)
    }

    /// All the topics share each wait for the disk.
    fn write_folders(&self, records: &TopicRecords) -> io::Result<()> {
        let (disk, mut contents, mut names) =
            (&self.files.disk, Draft::new(self.files), Draft::new(self.files));
        let mut renames = Vec::new();
        for (id, record) in records.iter().filter(|(id, _)| !self.is_deleted(**id)) {
            let path = self.dir(*id).join(TOPIC_FILE);
            names.create_dir(&self.dir(*id))?;
            if !self.has_own_file(*id) {
                let unfinished = path.with_added_extension("tmp");
                // An earlier try may have left one.
                let _ = disk.remove_file(&unfinished);
                contents.write_json(&unfinished, record)?;
                renames.push((unfinished, path));
            }
        }
        contents.sync()?;
        renames.iter().try_for_each(|(from, to)| disk.rename(from, to))?;
        names.sync()
    }
}
