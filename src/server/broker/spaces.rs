//! Finding, creating and deleting spaces.

use std::sync::Arc;

use uuid::Uuid;

use super::layout::SPACE_FILE;
use super::{Broker, Refusal, Space};
use crate::common::configs::PlanRules;
use crate::common::control::{SpaceId, SpaceStatus, check_name};
use crate::common::limits::SPACES_MAX;

impl Broker {
    /// The default space first, then by name.
    pub fn spaces(&self) -> Vec<Arc<Space>> {
        self.spaces.read().clone()
    }

    pub fn space(&self, name: &str) -> Option<Arc<Space>> {
        self.spaces.read().iter().find(|space| space.name == name).cloned()
    }

    pub fn named_space(&self, name: &str) -> Result<Arc<Space>, Refusal> {
        self.space(name).ok_or_else(|| Refusal::invalid_request(format!("There is no space named {name}.")))
    }

    pub(super) fn space_with_id(&self, id: SpaceId) -> Option<Arc<Space>> {
        self.spaces.read().iter().find(|space| space.id == id).cloned()
    }

    pub fn space_statuses(&self) -> Vec<SpaceStatus> {
        let status = |space: Arc<Space>| SpaceStatus {
            refusals: space.recent_refusals(self.now_ms()),
            id: space.id,
            name: space.name.clone(),
            plan: space.rules(),
            topics: space.topic_count(),
            partitions: space.partitions_used(),
            marked_for_deletion: space.marked_for_deletion().into_iter().map(|(name, _)| name).collect(),
            keys: self.keys.of_space(space.id),
        };
        self.spaces().into_iter().map(status).collect()
    }

    pub fn create_space(&self, name: &str, plan: PlanRules) -> Result<(), Refusal> {
        check_name("space", name).and(plan.check()).map_err(Refusal::invalid_request)?;
        let layers = self.admin.lock();
        let mut spaces = self.spaces();
        if let Some(other) = spaces.iter().find(|space| space.name.eq_ignore_ascii_case(name)) {
            let message = format!("There is already a space named {}. Choose another name.", other.name);
            return Err(Refusal::invalid_request(message));
        }
        if spaces.len() >= SPACES_MAX {
            let message = format!("The sandbox holds at most {SPACES_MAX} spaces. Delete a space first.");
            return Err(Refusal::invalid_request(message));
        }
        let generation = self.generation();
        spaces.push(generation.create_space(
            &self.files,
            Uuid::new_v4(),
            name,
            plan,
            (&layers, &self.nodes),
            self.now_ms(),
        )?);
        Space::sort(&mut spaces);
        *self.spaces.write() = spaces;
        self.activity.note_change();
        Ok(())
    }

    /// With its topics, groups, schemas and keys.
    pub fn delete_space(&self, space: &Space) -> Result<(), Refusal> {
        space.id.check_deletable().map_err(Refusal::invalid_request)?;
        {
            let _turn = self.admin(space).take_turn()?;
            // First, so that no kill leaves keys which a snapshot could make work again.
            self.keys.revoke_if(&self.files, |id| id == space.id)?;
            let topics = space.topics();
            let frozen = space.freeze(&topics);
            self.files.mark_as_deleted(&space.dir, SPACE_FILE)?;
            self.spaces.write().retain(|other| other.id != space.id);
            frozen.close();
            self.activity.note_change();
            self.files.sync_parent(&space.dir)?;
        }
        self.files.discard_marked(&space.dir);
        Ok(())
    }
}
