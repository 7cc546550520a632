//! YAML, such as Spring's `application.yml`, flattened to settings with dotted names.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use super::names::Setting;
use super::profiles::Part;
use super::properties;
use crate::common::limits::{IMPORT_DEPTH_MAX, IMPORT_EXPANDED_BYTES_MAX};

/// Whether a name has others nested under it, which a properties file cannot express.
pub fn is_nested(text: &str) -> bool {
    static NESTING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let name = r#"["']?[\w.%\[\]-]+["']?"#;
        let block = format!(r"([ \t]+&\S+)?[ \t]*(#.*)?\n(\s*#.*\n)*\s*([ \t]{name}:|- )");
        Regex::new(&format!(r"(?m)^[ \t]*{name}:({block}|[ \t]+\{{[ \t]*{name}:|[ \t]+[|>]-?$)")).ok()
    });
    NESTING.as_ref().is_some_and(|nesting| nesting.is_match(text))
}

/// The values of each document.
pub fn documents(text: &str) -> Result<Vec<Vec<Leaf>>, String> {
    // Maven fills in `@project.version@` before Spring reads the file. Until then it is not YAML.
    static MAVEN_VALUE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?m): +@([\w.-]+)@ *$").ok());
    let text = MAVEN_VALUE.as_ref().map_or(text.into(), |value| value.replace_all(text, ": '$${$1}'"));
    let mut reader = Reader { parser: Parser::new_from_str(&text), anchors: HashMap::new(), bytes: 0 };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::DocumentStart(_), _) => {
                let root = reader.next()?;
                documents.push(reader.node(root, 0)?);
            }
            _ => {}
        }
    }
}

/// One part for each document.
pub fn parts(documents: Vec<Vec<Leaf>>) -> Result<Vec<Part>, String> {
    let part = |leaves: Vec<Leaf>| {
        let mut settings = Vec::new();
        for Leaf { line, path, value, is_empty_mapping } in leaves {
            // By Compose's convention, names with `x-` only hold anchors for use elsewhere.
            if is_empty_mapping || path.starts_with("x-") {
                continue;
            }
            // A ConfigMap holds a whole file as one value.
            if path.ends_with(".properties") && value.contains('\n') {
                settings.extend(properties::parse(&value, line, "")?);
            } else {
                settings.push(Setting::new(line, &path, value.trim()));
            }
        }
        Ok(Part { section: None, settings })
    };
    documents.into_iter().map(part).collect()
}

/// No `Debug`: the value may be a secret.
#[derive(Clone, Default)]
pub struct Leaf {
    pub line: usize,
    /// From the node that is being read down to the value.
    pub path: String,
    pub value: String,
    pub is_empty_mapping: bool,
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Vec<Leaf>>,
    /// The expanded size so far. Aliases and long names can make a small file expand to a huge one.
    bytes: usize,
}

impl<'a> Reader<'a> {
    /// Returns the next event with its line. The parser's own message is left out of the error, because it
    /// may quote a secret.
    fn next(&mut self) -> Result<(Event<'a>, usize), String> {
        match self.parser.next_event().ok_or("The YAML ends too early. Copy the whole text again")? {
            Ok((event, span)) => Ok((event, span.start.line())),
            Err(error) => Err(format!(
                "Line {}: this is not valid YAML. Indent with spaces, and put quotes around a value with special characters",
                error.marker().line()
            )),
        }
    }

    fn count_bytes(&mut self, bytes: usize) -> Result<(), String> {
        self.bytes += bytes;
        if self.bytes > IMPORT_EXPANDED_BYTES_MAX {
            return Err(
                "This YAML holds too much to be a client's settings. Keep only the part about Kafka".into()
            );
        }
        Ok(())
    }

    fn copy(&mut self, leaves: &[Leaf]) -> Result<Vec<Leaf>, String> {
        self.count_bytes(
            leaves.iter().map(|leaf| size_of::<Leaf>() + leaf.path.len() + leaf.value.len()).sum(),
        )?;
        Ok(leaves.to_vec())
    }

