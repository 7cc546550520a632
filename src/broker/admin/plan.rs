//! Moving a space from one plan to another.

use super::AdminManager;
use crate::broker::Refusal;
use crate::broker::layout::SPACE_FILE;
use crate::broker::space::SpaceRecord;
use crate::broker::topic::TopicRecord;
use crate::configs::{Layers, Plan, PlanRules};

impl AdminManager<'_> {
    /// The steps are ordered so that, whenever a kill comes, the new rules bind a topic only once
    /// what protects its messages from them is stored.
    pub fn set_plan(&self, plan: Plan) -> Result<(), Refusal> {
        let broker_layers = self.broker.admin.lock();
        let is_move = self.space.rules().plan() != plan;
        let (rules, previous) = (PlanRules::from(plan), self.space.layers());
        if is_move && plan != Plan::Open {
            self.adopt_topics(&rules, &previous)?;
        }
        if is_move && plan == Plan::Open {
            let ages_from_ms = Some(self.broker.clock.now_ms());
            for topic in self.space.topics() {
                self.commit_topic(
                    topic.id,
                    TopicRecord { ages_from_ms, ..topic.record.clone() },
                    &topic.partitions,
                )?;
            }
        }
        if is_move {
            let record = SpaceRecord { name: self.space.name.clone(), plan: rules };
            self.broker.files.write_json(&self.space.dir.join(SPACE_FILE), &record)?;
            self.space.reconfigure(rules, &broker_layers);
            self.broker.activity.note_change();
        }
        if plan == Plan::Open {
            self.adopt_topics(&rules, &previous)?;
        }
        for name in broker_layers.at_start.keys().filter(|name| rules.fixes_broker_key(name)) {
            tracing::warn!(
                "{name} has no effect in the space {}: the {plan} plan fixes it; --plan open lifts that",
                self.space.name
            );
        }
        Ok(())
    }

    fn adopt_topics(&self, rules: &PlanRules, previous: &Layers) -> Result<(), Refusal> {
        for topic in self.space.topics() {
            let overrides = rules.adopt(&topic.record.overrides, previous);
            if overrides != topic.record.overrides {
                self.commit_topic(
                    topic.id,
                    TopicRecord { overrides, ..topic.record.clone() },
                    &topic.partitions,
                )?;
            }
        }
        Ok(())
    }
}
