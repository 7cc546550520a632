//! What every feature builds on: the clusters that are open, the page in view, settings, notices, and
//! the jobs that keep all waiting off the window's thread. It knows the features only as [`Section`]s.

mod action;
mod answer;
mod changes;
mod clusters;
mod connections;
mod dialog;
mod jobs;
mod lifecycle;
mod listing_watch;
mod navigation;
mod notices;
mod page;
mod preferences;
mod production;
mod remote;
mod sandbox;
mod scene;
mod section;
mod settings;
mod slot;
mod supervisor;
mod task;
mod watch;
mod watched;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use uuid::Uuid;

pub use action::{Action, Emphasis, key_names};
pub use answer::Answer;
pub use connections::CheckSteps;
pub use dialog::{Dialog, Flow, run_form, show_checked_form, show_form};
pub use jobs::{Job, Reporter};
pub use listing_watch::Rows;
pub use navigation::{PerVisit, Visit};
pub use notices::{Level, Notice};
pub use page::{GROUP, HEALTH, MESSAGES, Page, SCHEMAS, STATS, TOPICS, TRACE};
pub use preferences::{Preference, SavedSearch};
pub use remote::Remote;
pub use sandbox::{Reply, SandboxControl, send_request};
pub use scene::{Command, Scene};
pub use section::{Location, Section, SectionInfo};
pub use settings::{Favourite, Layout, ThemeChoice, WindowShape};
pub use slot::Slot;
pub use supervisor::{RunningSandbox, SandboxState};
pub use task::{Task, TaskState};
pub use watch::is_retriable;
pub use watched::{Feed, Pace, Watched};

use crate::client::connection::{
    Capabilities, Connection, KeyringError, Protocol, SavedConnections, SecretStore, Secrets, Unlocks,
};
use crate::common::configs::PlanLimits;
use crate::common::control::{DEFAULT_SPACE, SpaceId};
use crate::common::files::Home;
use crate::server::sandbox::SandboxOptions;
use clusters::ClusterState;
use jobs::Jobs;
use sandbox::SandboxHost;
use settings::Settings;
use watch::Watch;
use watched::Watches;

pub struct Launch {
    pub home: Home,
    /// Applies the command-line flags to the saved sandbox settings.
    pub adjust: Box<dyn FnOnce(SandboxOptions) -> SandboxOptions>,
    pub secrets: Arc<dyn SecretStore>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ClusterKey {
    Sandbox(SpaceId),
    Saved(Uuid),
}

impl ClusterKey {
    /// The sandbox's default space.
    pub const SANDBOX: Self = Self::Sandbox(SpaceId::DEFAULT);

    /// The id under which the settings file stores this cluster.
    fn id(self) -> Uuid {
        match self {
            Self::Sandbox(space) => space.0,
            Self::Saved(id) => id,
        }
    }

    pub fn capabilities(self) -> Capabilities {
        if self.is_sandbox() { Capabilities::SANDBOX } else { Capabilities::KAFKA }
    }

    pub fn is_sandbox(self) -> bool {
        matches!(self, Self::Sandbox(_))
    }
}

pub struct Console {
    pub cluster_key: ClusterKey,
    pub page: Page,
    pub settings: Settings,
    pub connections: Vec<Connection>,
    pub sandbox: SandboxState,
    pub clusters: HashMap<ClusterKey, ClusterState>,
    pub notices: Vec<Notice>,
    pub home: Home,
    pub secrets: Arc<dyn SecretStore>,
    pub jobs: Jobs,
    sections: Rc<[Box<dyn Section>]>,
    host: SandboxHost,
    /// The pages that Back leads to, the latest last.
    back_stack: Vec<(ClusterKey, Page)>,
    visit: Visit,
    watches: RefCell<Watches>,
    /// Secrets that could not be stored in a keyring, with the reason. They are lost when the process exits.
    unstored_secrets: HashMap<Uuid, (Secrets, KeyringError)>,
    unlocks: Arc<Unlocks>,
    /// How many connections are being saved. Until then, the file is ahead of the keyring.
    running_saves: usize,
    _connections_watch: Watch,
    /// A job has panicked, so some data on screen may never finish loading.
    has_panicked_job: bool,
    /// A description of each running change. The job drops its description when the change ends.
    running_changes: RefCell<Vec<Weak<String>>>,
}

impl Console {
    /// `wake` is called, from any thread, whenever [`Self::apply_job_updates`] has something to do.
    pub fn new(
        launch: Launch,
        sections: Vec<Box<dyn Section>>,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let jobs = Jobs::new(wake);
        let settings = Settings::document(&launch.home).read();
        let saved = SavedConnections::document(&launch.home).read();
        let failures = settings.as_ref().err().into_iter().chain(saved.as_ref().err());
        let notices = failures.map(|error| Notice::new(Level::Error, error.to_string())).collect();
        let settings = settings.unwrap_or_default();

        let options = (launch.adjust)(SandboxOptions::default().with(settings.sandbox.clone()));
        let mut console = Self {
            cluster_key: ClusterKey::SANDBOX,
            page: Page::TOPICS,
            settings,
            connections: saved.unwrap_or_default().connections,
            sandbox: SandboxState::Starting,
            clusters: HashMap::new(),

            notices,
            sections: sections.into(),
            visit: Visit::default(),
            watches: RefCell::default(),
            back_stack: Vec::new(),
            unlocks: Arc::new(Unlocks::for_window()),
            running_saves: 0,
            _connections_watch: connections::watch_file(&jobs, &launch.home),
            home: launch.home,
            secrets: launch.secrets,
            unstored_secrets: HashMap::new(),
            host: SandboxHost::start(&jobs, options),
            has_panicked_job: false,
            running_changes: RefCell::default(),
            jobs,
        };
        console.move_secrets_to_keyring();
        console.return_to_last_place();
        console
    }

