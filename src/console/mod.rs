//! What a person can do: state to draw, commands to run, and jobs that keep all waiting off the
//! window's thread.

mod acl_filter;
pub mod browser;
mod clusters;
mod command;
mod expiry;
pub mod forms;
mod history;
mod jobs;
mod listing_watch;
mod notices;
mod page;
mod panels;
mod place;
mod questions;
mod readers;
mod remote;
mod review;
mod samples;
pub mod sandbox;
mod saved;
mod settings;
mod slot;
mod watch;
mod writes;

use std::collections::HashMap;
use std::sync::Arc;

use uuid::Uuid;

pub use acl_filter::AclFilter;
pub use browser::{Browser, Inspection, Query, Row};
pub use clusters::{ClusterState, ConfigView};
pub use command::{Command, Task, TaskState, Write};
pub use history::{Change, ConfigRecord, History};
pub use listing_watch::Rows;
pub use notices::{Level, Notice};
pub use page::{BrokersTab, Page, TopicTab};
pub use panels::Panels;
pub use questions::{Answer, ImportSource, Question};
pub use readers::Readers;
pub use remote::Remote;
pub use review::{Line, Proposal, Review, review_all};
pub use sandbox::{RunningSandbox, SandboxState, sandbox_access};
pub use saved::{Steps, change_connections, check_connection, remove_secrets, store_secrets};
pub use settings::{Favourite, Layout, Settings, ThemeChoice, WindowShape};
pub use writes::perform;

// The plain data that screens show.
pub use crate::cluster::{
    Access, Acl, Cleanup, Cluster, ClusterError, Depth, Disk, Figure, Group, GroupList, GroupType, Header,
    Health, Lag, ListedGroup, Listing, Loss, Member, NewTopic, Node, Outcome, Partition, Position, Reset,
    ResetPlan, ResetTo, Resource, Start, Step, Topic, Trouble, Unread,
};
pub use crate::connections::{
    Colour, Connection, Imported, KeyringError, Mechanism, OsKeyring, Profiles, Protocol, SavedConnections,
    Secret, SecretStore, Secrets, import_file, parse_addresses, typed_path,
};
pub use crate::control::{SandboxSettings, SpaceId};
pub use crate::sandbox::{Sandbox, SandboxError, SandboxOptions};

use crate::configs::PlanLimits;
use crate::home::Home;
use jobs::Jobs;

pub struct Launch {
    pub home: Home,
    /// Lays the command line over the remembered sandbox settings.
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

    /// What settings know it by.
    fn id(self) -> Uuid {
        match self {
            Self::Sandbox(space) => space.0,
            Self::Saved(id) => id,
        }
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
    pub reading: browser::Reading,
    pub tools: sandbox::Tools,
    /// The configs in view.
    pub configs: Option<ConfigView>,
    pub notices: Vec<Notice>,
    /// Read when its page is opened.
    pub history: Option<History>,
    /// The topic that was last created from this window, for the list to point at.
    pub created_topic: Option<String>,
    /// While the palette is open, which needs the names of groups too.
    pub is_searching: bool,

    /// The pages that Back leads to, the latest last.
    trail: Vec<(ClusterKey, Page)>,
    home: Home,
    secrets: Arc<dyn SecretStore>,
    /// Secrets that no keyring would take, each with the reason. They end with the process.
    unstored_secrets: HashMap<Uuid, (Secrets, KeyringError)>,
    /// A job has panicked, so something in view may have nobody left to load it.
    has_lost_job: bool,
    running_changes: Vec<writes::RunningChange>,
    jobs: Jobs,
}

impl Console {
    /// `wake` is called, from any thread, whenever [`Self::catch_up`] has something to do.
    pub fn new(launch: Launch, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let jobs = Jobs::new(wake);
        let settings = Settings::document(&launch.home).read();
        let saved = SavedConnections::document(&launch.home).read();
        let failures = settings.as_ref().err().into_iter().chain(saved.as_ref().err());
        let notices = failures.map(|error| Notice::new(Level::Error, error.to_string())).collect();
        let settings = settings.unwrap_or_default();

        let options = (launch.adjust)(SandboxOptions::default().with(settings.sandbox.clone()));
        let mut console = Self {
            cluster_key: ClusterKey::SANDBOX,
            page: Page::Topics,
            settings,
            connections: saved.unwrap_or_default().connections,
            sandbox: SandboxState::Starting,
            clusters: HashMap::new(),
            reading: Default::default(),
            configs: None,
            notices,
            history: None,
            created_topic: None,
            is_searching: false,
            trail: Vec::new(),
            home: launch.home,
            secrets: launch.secrets,
            unstored_secrets: HashMap::new(),
            tools: sandbox::Tools::start(&jobs, options),
            has_lost_job: false,
            running_changes: Vec::new(),
            jobs,
        };
        console.move_secrets_to_keyring();
        console.return_to_last_place();
        console
    }

