//! Saving config changes, to one topic or broker or to many topics.

use super::review::{Proposal, Review, review_all, save_all};
use super::values::readable_value;
use crate::client::change::{Change, Preview, usual_history_text};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::{ConfigRecord, Undo};
use crate::client::kafka::{Cluster, Resource};
use crate::common::units::count_of;

pub struct ChangeConfigs {
    reviews: Vec<Review>,
    /// Proposals that are reviewed just before they are sent.
    unreviewed: Vec<Proposal>,
    /// `None` until the change has been sent.
    saved: Option<Vec<ConfigRecord>>,
}

impl ChangeConfigs {
    /// Saves only the reviews that are ready.
    pub fn reviewed(reviews: Vec<Review>) -> Self {
        Self { reviews, unreviewed: Vec::new(), saved: None }
    }

    /// For changes that have had a preview of their own. Nothing is saved if the broker refuses any of them.
    pub fn unreviewed(proposals: Vec<Proposal>) -> Self {
        Self { unreviewed: proposals, ..Self::reviewed(Vec::new()) }
    }

    fn ready(&self) -> impl Iterator<Item = &Review> {
        self.reviews.iter().filter(|review| review.is_ready())
    }
}

impl Change for ChangeConfigs {
    fn describe(&self) -> String {
        let unreviewed = self.unreviewed.iter().map(|proposal| &proposal.resource);
        let has_ready = self.ready().next().is_some();
        let reviewed = self.reviews.iter().filter(|review| review.is_ready() || !has_ready);
        format!(
            "change the configs of {}",
            name_all(reviewed.map(|review| &review.resource).chain(unreviewed))
        )
    }

    fn question(&self) -> Option<String> {
        Some("Save?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let fresh = review_all(cluster, &self.unreviewed, None, || true);
        let reviews = [self.reviews.clone(), fresh].concat();
        check_accepted(&reviews)?;
        let place =
            format!("{} in {}", name_all(reviews.iter().map(|review| &review.resource)), cluster.name());
        if reviews.iter().all(|review| review.lines.is_empty()) {
            return Ok(Preview::of_nothing(format!("Nothing to change: {place} has these values already.")));
        }
        let mut preview = Preview::new(format!("Changes to {place}:"));
        for review in &reviews {
            let owner = if reviews.len() > 1 { format!("{}: ", review.resource) } else { String::new() };
            for line in &review.lines {
                let inherited = if line.is_reset() { " (inherited)" } else { "" };
                preview.details.push(format!(
                    "{owner}{}: {} -> {}{inherited}",
                    line.name(),
                    line.before,
                    line.after
                ));
            }
            preview.details.extend(review.note.map(|note| format!("{owner}{note}")));
            let remarks = review.side_effect.iter().chain(&review.warnings);
            preview.warnings.extend(remarks.map(|remark| format!("{owner}{remark}")));
        }
        Ok(preview)
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        let fresh = review_all(cluster, &std::mem::take(&mut self.unreviewed), None, || true);
        check_accepted(&fresh)?;
        self.reviews.extend(fresh);
        Ok(())
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        save_configs(cluster, &self.reviews, self.saved.insert(Vec::new()))
    }

    fn undo(&self) -> Undo {
        let planned = || self.ready().flat_map(Review::planned_records).collect();
        Undo { configs: self.saved.clone().unwrap_or_else(planned), ..Undo::default() }
    }

    fn history_text(&self, outcome: &Result<String, ClusterError>) -> Option<String> {
        let saved_part = self.saved.as_deref().filter(|records| !records.is_empty());
        usual_history_text(&self.describe(), outcome).or_else(|| saved_part.map(summarize))
    }
}

fn name_all<'a>(resources: impl Iterator<Item = &'a Resource>) -> String {
    match Vec::from_iter(resources)[..] {
        [only] => only.to_string(),
        ref many => count_of(many.len(), "topic"),
    }
}

fn check_accepted(reviews: &[Review]) -> Result<(), ClusterError> {
    let refusal = reviews.iter().find_map(|review| {
        let refusal = review.refusal.as_ref()?;
        Some(if reviews.len() > 1 { format!("{}: {refusal}", review.resource) } else { refusal.clone() })
    });
    refusal.map_or(Ok(()), |refusal| Err(ClusterError::new(ErrorKind::Refused, refusal)))
}

fn save_configs(
    cluster: &Cluster,
    reviews: &[Review],
    records: &mut Vec<ConfigRecord>,
) -> Result<String, ClusterError> {
    let failures;
    (*records, failures) = save_all(cluster, reviews);
    let Some((review, error)) = failures.first() else { return Ok(summarize(records)) };
    let mut failure = error.clone();
    let unsettled = Vec::from_iter(failures.iter().filter(|(_, error)| error.is_unsettled));
    if reviews.len() > 1 {
        let saved = match (records.is_empty(), unsettled.is_empty()) {
            (true, true) => "Nothing was saved".to_owned(),
            (true, false) => "No change was confirmed".to_owned(),
            (false, _) => summarize(records),
        };
        let failed = count_of(failures.len(), "topic");
        let message = format!("{saved}; {failed} failed, such as {}: {error}", review.resource);
        failure = ClusterError::new(ErrorKind::Refused, message);
    }
    // These may have been saved too, so their old values are kept.
    records.extend(unsettled.iter().flat_map(|(review, _)| review.planned_records()));
    failure.is_unsettled = !unsettled.is_empty();
    Err(failure)
}

fn summarize(records: &[ConfigRecord]) -> String {
    let changes = count_of(records.len(), "change");
    match records.chunk_by(|a, b| a.resource == b.resource).count() {
        1 => format!("Saved {changes} to {}", records[0].resource),
        count => format!("Saved {changes} to {}", count_of(count, "topic")),
    }
}

/// Each config with its old and new value, on one line.
pub fn describe_records(records: &[ConfigRecord], records_max: usize) -> String {
    let is_of_many = records.iter().any(|record| record.resource != records[0].resource);
    let describe = |record: &ConfigRecord| {
        let [before, after] = [&record.before, &record.after].map(|value| {
            value.as_ref().map_or_else(|| "inherited".to_owned(), |value| readable_value(&record.name, value))
        });
        let owner = if is_of_many { format!("{} ", record.resource) } else { String::new() };
        if record.is_secret {
            format!("{owner}{}: a secret", record.name)
        } else {
            format!("{owner}{}: from {before} to {after}", record.name)
        }
    };
    let mut parts: Vec<String> = records.iter().take(records_max).map(describe).collect();
    parts.extend((records.len() > records_max).then(|| count_of(records.len() - records_max, "other")));
    parts.join("; ")
}
