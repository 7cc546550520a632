//! Made-up messages at a steady rate.

use std::time::{Duration, Instant};

use super::select::refusal;
use crate::client::error::ClusterError;
use crate::client::kafka::{IsCancelled, NewRecord, Progress, Sender};
use crate::client::payload::{Encoder, Template};

#[derive(Clone)]
pub struct Generator {
    /// `None` sends no key.
    pub key: Option<(Template, Encoder)>,
    pub value: (Template, Encoder),
    /// `None` goes on until it is stopped.
    pub count: Option<u64>,
    /// `None` is as fast as the cluster takes them.
    pub per_second: Option<f64>,
}

impl Generator {
    pub fn record(&self, number: u64) -> Result<NewRecord, String> {
        let now = jiff::Timestamp::now();
        let fill = |name: &str, (template, encoder): &(Template, Encoder)| {
            encoder.encode(&template.fill(number, now)).map_err(|problem| format!("In the {name}, {problem}"))
        };
        let key = self.key.as_ref().map(|key| fill("key", key)).transpose()?;
        Ok(NewRecord { key, value: Some(fill("value", &self.value)?), ..NewRecord::default() })
    }

    pub fn run(
        &self,
        sender: &mut Sender<'_>,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        const PAUSE: Duration = Duration::from_millis(20);
        const RECORDS_AT_ONCE: u64 = 20_000;
        let (started, total, mut made) = (Instant::now(), self.count.unwrap_or(u64::MAX), 0);
        while made < total && !is_cancelled() {
            let due = self
                .per_second
                .map_or(u64::MAX, |rate| (started.elapsed().as_secs_f64() * rate + 1.0) as u64);
            let goal = due.min(total).min(made + RECORDS_AT_ONCE);
            for number in made..goal {
                sender.push(self.record(number + 1).map_err(refusal)?)?;
            }
            sender.flush()?;
            if goal > made {
                on_progress(Progress { done: goal, total: self.count.unwrap_or(0), bytes: 0 });
            }
            made = goal;
            if made >= due && made < total {
                std::thread::sleep(PAUSE);
            }
        }
        Ok(())
    }
}
