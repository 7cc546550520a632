use egui::{Context, Ui};
use encoding_rs::Encoding;

use super::format_picker::FormatPicker;
use super::partitioner::PlacementLookup;
use super::{EncoderLookup, typed_path};
use crate::client::kafka::Topic;
use crate::client::messages::{CheckedImport, ImportOptions, Messages, PayloadField, Preset, Sending};
use crate::client::payload::Format;
use crate::common::units::{count_of, format_size};
use crate::window::console::{Dialog, Flow, Scene, Slot, Task, TaskState, show_checked_form};
use crate::window::messages::browsers::{BrowserCommand, Work};
use crate::window::widgets::{
    Button, DialogResult, Field, Icon, Modal, PathField, PickerKind, Tone, alert, checkbox, select,
};

/// The first choice leaves the encoding to be detected.
static ENCODINGS: [(Option<&Encoding>, &str); 23] = [
    (None, "Detect automatically"),
    (Some(encoding_rs::UTF_8), "Unicode"),
    (Some(encoding_rs::UTF_16LE), "Unicode"),
    (Some(encoding_rs::UTF_16BE), "Unicode"),
    (Some(encoding_rs::WINDOWS_1252), "Western European"),
    (Some(encoding_rs::ISO_8859_15), "Western European"),
    (Some(encoding_rs::MACINTOSH), "Western European"),
    (Some(encoding_rs::WINDOWS_1250), "Central European"),
    (Some(encoding_rs::ISO_8859_2), "Central European"),
    (Some(encoding_rs::WINDOWS_1257), "Baltic"),
    (Some(encoding_rs::WINDOWS_1251), "Cyrillic"),
    (Some(encoding_rs::KOI8_U), "Cyrillic"),
    (Some(encoding_rs::WINDOWS_1253), "Greek"),
    (Some(encoding_rs::WINDOWS_1254), "Turkish"),
    (Some(encoding_rs::WINDOWS_1255), "Hebrew"),
    (Some(encoding_rs::WINDOWS_1256), "Arabic"),
    (Some(encoding_rs::WINDOWS_874), "Thai"),
    (Some(encoding_rs::WINDOWS_1258), "Vietnamese"),
    (Some(encoding_rs::SHIFT_JIS), "Japanese"),
    (Some(encoding_rs::EUC_JP), "Japanese"),
    (Some(encoding_rs::GBK), "Simplified Chinese"),
    (Some(encoding_rs::BIG5), "Traditional Chinese"),
    (Some(encoding_rs::EUC_KR), "Korean"),
];

fn encoding_label(index: usize) -> String {
    match ENCODINGS[index] {
        (Some(encoding), languages) => format!("{languages} ({})", encoding.name()),
        (None, label) => label.to_owned(),
    }
}

enum Check {
    NotMade,
    Running(Slot<Result<CheckedImport, String>>),
    Made(Result<CheckedImport, String>),
}

pub struct ImportMessages {
    topic: String,
    path: String,
    /// An index into [`ENCODINGS`].
    encoding: usize,
    is_exact: bool,

    lookup: EncoderLookup,
    /// For keys and for values. Of each field, only the encoder is used.
    formats: [(FormatPicker, PayloadField); 2],
    check: Check,
    placement: PlacementLookup,
    task: Task,
}

impl ImportMessages {
    pub fn new(topic: &Topic) -> Self {
        Self {
            topic: topic.name.clone(),
            path: String::new(),
            encoding: 0,
            is_exact: false,

            lookup: EncoderLookup::default(),
            formats: ["Key", "Value"].map(|part| (FormatPicker::new(part), PayloadField::default())),
            check: Check::NotMade,
            placement: PlacementLookup::default(),
            task: Task::default(),
        }
    }

