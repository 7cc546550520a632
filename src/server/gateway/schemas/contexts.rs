//! How a request names a context: in front of a subject, or by a base URL that ends in `/contexts/NAME`.

use axum::http::Uri;
use percent_encoding::percent_decode_str;

use super::Answer;
use crate::server::gateway::call::Call;
use crate::server::registry::{ANY_CONTEXT, RegistryError, context_named, qualified, split_context};

const PARAMETER: &str = "context";

/// Turns `/contexts/NAME/subjects` into `/subjects?context=NAME`, so that each route exists once.
pub fn move_context_to_query(uri: &mut Uri) {
    let Some(rest) = uri.path().strip_prefix("/contexts/") else { return };

    let (name, path) = rest.split_once('/').unwrap_or((rest, ""));
    let name = String::from_iter(form_urlencoded::byte_serialize(&Vec::from_iter(percent_decode_str(name))));
    if let Ok(moved) = format!("/{path}?{PARAMETER}={name}&{}", uri.query().unwrap_or_default()).parse() {
        *uri = moved;
    }
}

pub async fn list(call: Call) -> Answer {
    let catalog = call.catalog()?;
    call.page(
        ["."].into_iter().chain(catalog.contexts().into_iter().map(|context| context.trim_matches(':'))),
    )
}

impl Call {
    /// The full name of a subject in this request. An empty name gives the request's context.
    pub(super) fn subject(&self, name: &str) -> Result<String, RegistryError> {
        Ok(self
            .catalog()?
            .subject_named(&self.parameter(PARAMETER).map(context_named).unwrap_or_default(), name))
    }

    /// Tells which subjects a listing has. `default_prefix` counts if the request names no prefix and no context.
    pub(super) fn subject_filter(&self, default_prefix: &str) -> impl Fn(&str) -> bool + use<> {
        let context = self.parameter(PARAMETER).map(context_named);
        let prefix =
            self.parameter("subjectPrefix").unwrap_or(if context.is_some() { "" } else { default_prefix });
        let in_any_context = prefix.strip_prefix(ANY_CONTEXT).map(str::to_owned);
        let prefix = qualified(&context.unwrap_or_default(), prefix);
        move |subject| {
            let ((context, name), (wanted, start)) = (split_context(subject), split_context(&prefix));
            in_any_context
                .as_ref()
                .map_or(context == wanted && name.starts_with(start), |start| name.starts_with(start))
        }
    }
}
