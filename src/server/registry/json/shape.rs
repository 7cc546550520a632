//! A JSON Schema taken apart into shapes that each say one thing. A schema that says several things, such as a
//! type and an `enum`, becomes an `allOf` of them, and a list of types becomes an `anyOf`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::references::{Documents, Place, Targets};

/// A position in [`Shapes`].
pub type Id = usize;

pub enum Shape<'a> {
    Anything,
    Nothing,
    Null,
    Boolean,
    String,
    Number {
        is_integer: bool,
    },
    Object(Box<Object<'a>>),
    Array(Array),
    Enum(&'a [Value]),
    Constant(&'a Value),
    Not(Id),
    Combined(Rule, Vec<Id>),
    /// `if`, `then` and `else`, whose content is not compared.
    Conditional,
    Link(Id),
    BrokenLink(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    All,
    Any,
    One,
}

impl Rule {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::All => "allOf",
            Self::Any => "anyOf",
            Self::One => "oneOf",
        }
    }
}

/// What is allowed besides the fields or items that a schema lists.
#[derive(Clone, Copy, PartialEq)]
pub enum Others {
    Allowed,
    Forbidden,
    Only(Id),
}

pub struct Object<'a> {
    pub fields: BTreeMap<&'a str, Id>,
    pub required: HashSet<&'a str>,
    pub patterns: Vec<(&'a str, Id)>,
    pub additional: Others,
    pub unevaluated: Others,
    /// What must also hold when a field is present.
    pub needed_fields: BTreeMap<&'a str, BTreeSet<&'a str>>,
    pub needed_shapes: BTreeMap<&'a str, Id>,
}

pub struct Array {
    pub every_item: Option<Id>,
    pub first_items: Vec<Id>,
    pub additional: Others,
    pub unevaluated: Others,
    /// `contains` asks for one match, unless `minContains` says otherwise.
    pub needs_a_match: bool,
}

pub struct Node<'a> {
    pub shape: Shape<'a>,
    /// For its bounds and its default.
    pub keywords: &'a Value,
}

/// The keywords that tell a type where the schema names none.
const KEYWORDS_BY_TYPE: [(&str, &[&str]); 4] = [
    ("string", &["minLength", "maxLength", "pattern"]),
    ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
    (
        "object",
        &[
            "properties",
            "required",
            "patternProperties",
            "additionalProperties",
            "unevaluatedProperties",
            "minProperties",
            "maxProperties",
            "propertyNames",
            "dependencies",
            "dependentRequired",
            "dependentSchemas",
        ],
    ),
    (
        "array",
        &[
            "items",
            "prefixItems",
            "additionalItems",
            "unevaluatedItems",
            "minItems",
            "maxItems",
            "uniqueItems",
            "contains",
        ],
    ),
];

#[derive(Default)]
pub struct Shapes<'a>(Vec<Node<'a>>);

impl<'a> Shapes<'a> {
    /// Returns the shape of the whole schema.
    pub fn add(&mut self, documents: &'a Documents) -> Id {
        let mut builder = Builder {
            nodes: &mut self.0,
            targets: Targets::new(documents),
            is_modern: documents.is_modern(),
            ids: HashMap::new(),
            pending: Vec::new(),
        };
        let root = builder.id(documents.root());
        while let Some((id, place)) = builder.pending.pop() {
            let shape = builder.shape(place);
            builder.nodes[id].shape = shape;
        }
        root
    }

    pub fn get(&self, id: Id) -> &Node<'a> {
        &self.0[id]
    }
}

struct Builder<'a, 'b> {
    nodes: &'b mut Vec<Node<'a>>,
    targets: Targets<'a>,
    is_modern: bool,
    ids: HashMap<*const Value, Id>,
    /// Schemas that have an id and no shape yet. References can chain too far for recursion.
    pending: Vec<(Id, Place<'a>)>,
}

impl<'a> Builder<'a, '_> {
    fn id(&mut self, place: Place<'a>) -> Id {
        *self.ids.entry(place.schema).or_insert_with(|| {
            self.pending.push((self.nodes.len(), place));
            self.nodes.push(Node { shape: Shape::Anything, keywords: place.schema });
            self.nodes.len() - 1
        })
    }

