//! The form that sends a message.

use super::content::{Content, Part};
use super::encoders::Preset;
use super::subjects::SubjectEncoder;
use crate::client::kafka::{Header, NewRecord, Record};
use crate::client::payload::{Encoder, Format, Side, as_text, hex, parse_hex};
use crate::common::limits::EDITABLE_BYTES_MAX;

/// A key or value. Null and empty are different messages, so null is a choice of its own.
#[derive(Clone, Default)]
pub struct PayloadField {
    pub text: String,
    pub is_null: bool,
    pub encoder: Encoder,
    /// Encoders beyond the usual ones: the topic's, and that of the message being sent again.
    offered: Vec<Encoder>,
    /// The topic's subject, or the one that was chosen last.
    pub subject: Option<SubjectEncoder>,
    /// The user has chosen the encoder, so no preset may replace it.
    is_chosen: bool,
    /// What the form filled in. Another suggestion may replace it until it is edited.
    suggested: String,
    /// Too large to edit, so it can only go as it is.
    pub is_locked: bool,
    /// The part of the original that the text does not show, and that an edit therefore loses.
    hidden: Option<String>,
    /// The text and encoder that stand for these bytes. As long as both are unchanged, so are the bytes.
    original: Option<(String, String, Vec<u8>)>,
}

impl PayloadField {
    fn from_stored(bytes: Option<&[u8]>, part: &Part) -> Self {
        let Some(bytes) = bytes else { return Self { is_null: true, ..Self::default() } };
        let encoder = part.encoder.clone().unwrap_or_default();
        let text = match (&part.encoder, &part.decoded) {
            _ if bytes.len() > EDITABLE_BYTES_MAX => None,
            (Some(encoder), _) if encoder.label() == Format::Hex.label() => Some(hex(bytes)),
            (Some(_), Some(decoded)) => Some(decoded.text.clone()),
            _ => Some(String::from_utf8_lossy(bytes).into_owned()),
        };
        let text = text.filter(|text| text.len() <= 3 * EDITABLE_BYTES_MAX);
        let (is_locked, text) = (text.is_none(), text.unwrap_or_default());
        let original = Some((text.clone(), encoder.label(), bytes.to_vec()));
        Self {
            text,
            is_null: false,
            offered: vec![encoder.clone()],
            hidden: part.problem.clone().filter(|_| encoder.has_schema()),
            encoder,
            is_locked,
            original,
            is_chosen: true,
            ..Self::default()
        }
    }

    /// The usual encoders come first.
    pub fn encoders(&self) -> Vec<Encoder> {
        let usual = [Format::Text, Format::Hex, Format::Int32, Format::Int64, Format::Uuid];
        let mut encoders: Vec<Encoder> =
            usual.iter().filter_map(|format| Encoder::new(format).ok()).collect();
        for offered in &self.offered {
            if !encoders.iter().any(|known| known.label() == offered.label()) {
                encoders.push(offered.clone());
            }
        }
        encoders
    }

    /// Takes the topic's own encoder, unless the user has already chosen or is sending bytes again.
    pub fn offer(&mut self, preset: Preset) {
        let encoder = match preset {
            Preset::Subject(_) if self.is_chosen && self.chosen_subject().is_some() => return,
            Preset::Subject(subject) => self.subject.insert(subject).encoder.clone(),
            Preset::Format(encoder) => {
                self.offered.push(encoder.clone());
                encoder
            }
        };
        if !self.is_chosen {
            self.encoder = encoder;
        }
    }

    pub fn choose(&mut self, encoder: Encoder) {
        (self.encoder, self.is_chosen) = (encoder, true);
    }

    pub fn choose_subject(&mut self, subject: SubjectEncoder) {
        self.choose(subject.encoder.clone());
        self.subject = Some(subject);
    }

    /// `None` if the field is encoded in another way.
    pub fn chosen_subject(&self) -> Option<&SubjectEncoder> {
        self.subject.as_ref().filter(|subject| subject.encoder.label() == self.encoder.label())
    }

    /// Fills the text in, unless that would replace something that the user has typed.
    pub fn suggest(&mut self, text: String) {
        if self.original.is_none() && (self.text.is_empty() || self.text == self.suggested) {
            self.text.clone_from(&text);
            self.suggested = text;
        }
    }

    pub fn caveat(&self) -> Option<String> {
        let hidden = self.hidden.as_ref().filter(|_| self.unchanged().is_none())?;
        Some(format!("{hidden}. Editing the text drops any data that is not shown."))
    }

    fn unchanged(&self) -> Option<&Vec<u8>> {
        let (text, label, bytes) = self.original.as_ref()?;
        (*text == self.text && *label == self.encoder.label()).then_some(bytes)
    }

    pub fn checked(&self) -> Result<Option<Vec<u8>>, String> {
        match self.unchanged() {
            _ if self.is_null => Ok(None),
            Some(bytes) => Ok(Some(bytes.clone())),
            None => self.encode().map(Some),
        }
    }

