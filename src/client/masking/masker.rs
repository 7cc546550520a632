//! Applying rules to the records of one topic.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use super::dead_letters::{is_error_text, original_topics, without_free_text};
use super::json_schema::Patterns;
use super::path::{MaskPath, Part};
use super::replacer::REDACTED;
use super::walk::{Action, Child, Place, Problem, Rule, Walk};
use super::{avro, json, protobuf};
use crate::client::connection::{MaskMethod, MaskRule, PseudonymKey, SecretStore};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Masked, Record, RecordMask, RecordRef, TransactionState};
use crate::client::payload::{Decoder, Encoder, Format, Schema, Side, Structure};
use crate::common::limits::MASK_RULES_MAX;

/// Begins the text that stands in for a key, value or header that could not be masked.
const HIDDEN: &str = "Hidden by masking: ";

/// Rules, with the key that they need.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Masking {
    pub rules: Vec<MaskRule>,
    pub key: Option<PseudonymKey>,
}

impl Masking {
    /// Blocks if it has to read the keyring.
    pub fn unlock(rules: Vec<MaskRule>, store: &dyn SecretStore) -> Result<Self, ClusterError> {
        Ok(Self { key: PseudonymKey::for_rules(&rules, store)?, rules })
    }
}

pub fn check_rules(rules: &[MaskRule]) -> Result<(), String> {
    if rules.len() > MASK_RULES_MAX {
        return Err(format!(
            "There may be at most {MASK_RULES_MAX} masking rules. Name a whole object, or write .value..NAME for a field at any depth"
        ));
    }
    rules.iter().try_for_each(|rule| rule.path.parse::<MaskPath>().map(drop))
}

/// The format as a rule stores it. Formats that only change how bytes are shown give a blank, so that they
/// cannot get around a rule.
pub fn format_for_rule(format: &Format) -> String {
    let whole = |path| std::path::absolute(path).unwrap_or_default();
    match format {
        Format::Avro { schema } => format!("avro:{}", whole(schema).display()),
        Format::Protobuf { file, message } => format!("protobuf:{}#{message}", whole(file).display()),
        Format::Auto | Format::Json | Format::Text | Format::Hex => String::new(),
        _ if format.can_only_decode() => String::new(),
        _ => Format::PLAIN.iter().find(|(_, plain)| plain == format).map_or("", |(name, _)| name).to_owned(),
    }
}

/// Why a part of this record is hidden, for showing to the user.
pub fn hidden_reason(record: &RecordRef<'_>) -> Option<String> {
    if record.masked != Masked::Hidden {
        return None;
    }
    let parts = [record.value, record.key].into_iter().chain(record.headers().map(|(_, value)| value));
    let reason = parts.flatten().find_map(|part| part.strip_prefix(HIDDEN.as_bytes()));
    Some(String::from_utf8_lossy(reason.unwrap_or(b"the message cannot be masked")).into_owned())
}

pub struct Masker {
    rules: Vec<Rule>,
    key: Option<PseudonymKey>,
    /// For keys and values, in each format that a rule names. A blank format is guessed.
    decoders: Vec<(Part, String, Decoder)>,
    patterns: Patterns,
    has_fitted: AtomicBool,
}

impl Masker {
    /// `None` if there are no rules. Those of other topics are kept, since any topic may hold their dead letters.
    /// `applied` are the rules that have masked the records already.
    pub fn new(
        topic: &str,
        masking: &Masking,
        applied: &[MaskRule],
        decoder: impl Fn(Side, &Format) -> Decoder,
    ) -> Result<Option<Self>, ClusterError> {
        let refusal = |problem: String| ClusterError::new(ErrorKind::Refused, format!("{problem}."));
        check_rules(&masking.rules).map_err(refusal)?;
        let own = masking.rules.iter().map(|rule| match rule.method {
            MaskMethod::Redact => (rule, Action::Redact),
            MaskMethod::Pseudonymize => (rule, Action::Pseudonymize),
        });
        let mut rules = Vec::new();
        for (rule, action) in own.chain(applied.iter().map(|rule| (rule, Action::Keep))) {
            rules.push(Rule {
                written: rule.clone(),
                path: rule.path.parse().map_err(refusal)?,
                action,
                is_for_topic: rule.applies_to(topic),
                has_matched: AtomicBool::new(false),
            });
        }
        if rules.iter().all(|rule| rule.action == Action::Keep) {
            return Ok(None);
        }
        // A part that only the applied rules name need not be decoded again.
        let parts = Vec::from_iter(
            rules.iter().filter(|rule| rule.action != Action::Keep).map(|rule| rule.path.part),
        );
        rules.retain(|rule| parts.contains(&rule.path.part));
        let mut decoders = Vec::new();
        for (part, side) in [(Part::Key, Side::Key), (Part::Value, Side::Value)] {
            let of_part = rules.iter().filter(|rule| rule.path.part == part);
            for name in BTreeSet::from_iter(of_part.map(|rule| &rule.written.format)) {
                let format = if name.is_empty() { Ok(Format::Auto) } else { name.parse() };
                let format = format
                    .map_err(|problem| refusal(format!("A masking rule has an unknown format: {problem}")))?;
                let format = if format_for_rule(&format).is_empty() { Format::Auto } else { format };
                decoders.push((part, name.clone(), decoder(side, &format)));
            }
        }
        Ok(Some(Self {
            decoders,
            rules,
            key: masking.key.clone(),
            patterns: Patterns::default(),
            has_fitted: AtomicBool::new(false),
        }))
    }