    fn shape(&mut self, place: Place<'a>) -> Shape<'a> {
        let (schema, mut parts) = (place.schema, Vec::new());
        if *schema == false {
            return Shape::Nothing;
        }
        if let Some(reference) = schema["$ref"].as_str() {
            let target = self.targets.find(reference, place);
            let link = target.map_or(Shape::BrokenLink(reference), |target| Shape::Link(self.id(target)));
            if !self.is_modern {
                return link;
            }
            parts.push(link);
        }
        parts.extend(schema["enum"].as_array().map(|values| Shape::Enum(values)));
        parts.extend(schema.get("const").map(Shape::Constant));
        parts.extend(schema.get("not").map(|inner| Shape::Not(self.id(place.inner(inner)))));
        parts.extend(
            ["if", "then", "else"].iter().find_map(|key| schema.get(key)).map(|_| Shape::Conditional),
        );
        for rule in [Rule::All, Rule::Any, Rule::One] {
            if let Some(listed) = schema[rule.keyword()].as_array() {
                let mut seen = HashSet::new();
                let distinct = listed.iter().filter(|inner| seen.insert(*inner));
                parts
                    .push(Shape::Combined(rule, distinct.map(|inner| self.id(place.inner(inner))).collect()));
            }
        }
        let named: BTreeSet<&str> = strings(&schema["type"]).chain(schema["type"].as_str()).collect();
        let types = Vec::from_iter(named.iter().filter_map(|name| self.of_type(name, place)));
        if schema["type"].is_array() {
            parts.push(self.combine(Rule::Any, types, schema));
        } else {
            parts.extend(types);
        }
        for (name, keywords) in KEYWORDS_BY_TYPE {
            let is_named = named.contains(name) || name == "number" && named.contains("integer");
            if !is_named && keywords.iter().any(|keyword| schema.get(keyword).is_some()) {
                parts.extend(self.of_type(name, place));
            }
        }
        if parts.len() > 1 {
            self.combine(Rule::All, parts, schema)
        } else {
            parts.pop().unwrap_or(Shape::Anything)
        }
    }

    fn combine(&mut self, rule: Rule, parts: Vec<Shape<'a>>, keywords: &'a Value) -> Shape<'a> {
        let first = self.nodes.len();
        self.nodes.extend(parts.into_iter().map(|shape| Node { shape, keywords }));
        Shape::Combined(rule, (first..self.nodes.len()).collect())
    }

    fn of_type(&mut self, name: &str, place: Place<'a>) -> Option<Shape<'a>> {
        Some(match name {
            "null" => Shape::Null,
            "boolean" => Shape::Boolean,
            "string" => Shape::String,
            "number" | "integer" => Shape::Number { is_integer: name == "integer" },
            "object" => Shape::Object(Box::new(self.object(place))),
            "array" => Shape::Array(self.array(place)),
            _ => return None,
        })
    }

    fn object(&mut self, place: Place<'a>) -> Object<'a> {
        let schema = place.schema;
        let dependencies = [
            &schema["dependencies"],
            self.modern(schema, "dependentRequired"),
            self.modern(schema, "dependentSchemas"),
        ];
        let (lists, shapes): (Vec<_>, Vec<_>) =
            dependencies.into_iter().flat_map(entries).partition(|(_, needed)| needed.is_array());
        Object {
            fields: self.named(place, entries(&schema["properties"])),
            required: strings(&schema["required"]).collect(),
            patterns: self.named(place, entries(&schema["patternProperties"])).into_iter().collect(),
            additional: self.others(place, &schema["additionalProperties"]),
            unevaluated: self.others(place, self.modern(schema, "unevaluatedProperties")),
            needed_fields: lists
                .into_iter()
                .map(|(name, needed)| (name, strings(needed).collect()))
                .collect(),
            needed_shapes: self.named(place, shapes.into_iter()),
        }
    }

    fn array(&mut self, place: Place<'a>) -> Array {
        let schema = place.schema;
        let (items, additional) = (&schema["items"], &schema["additionalItems"]);
        let (every_item, first_items, additional) = match (items, self.modern(schema, "prefixItems")) {
            (Value::Array(first), _) => (None, &first[..], additional),
            (_, Value::Array(first)) => (None, &first[..], items),
            (Value::Bool(_), _) if self.is_modern => (None, &[][..], items),
            _ => (schema.get("items"), &[][..], additional),
        };
        Array {
            every_item: every_item.map(|inner| self.id(place.inner(inner))),
            first_items: first_items.iter().map(|inner| self.id(place.inner(inner))).collect(),
            additional: self.others(place, additional),
            unevaluated: self.others(place, self.modern(schema, "unevaluatedItems")),
            needs_a_match: !self.modern(schema, "contains").is_null(),
        }
    }

    /// The value of a keyword that older drafts do not have.
    fn modern(&self, schema: &'a Value, keyword: &str) -> &'a Value {
        if self.is_modern { &schema[keyword] } else { &Value::Null }
    }

    fn named(
        &mut self,
        place: Place<'a>,
        schemas: impl Iterator<Item = (&'a str, &'a Value)>,
    ) -> BTreeMap<&'a str, Id> {
        schemas.map(|(name, inner)| (name, self.id(place.inner(inner)))).collect()
    }

    fn others(&mut self, place: Place<'a>, schema: &'a Value) -> Others {
        match schema {
            Value::Bool(false) => Others::Forbidden,
            Value::Object(_) => Others::Only(self.id(place.inner(schema))),
            _ => Others::Allowed,
        }
    }
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}
