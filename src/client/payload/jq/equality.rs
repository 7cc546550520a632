//! Most searches look for one id. Where an expression begins by comparing a field with a constant, an input that
//! plainly has another value there is known not to match, and need not go to jq's process.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Term};
use jaq_core::ops::Cmp;
use jaq_core::path::Part;

use crate::client::payload::children::for_each_child;

/// Up to this many digits, integers are equal as floats only if they are equal.
const DIGITS_MAX: usize = 15;

/// The expression gives false or nothing, and no error, unless this field has this value.
#[derive(Debug, Clone)]
pub struct Equality {
    names: Vec<String>,
    /// As JSON, in the form that [`is_plain`] accepts.
    value: String,
}

impl Equality {
    pub(super) fn of(expression: &str) -> Option<Self> {
        Self::needed_by(&jaq_core::load::parse(expression, |parser| parser.term())?, &[])
    }

    /// `input` is the path to what `term` is given.
    fn needed_by(term: &Term<&str>, input: &[String]) -> Option<Self> {
        match term {
            Term::Call("select", arguments) if arguments.len() == 1 => Self::needed_by(&arguments[0], input),
            // What follows is not evaluated if the first part is false.
            Term::BinOp(left, BinaryOp::And, _) => Self::needed_by(left, input),
            Term::BinOp(left, BinaryOp::Pipe(None), right) => match **left {
                Term::Call("select", _) => Self::needed_by(left, input),
                _ => Self::needed_by(right, &path(left, input)?),
            },
            Term::BinOp(left, BinaryOp::Cmp(Cmp::Eq), right) => {
                let value = match &**right {
                    Term::Num(digits) => (*digits).to_owned(),
                    string => format!("\"{}\"", text(string)?),
                };
                Some(Self { names: path(left, input)?, value }).filter(|equality| is_plain(&equality.value))
            }
            _ => None,
        }
    }

    /// False if only jq can tell.
    pub fn rules_out(&self, json: &[u8]) -> bool {
        let value = str::from_utf8(json).ok().and_then(|json| self.names.iter().try_fold(json, member));
        value.is_some_and(|value| value != self.value && is_plain(value))
    }
}

/// Of members with one name the last counts, as in jq.
fn member(json: &str, wanted: impl AsRef<str>) -> Option<&str> {
    let mut found = None;
    let is_valid = for_each_child(json, |name, value| {
        if name.as_deref() == Some(wanted.as_ref()) {
            found = Some(value);
        }
    });
    found.filter(|_| is_valid)
}

/// A string without escapes or a small integer, so that no other plain JSON is equal to it.
fn is_plain(json: &str) -> bool {
    match json.as_bytes() {
        [b'"', rest @ ..] => !rest.contains(&b'\\'),
        [b'0', _, ..] => false,
        digits => digits.len() <= DIGITS_MAX && digits.iter().all(u8::is_ascii_digit),
    }
}

fn text<'a>(term: &Term<&'a str>) -> Option<&'a str> {
    match term {
        Term::Str(None, parts) if let [StrPart::Str(text)] = parts[..] => Some(text),
        _ => None,
    }
}

/// The names of the fields, if the term does nothing but go into fields.
fn path(term: &Term<&str>, input: &[String]) -> Option<Vec<String>> {
    match term {
        Term::Id => Some(input.to_vec()),
        Term::Path(base, steps) => steps.0.iter().try_fold(path(base, input)?, |mut names, (part, _)| {
            let Part::Index(name) = part else { return None };
            names.push(text(name)?.to_owned());
            Some(names)
        }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::{compile, worker::evaluate};
    use super::*;

    #[test]
    fn a_search_for_an_id_rules_out_other_ids() {
        let line = br#"{"key":"A-1","value":{"id":1}}"#;
        for expression in [
            ".value.id == 2",
            r#".key == "A-2" and .value.total > 5"#,
            ".value | select(.id == 2)",
            "select(.value | .id == 2) | .key",
        ] {
            assert!(Equality::of(expression).unwrap().rules_out(line), "{expression}");
        }
    }

    #[test]
    fn nothing_is_ruled_out_that_jq_would_match_or_fail_on() {
        let values =
            r#"7 7.0 7e0 70e-1 8 0 -0 -7 "7" "a" "\u0061" "b" "" null true [7] {"a":7} 9007199254740993"#;
        let lines = values.split(' ').flat_map(|value| {
            [
                format!(r#"{{"v":{value}}}"#),
                format!(r#"{{"v":{{"a":{value}}}}}"#),
                format!(r#"{{"v":{{"a":1,"\u0061":{value}}},"w":7}}"#),
            ]
        });
        let lines = Vec::from_iter(lines);
        let forms = "C
            select(C)
            C and error
            error and C
            C or true
            C | not
            C, true
            C // true
            select(C) | not
            select(C), true
            select(C) // true
            select(C) | false, true
            (select(C) | .v), true
            select(C) as $x | true
            C and true | not
            (C and true) == false
            select(C, true)
            select(C) and error
            def select(f): true; select(C)
            {v: .w} | C
            .v | C
            .v[] | C
            .v as $v | C";
        let mut ruled_out = 0;
        for field in [".v", ".v.a", ".v.a?", r#".v["a"]"#, ".v[0]", ".a"] {
            for constant in ["7", "07", "7.0", "0", r#""a""#, r#""\u0061""#, r#""\(.w)""#, "9007199254740992"]
            {
                for form in forms.lines() {
                    let expression = form.trim().replace('C', &format!("{field} == {constant}"));
                    let Some(equality) = Equality::of(&expression) else { continue };
                    let filter = compile(&expression).unwrap();
                    for line in lines.iter().filter(|line| equality.rules_out(line.as_bytes())) {
                        assert_eq!(
                            evaluate(&filter, line.as_bytes()).ok(),
                            Some(false),
                            "{expression} on {line}"
                        );
                        ruled_out += 1;
                    }
                }
            }
        }
        assert!(ruled_out > 100);
    }
}
