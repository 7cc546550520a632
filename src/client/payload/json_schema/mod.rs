//! Checking JSON against a JSON Schema. A `$ref` can only reach the schema's references in the registry.

mod keywords;
mod patterns;
mod problems;
mod sample;
#[cfg(test)]
mod tests;
mod work;

use std::error::Error;
use std::sync::OnceLock;

use boon::{CompileError, Compiler, Draft, SchemaIndex, UrlLoader};
use serde_json::Value;

pub use keywords::Keywords;

use crate::common::limits::SCHEMA_STACK_BYTES;

/// What relative references start from, in a schema that has no `$id`.
const BASE_URL: &str = "registry:///";

/// Compiled on first use, so that messages can be read even if their schema cannot be compiled.
pub struct JsonSchema {
    documents: Result<Documents, String>,
    /// The patterns that only a backtracking engine can run.
    backtracking: Vec<(String, fancy_regex::Regex)>,
    has_refs: bool,
    compiled: OnceLock<Result<Compiled, String>>,
}

#[derive(Clone)]
struct Documents {
    root: Value,
    references: Vec<(String, Value)>,
}

struct Compiled(boon::Schemas, SchemaIndex);

impl JsonSchema {
    pub fn new(text: &str, references: &[(String, String)]) -> Self {
        let documents = Documents::parse(text, references);
        Self {
            backtracking: documents.as_ref().map(patterns::find_backtracking).unwrap_or_default(),
            documents,
            has_refs: ["$ref", "$recursiveRef", "$dynamicRef"].iter().any(|keyword| text.contains(keyword)),
            compiled: OnceLock::new(),
        }
    }

    /// What the record naming strategies name the subject after.
    pub fn title(&self) -> Option<&str> {
        self.documents.as_ref().ok()?.root["title"].as_str()
    }

    /// The error names the fields that are wrong.
    pub fn validate(&self, json: &str) -> Result<(), String> {
        let value = serde_json::from_str(json).map_err(|error| format!("it cannot be checked: {error}"))?;
        if !self.has_refs {
            return self.validate_value(&value);
        }
        // The library follows a chain of references by recursion.
        std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().stack_size(SCHEMA_STACK_BYTES);
            let thread = builder.spawn_scoped(scope, || {
                work::check(self.documents.as_ref()?, &value, json.len())?;
                self.validate_value(&value)
            });
            let outcome = thread.map_err(|error| error.to_string())?.join();
            outcome.unwrap_or_else(|_| Err("it cannot be checked against this JSON Schema".to_owned()))
        })
    }

    fn validate_value(&self, value: &Value) -> Result<(), String> {
        let documents = self.documents.as_ref()?;
        if self.backtracking.is_empty() {
            return self.compiled.get_or_init(|| documents.compile()).as_ref()?.validate(value, &[]);
        }
        let (documents, replaced) = patterns::replace_backtracking(documents, &self.backtracking, value);
        documents.compile()?.validate(value, &replaced)
    }
}

impl Compiled {
    fn validate(&self, value: &Value, replaced: &[patterns::Replaced<'_>]) -> Result<(), String> {
        self.0.validate(value, self.1).map_err(|error| problems::describe(&error, replaced))
    }
}

impl Documents {
    fn parse(text: &str, references: &[(String, String)]) -> Result<Self, String> {
        let parse = |text: &str| {
            let mut document: Value = serde_json::from_str(text)
                .map_err(|error| format!("the JSON Schema is not valid JSON: {error}"))?;
            // Any other meta-schema would have to be fetched.
            if let Some(members) = document.as_object_mut() {
                let is_standard =
                    |url: &Value| url.as_str().is_some_and(|url| url.contains("//json-schema.org/"));
                members.retain(|name, url| name != "$schema" || is_standard(url));
            }
            Ok::<_, String>(document)
        };
        let references = references.iter().map(|(name, text)| Ok((name.clone(), parse(text)?)));
        Ok(Self { root: parse(text)?, references: references.collect::<Result<_, String>>()? })
    }

    /// A reference's name is often relative, so the longest name that ends the URL wins.
    fn reference(&self, url: &str) -> Option<&Value> {
        let url = percent_encoding::percent_decode_str(url).decode_utf8_lossy();
        let fits = |(name, document): &&(String, Value)| {
            let path = name.split('#').next().unwrap_or_default().trim_start_matches(['.', '/']);
            let start = url.strip_suffix(path);
            start.is_some_and(|start| start.is_empty() || start.ends_with('/')) || document["$id"] == *url
        };
        self.references.iter().filter(fits).max_by_key(|(name, _)| name.len()).map(|(_, document)| document)
    }

    /// Without `$schema`, Confluent assumes draft 7. Older schemas may be valid only in draft 4.
    fn compile(&self) -> Result<Compiled, String> {
        let compile_as = |draft: Draft| {
            let (mut compiler, mut schemas) = (Compiler::new(), boon::Schemas::new());
            compiler.set_default_draft(draft);
            // The library's own loader reads files.
            compiler.use_loader(Box::new(self.clone()));
            let describe = |error: CompileError| describe_compile_error(&error);
            compiler.add_resource(BASE_URL, self.root.clone()).map_err(describe)?;
            let index = compiler.compile(BASE_URL, &mut schemas).map_err(describe)?;
            Ok::<_, String>(Compiled(schemas, index))
        };
        compile_as(Draft::V7).or_else(|problem| compile_as(Draft::V4).map_err(|_| problem))
    }
}

impl UrlLoader for Documents {
    fn load(&self, url: &str) -> Result<Value, Box<dyn Error>> {
        Ok(self.reference(url).ok_or("not among the references")?.clone())
    }
}

fn describe_compile_error(error: &CompileError) -> String {
    let problem = match error {
        CompileError::LoadUrlError { url, .. } => format!(
            "the JSON Schema refers to {url}, which is not among its references in the registry. \
             Register that schema and add it as a reference"
        ),
        CompileError::ValidationError { src, .. } => {
            format!("the JSON Schema is not valid: {}", problems::describe(src, &[]))
        }
        other => format!("the JSON Schema is not valid: {other}"),
    };
    problem.replace(BASE_URL, "")
}
