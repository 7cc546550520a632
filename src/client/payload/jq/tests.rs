//! The table of expressions whose answers `tests/interop/client/jq.rs` confirms with real jq.

use jaq_core::data::JustLut;
use jaq_core::{Ctx, Vars};
use jaq_json::Val;
use serde_json::Value;

use super::natives::error_of;
use super::projection::Projection;
use super::worker::evaluate;
use super::{Expression, compile};

const TABLE: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/jq_table.txt"));

/// The record, and then a line `expression  =>  results` for each case.
fn table_lines() -> impl Iterator<Item = &'static str> {
    TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn cut(expression: &str) -> Vec<u8> {
    let mut input = Vec::new();
    Projection::of(expression).push(&mut input, table_lines().next().unwrap());
    input
}

/// All results, given only the fields that a search would pass on.
fn answer(expression: &str) -> Result<Value, String> {
    let filter = compile(&format!("[{expression}] | tojson")).expect(expression);
    let input = jaq_json::read::parse_single(&cut(&format!("[{expression}]"))).unwrap();
    let result = filter.id.run((Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([])), input)).next().unwrap();
    let json = result.map_err(|exception| error_of(exception).to_string())?;
    Ok(serde_json::from_str(super::natives::text_of(&json).unwrap()).unwrap())
}

#[test]
fn everyday_expressions_give_the_answers_of_jq() {
    let mut wrong = Vec::new();
    for line in table_lines().skip(1) {
        let (expression, results) = line.split_once("  =>  ").expect(line);
        let expected: Option<Value> =
            (results != "error").then(|| serde_json::from_str(results).expect(line));
        let actual = answer(expression);
        if actual.as_ref().ok() != expected.as_ref() {
            wrong.push(format!("{expression} gives {actual:?}, not {expected:?}"));
        } else if let Some(Value::Array(results)) = expected {
            let is_hit = results.iter().any(|result| !matches!(result, Value::Null | Value::Bool(false)));
            assert_eq!(evaluate(&compile(expression).unwrap(), &cut(expression)), Ok(is_hit), "{expression}");
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn what_is_not_supported_fails_even_under_try() {
    for (expression, problem) in [
        (r#".key | test("a"; "l")?"#, "the flag l is not supported"),
        (r#"try (.key | test("\\h")) catch false"#, "is not supported"),
        ("(foreach (1, 2) as $x (0; empty))?", "exactly one result"),
    ] {
        let error = answer(expression).unwrap_err();
        assert!(error.contains(problem), "{error}");
    }
    for (expression, problem) in [
        ("1 + 2 as $x | $x", "put parentheses around what comes before \"as\" at character 10"),
        ("$__loc__", "unknown variable"),
        ("input", "unknown filter"),
    ] {
        let error = Expression::new(expression).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn the_differences_that_the_manual_names() {
    for expression in [
        "9007199254740993 % 2 == 1 and 9007199254740993 - 9007199254740992 == 1",
        r#""éa" | index("a") == 1"#,
        r#""2026-01-01T01:00:00.5+01:00" | fromdate == 1767225600.5"#,
    ] {
        assert_eq!(answer(expression), Ok(serde_json::json!([true])), "{expression}");
    }
}
