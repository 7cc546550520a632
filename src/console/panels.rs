//! Groups, ACLs, disks and rates: each is loaded while it is in view, and fails alone.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use super::jobs::Reporter;
use super::watch::{Watch, may_pass};
use super::{BrokersTab, Console, Page, Remote, Rows, TopicTab};
use crate::cluster::{
    Acl, Cluster, ClusterError, Depth, Disks, Ends, Group, GroupList, ListedGroup, Trouble,
};
use crate::limits::{
    GROUPS_PER_DESCRIBE_MAX, LISTING_INTERVAL, PLOT_LINES_MAX, PLOT_POINTS_MAX, SAMPLE_INTERVAL,
    SCROLL_SETTLE,
};

/// Seconds since 1970, and a value.
pub type Series = VecDeque<[f64; 2]>;

#[derive(Clone, PartialEq)]
pub struct Rates {
    /// Messages a second, of the busiest topics.
    pub topics: BTreeMap<String, Series>,
    /// Why some partitions are not counted.
    pub gap: Option<ClusterError>,
}

#[derive(Default)]
pub struct Panels {
    pub groups: Remote<Arc<GroupList>>,
    /// Of the groups that have been in view.
    pub group_details: HashMap<String, Remote<Arc<Group>>>,
    /// How many groups a look at all of them has covered, while it is under way.
    pub groups_scanned: Option<usize>,
    /// Of the groups that have been open.
    pub lag_history: HashMap<String, Series>,
    pub acls: Remote<Arc<Vec<Acl>>>,
    pub disks: Remote<Disks>,
    pub controller: Remote<i32>,
    pub rates: Remote<Rates>,
    pub(super) group_rows: Rows,
    watches: Vec<(Subject, Watch)>,
}

#[derive(Clone, PartialEq)]
enum Subject {
    GroupList,
    GroupRows(Rows),
    ConsumersOf(String),
    Group(String),
    Acls,
    Controller,
    Disks,
    Rates(Option<String>),
}

impl Panels {
    pub(super) fn stop_watching(&mut self) {
        self.watches.clear();
    }

    /// Samples keep their own pace.
    pub(super) fn poke(&self) {
        self.watches
            .iter()
            .filter(|(subject, _)| !matches!(subject, Subject::Rates(_)))
            .for_each(|(_, watch)| watch.poke());
    }

    /// What an earlier watch of `subject` left behind counts as loading until the new watch reports.
    fn mark_old(&mut self, subject: &Subject, page: &Page) {
        let mut mark_groups = |is_old: &dyn Fn(&String) -> bool| {
            let old = self.group_details.iter_mut().filter(|(id, _)| is_old(id));
            old.for_each(|(_, details)| details.is_loading = true);
        };
        match subject {
            // The palette lists the groups too, and measures none.
            Subject::GroupList if *page != Page::Groups => {}
            Subject::GroupList | Subject::ConsumersOf(_) => {
                mark_groups(&|_| true);
                self.groups.is_loading = true;
            }
            Subject::GroupRows(Rows::Named(shown)) => mark_groups(&|id| !shown.contains(id)),
            Subject::Group(open) => mark_groups(&|id| id == open),
            Subject::Acls => self.acls.is_loading = true,
            Subject::Disks => self.disks.is_loading = true,
            Subject::Controller => self.controller.is_loading = true,
            Subject::GroupRows(_) | Subject::Rates(_) => {}
        }
    }

    fn take_group(&mut self, id: String, outcome: Result<Group, ClusterError>) {
        let known = self.group_details.entry(id).or_default();
        known.last.take_if(|_| outcome.as_ref().is_err_and(|error| error.trouble == Trouble::Missing));
        known.settle(outcome.map(Arc::new));
    }
}

impl Console {
    /// Of the cluster in view.
    pub fn panels(&self) -> Option<&Panels> {
        Some(&self.cluster()?.panels)
    }

    pub fn open_group(&self) -> Option<&Group> {
        let Page::Group(id) = &self.page else { return None };
        self.panels()?.group_details.get(id)?.last.as_deref()
    }

    /// A watch's reports are dropped once its cluster is out of view, so this is always the right one.
    fn with_panels(&mut self, change: impl FnOnce(&mut Panels)) {
        if let Some(state) = self.clusters.get_mut(&self.cluster_key) {
            change(&mut state.panels);
        }
    }

