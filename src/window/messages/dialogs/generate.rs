use egui::{Context, Ui};

use super::format_picker::FormatPicker;
use super::partitioner::PlacementLookup;
use super::{EncoderLookup, editor_rows, highlight, on_one_line};
use crate::client::kafka::Topic;
use crate::client::messages::{Generator, Messages, PayloadField, Sending};
use crate::client::payload::{Encoder, Template};
use crate::window::console::{Dialog, Flow, Scene, Task, show_checked_form};
use crate::window::messages::browsers::{BrowserCommand, Work};
use crate::window::widgets::{Button, DialogResult, Editor, Field, Icon, Input, Modal, Tone, alert, text};

const KEY: &str = "A-{{int 1000 1099}}";
const VALUE: &str = r#"{
  "id": {{n}},
  "customer": "{{name}}",
  "city": "{{city}}",
  "status": "{{pick placed paid shipped}}",
  "total": {{decimal 5 200}},
  "at": "{{time}}"
}"#;

pub struct Generate {
    topic: String,
    key: PayloadField,
    value: PayloadField,
    key_format: FormatPicker,
    value_format: FormatPicker,
    count: String,
    rate: String,
    lookup: EncoderLookup,
    placement: PlacementLookup,
    task: Task,
}

fn checked_template(field: &PayloadField, part: &str) -> Result<(Template, Encoder), String> {
    let template = Template::parse(&field.text).map_err(|problem| format!("{problem} in the {part}"))?;
    let sample = field.encoder.encode(&template.fill(1, jiff::Timestamp::now()));
    sample
        .map(|_| (template, field.encoder.clone()))
        .map_err(|problem| format!("The template gives an invalid {part}:  {problem}"))
}

/// A blank field gives `None`.
fn checked_number<T: std::str::FromStr + Default + PartialOrd>(
    text: &str,
    problem: &str,
) -> Result<Option<T>, String> {
    let parse = || text.trim().parse().ok().filter(|number| *number > T::default()).ok_or(problem.to_owned());
    (!text.trim().is_empty()).then(parse).transpose()
}

impl Generate {
    pub fn new(topic: &Topic) -> Self {
        let [key, value] = [KEY, VALUE].map(|text| {
            let mut field = PayloadField::default();
            field.suggest(text.to_owned());
            field
        });
        let (count, rate) = ("1000".to_owned(), "10".to_owned());
        Self {
            topic: topic.name.clone(),
            key,
            value,
            key_format: FormatPicker::new("Key"),
            value_format: FormatPicker::new("Value"),
            count,
            rate,
            lookup: EncoderLookup::default(),
            placement: PlacementLookup::default(),
            task: Task::default(),
        }
    }

    fn checked_key(&self) -> Result<Option<(Template, Encoder)>, String> {
        (!self.key.text.is_empty()).then(|| checked_template(&self.key, "key")).transpose()
    }

    fn checked_count(&self) -> Result<Option<u64>, String> {
        checked_number(
            &self.count.replace(',', ""),
            "The number of messages must be a whole number, 1 or greater",
        )
    }

    fn checked_rate(&self) -> Result<Option<f64>, String> {
        checked_number(&self.rate, "The rate must be a number such as 100 or 0.5")
    }

    fn generator(&self) -> Result<Generator, String> {
        let (key, value) = (self.checked_key()?, checked_template(&self.value, "value")?);
        Ok(Generator { key, value, count: self.checked_count()?, per_second: self.checked_rate()? })
    }

    fn sync_formats(&mut self, scene: &mut Scene<'_>) {
        let (key, value) = (&mut self.key, &mut self.value);
        let mut changed = [self.key_format.poll(scene, key), self.value_format.poll(scene, value)];
        if let Some(found) = self.lookup.poll(scene, &self.topic) {
            changed = [found.key.is_some(), found.value.is_some()];
            found.key.into_iter().for_each(|preset| key.offer(preset));
            found.value.into_iter().for_each(|preset| value.offer(preset));
        }
        if changed[0] {
            key.suggest(key.encoder.template().map_or(KEY.to_owned(), |template| on_one_line(&template)));
        }
        if changed[1] {
            value.suggest(value.encoder.template().unwrap_or(VALUE.to_owned()));
        }
    }

    fn fields_ui(&mut self, ui: &mut Ui) {
        if let Some(warning) = self.lookup.warning() {
            alert(ui, Tone::Warning, &warning);
        }
        ui.columns_const(|[count, rate]| {
            let is_invalid = self.checked_count().is_err();
            Field::default().show(count, "How many", |ui| {
                Input::new("How many", &mut self.count)
                    .placeholder("Until stopped")
                    .invalid(is_invalid)
                    .show(ui)
            });
            let is_invalid = self.checked_rate().is_err();
            Field::default().show(rate, "Per second", |ui| {
                Input::new("Per second", &mut self.rate).placeholder("No limit").invalid(is_invalid).show(ui)
            });
        });
        let is_key_invalid = self.checked_key().is_err();
        let is_invalid = checked_template(&self.value, "value").is_err();
        self.key_format.field_ui(ui, &mut self.key, &self.lookup.subjects, |ui, key| {
            Input::new("Key", &mut key.text).placeholder("No key").mono().invalid(is_key_invalid).show(ui);
        });
        self.value_format.field_ui(ui, &mut self.value, &self.lookup.subjects, |ui, value| {
            let (text, rows) = (&mut value.text, 5..=editor_rows(ui));
            Editor { name: "Value", text, placeholder: "", rows, highlighter: Some(highlight), is_invalid }
                .show(ui);
            text::note(ui, Template::HELP);
        });
        if !self.key.text.is_empty() {
            self.placement.ui(ui);
        }
    }
}

impl Dialog for Generate {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if self.task.is_done() {
            return Flow::Close;
        }
        self.sync_formats(scene);
        let (title, task) = (
            format!("Generate messages for {} in {}", self.topic, scene.console.cluster_name()),
            self.task.clone(),
        );
        self.placement.poll(scene, &self.topic);
        let placement = self.placement.placement();
        let has_partitioner = placement.as_ref().is_none_or(|placement| placement.partitioner.is_some());
        let can_place = self.key.text.is_empty() || has_partitioner && !self.placement.is_pending();
        let submit = Button::new("Start").icon(Icon::Play).primary();
        let modal = Modal {
            width: 680.0,
            can_submit: self.lookup.pending.is_none()
                && can_place
                && self.key_format.is_ready()
                && self.value_format.is_ready(),
            ..Modal::new(&title, submit)
        };
        let problem = self.key_format.problem().or(self.value_format.problem()).or(self.generator().err());
        let result = show_checked_form(ctx, modal, &task, problem, |ui| self.fields_ui(ui));
        if result == DialogResult::Submit
            && let Ok(generator) = self.generator()
        {
            let sending = Sending::new(self.topic.clone(), Messages::Generated(generator), placement);
            scene.run(BrowserCommand::Start(Work::Send(sending.into()), task));
        }
        result.into()
    }
}
