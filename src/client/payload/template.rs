//! Made-up payloads from a text with `{{placeholders}}`.

use std::fmt::Write;

const NAMES: &[&str] =
    &["Ada", "Bao", "Chidi", "Dana", "Emil", "Farah", "Goran", "Hana", "Inés", "Jonas", "Kenji", "Léa"];
const SURNAMES: &[&str] = &["Okafor", "Novak", "Tanaka", "Silva", "Haddad", "Larsen", "Moreau", "Singh"];
const CITIES: &[&str] =
    &["Lyon", "Leeds", "Zürich", "Kraków", "Tromsø", "Porto", "Osaka", "Lagos", "Quito", "Perth"];
const WORDS: &[&str] =
    &["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "islet", "juniper"];

#[derive(Debug, Clone, PartialEq)]
enum Part {
    Literal(String),
    Number,
    Uuid,
    Now,
    Time,
    /// The present time, in a `strftime` format.
    Clock(&'static str),
    Days,
    Int(i64, i64),
    /// In hundredths.
    Decimal(i64, i64),
    Pick(Vec<String>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Template(Vec<Part>);

impl Template {
    pub const HELP: &str = "{{n}} counts from 1. Also {{uuid}}, {{int 1 100}}, {{decimal 1 100}}, {{pick a b c}}, \
                            {{bool}}, {{name}}, {{surname}}, {{city}}, {{word}}, {{time}}, {{date}}, {{year}}, and since 1970 \
                            {{days}}, {{seconds}} and {{now}} in milliseconds";

    pub fn parse(mut text: &str) -> Result<Self, String> {
        let mut parts = Vec::new();
        while let Some((before, after)) = text.split_once("{{") {
            let (inside, rest) = after.split_once("}}").ok_or("A {{ is never closed")?;
            parts.push(Part::Literal(before.to_owned()));
            parts.push(
                placeholder(inside).ok_or_else(|| format!("{{{{{inside}}}}} is not a known placeholder"))?,
            );
            text = rest;
        }
        parts.push(Part::Literal(text.to_owned()));
        Ok(Self(parts))
    }

    pub fn fill(&self, number: u64, now: jiff::Timestamp) -> String {
        let mut out = String::new();
        for part in &self.0 {
            let _ = match part {
                Part::Literal(text) => out.write_str(text),
                Part::Number => write!(out, "{number}"),
                Part::Uuid => write!(out, "{}", uuid::Uuid::new_v4()),
                Part::Now => write!(out, "{}", now.as_millisecond()),
                Part::Time => write!(out, "{now:.3}"),
                Part::Clock(format) => write!(out, "{}", now.strftime(format)),
                Part::Days => write!(out, "{}", now.as_second().div_euclid(86_400)),
                Part::Int(low, high) => write!(out, "{}", fastrand::i64(*low..=*high)),
                Part::Decimal(low, high) => write!(out, "{:.2}", fastrand::i64(*low..=*high) as f64 / 100.0),
                Part::Pick(choices) => out.write_str(&choices[fastrand::usize(..choices.len())]),
            };
        }
        out
    }
}

fn placeholder(inside: &str) -> Option<Part> {
    let pick = |choices: &[&str]| Part::Pick(choices.iter().map(|choice| (*choice).to_owned()).collect());
    let bounds = |low: &str, high: &str| {
        low.parse::<i64>().ok().zip(high.parse().ok()).filter(|(low, high)| low <= high)
    };
    Some(match inside.split_whitespace().collect::<Vec<_>>()[..] {
        ["n"] => Part::Number,
        ["uuid"] => Part::Uuid,
        ["now"] => Part::Now,
        ["time"] => Part::Time,
        ["date"] => Part::Clock("%Y-%m-%d"),
        ["year"] => Part::Clock("%Y"),
        ["seconds"] => Part::Clock("%s"),
        ["days"] => Part::Days,
        ["surname"] => pick(SURNAMES),
        ["bool"] => pick(&["true", "false"]),
        ["name"] => pick(NAMES),
        ["city"] => pick(CITIES),
        ["word"] => pick(WORDS),
        ["int", low, high] => bounds(low, high).map(|(low, high)| Part::Int(low, high))?,
        ["decimal", low, high] => {
            let (low, high) = bounds(low, high)?;
            Part::Decimal(low.checked_mul(100)?, high.checked_mul(100)?)
        }
        ["pick", ref choices @ ..] if !choices.is_empty() => pick(choices),
        _ => return None,
    })
}

#[test]
fn placeholders_are_filled_and_unknown_ones_named() {
    let template = Template::parse(
        r#"{"a":{"n":{{n}}},"b":{{ int 5 5 }},"c":"{{pick x}}","d":{{decimal 2 2}},"t":{{now}}}"#,
    );
    let filled = template.unwrap().fill(7, jiff::Timestamp::UNIX_EPOCH);
    assert_eq!(filled, r#"{"a":{"n":7},"b":5,"c":"x","d":2.00,"t":0}"#);
    assert_eq!(Template::parse("{{int 9 1}}"), Err("{{int 9 1}} is not a known placeholder".to_owned()));
}
