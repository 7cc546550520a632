//! The form that sends a message.

use crate::cluster::{Header, NewRecord};

/// A key or value. Null and empty are different messages, so null is a choice of its own.
#[derive(Clone, Default)]
pub struct Field {
    pub text: String,
    pub is_null: bool,
}

#[derive(Clone, Default)]
pub struct MessageForm {
    /// Blank sends no key.
    pub key: String,
    pub value: Field,
    /// Names and values, in order. A name may repeat.
    pub headers: Vec<(String, String)>,
    /// `None` lets the key choose.
    pub partition: Option<i32>,
}

impl MessageForm {
    pub fn checked_key(&self, is_compacted: bool) -> Result<Option<Vec<u8>>, String> {
        match self.key.as_str() {
            "" if is_compacted => Err("This topic is compacted, so each message needs a key".to_owned()),
            "" => Ok(None),
            key => Ok(Some(key.into())),
        }
    }

    /// Rows left wholly blank are no headers.
    pub fn checked_headers(&self) -> Result<Vec<Header>, String> {
        let filled = self.headers.iter().filter(|(name, value)| !name.is_empty() || !value.is_empty());
        let header = |(name, value): &(String, String)| match name.as_str() {
            "" => Err("Each header needs a name".to_owned()),
            _ => Ok(Header { name: name.clone(), value: Some(value.clone().into()) }),
        };
        filled.map(header).collect()
    }

    /// A hint, not a refusal: any bytes may be sent.
    pub fn json_problem(&self) -> Option<String> {
        let text = self.value.text.trim_start();
        let looks_like_json = !self.value.is_null && text.starts_with(['{', '[']);
        let error = looks_like_json
            .then(|| serde_json::from_str::<serde::de::IgnoredAny>(&self.value.text).err())??;
        Some(format!("Not valid JSON ({error}). It will be sent as typed"))
    }

    pub fn request(&self, is_compacted: bool) -> Result<NewRecord, String> {
        Ok(NewRecord {
            partition: self.partition,
            timestamp: None,
            key: self.checked_key(is_compacted)?,
            value: (!self.value.is_null).then(|| self.value.text.clone().into()),
            headers: self.checked_headers()?,
        })
    }
}
