//! The fields that occur in messages, with their types. The items of an array share one node.

use std::collections::HashMap;

use super::format_share;
use crate::client::payload::{FieldPath, Step, for_each_child};
use crate::common::limits::{
    PROFILE_DEPTH_MAX, PROFILE_FIELDS_MAX, PROFILE_MEMBERS_MAX, PROFILE_NAME_BYTES_MAX,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JsonType {
    Object,
    Array,
    String,
    Number,
    Boolean,
    Null,
    /// A whole key or value that is not text.
    Bytes,
}

impl JsonType {
    const ALL: [Self; 7] =
        [Self::Object, Self::Array, Self::String, Self::Number, Self::Boolean, Self::Null, Self::Bytes];

    /// As jq names it.
    pub fn name(self) -> &'static str {
        ["object", "array", "string", "number", "boolean", "null", "bytes"][self as usize]
    }

    fn of(json: &str) -> Self {
        match json.trim_ascii_start().as_bytes().first() {
            Some(b'{') => Self::Object,
            Some(b'[') => Self::Array,
            Some(b'"') => Self::String,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'n') => Self::Null,
            _ => Self::Number,
        }
    }
}

#[derive(Debug, Clone)]
pub struct FieldStats {
    pub path: FieldPath,
    /// The messages that have the field, even if it is null.
    pub present: u64,
    /// The messages whose key or value was decoded and lacks the field. Tombstones are not among them.
    pub missing: u64,
    /// How often each type occurs, the most frequent first. In an array, each item counts.
    pub types: Vec<(JsonType, u64)>,
}

impl FieldStats {
    pub fn has_type(&self, wanted: JsonType) -> bool {
        self.types.iter().any(|(kind, _)| *kind == wanted)
    }

    /// `string`, or `number 98.0%, null 2.0%`.
    pub fn describe_types(&self) -> String {
        let total = self.types.iter().map(|(_, count)| count).sum();
        let describe = |(kind, count): &(JsonType, u64)| match self.types.len() {
            1 => kind.name().to_owned(),
            _ => format!("{} {}", kind.name(), format_share(*count, total)),
        };
        Vec::from_iter(self.types.iter().map(describe)).join(", ")
    }
}

#[derive(Default)]
struct Node {
    members: HashMap<Box<str>, usize>,
    items: Option<usize>,
    present: u64,
    /// The number of the last message that was counted as having the field.
    last_message: u64,
    types: [u64; JsonType::ALL.len()],
}

/// The fields of either the keys or the values.
pub(super) struct FieldTree {
    /// The root is first.
    nodes: Vec<Node>,
    /// A limit was reached, so some fields are not counted.
    pub is_cut: bool,
}

impl Default for FieldTree {
    fn default() -> Self {
        Self { nodes: vec![Node::default()], is_cut: false }
    }
}

impl FieldTree {
    /// For a key or value that has no fields.
    pub fn add_plain(&mut self, kind: JsonType) {
        self.nodes[0].present += 1;
        self.nodes[0].types[kind as usize] += 1;
    }

    pub fn add_json(&mut self, json: &str) {
        self.visit(0, json, self.nodes[0].present + 1, 0);
    }

    fn visit(&mut self, at: usize, json: &str, message: u64, depth: usize) {
        let (node, kind) = (&mut self.nodes[at], JsonType::of(json));
        node.present += u64::from(std::mem::replace(&mut node.last_message, message) != message);
        node.types[kind as usize] += 1;
        if matches!(kind, JsonType::Object | JsonType::Array) {
            for_each_child(json, |name, child| {
                match (depth < PROFILE_DEPTH_MAX).then(|| self.child(at, name.as_deref())).flatten() {
                    Some(node) => self.visit(node, child, message, depth + 1),
                    None => self.is_cut = true,
                }
            });
        }
    }

    /// Finds or adds a member, or without a name the items. `None` if there is no room for it.
    fn child(&mut self, parent: usize, name: Option<&str>) -> Option<usize> {
        let (next, parent) = (self.nodes.len(), &mut self.nodes[parent]);
        let known = name.map_or(parent.items, |name| parent.members.get(name).copied());
        if known.is_some() || next > PROFILE_FIELDS_MAX {
            return known;
        }
        match name {
            Some(name)
                if name.len() > PROFILE_NAME_BYTES_MAX || parent.members.len() >= PROFILE_MEMBERS_MAX =>
            {
                return None;
            }
            Some(name) => parent.members.extend([(name.into(), next)]),
            None => parent.items = Some(next),
        }
        self.nodes.push(Node::default());
        Some(next)
    }

    /// In the order in which they first occurred.
    fn children(&self, at: usize) -> Vec<(usize, Option<&str>)> {
        let members = self.nodes[at].members.iter().map(|(name, node)| (*node, Some(&**name)));
        let mut children = Vec::from_iter(members.chain(self.nodes[at].items.map(|node| (node, None))));
        children.sort_unstable();
        children
    }

    pub fn merge(&mut self, part: &Self) {
        self.is_cut |= part.is_cut;
        self.merge_node(0, part, 0);
    }

    fn merge_node(&mut self, at: usize, part: &Self, part_at: usize) {
        let (node, more) = (&mut self.nodes[at], &part.nodes[part_at]);
        node.present += more.present;
        node.types.iter_mut().zip(more.types).for_each(|(count, more)| *count += more);
        for (part_child, name) in part.children(part_at) {
            match self.child(at, name) {
                Some(child) => self.merge_node(child, part, part_child),
                None => self.is_cut = true,
            }
        }
    }

    /// Each field is followed by the fields inside it. `root` is `key` or `value`.
    pub fn fields(&self, root: &str, messages: u64) -> Vec<FieldStats> {
        let (mut fields, mut pending) = (Vec::new(), vec![(0, vec![Step::Field(root.to_owned())])]);
        while let Some((at, path)) = pending.pop().filter(|_| self.nodes[0].present > 0) {
            for (child, name) in self.children(at).into_iter().rev() {
                let step = name.map_or(Step::Each, |name| Step::Field(name.to_owned()));
                pending.push((child, [&path[..], &[step]].concat()));
            }
            let node = &self.nodes[at];
            let mut types =
                Vec::from_iter(JsonType::ALL.into_iter().zip(node.types).filter(|(_, count)| *count > 0));
            types.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
            // A field is missing only from the keys or values that exist.
            let missing = if at == 0 { messages } else { self.nodes[0].present }.saturating_sub(node.present);
            fields.push(FieldStats { path: FieldPath(path), present: node.present, missing, types });
        }
        fields
    }
}
