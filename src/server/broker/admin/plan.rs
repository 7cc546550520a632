//! Moving a space from one plan to another, or changing its plan's numbers.

use super::{AdminManager, step};
use crate::common::configs::{Plan, PlanRules};
use crate::common::control::SpaceId;
use crate::server::broker::Refusal;
use crate::server::broker::layout::SPACE_FILE;
use crate::server::broker::space::SpaceRecord;
use crate::server::broker::topic::{Topic, TopicRecord};

impl AdminManager<'_> {
    /// The steps are ordered so that, whenever a kill comes, the new rules bind a topic only once
    /// what protects its messages from them is stored.
    pub fn set_plan(&self, rules: PlanRules) -> Result<(), Refusal> {
        rules.check().map_err(Refusal::invalid_request)?;
        let broker_layers = self.take_turn()?;
        let (plan, before) = (rules.plan(), self.space.rules());
        let (previous, next) = (self.space.layers(), broker_layers.under(&rules));
        let adopt = |record: &TopicRecord| TopicRecord {
            overrides: match (before.plan(), plan) {
                (Plan::MessageHub, Plan::MessageHub) => {
                    record.overrides.keeping_higher_limits(&previous, &next)
                }
                _ => rules.adopt(&record.overrides, &previous),
            },
            ..record.clone()
        };
        if before != rules {
            step!("Moving space {} from {before:?} to {rules:?}", self.space.name);
            let ages_from_ms = Some(self.broker.now_ms());
            match plan {
                Plan::Open => self.change_topics(|record| TopicRecord { ages_from_ms, ..record.clone() })?,
                Plan::MessageHub => self.change_topics(adopt)?,
            }
            let record = SpaceRecord { name: self.space.name.clone(), plan: rules };
            self.broker.files.write_json(&self.space.dir.join(SPACE_FILE), &record)?;
            self.space.reconfigure(rules, &broker_layers);
            self.broker.settle(self.space, &self.space.topics());
            *self.space.refusals.lock() = Default::default();
            self.broker.activity.note_change();
        }
        if plan == Plan::Open {
            self.change_topics(adopt)?;
        }
        // Only for the plain port's space, since the config was most likely meant for that one.
        let is_fixed = |name: &&String| self.space.id == SpaceId::DEFAULT && rules.fixes_broker_key(name);
        for name in broker_layers.at_start.keys().filter(is_fixed) {
            tracing::warn!(
                "{name} has no effect in the space {}: the {plan} plan fixes its value; use --plan open to \
                 remove this limit",
                self.space.name
            );
        }
        Ok(())
    }

    /// Retention counts from now, however old the records that the topic is given.
    pub(in crate::server::broker) fn restart_ages(&self, topic: &Topic) -> Result<(), Refusal> {
        let _turn = self.take_turn()?;
        self.change_topic(
            topic,
            TopicRecord { ages_from_ms: Some(self.broker.now_ms()), ..topic.record.clone() },
        )
        .map(drop)
    }

    fn change_topics(&self, change: impl Fn(&TopicRecord) -> TopicRecord) -> Result<(), Refusal> {
        for topic in self.space.topics() {
            let record = change(&topic.record);
            if record != topic.record {
                self.change_topic(&topic, record)?;
            }
        }
        Ok(())
    }
}