    /// Applies the updates that background jobs have reported.
    pub fn apply_job_updates(&mut self) {
        while let Some(update) = self.jobs.next_update() {
            self.update(update);
        }
    }

    pub fn update(&mut self, change: impl FnOnce(&mut Self)) {
        change(self);
        self.ensure_cluster();
        for section in self.sections.clone().iter() {
            section.update(self);
        }
    }

    /// Recovers from a panic on the UI thread, so that the sandbox keeps running.
    pub fn recover(&mut self) {
        self.visit = self.visit.next(true);
        self.notify(
            Level::Error,
            "Something failed inside Hubdeck, so that page was closed. The log has the details.",
        );
        self.update(|console| console.go(console.cluster_key, Page::TOPICS));
    }

    pub fn capabilities(&self) -> Capabilities {
        match self.running_sandbox().zip(self.space(self.cluster_key)) {
            Some((running, space)) => Capabilities::of_space(&running.status, space),
            None => self.cluster_key.capabilities(),
        }
    }

    pub fn connection(&self, key: ClusterKey) -> Option<&Connection> {
        self.connections.iter().find(|connection| key == ClusterKey::Saved(connection.id))
    }

    /// Every cluster that can be opened, with its name.
    pub fn cluster_choices(&self) -> Vec<(ClusterKey, String)> {
        let spaces = self.running_sandbox().into_iter().flat_map(|running| &running.status.spaces);
        let spaces = spaces
            .filter(|space| space.id != SpaceId::DEFAULT)
            .map(|space| (ClusterKey::Sandbox(space.id), format!("Sandbox: {}", space.name)));
        let saved = self
            .connections
            .iter()
            .map(|connection| (ClusterKey::Saved(connection.id), connection.name.clone()));
        [(ClusterKey::SANDBOX, format!("Sandbox: {DEFAULT_SPACE}"))]
            .into_iter()
            .chain(spaces)
            .chain(saved)
            .collect()
    }

    /// How other programs reach the cluster in view. The console has a port of its own on the sandbox.
    pub fn public_connection(&self) -> Connection {
        let addresses =
            self.running_sandbox().map(|running| running.status.addresses.clone()).unwrap_or_default();
        let (address, protocol) = match addresses.sasl_bootstrap {
            Some(secure) if self.cluster_key != ClusterKey::SANDBOX => (secure, Protocol::SaslSsl),
            _ => (addresses.bootstrap, Protocol::Plaintext),
        };
        self.connection(self.cluster_key).cloned().unwrap_or(Connection {
            bootstrap: address.split(',').map(str::to_owned).collect(),
            protocol,
            ..Default::default()
        })
    }

    /// The limits that the meters show. Unlike a plan, a connection's quota is not enforced.
    pub fn quota(&self) -> Option<PlanLimits> {
        self.plan()
            .and_then(|plan| plan.limits().copied())
            .or(self.connection(self.cluster_key).and_then(|connection| connection.quota))
    }

    pub fn is_read_only(&self) -> bool {
        self.is_locked()
            || self.connection(self.cluster_key).is_some_and(|connection| connection.is_read_only)
    }

    /// Why controls that change the current cluster are disabled, or `None` if they are enabled.
    pub fn read_only_reason(&self) -> Option<&'static str> {
        self.is_read_only().then_some(if self.unlockable().is_some() {
            "This connection is marked as production. To make changes, click Unlock beside its name"
        } else {
            "This connection is read-only. To make changes, edit the connection and turn off Read-only"
        })
    }

    pub fn cluster_name(&self) -> &str {
        self.name_of(self.cluster_key)
    }

    pub fn name_of(&self, key: ClusterKey) -> &str {
        let space = self.space(key).map(|space| &space.name);
        // A sandbox that is not running has no spaces.
        self.connection(key).map(|connection| &connection.name).or(space).map_or("Sandbox", String::as_str)
    }
}
