//! Making the cluster in view match a file, or another cluster.

use std::sync::Arc;

use egui::Ui;

use super::Parts;
use crate::client::cluster_file::{ApplyOptions, ClusterFile};
use crate::client::connection::typed_path;
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::client::moves::usual_throttle;
use crate::client::steps::Steps;
use crate::common::configs::PlanRules;
use crate::common::files::Home;
use crate::window::console::Console;
use crate::window::page::ChangeForm;
use crate::window::widgets::{PathField, PickerKind, checkbox};

#[derive(Clone, PartialEq)]
pub struct ApplyForm {
    /// Another cluster's name and settings, in place of a file.
    model: Option<(String, Arc<ClusterFile>)>,
    path: String,
    parts: Parts,
    prunes: bool,
    plan: Option<PlanRules>,
}

impl ApplyForm {
    pub fn new(console: &Console, model: Option<(String, Arc<ClusterFile>)>) -> Self {
        Self { model, path: String::new(), parts: Parts::default(), prunes: false, plan: console.plan() }
    }
}

impl ChangeForm for ApplyForm {
    type Change = Steps;
    const WIDTH: f32 = 760.0;

    fn labels(&self, cluster_name: &str) -> (String, String) {
        (
            self.model.as_ref().map_or(format!("Apply a file to {cluster_name}"), |(name, _)| {
                format!("Make {cluster_name} match {name}")
            }),
            "Apply".to_owned(),
        )
    }

    fn is_dangerous(&self) -> bool {
        self.prunes
    }

    fn ui(&mut self, ui: &mut Ui, _: &Console) -> bool {
        if self.model.is_none() {
            PathField {
                placeholder: "An exported cluster, or a topics file",
                is_first: true,
                ..PathField::new("File", PickerKind::Open)
            }
            .show(ui, &mut self.path);
        }
        self.parts.ui(ui);
        checkbox(ui, &mut self.prunes, "Prune: delete what only this cluster has");
        self.model.is_some() || typed_path(&self.path, None).is_some()
    }

    fn plan(&self, home: &Home, cluster: &Cluster) -> Result<Steps, ClusterError> {
        let path = typed_path(&self.path, None).unwrap_or_default();
        let (subject, file) = match &self.model {
            Some((name, file)) => (format!("the settings of {name}"), ClusterFile::clone(file)),
            None => (
                path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                ClusterFile::read(&path).map_err(ClusterError::refused)?,
            ),
        };
        let options =
            ApplyOptions { prunes: self.prunes, throttle: usual_throttle(cluster), plan: self.plan };
        file.only(&self.parts.chosen()).plan(home, cluster, &subject, options)
    }
}
