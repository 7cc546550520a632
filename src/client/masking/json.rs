//! Masking JSON. What no rule names stays byte for byte as it was written.

use serde_json::Value;

use super::json_schema::Fitter;
use super::replacer::Replacer;
use super::walk::{Child, Place, Problem, Walk};
use crate::client::payload::{JsonSchema, Members, Step, json_items};

const INVALID: &str = "it is not valid JSON";

struct Rewriter<'w, 'a> {
    walk: &'w mut Walk<'a>,
    schema: Option<&'w JsonSchema>,
    /// Kept only if there is a schema.
    path: Vec<Step>,
}

/// `None` if nothing was replaced. `json` is valid.
pub fn mask(
    walk: &mut Walk<'_>,
    place: &Place,
    json: &str,
    schema: Option<&JsonSchema>,
) -> Result<Option<String>, Problem> {
    let masked = Rewriter { walk, schema, path: Vec::new() }.value(place, json.trim())?;
    if let Some((schema, masked)) = schema.zip(masked.as_ref())
        && schema.validate(masked).is_err()
        && schema.validate(json).is_ok()
    {
        return Err("it would no longer fit its JSON Schema".to_owned());
    }
    Ok(masked)
}

/// Whether a member's name is itself data, as in an object whose names are email addresses or customer numbers.
pub fn is_data(name: &str) -> bool {
    let is_number = name.contains(|letter: char| letter.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_digit() || "+-()./ ".contains(letter));
    name.find('@').is_some_and(|at| at > 0) || is_number || uuid::Uuid::try_parse(name).is_ok()
}

/// `edits` are pieces of `json` in order, each with its replacement.
fn splice(json: &str, edits: &[(&str, String)]) -> Option<String> {
    let (mut out, mut done) = (String::new(), 0);
    for (piece, replacement) in edits {
        let start = piece.as_ptr() as usize - json.as_ptr() as usize;
        out.extend([&json[done..start], replacement]);
        done = start + piece.len();
    }
    (!edits.is_empty()).then(|| out + &json[done..])
}

impl Rewriter<'_, '_> {
    fn value(&mut self, place: &Place, json: &str) -> Result<Option<String>, Problem> {
        match json.as_bytes().first() {
            Some(b'{') => self.object(place, json),
            Some(b'[') => {
                let mut edits = Vec::new();
                for (at, item) in json_items(json).ok_or(INVALID)?.into_iter().enumerate() {
                    let inner = self.walk.enter(place, Child::Item(at))?;
                    edits.extend(self.child(&inner, || Step::Item(at), item)?.map(|masked| (item, masked)));
                }
                Ok(splice(json, &edits))
            }
            Some(b'n') | None => Ok(None),
            Some(_) => self.scalar(place, json),
        }
    }

    fn child(
        &mut self,
        place: &Place,
        step: impl FnOnce() -> Step,
        json: &str,
    ) -> Result<Option<String>, Problem> {
        if place.is_idle() {
            return Ok(None);
        }
        self.path.extend(self.schema.map(|_| step()));
        let masked = self.value(place, json);
        self.path.pop();
        masked
    }

    fn object(&mut self, place: &Place, json: &str) -> Result<Option<String>, Problem> {
        let Members(members) = Members::parse(json).map_err(|_| INVALID)?;
        let names = self.walk.names_in(place);
        let has_data_names = names.is_covered() && members.iter().any(|(name, _)| is_data(name));
        let (mut edits, mut rewritten) = (Vec::new(), Vec::new());
        for (name, value) in &members {
            let inner = self.walk.enter(place, Child::Field(&[name]))?;
            let masked = self.child(&inner, || Step::Field(name.to_string()), value.get())?;
            if !has_data_names {
                edits.extend(masked.map(|masked| (value.get(), masked)));
                continue;
            }
            let name = match is_data(name).then(|| self.walk.replacer(&names)).flatten() {
                Some(Replacer::Redact) => continue,
                Some(replacer) => replacer.text(name),
                None => name.to_string(),
            };
            rewritten.push(format!("{}:{}", Value::from(name), masked.as_deref().unwrap_or(value.get())));
        }
        Ok(if has_data_names { Some(format!("{{{}}}", rewritten.join(","))) } else { splice(json, &edits) })
    }

    fn scalar(&mut self, place: &Place, json: &str) -> Result<Option<String>, Problem> {
        // Half of a surrogate pair is valid JSON, but not a string.
        let text = json.starts_with('"').then(|| {
            serde_json::from_str::<String>(json)
                .unwrap_or_else(|_| json.trim_matches('"').replace("\\\"", "\""))
        });
        let Some(replacer) = self.walk.replacer(place) else {
            let masked = text.map(|text| self.walk.string(place, &text)).transpose()?.flatten();
            return Ok(masked.map(|masked| Value::from(masked).to_string()));
        };
        let usual = match &text {
            Some(text) => Value::from(replacer.text(text)).to_string(),
            None if json.starts_with(['t', 'f']) => "false".to_owned(),
            None => replacer.number(json),
        };
        let Some(schema) = self.schema else { return Ok(Some(usual)) };
        let fitter =
            Fitter { keywords: schema.keywords_at(&self.path), replacer, patterns: self.walk.patterns };
        let fitted = fitter.fit(json, &usual).ok_or(match replacer {
            Replacer::Redact => "Hubdeck finds no value to redact with that its JSON Schema allows",
            Replacer::Pseudonymize(_) => {
                "its JSON Schema leaves no room for a pseudonym, so redact the field instead"
            }
        })?;
        self.walk.has_fitted |= fitted != usual && matches!(replacer, Replacer::Pseudonymize(_));
        Ok(Some(fitted))
    }
}