    /// `None` if no rule names this part of the record.
    fn decoder_for(&self, walk: &Walk<'_>, part: Part) -> Option<&Decoder> {
        let rules = walk.rules().map(|(_, rule)| rule).filter(|rule| rule.path.part == part);
        let format =
            &rules.min_by_key(|rule| (rule.written.format.is_empty(), !rule.is_for_topic))?.written.format;
        let found = self.decoders.iter().find(|(side, name, _)| *side == part && name == format);
        found.map(|(_, _, decoder)| decoder)
    }

    fn own_rules(&self) -> impl Iterator<Item = (&Rule, bool)> {
        let own = self.rules.iter().filter(|rule| rule.action != Action::Keep);
        own.map(|rule| (rule, rule.has_matched.load(Ordering::Relaxed)))
            .filter(|(rule, has_matched)| rule.is_for_topic || *has_matched)
    }

    /// Those of other topics too.
    pub fn rules(&self) -> impl Iterator<Item = &MaskRule> {
        self.rules.iter().filter(|rule| rule.action != Action::Keep).map(|rule| &rule.written)
    }

    /// The rules that apply to the topic or have masked a dead letter in it, each with whether it has matched so far.
    pub fn matches(&self) -> impl Iterator<Item = (&MaskRule, bool)> {
        self.own_rules().map(|(rule, has_matched)| (&rule.written, has_matched))
    }

    /// How the rules have changed keys so far.
    pub fn key_methods(&self) -> impl Iterator<Item = MaskMethod> {
        let on_keys =
            self.own_rules().filter(|(rule, has_matched)| *has_matched && rule.path.part == Part::Key);
        on_keys.map(|(rule, _)| rule.written.method)
    }

    /// Whether some pseudonym so far had to be fitted to a JSON Schema, and so differs from the usual one.
    pub fn has_fitted(&self) -> bool {
        self.has_fitted.load(Ordering::Relaxed)
    }

    /// `None` if no rule needs a key.
    pub fn key(&self) -> Option<&PseudonymKey> {
        self.key.as_ref().filter(|_| self.own_rules().any(|(rule, _)| rule.action == Action::Pseudonymize))
    }
}

impl RecordMask for Masker {
    fn mask(&self, record: &RecordRef<'_>) -> Record {
        let mut masked = record.owned();
        if matches!(record.transaction_state, TransactionState::Unreadable(_)) {
            return Record { value: Some(Vec::new()), masked: Masked::Yes, ..masked };
        }
        let mut walk = Walk::new(&self.rules, self.key.as_ref(), &self.patterns);
        if self.rules.iter().any(|rule| !rule.is_for_topic) {
            walk.original_topics = original_topics(record);
        }
        if walk.rules().all(|(_, rule)| rule.action == Action::Keep) {
            return masked;
        }
        if record.masked == Masked::Hidden {
            return hide_rest(masked);
        }
        let mut is_hidden = false;
        let mut settle =
            |what: &str, bytes: &mut Vec<u8>, outcome: Result<Option<Vec<u8>>, Problem>| match outcome {
                Ok(None) => {}
                Ok(Some(replaced)) => *bytes = replaced,
                Err(problem) => {
                    is_hidden = true;
                    *bytes = format!(
                        "{HIDDEN}the {what} cannot be masked, because {}",
                        problem.trim_end_matches('.')
                    )
                    .into();
                }
            };
        let payloads = [(Part::Key, &mut masked.key), (Part::Value, &mut masked.value)];
        for (part, payload) in payloads {
            let Some((bytes, decoder)) = payload.as_mut().zip(self.decoder_for(&walk, part)) else {
                continue;
            };
            let place = walk.start(part);
            if let Some(structure) =
                (!place.is_idle() && !bytes.is_empty()).then(|| decoder.structure(record)).flatten()
            {
                let structure = structure.map_err(|problem| format!("it cannot be decoded: {problem}"));
                let outcome =
                    structure.and_then(|structure| mask_payload(&mut walk, &place, bytes, structure));
                settle(part.name(), bytes, outcome);
            }
        }
        let all_headers =
            if masked.headers.is_empty() { Place::default() } else { walk.start(Part::Headers) };
        for (at, header) in masked.headers.iter_mut().enumerate().filter(|_| !all_headers.is_idle()) {
            let name = String::from_utf8_lossy(&header.name);
            let Some(bytes) = header.value.as_mut().filter(|_| !Side::is_schema_header(&header.name)) else {
                continue;
            };
            let outcome =
                walk.enter(&all_headers, Child::Header(&name, at)).and_then(
                    |place| match Structure::of_header(bytes) {
                        _ if place.is_idle() || bytes.is_empty() => Ok(None),
                        Structure::Text(text) => Ok(walk.string(&place, text)?.map(String::into_bytes)),
                        structure => mask_payload(&mut walk, &place, bytes, structure),
                    },
                );
            settle("header", bytes, outcome);
        }
        let errors = masked.headers.iter_mut().filter(|header| is_error_text(&header.name));
        for bytes in errors.filter_map(|header| header.value.as_mut()) {
            if !(is_hidden && bytes.starts_with(HIDDEN.as_bytes())) {
                let left = without_free_text(bytes);
                walk.replaced_count += usize::from(left != *bytes);
                *bytes = left;
            }
        }
        if walk.has_fitted {
            self.has_fitted.store(true, Ordering::Relaxed);
        }
        if is_hidden {
            masked.masked = Masked::Hidden;
        } else if walk.replaced_count > 0 {
            masked.masked = Masked::Yes;
        }
        masked
    }
}