    /// Takes in what jobs have finished.
    pub fn catch_up(&mut self) {
        while let Some(update) = self.jobs.next_update() {
            update(self);
            self.load_what_is_in_view();
        }
    }

    pub fn run(&mut self, command: Command) {
        match command {
            Command::Go(cluster_key, page) => self.go(cluster_key, page),
            Command::Back => self.go_back(),
            Command::ShowRows(rows) => self.show_rows(rows),
            Command::SetSearching(is_searching) => self.set_searching(is_searching),
            Command::Refresh => self.refresh_on_request(),
            Command::Browser(command) => self.run_browser_command(command),
            Command::Sandbox(command) => self.run_sandbox_command(command),
            Command::Write(write, task) => self.write(write, task),
            Command::Ask(question) => self.ask(question),
            Command::TestConnection(request, steps, task) => self.test_connection(request, steps, task),
            Command::SaveConnection(request, task) => self.save_connection(request, task),
            Command::RemoveConnection(id, task) => self.remove_connection(id, task),
            Command::ReloadConnections => self.reload_connections(),
            Command::SetTheme(theme) => self.change_settings(move |settings| settings.theme = theme),

            Command::ToggleFavourite(favourite) => self.toggle_favourite(favourite),
            Command::ToggleSidebar => {
                let is_hidden = !self.settings.layout.hides_sidebar;
                self.change_settings(move |settings| settings.layout.hides_sidebar = is_hidden)
            }
            Command::RememberWidth(panel, width) => self
                .change_settings(move |settings| _ = settings.layout.widths.insert(panel.to_owned(), width)),
            Command::Warn(text) => self.notify(Level::Warning, format!("{}: {text}", self.cluster_name())),
            Command::DismissNotice(id) => self.notices.retain(|notice| notice.id != id),
        }
        self.load_what_is_in_view();
    }

    /// After a panic on the window's thread, which must not take the sandbox with it.
    pub fn recover(&mut self) {
        self.is_searching = false;
        self.go(self.cluster_key, Page::Topics);
        self.notify(
            Level::Error,
            "Something failed inside Hubdeck, so that page was closed. The log has the details.",
        );
        self.load_what_is_in_view();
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
        [(ClusterKey::SANDBOX, "Sandbox".to_owned())].into_iter().chain(spaces).chain(saved).collect()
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
            bootstrap: vec![address],
            protocol,
            ..Default::default()
        })
    }

    pub fn advertised_address(&self, node: &Node) -> String {
        if self.cluster_key.is_sandbox() {
            self.public_connection().bootstrap.concat()
        } else {
            node.address.to_string()
        }
    }

    /// What the meters measure against. Unlike a plan, a connection's quota refuses nothing.
    pub fn quota(&self) -> Option<PlanLimits> {
        self.plan()
            .and_then(|plan| plan.limits().copied())
            .or(self.connection(self.cluster_key).and_then(|connection| connection.quota))
    }

    pub fn is_read_only(&self) -> bool {
        self.connection(self.cluster_key).is_some_and(|connection| connection.is_read_only)
    }

    /// For a control that would change the cluster in view: why it is disabled, if it is.
    pub fn write_obstacle(&self) -> Option<&'static str> {
        self.is_read_only()
            .then_some("This connection is read-only. Turn that off in its settings to make changes")
    }

    pub fn cluster_name(&self) -> &str {
        self.connection(self.cluster_key).map_or_else(|| self.space_title(), |connection| &connection.name)
    }
}