    fn fields_ui(&mut self, ui: &mut Ui) {
        let before = (self.encoding, self.is_exact);
        let field =
            Field::default().hint("JSON from Hubdeck, kcat or rpk, or CSV with columns named key and value");
        let has_new_path = PathField { field, is_first: true, ..PathField::new("File", PickerKind::Open) }
            .show(ui, &mut self.path);
        let picked = Field::default().show(ui, "Encoding", |ui| {
            select(ui, "File encoding", ui.available_width(), self.encoding, ENCODINGS.len(), encoding_label)
        });
        self.encoding = picked.unwrap_or(self.encoding);
        checkbox(ui, &mut self.is_exact, "Keep each message's partition and timestamp");
        if let Some(warning) = self.lookup.warning() {
            alert(ui, Tone::Warning, &warning);
        }
        ui.columns_const(|columns: &mut [Ui; 2]| {
            let labelled = self.formats.iter_mut().zip(["Send keys as", "Send values as"]);
            for (ui, ((picker, field), label)) in columns.iter_mut().zip(labelled) {
                Field::default().show(ui, label, |ui| {
                    picker.format_ui(ui, ui.available_width(), field, &self.lookup.subjects)
                });
            }
        });
        for ((picker, field), label) in
            self.formats.iter_mut().zip(["Schema of the keys", "Schema of the values"])
        {
            if picker.uses_registry(field) {
                let schema =
                    field.chosen_subject().filter(|_| picker.is_ready()).map(|found| found.encoder.label());
                let form_field = schema.map_or_else(Field::default, |schema| Field::default().hint(schema));
                form_field.show(ui, label, |ui| picker.schema_ui(ui, field, &self.lookup.subjects));
            }
        }
        if has_new_path || before != (self.encoding, self.is_exact) {
            self.check = Check::NotMade;
        }
        match &self.check {
            Check::Made(Ok(CheckedImport { summary, .. })) => {
                let amount =
                    format!("{} ({})", count_of(summary.count, "message"), format_size(summary.size_bytes));
                alert(ui, Tone::Success, &format!("Every line is valid. The file contains {amount}."));
                if let Some(guess) = &summary.guessed_encoding {
                    alert(
                        ui,
                        Tone::Warning,
                        &format!("{guess} If that is wrong, choose the encoding above."),
                    );
                }
                for remark in &summary.remarks {
                    alert(ui, Tone::Warning, remark);
                }
                if summary.is_placed_by_key {
                    self.placement.ui(ui);
                }
            }
            Check::Made(Err(_)) | Check::NotMade | Check::Running(_) => {}
        }
    }

    /// A check is void once the format changes.
    fn sync_formats(&mut self, scene: &mut Scene<'_>) {
        if let Some(found) = self.lookup.poll(scene, &self.topic) {
            let presets = [found.key, found.value].into_iter().zip([true, false]);
            for ((_, field), (preset, is_key)) in self.formats.iter_mut().zip(presets) {
                let Some(preset) = preset else { continue };
                // A file has bytes as they are or in base64. Keys that are numbers may be written as numbers.
                if matches!(&preset, Preset::Format(encoder) if !encoder.has_schema() && (!is_key || encoder.label() == Format::Hex.label()))
                {
                    field.choose(field.encoder.clone());
                }
                field.offer(preset);
            }
            self.check = Check::NotMade;
        }
        for (picker, field) in &mut self.formats {
            if picker.poll(scene, field) || !picker.is_ready() {
                self.check = Check::NotMade;
            }
        }
    }

    fn start_check(&mut self, scene: &mut Scene<'_>) {
        let [key, value] = self.formats.each_ref().map(|(_, field)| field.encoder.clone());
        let options = ImportOptions {
            is_exact: self.is_exact,
            encoding: ENCODINGS[self.encoding].0,
            key,
            value,
            ..Default::default()
        };
        self.task.forget_failure();
        let answer = Slot::default();
        self.check = Check::Running(answer.clone());
        scene.run(BrowserCommand::CheckImport {
            topic: self.topic.clone(),
            path: typed_path(&self.path),
            options,
            answer,
        });
    }
}

impl Dialog for ImportMessages {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if self.task.is_done() {
            return Flow::Close;
        }
        self.sync_formats(scene);
        if let Check::Running(answer) = &self.check
            && let Some(outcome) = answer.take()
        {
            self.check = Check::Made(outcome);
        }
        if matches!(self.task.state(), TaskState::Failed(_)) && matches!(self.check, Check::Made(Ok(_))) {
            self.check = Check::NotMade;
        }
        if matches!(&self.check, Check::Made(Ok(checked)) if checked.summary.is_placed_by_key) {
            self.placement.poll(scene, &self.topic);
        }
        let (label, can_submit) = match &self.check {
            Check::Made(Ok(_)) if self.placement.is_pending() => ("Checking…".to_owned(), false),
            Check::Made(Ok(checked)) => {
                (format!("Send {}", count_of(checked.summary.count, "message")), checked.summary.count > 0)
            }
            Check::Running(_) => ("Checking…".to_owned(), false),
            Check::NotMade | Check::Made(Err(_)) => {
                ("Check the file".to_owned(), !self.path.trim().is_empty() && self.lookup.pending.is_none())
            }
        };
        let (title, task) =
            (format!("Import into {} in {}", self.topic, scene.console.cluster_name()), self.task.clone());
        let modal = Modal {
            width: 620.0,
            can_submit: can_submit && self.formats.iter().all(|(picker, _)| picker.is_ready()),
            ..Modal::new(&title, Button::new(&label).icon(Icon::Upload).primary())
        };
        let problem = match &self.check {
            Check::Made(Err(problem)) => Some(problem.clone()),
            _ => self.formats.iter().find_map(|(picker, _)| picker.problem()),
        };
        let result = show_checked_form(ctx, modal, &task, problem, |ui| self.fields_ui(ui));
        match &self.check {
            _ if result != DialogResult::Submit => {}
            Check::Made(Ok(checked)) => {
                let messages = Messages::Imported(checked.clone());
                let sending = Sending::new(self.topic.clone(), messages, self.placement.placement());
                scene.run(BrowserCommand::Start(Work::Send(sending.into()), task));
            }
            _ => self.start_check(scene),
        }
        result.into()
    }
}