    fn subjects_in_view(&self, panels: &Panels) -> Vec<Subject> {
        let mut subjects = match &self.page {
            Page::Groups if panels.groups.last.is_none() => vec![Subject::GroupList],
            Page::Groups => vec![Subject::GroupList, Subject::GroupRows(panels.group_rows.clone())],
            Page::Group(id) => vec![Subject::Group(id.clone())],
            Page::Topic(name, TopicTab::Consumers) => vec![Subject::ConsumersOf(name.clone())],
            Page::Topic(name, TopicTab::Partitions) => vec![Subject::Rates(Some(name.clone()))],
            Page::Brokers(BrokersTab::Overview) => {
                vec![Subject::Controller, Subject::Disks, Subject::Rates(None)]
            }
            Page::Brokers(_) => vec![Subject::Controller],
            Page::Acls => vec![Subject::Acls],
            _ => Vec::new(),
        };
        subjects.extend((self.is_searching && self.page != Page::Groups).then_some(Subject::GroupList));
        subjects
    }

    pub(super) fn ensure_panels(&mut self) {
        let Some((state, client)) = self.cluster().zip(self.client()) else { return };
        // While the login is rejected, nothing else may try it.
        let is_locked_out = state.listing.last.is_none()
            || state.listing.failure.as_ref().is_some_and(|failure| !may_pass(failure));
        let wanted = if is_locked_out { Vec::new() } else { self.subjects_in_view(&state.panels) };
        let missing = wanted
            .iter()
            .filter(|subject| state.panels.watches.iter().all(|(watched, _)| watched != *subject));
        let started: Vec<_> = missing
            .map(|subject| (subject.clone(), self.watch(subject.clone(), client.clone(), &state.panels)))
            .collect();
        let page = self.page.clone();
        self.with_panels(|panels| {
            panels.watches.retain(|(subject, _)| wanted.contains(subject));
            for (subject, _) in &started {
                panels.mark_old(subject, &page);
                match subject {
                    Subject::Rates(_) => panels.rates = Remote::default(),
                    Subject::ConsumersOf(_) | Subject::GroupRows(Rows::All) => {
                        panels.groups_scanned = Some(0)
                    }
                    Subject::GroupRows(_) => panels.groups_scanned = None,
                    _ => {}
                }
            }
            panels.watches.extend(started);
        });
    }

    fn watch(&self, subject: Subject, client: Arc<Cluster>, panels: &Panels) -> Watch {
        // On the sandbox, people watch their own program's group come and go.
        let (jobs, group_interval) =
            (&self.jobs, if self.cluster_key.is_sandbox() { SAMPLE_INTERVAL } else { LISTING_INTERVAL });
        match subject {
            Subject::GroupList => Watch::of(
                jobs,
                group_interval,
                move || client.list_groups().map(Arc::new),
                |console, groups| console.with_panels(|panels| panels.groups.settle(groups)),
            ),
            Subject::Acls => Watch::of(
                jobs,
                LISTING_INTERVAL,
                move || client.list_acls().map(Arc::new),
                |console, acls| console.with_panels(|panels| panels.acls.settle(acls)),
            ),
            Subject::Controller => Watch::of(
                jobs,
                LISTING_INTERVAL,
                move || client.controller(),
                |console, id| console.with_panels(|panels| panels.controller.settle(id)),
            ),
            Subject::Disks => Watch::of(
                jobs,
                LISTING_INTERVAL * 3,
                move || client.disks(),
                |console, disks| console.with_panels(|panels| panels.disks.settle(disks)),
            ),
            Subject::GroupRows(rows) => {
                let (mut known, mut is_first) = (panels.groups.last.clone(), true);
                Watch::start(jobs, group_interval, move |reporter| {
                    std::thread::sleep(SCROLL_SETTLE);
                    let Some(list) = known.take().or_else(|| client.list_groups().ok().map(Arc::new)) else {
                        return true;
                    };
                    let shown: Vec<ListedGroup> = list
                        .groups
                        .iter()
                        .filter(|group| rows.has(&group.id, list.groups.len()))
                        .cloned()
                        .collect();
                    scan(&client, &shown, None, std::mem::take(&mut is_first) && rows == Rows::All, reporter);
                    true
                })
            }
            Subject::ConsumersOf(topic) => {
                let mut is_first = true;
                Watch::start(jobs, group_interval, move |reporter| {
                    let list = client.list_groups().map(Arc::new);
                    let listed = list.clone();
                    reporter
                        .report(move |console| console.with_panels(|panels| panels.groups.settle(listed)));
                    list.map(|list| {
                        scan(&client, &list.groups, Some(&topic), std::mem::take(&mut is_first), reporter)
                    })
                    .err()
                    .is_none_or(|error| may_pass(&error))
                })
            }
            Subject::Group(id) => Watch::start(jobs, SAMPLE_INTERVAL, move |reporter| {
                let (id, outcome) = (id.clone(), client.describe_group(&id, Depth::Times));
                let goes_on = outcome.as_ref().err().is_none_or(may_pass);
                let lag = outcome.as_ref().ok().and_then(|group| group.lag(None));
                reporter.report(move |console| {
                    console.with_panels(|panels| {
                        lag.into_iter().for_each(|lag| {
                            add_point(
                                panels.lag_history.entry(id.clone()).or_default(),
                                now_seconds(),
                                lag.messages as f64,
                            )
                        });
                        panels.take_group(id, outcome);
                    })
                });
                goes_on
            }),
            Subject::Rates(topic) => {
                let mut meter = RateMeter::default();
                let sample = move || {
                    let (ends, gap) = client.ends(topic.as_deref())?;
                    Ok(Rates { topics: meter.sample(now_seconds(), ends), gap })
                };
                Watch::of(jobs, SAMPLE_INTERVAL, sample, |console, rates| {
                    console.with_panels(|panels| panels.rates.settle(rates))
                })
            }
        }
    }
}

