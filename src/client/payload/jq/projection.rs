//! Which fields an expression can see. The others are left out of its input, since building them
//! is most of what jq costs.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Pattern, Term};
use jaq_core::path::Part;

use crate::client::payload::children::for_each_child;
use crate::client::payload::decode::Decoder;
use crate::client::payload::json::{push_compact, push_string};

/// Of one value: all of it, or only these fields if it is an object.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Projection {
    is_whole: bool,
    fields: Vec<(String, Projection)>,
}

type FieldNames = Vec<String>;

impl Projection {
    pub const WHOLE: &Self = &Self { is_whole: true, fields: Vec::new() };

    pub(super) fn of(expression: &str) -> Self {
        let Some(term) = jaq_core::load::parse(expression, |parser| parser.term()) else {
            return Self::WHOLE.clone();
        };
        let mut projection = Self::default();
        // Of the result, only whether it is true matters, and leaving fields out does not change that.
        projection.trace(&term, &Vec::new());
        projection
    }

    /// `None` if nothing of that field is needed.
    pub fn field(&self, name: &str) -> Option<&Self> {
        if self.is_whole {
            Some(self)
        } else {
            self.fields.iter().find(|(known, _)| known == name).map(|(_, projection)| projection)
        }
    }

    /// The fields that the expression names.
    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(name, _)| name.as_str())
    }

    /// Adds the needed part of valid JSON.
    pub fn push(&self, out: &mut Vec<u8>, json: &str) {
        if !self.push_members(out, json) {
            push_compact(out, json);
        }
    }

    /// Decodes and cuts down in one pass, if the payload is a plain JSON object. Returns whether it is.
    pub fn push_if_object(&self, out: &mut Vec<u8>, decoder: &Decoder, bytes: &[u8]) -> bool {
        let is_candidate = !self.is_whole && decoder.reads_json() && bytes.starts_with(b"{");
        is_candidate && str::from_utf8(bytes).is_ok_and(|text| self.push_members(out, text))
    }

    /// Returns false, and adds nothing, unless this is a valid object of which only a part is needed.
    fn push_members(&self, out: &mut Vec<u8>, json: &str) -> bool {
        if self.is_whole || !json.starts_with('{') {
            return false;
        }
        // Of members with one name the last counts, as in jq.
        let mut values = vec![None; self.fields.len()];
        let is_valid = for_each_child(json, |name, value| {
            if let Some(at) = self.field_names().position(|needed| Some(needed) == name.as_deref()) {
                values[at] = Some(value);
            }
        });
        if !is_valid {
            return false;
        }
        out.push(b'{');
        let present = self.fields.iter().zip(values).filter_map(|(field, value)| Some((field, value?)));
        for (at, ((name, projection), json)) in present.enumerate() {
            out.extend((at > 0).then_some(b','));
            push_string(out, name);
            out.push(b':');
            projection.push(out, json);
        }
        out.push(b'}');
        true
    }

    fn reach(&mut self, names: &FieldNames) -> &mut Self {
        names.iter().fold(self, |projection, name| {
            let at = projection.fields.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
                projection.fields.push((name.clone(), Self::default()));
                projection.fields.len() - 1
            });
            &mut projection.fields[at].1
        })
    }

    /// Notes what `term` needs, and that all of its result is looked at.
    fn consume(&mut self, term: &Term<&str>, input: &FieldNames) {
        if let Some(names) = self.trace(term, input) {
            self.reach(&names).is_whole = true;
        }
    }

    /// Notes what `term` needs. If it only hands on a part of its input, returns which.
    fn trace(&mut self, term: &Term<&str>, input: &FieldNames) -> Option<FieldNames> {
        match term {
            Term::Id => return Some(input.clone()),
            Term::Num(_) | Term::Var(_) | Term::Arr(None) => {}
            Term::Call("true" | "false" | "null" | "empty" | "now", arguments) if arguments.is_empty() => {}
            Term::Call("select", arguments) if arguments.len() == 1 => {
                self.consume(&arguments[0], input);
                return Some(input.clone());
            }
            Term::Call("any" | "all", arguments) if arguments.len() == 2 => {
                self.consume(&arguments[0], input)
            }
            Term::Str(None, parts) => parts.iter().for_each(|part| match part {
                StrPart::Term(inner) => self.consume(inner, input),
                StrPart::Str(_) | StrPart::Char(_) => {}
            }),
            Term::Neg(inner) | Term::Arr(Some(inner)) | Term::TryCatch(inner, None) => {
                self.consume(inner, input)
            }
            Term::Path(base, path) => {
                let start = self.trace(base, input);
                return path.0.iter().fold(start, |names, (part, _)| self.step(names, part, input));
            }
            Term::BinOp(left, BinaryOp::Pipe(None), right) => {
                return self.trace(left, input).and_then(|names| self.trace(right, &names));
            }
            Term::BinOp(
                left,
                BinaryOp::Comma
                | BinaryOp::Alt
                | BinaryOp::Or
                | BinaryOp::And
                | BinaryOp::Math(_)
                | BinaryOp::Cmp(_)
                | BinaryOp::Pipe(Some(Pattern::Var(_))),
                right,
            ) => [left, right].into_iter().for_each(|side| self.consume(side, input)),
            _ => self.reach(input).is_whole = true,
        }
        None
    }

    fn step(
        &mut self,
        names: Option<FieldNames>,
        part: &Part<Term<&str>>,
        input: &FieldNames,
    ) -> Option<FieldNames> {
        let indexes = match (part, &names) {
            (Part::Index(Term::Str(None, parts)), Some(names)) if let [StrPart::Str(name)] = parts[..] => {
                let inner = [&names[..], &[name.to_owned()]].concat();
                self.reach(&inner);
                return Some(inner);
            }
            (Part::Index(index), _) => [Some(index), None],
            (Part::Range(from, to), _) => [from.as_ref(), to.as_ref()],
        };
        indexes.into_iter().flatten().for_each(|index| self.consume(index, input));
        if let Some(names) = names {
            self.reach(&names).is_whole = true;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::super::{compile, worker::evaluate};
    use super::*;

    fn cut(expression: &str, json: &str) -> String {
        let mut out = Vec::new();
        Projection::of(expression).push(&mut out, json);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn fields_that_are_never_looked_at_are_left_out() {
        let json = r#"{"key":"k","value":{"a":{"x":1,"y":2},"b":[1],"c":3}}"#;
        assert_eq!(
            cut(".value.a.x > 0 and (.value | .b[0] == 1)", json),
            r#"{"value":{"a":{"x":1},"b":[1]}}"#
        );
        assert_eq!(cut("select(.key == \"k\")", json), r#"{"key":"k"}"#);
        assert_eq!(cut("tostring", json), json);
    }

    #[test]
    fn leaving_them_out_never_changes_the_outcome() {
        let records = [
            r#"{"key":"b","value":{"a":{"x":1,"y":2},"b":[1,{"x":2}],"c":"a","c":"x"},"offset":1}"#,
            r#"{"key":null,"value":"text","offset":0}"#,
            r#"{"key":"a","value":{"a":7,"b":{}},"offset":2}"#,
            r#"{"key":"a","value":[{"a":1}],"offset":0}"#,
        ];
        let expressions = r#".value.a
            .value.a.x == 1
            .value.a.x | true
            .value.a.x? // .offset == 0
            .value | length == 3
            .value | has("c")
            .value[.key] | type == "array"
            .value.a[.value.c] == 1
            .value.b[.offset].x == 2
            .value.a == {x: 1, y: 2}
            .value | select(.c == "x") | .a | keys == ["x", "y"]
            .value | {a} | .a.y == 2
            any(.value.b[]; . == 1)
            .value.a as $a | $a.y == 2 and .offset == 1
            .value as {b: [$first]} | $first == 1
            "\(.value.a)" | test("y")
            def select(f): .value.c; select(1) == "x"
            if .offset == 1 then .value.c else false end
            [.. | numbers] | length > 3
            try .value.a.x catch (. != null)
            .value.a.x = 5 | .value.a.y == 2
            .value["a"]."y" + -.offset == 1
            .value | not"#;
        for expression in expressions.lines().map(str::trim) {
            let filter = compile(expression).unwrap();
            for record in records {
                let [whole, part] =
                    [record, &cut(expression, record)].map(|json| evaluate(&filter, json.as_bytes()).ok());
                assert_eq!(whole, part, "{expression} on {record}");
            }
        }
    }
}