/// For a record of which the saved rules have hidden a part. Only the reason is left.
fn hide_rest(mut record: Record) -> Record {
    let headers = record.headers.iter_mut().map(|header| &mut header.value);
    for bytes in [&mut record.key, &mut record.value].into_iter().chain(headers).flatten() {
        if !bytes.starts_with(HIDDEN.as_bytes()) {
            *bytes = REDACTED.into();
        }
    }
    record
}

/// `None` if the bytes stay as they are.
fn mask_payload(
    walk: &mut Walk<'_>,
    place: &Place,
    bytes: &[u8],
    structure: Structure<'_>,
) -> Result<Option<Vec<u8>>, Problem> {
    let count_before = walk.replaced_count;
    // Protobuf's bytes may hold values that later ones override. Encoding the message again drops those.
    let may_hold_more = matches!(structure, Structure::Protobuf(..));
    let (old_length, body) = match structure {
        Structure::Json(text) => (text.len(), json::mask(walk, place, text, None)?.map(String::into_bytes)),
        Structure::WithSchema(schema, body) => match (&*schema, str::from_utf8(body)) {
            (Schema::Avro(schema), _) => (body.len(), Some(avro::mask(walk, place, schema, body)?)),
            (Schema::Json(schema), Ok(text)) => {
                (body.len(), json::mask(walk, place, text, Some(schema))?.map(String::into_bytes))
            }
            _ => return Err("it does not fit its schema".to_owned()),
        },
        Structure::Protobuf(message, body) => (body.len(), Some(protobuf::mask(walk, place, message, body)?)),
        _ if !place.is_covered() => {
            return Err(
                "a rule names a field in it, and it cannot be decoded as JSON, Avro or Protobuf".to_owned()
            );
        }
        Structure::Text(text) => (bytes.len(), walk.string(place, text)?.map(String::into_bytes)),
        Structure::Scalar(format, text) => (bytes.len(), mask_scalar(walk, place, &format, &text)?),
        // Large integers are not recognized as such.
        Structure::Opaque => {
            match (bytes.try_into().map(i32::from_be_bytes), bytes.try_into().map(i64::from_be_bytes)) {
                (Ok(number), _) => (4, mask_scalar(walk, place, &Format::Int32, &number.to_string())?),
                (_, Ok(number)) => (8, mask_scalar(walk, place, &Format::Int64, &number.to_string())?),
                _ => (bytes.len(), walk.bytes(place, bytes)?),
            }
        }
    };
    let body = body.filter(|_| may_hold_more || walk.replaced_count > count_before);
    Ok(body.map(|body| [&bytes[..bytes.len() - old_length], &body].concat()))
}

fn mask_scalar(
    walk: &mut Walk<'_>,
    place: &Place,
    format: &Format,
    text: &str,
) -> Result<Option<Vec<u8>>, Problem> {
    let Some(replacer) = walk.replacer(place) else { return Ok(None) };
    let replaced = match format {
        Format::Uuid => replacer.uuid(text.parse().unwrap_or_default()).to_string(),
        Format::Float | Format::Double => replacer.float(text.parse::<f64>().unwrap_or_default()).to_string(),
        _ => replacer.number(text),
    };
    let encoded = Encoder::new(format).and_then(|encoder| encoder.encode(&replaced));
    encoded.map(Some).map_err(|_| format!("its pseudonym is not a valid {}", format.label()))
}