/// Reports a share of the groups at a time. With a `topic`, only its readers get a close look.
fn scan(
    client: &Cluster,
    groups: &[ListedGroup],
    topic: Option<&str>,
    shows_progress: bool,
    reporter: &Reporter,
) {
    let mut done = 0;
    for share in groups.chunks(GROUPS_PER_DESCRIBE_MAX).take_while(|_| !reporter.is_cancelled()) {
        let mut described =
            client.describe_groups(share, if topic.is_some() { Depth::Offsets } else { Depth::Markers });
        let reads_topic = |listed: &&ListedGroup| {
            let is_reader = |group: &Group| topic.is_some_and(|topic| group.may_read(topic));
            described.iter().any(|(id, group)| *id == listed.id && group.as_ref().is_ok_and(is_reader))
        };
        let readers: Vec<ListedGroup> = share.iter().filter(reads_topic).cloned().collect();
        // The others have not been measured, so what is known of them stands unless it names the topic.
        let others: Vec<String> = described
            .extract_if(.., |(_, group)| topic.is_some() && group.is_ok())
            .map(|(id, _)| id)
            .collect();
        described.extend(client.describe_groups(&readers, Depth::Times));
        let topic = topic.unwrap_or_default().to_owned();
        done += share.len();
        reporter.report(move |console| {
            console.with_panels(|panels| {
                for id in others {
                    let known = panels.group_details.get(&id);
                    if known
                        .is_some_and(|known| known.last.as_ref().is_none_or(|group| group.may_read(&topic)))
                    {
                        panels.group_details.remove(&id);
                    }
                }
                described.into_iter().for_each(|(id, outcome)| panels.take_group(id, outcome));
                panels.groups_scanned = shows_progress.then_some(done);
            })
        });
    }
    reporter.report(|console| console.with_panels(|panels| panels.groups_scanned = None));
}

fn now_seconds() -> f64 {
    jiff::Timestamp::now().as_millisecond() as f64 / 1000.0
}

fn add_point(series: &mut Series, time: f64, value: f64) {
    if series.len() >= PLOT_POINTS_MAX {
        series.pop_front();
    }
    series.push_back([time, value]);
}

#[derive(Default)]
struct RateMeter {
    last: Option<(f64, Ends)>,
    rates: BTreeMap<String, Series>,
}

impl RateMeter {
    fn sample(&mut self, now: f64, ends: Ends) -> BTreeMap<String, Series> {
        if let Some((then, before)) = self.last.as_ref().filter(|(then, _)| *then < now) {
            for (topic, partitions) in &ends {
                // A partition that was out of reach must not count as if it had started from zero.
                let grown = |(number, end): (&i32, &i64)| {
                    Some(end.saturating_sub(*before.get(topic)?.get(number)?).max(0) as f64)
                };
                let added: f64 = partitions.iter().filter_map(grown).sum();
                if added > 0.0 || self.rates.contains_key(topic) {
                    let series =
                        self.rates.entry(topic.clone()).or_insert_with(|| Series::from([[*then, 0.0]]));
                    add_point(series, now, added / (now - then));
                }
            }
        }
        self.rates
            .retain(|topic, series| ends.contains_key(topic) && series.iter().any(|[_, rate]| *rate > 0.0));
        self.last = Some((now, ends));
        let mut busiest = Vec::from_iter(&self.rates);
        busiest.sort_by_cached_key(|(_, series)| {
            std::cmp::Reverse(series.iter().map(|[_, rate]| rate).sum::<f64>() as u64)
        });
        busiest
            .into_iter()
            .take(PLOT_LINES_MAX)
            .map(|(topic, series)| (topic.clone(), series.clone()))
            .collect()
    }
}

#[test]
fn a_partition_that_comes_back_is_no_burst_of_messages() {
    let ends = |offsets: &[(i32, i64)]| Ends::from([("t".to_owned(), offsets.iter().copied().collect())]);
    let mut meter = RateMeter::default();
    assert!(meter.sample(0.0, ends(&[(0, 100)])).is_empty());
    assert_eq!(meter.sample(2.0, ends(&[(0, 110), (1, 9000)]))["t"], [[0.0, 0.0], [2.0, 5.0]]);
}
