use egui::{Context, Ui};

use super::partitioner::PlacementLookup;
use super::{EncoderLookup, encoder_ui};
use crate::client::kafka::Topic;
use crate::client::messages::{Generator, Messages, PayloadField, Sending};
use crate::client::payload::{Encoder, Template};
use crate::window::console::{Dialog, Flow, Scene, Task, run_form};
use crate::window::messages::browsers::{BrowserCommand, Work};
use crate::window::widgets::{Button, DialogResult, Field, Icon, Input, Modal, Tone, alert};

const KEY: &str = "A-{{int 1000 1099}}";
const VALUE: &str = r#"{"id":{{n}},"customer":"{{name}}","city":"{{city}}","status":"{{pick placed paid shipped}}","total":{{decimal 5 200}},"at":"{{time}}"}"#;

pub struct Generate {
    topic: String,
    key: PayloadField,
    value: PayloadField,
    count: String,
    rate: String,
    lookup: EncoderLookup,
    placement: PlacementLookup,
    task: Task,
}

fn checked_template(field: &PayloadField) -> Result<(Template, Encoder), String> {
    let template = Template::parse(&field.text)?;
    let sample = field.encoder.encode(&template.fill(1, jiff::Timestamp::now()));
    sample
        .map(|_| (template, field.encoder.clone()))
        .map_err(|problem| format!("The template gives an invalid message: {problem}"))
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
            text.clone_into(&mut field.text);
            field
        });
        let (count, rate) = ("1000".to_owned(), "10".to_owned());
        Self {
            topic: topic.name.clone(),
            key,
            value,
            count,
            rate,
            lookup: EncoderLookup::default(),
            placement: PlacementLookup::default(),
            task: Task::default(),
        }
    }

    fn checked_key(&self) -> Result<Option<(Template, Encoder)>, String> {
        (!self.key.text.is_empty()).then(|| checked_template(&self.key)).transpose()
    }

    fn checked_count(&self) -> Result<Option<u64>, String> {
        checked_number(&self.count.replace(',', ""), "Enter a whole number, 1 or greater")
    }

    fn checked_rate(&self) -> Result<Option<f64>, String> {
        checked_number(&self.rate, "Enter a number such as 100 or 0.5")
    }

    fn generator(&self) -> Result<Generator, String> {
        let (key, value) = (self.checked_key()?, checked_template(&self.value)?);
        Ok(Generator { key, value, count: self.checked_count()?, per_second: self.checked_rate()? })
    }

    fn fields_ui(&mut self, ui: &mut Ui) {
        if let Some(warning) = self.lookup.warning() {
            alert(ui, Tone::Warning, &warning);
        }
        Field::checked(self.checked_key())
            .input(ui, Input::new("Key", &mut self.key.text).placeholder("No key").mono());
        let field = Field::checked(checked_template(&self.value)).hint(Template::HELP);
        field.input(ui, Input::new("Value", &mut self.value.text).mono().rows(5));
        ui.columns_const(|[key, value, count, rate]| {
            let width = key.available_width();
            Field::default()
                .show(key, "Encode key as", |ui| encoder_ui(ui, "Key format", width, &mut self.key));
            Field::default()
                .show(value, "Encode value as", |ui| encoder_ui(ui, "Value format", width, &mut self.value));
            Field::checked(self.checked_count())
                .input(count, Input::new("How many", &mut self.count).placeholder("Until stopped"));
            Field::checked(self.checked_rate())
                .input(rate, Input::new("Per second", &mut self.rate).placeholder("No limit"));
        });
        if !self.key.text.is_empty() {
            self.placement.ui(ui);
        }
    }
}

impl Dialog for Generate {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if let Some(found) = self.lookup.poll(scene, &self.topic) {
            for (field, encoder, default) in
                [(&mut self.key, found.key, KEY), (&mut self.value, found.value, VALUE)]
            {
                let Some(encoder) = encoder else { continue };
                if field.text == default {
                    field.text = encoder.template();
                }
                field.offer(encoder);
            }
        }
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
            width: 640.0,
            can_submit: self.lookup.pending.is_none() && can_place,
            ..Modal::new(&title, submit)
        };
        let result = run_form(ctx, modal, &task, |ui| self.fields_ui(ui));
        if result == DialogResult::Submit
            && let Ok(generator) = self.generator()
        {
            let sending = Sending::new(self.topic.clone(), Messages::Generated(generator), placement);
            scene.run(BrowserCommand::Start(Work::Send(sending.into()), task));
        }
        result.into()
    }
}