    /// Where the schema wants a string, its quotes may be left out.
    fn encode(&self) -> Result<Vec<u8>, String> {
        let is_bare = self.text.trim_start().starts_with(|first| !matches!(first, '{' | '[' | '"'));
        match self.encoder.encode(&self.text) {
            Err(problem) if is_bare => self.encoder.encode_string(&self.text).map_err(|_| problem),
            encoded => encoded,
        }
    }
}

#[derive(Clone, Default)]
pub struct HeaderField {
    pub name: String,
    pub value: String,
    pub is_hex: bool,
    /// A name that is not UTF-8, and a null value, last as long as their text is unchanged.
    stored: Option<Header>,
}

impl HeaderField {
    fn from_stored(header: &Header) -> Self {
        let bytes = header.value.as_deref().unwrap_or_default();
        let text = as_text(bytes).filter(|text| !text.contains(['\n', '\r']));
        Self {
            name: Self::name_of(header),
            value: text.map_or_else(|| hex(bytes), str::to_owned),
            is_hex: text.is_none(),
            stored: Some(header.clone()),
        }
    }

    fn name_of(header: &Header) -> String {
        as_text(&header.name).map_or_else(|| header.name.escape_ascii().to_string(), str::to_owned)
    }

    pub fn is_null(&self) -> bool {
        self.value.is_empty() && self.stored.as_ref().is_some_and(|stored| stored.value.is_none())
    }

    fn checked(&self) -> Result<Header, String> {
        let name = match self.stored.as_ref().filter(|stored| Self::name_of(stored) == self.name) {
            Some(stored) => stored.name.clone(),
            None if self.name.is_empty() => return Err("Each header needs a name".to_owned()),
            None => self.name.clone().into(),
        };
        let bytes = if self.is_hex { parse_hex(&self.value) } else { Ok(self.value.clone().into()) };
        let bytes = bytes.map_err(|problem| format!("In the header {}, {problem}", self.name))?;
        Ok(Header { name, value: (!self.is_null()).then_some(bytes) })
    }
}

#[derive(Clone, Default)]
pub struct MessageForm {
    /// Blank sends no key.
    pub key: PayloadField,
    pub value: PayloadField,
    /// In order. A name may repeat.
    pub headers: Vec<HeaderField>,
    /// `None` lets the key choose.
    pub partition: Option<i32>,
}

impl MessageForm {
    pub fn from_stored(record: &Record, content: &Content) -> Self {
        Self {
            key: PayloadField {
                is_null: false,
                ..PayloadField::from_stored(record.key.as_deref(), &content.key)
            },
            value: PayloadField::from_stored(record.value.as_deref(), &content.value),
            headers: record.headers.iter().map(HeaderField::from_stored).collect(),
            partition: None,
        }
    }

    pub fn checked_key(&self, is_compacted: bool) -> Result<Option<Vec<u8>>, String> {
        if !self.key.text.is_empty() || self.key.unchanged().is_some() {
            self.key.checked().map_err(|problem| format!("In the key, {problem}"))
        } else if is_compacted {
            Err("This topic is compacted, so each message needs a key".to_owned())
        } else {
            Ok(None)
        }
    }

    pub fn checked_value(&self) -> Result<Option<Vec<u8>>, String> {
        self.value.checked().map_err(|problem| format!("In the value, {problem}"))
    }

    /// Rows that are left blank are ignored.
    pub fn checked_headers(&self) -> Result<Vec<Header>, String> {
        let is_filled = |header: &&HeaderField| {
            header.stored.is_some() || !header.name.is_empty() || !header.value.is_empty()
        };
        self.headers.iter().filter(is_filled).map(HeaderField::checked).collect()
    }

    /// A hint, not a refusal: any text may be sent.
    pub fn json_problem(&self) -> Option<String> {
        let PayloadField { text, is_null, encoder, .. } = &self.value;
        let looks_like_json = !is_null && !encoder.has_schema() && text.trim_start().starts_with(['{', '[']);
        let error = looks_like_json.then(|| serde_json::from_str::<serde::de::IgnoredAny>(text).err())??;
        Some(format!("Not valid JSON ({error}). It will be sent as typed"))
    }

    pub fn request(&self, is_compacted: bool) -> Result<NewRecord, String> {
        let mut headers = self.checked_headers()?;
        for (side, field) in [(Side::Key, &self.key), (Side::Value, &self.value)] {
            if field.encoder.writes_schema_id() && field.unchanged().is_none() {
                side.remove_schema_headers(&mut headers);
            }
        }
        Ok(NewRecord {
            partition: self.partition,
            timestamp: None,
            key: self.checked_key(is_compacted)?,
            value: self.checked_value()?,
            headers,
        })
    }
}
