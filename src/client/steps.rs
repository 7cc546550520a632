//! Several changes that are previewed, confirmed and undone as one.

use crate::client::change::{Change, Preview};
use crate::client::error::ClusterError;
use crate::client::history::Undo;
use crate::client::kafka::Cluster;
use crate::common::units::count_of;

pub struct Steps {
    /// What is applied, such as a file's name.
    subject: String,
    steps: Vec<Box<dyn Change + Send>>,
    warnings: Vec<String>,
    pub needs_typed_name: bool,
    /// How many steps may have taken effect. `None` before any is sent.
    reached: Option<usize>,
}

impl Steps {
    pub fn new(subject: String, steps: Vec<Box<dyn Change + Send>>, warnings: Vec<String>) -> Self {
        Self { subject, steps, warnings, needs_typed_name: false, reached: None }
    }
}

impl Change for Steps {
    fn describe(&self) -> String {
        format!("apply {}", self.subject)
    }

    fn question(&self) -> Option<String> {
        Some("Make these changes?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let (mut whole, mut count, mut warned) = (Preview::default(), 0usize, 0usize);
        for step in &self.steps {
            let part = step.preview(cluster).map_err(|error| ClusterError {
                message: format!("Cannot {}. {error}", headline(&step.describe())),
                ..error
            })?;
            if !part.changes_nothing {
                count += 1;
                whole.details.push(part.summary);
                whole.details.extend(part.details.iter().map(|line| format!("    {line}")));
                whole.needs_typed_name |= part.needs_typed_name || self.needs_typed_name;
                whole.details.extend(part.warnings.iter().map(|warning| format!("    ! {warning}")));
                warned += part.warnings.len();
            }
        }
        whole.warnings.extend(
            (warned > 0).then(|| format!("The steps have {}, marked with !.", count_of(warned, "warning"))),
        );
        whole.warnings.extend(self.warnings.iter().cloned());
        whole.changes_nothing = count == 0;
        whole.summary = match count {
            0 => format!("Nothing to change: {} already matches {}.", cluster.name(), self.subject),
            _ => {
                format!("Applying {} to {} takes {}:", self.subject, cluster.name(), count_of(count, "step"))
            }
        };
        Ok(whole)
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        self.steps.iter_mut().try_for_each(|step| step.prepare(cluster))
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let (total, mut done) = (self.steps.len(), Vec::new());
        for (index, step) in self.steps.iter_mut().enumerate() {
            let outcome = step.send(cluster);
            let has_effect = step.history_text(&outcome).is_some();
            self.reached = Some(index + usize::from(has_effect));
            match outcome {
                Ok(result) => done.extend(has_effect.then(|| headline(&result).to_owned())),
                Err(error) if done.is_empty() && !has_effect => return Err(error),
                Err(error) => {
                    let message = format!(
                        "{index} of {total} steps were made, and then Hubdeck could not {}. {error}",
                        headline(&step.describe())
                    );
                    return Err(ClusterError { message, ..error }.unsettled());
                }
            }
        }
        const NAMED_MAX: usize = 10;
        let more = done
            .len()
            .checked_sub(NAMED_MAX)
            .filter(|more| *more > 0)
            .map(|more| format!("; and {more} more"));
        done.truncate(NAMED_MAX);
        Ok(format!("Applied {}: {}{}", self.subject, done.join("; "), more.unwrap_or_default()))
    }

    fn undo(&self) -> Undo {
        let mut whole = Undo::default();
        for step in &self.steps[..self.reached.unwrap_or(self.steps.len())] {
            match step.undo() {
                part if part.is_possible() => whole.add(part),
                _ => whole.lasting.push(headline(&step.describe()).to_owned()),
            }
        }
        whole
    }
}

/// Without the details that follow a colon.
fn headline(sentence: &str) -> &str {
    sentence.split_once(": ").map_or(sentence, |(headline, _)| headline)
}