    fn node(&mut self, (event, line): (Event<'a>, usize), depth: usize) -> Result<Vec<Leaf>, String> {
        if depth > IMPORT_DEPTH_MAX {
            return Err(format!("Line {line}: the YAML is nested more than {IMPORT_DEPTH_MAX} levels deep"));
        }
        let (anchor, leaves) = match event {
            Event::Scalar(value, style, anchor, _) => {
                let is_null = style == ScalarStyle::Plain && ["~", "null"].contains(&&*value);
                let value = if is_null { String::new() } else { value.into_owned() };
                (anchor, vec![Leaf { line, value, ..Leaf::default() }])
            }
            Event::MappingStart(anchor, _) => {
                let mut leaves = self.mapping(depth)?;
                if leaves.is_empty() {
                    leaves.push(Leaf { line, is_empty_mapping: true, ..Leaf::default() });
                }
                (anchor, leaves)
            }
            Event::SequenceStart(anchor, _) => (anchor, self.sequence(line, depth)?),
            Event::Alias(anchor) => {
                let leaves = self.anchors.get(&anchor).cloned().unwrap_or_default();
                return self.copy(&leaves);
            }
            _ => return Err(format!("Line {line}: this is not valid YAML")),
        };
        if anchor != 0 {
            let copy = self.copy(&leaves)?;
            self.anchors.insert(anchor, copy);
        }
        Ok(leaves)
    }

    fn mapping(&mut self, depth: usize) -> Result<Vec<Leaf>, String> {
        let (mut own, mut merged, mut keys) = (Vec::new(), Vec::new(), HashSet::new());
        loop {
            let key = self.next()?;
            if key.0 == Event::MappingEnd {
                break;
            }
            let key = self.node(key, depth + 1)?.pop().map(|leaf| leaf.value).unwrap_or_default();
            let value = self.next()?;
            match (key.as_str(), &value.0) {
                ("<<", Event::SequenceStart(..)) => {
                    // Of several merged mappings the first wins.
                    let mut paths = HashSet::new();
                    let leaves = self.items(depth + 1)?.into_iter().flatten();
                    merged.extend(leaves.filter(|leaf| paths.insert(leaf.path.clone())));
                }
                ("<<", _) => merged.extend(self.node(value, depth + 1)?),
                _ => {
                    let leaves = self.node(value, depth + 1)?;
                    own.extend(self.under(&key, leaves)?);
                    keys.insert(key);
                }
            }
        }
        // A mapping's own key replaces all that was merged under that key.
        let is_replaced = |path: &str| {
            keys.contains(path) || path.match_indices('.').any(|(end, _)| keys.contains(&path[..end]))
        };
        merged.retain(|leaf| !is_replaced(&leaf.path));
        merged.extend(own);
        Ok(merged)
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Vec<Leaf>>, String> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(items),
                item => items.push(self.node(item, depth + 1)?),
            }
        }
    }

    /// A list of plain values becomes one value with commas, as in a properties file.
    fn sequence(&mut self, line: usize, depth: usize) -> Result<Vec<Leaf>, String> {
        let items = self.items(depth)?;
        if items.iter().flatten().all(|leaf| leaf.path.is_empty()) {
            let values = Vec::from_iter(items.iter().flatten().map(|leaf| leaf.value.as_str()));
            return Ok(vec![Leaf { line, value: values.join(","), ..Leaf::default() }]);
        }
        let mut leaves = Vec::new();
        for (index, item) in items.into_iter().enumerate() {
            leaves.extend(self.under(&index.to_string(), item)?);
        }
        Ok(leaves)
    }

    fn under(&mut self, key: &str, mut leaves: Vec<Leaf>) -> Result<Vec<Leaf>, String> {
        self.count_bytes(leaves.len().saturating_mul(key.len() + 1))?;
        for leaf in &mut leaves {
            leaf.path = if leaf.path.is_empty() { key.to_owned() } else { format!("{key}.{}", leaf.path) };
        }
        Ok(leaves)
    }
}
