//! A space's consumer instances, each serving one request at a time.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{Consumer, Options, State, gone};
use crate::common::limits::{REST_INSTANCE_IDLE_MS, REST_INSTANCES_PER_SPACE_MAX};
use crate::server::gateway::error::ApiError;
use crate::server::gateway::kafka::Kafka;

/// By group and name. Each instance's own task keeps it alive.
#[derive(Default)]
pub struct Instances(Mutex<HashMap<(String, String), Weak<Instance>>>);

pub(super) struct Instance {
    pub consumer: Consumer,
    is_busy: AtomicBool,
    used_ms: AtomicI64,
}

/// Exclusive use of an instance, until this is dropped.
pub struct InstanceGuard(Arc<Instance>);

impl Instances {
    pub fn create(&self, kafka: &Kafka, group: &str, name: &str, options: Options) -> Result<(), ApiError> {
        let mut all = self.0.lock();
        all.retain(|_, instance| open(instance).is_some());
        let key = (group.to_owned(), name.to_owned());
        if all.contains_key(&key) {
            return Err(ApiError::new(
                40902,
                "Consumer with specified consumer ID already exists in the specified consumer group.",
            ));
        }
        if all.len() >= REST_INSTANCES_PER_SPACE_MAX {
            let message = format!(
                "A space has at most {REST_INSTANCES_PER_SPACE_MAX} consumer instances. Delete those that are no longer used."
            );
            return Err(ApiError::new(50301, message));
        }
        let state = watch::Sender::new(State { is_settled: true, ..Default::default() });
        let instance = Arc::new(Instance {
            consumer: Consumer { kafka: kafka.named(name), group: group.to_owned(), options, state },
            is_busy: AtomicBool::new(false),
            used_ms: AtomicI64::new(kafka.session().broker.now_ms()),
        });
        all.insert(key, Arc::downgrade(&instance));
        tokio::spawn(super::member::run(instance));
        Ok(())
    }

    pub fn acquire(&self, kafka: &Kafka, group: &str, name: &str) -> Result<InstanceGuard, ApiError> {
        let instance =
            self.0.lock().get(&(group.to_owned(), name.to_owned())).and_then(open).ok_or_else(gone)?;
        // An instance reads with the permissions of the key that created it.
        let (creator, asker) = (instance.consumer.kafka.session(), kafka.session());
        if creator.principal.name() != asker.principal.name()
            && asker.space.has_acls()
            && !asker.principal.is_console()
        {
            let message = "Another key has created this consumer instance. In a space with ACLs, only that key may use it.";
            return Err(ApiError::new(40301, message));
        }
        if instance.is_busy.swap(true, Ordering::AcqRel) {
            let message = format!(
                "Another request is in progress for consumer \"{group}:{name}\". Request may be retried when \
                 response is received for the previous request."
            );
            return Err(ApiError::new(40910, message));
        }
        Ok(InstanceGuard(instance))
    }

    pub fn close_all(&self) {
        for instance in self.0.lock().drain().filter_map(|(_, instance)| instance.upgrade()) {
            instance.consumer.state.send_modify(|state| state.is_closed = true);
        }
    }
}

fn open(instance: &Weak<Instance>) -> Option<Arc<Instance>> {
    instance
        .upgrade()
        .filter(|instance| !instance.consumer.state.borrow().is_closed && !instance.has_expired())
}

impl Instance {
    pub fn has_expired(&self) -> bool {
        let now_ms = self.now_ms();
        // After the clock is set back, it would hold its partitions until that had caught up again.
        !self.is_busy.load(Ordering::Acquire)
            && now_ms - self.used_ms.fetch_min(now_ms, Ordering::AcqRel) >= REST_INSTANCE_IDLE_MS
    }

    fn now_ms(&self) -> i64 {
        self.consumer.kafka.session().broker.now_ms()
    }
}

impl Deref for InstanceGuard {
    type Target = Consumer;

    fn deref(&self) -> &Consumer {
        &self.0.consumer
    }
}

impl Drop for InstanceGuard {
    fn drop(&mut self) {
        self.0.used_ms.store(self.0.now_ms(), Ordering::Release);
        self.0.is_busy.store(false, Ordering::Release);
    }
}
