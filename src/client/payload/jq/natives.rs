//! The functions that `builtins.jq` and the rewritten expression call in Rust.

use std::cell::RefCell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use jaq_core::box_iter::box_once;
use jaq_core::data::JustLut;
use jaq_core::native::{Filter, Fun, bome, run, unary, v};
use jaq_core::{Bind, Cv, Exn, RunPtr, ValXs};
use jaq_json::{Error, Num, Val, ValR, ValX};
use jaq_std::ValT;

use super::{numbers, paths, regexes};

type Data = JustLut<Val>;

thread_local! {
    static UNSUPPORTED: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// A failure where jq has an answer. `try` and `?` cannot catch it, or they would turn it into a
/// different answer.
pub fn unsupported<'a>(problem: String) -> Exn<'a, Val> {
    UNSUPPORTED.set(Some(problem));
    Exn::halt(1)
}

pub fn error_of(exception: Exn<'_, Val>) -> Error {
    exception
        .get_err()
        .unwrap_or_else(|_| Error::str(UNSUPPORTED.take().unwrap_or_else(|| "halted".to_owned())))
}

pub fn text_of(value: &Val) -> Result<&str, Error> {
    str::from_utf8(value.try_as_utf8_bytes()?).map_err(Error::str)
}

pub fn all() -> impl Iterator<Item = Fun<Data>> {
    let functions: [Filter<RunPtr<Data>>; 13] = [
        ("_multiply", v(2), |cv| operator(cv, numbers::multiply)),
        ("_divide", v(2), |cv| operator(cv, numbers::divide)),
        ("_remainder", v(2), |cv| operator(cv, numbers::remainder)),
        ("_number", v(0), |cv| bome(numbers::parse(cv.1))),
        ("_json", v(0), |cv| bome(Ok(json(&cv.1).into()))),
        ("_parse", v(0), |cv| bome(parse(&cv.1))),
        ("_decode_base64", v(0), |cv| bome(decode_base64(&cv.1))),
        ("_key", v(1), |cv| unary(cv, |container, key| paths::key(&container, &key))),
        ("_delete_paths", v(1), |cv| unary(cv, |value, all| paths::delete(value, &all))),
        ("_update_paths", [Bind::Var(()), Bind::Fun(())].into(), |mut cv| {
            let ((update, context), all) = (cv.0.pop_fun(), cv.0.pop_var());
            box_once(paths::update(cv.1, &all, |old| update.run((context.clone(), old)).next()))
        }),
        ("_test", v(2), |cv| search(cv, regexes::test)),
        ("_matches", v(2), |cv| search(cv, regexes::matches)),
        ("_unsupported", v(1), |mut cv| {
            box_once(Err(unsupported(text_of(&cv.0.pop_var()).unwrap_or_default().to_owned())))
        }),
    ];
    functions.into_iter().map(run::<Data>)
}

/// The right operand is the first argument, which makes it the outer loop.
fn operator<'a>(mut cv: Cv<'a, Data>, apply: fn(Val, Val) -> ValR) -> ValXs<'a, Val> {
    let (left, right) = (cv.0.pop_var(), cv.0.pop_var());
    bome(apply(left, right))
}

fn search<'a>(mut cv: Cv<'a, Data>, apply: fn(&Val, &Val, &Val) -> ValX<'a>) -> ValXs<'a, Val> {
    let (flags, pattern) = (cv.0.pop_var(), cv.0.pop_var());
    box_once(apply(&cv.1, &pattern, &flags))
}

fn json(value: &Val) -> String {
    let list = |items: Vec<String>| items.join(",");
    match value {
        Val::Num(Num::Float(number)) => numbers::format_computed(*number),
        Val::Num(Num::Dec(literal)) => numbers::format_literal(literal),
        Val::Arr(items) => format!("[{}]", list(items.iter().map(json).collect())),
        Val::Obj(members) => {
            let members = members.iter().map(|(name, value)| format!("{}:{}", json(name), json(value)));
            format!("{{{}}}", list(members.collect()))
        }
        _ => value.to_string(),
    }
}

/// jaq alone would also take several values, none, and its own extensions of JSON.
fn parse(value: &Val) -> ValR {
    let text = text_of(value)?;
    let invalid = |problem: String| Error::str(format_args!("cannot parse {value} as JSON: {problem}"));
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|error| invalid(error.to_string()))?;
    jaq_json::read::parse_single(text.as_bytes()).map_err(|error| invalid(error.to_string()))
}

/// Padding is optional, as in the parts of a JWT.
fn decode_base64(value: &Val) -> ValR {
    let bytes = STANDARD_PAD_INDIFFERENT
        .decode(text_of(value)?.trim_end_matches('='))
        .map_err(|_| Error::str(format_args!("{value} is not valid base64")))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned().into())
}
