//! A JAAS login entry, alone or in a `jaas.conf`.

use std::sync::LazyLock;

use regex::Regex;

const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

pub struct Login {
    /// The module's class, in lower case.
    pub module: String,
    pub options: Vec<(String, String)>,
}

#[derive(PartialEq)]
enum Token {
    Word(String),
    Sign(char),
}

/// Whether the text is a named JAAS block, or an entry without `sasl.jaas.config` in front.
pub fn is_file(text: &str) -> bool {
    static START: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?im)^\s*(\w+\s*\{|[\w.]+LoginModule\b)").ok());
    START.as_ref().is_some_and(|start| start.is_match(text))
        && !text.to_lowercase().replace('_', ".").contains("sasl.jaas.config")
}

/// A failure comes with its line within `text`, counted from 1.
pub fn parse(text: &str) -> Result<Login, (usize, &'static str)> {
    // The quotes are escaped if the entry was copied from a Java or YAML string.
    let is_escaped = text.find('"').is_some_and(|at| text[..at].ends_with('\\'));
    let tokens = tokens(&if is_escaped { text.replace("\\\"", "\"") } else { text.to_owned() })?;
    let is_client = |pair: &[(usize, Token)]| matches!(pair, [(_, Token::Word(name)), (_, Token::Sign('{'))] if name.eq_ignore_ascii_case("KafkaClient"));
    let mut rest = match tokens.windows(2).position(is_client) {
        Some(at) => &tokens[at + 2..],
        None if tokens.iter().any(|(_, token)| *token == Token::Sign('{')) => {
            return Err((1, "there is no KafkaClient block"));
        }
        None => &tokens[..],
    };
    let Some((_, Token::Word(module))) = rest.split_off_first() else {
        return Err((1, "the login module is missing"));
    };
    let mut login = Login { module: module.to_lowercase(), options: Vec::new() };
    loop {
        rest = match rest {
            [] | [(_, Token::Sign(';' | '}')), ..] => return Ok(login),
            [(_, Token::Word(name)), (_, Token::Sign('=')), (_, Token::Word(value)), rest @ ..] => {
                login.options.push((name.clone(), value.clone()));
                rest
            }
            [(_, Token::Word(flag)), rest @ ..]
                if ["required", "requisite", "sufficient", "optional"].contains(&&*flag.to_lowercase()) =>
            {
                rest
            }
            [(line, _), ..] => return Err((*line, "a login option is not written as name=\"value\"")),
        };
    }
}

fn tokens(text: &str) -> Result<Vec<(usize, Token)>, (usize, &'static str)> {
    let (mut tokens, mut rest, mut line, mut counted) = (Vec::new(), text, 1, 0);
    loop {
        rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\\');
        line += text[counted..text.len() - rest.len()].matches('\n').count();
        counted = text.len() - rest.len();
        let Some(first) = rest.chars().next() else { return Ok(tokens) };
        let after = |end: &str| rest.split_once(end).map_or("", |(_, after)| after);
        let is_value = matches!(tokens.last(), Some((_, Token::Sign('='))));
        rest = match first {
            '{' | '}' | ';' | '=' => {
                tokens.push((line, Token::Sign(first)));
                &rest[1..]
            }
            _ if QUOTES.contains(&first) => {
                let (word, rest) =
                    quoted(&rest[first.len_utf8()..], first).ok_or((line, "a quote is never closed"))?;
                tokens.push((line, Token::Word(word)));
                rest
            }
            _ if !is_value && (rest.starts_with("//") || first == '#') => after("\n"),
            _ if !is_value && rest.starts_with("/*") => after("*/"),
            _ => {
                let ends = |letter: char| {
                    letter.is_whitespace() || letter == ';' || !is_value && "{}=".contains(letter)
                };
                let (word, rest) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
                tokens.push((line, Token::Word(word.to_owned())));
                rest
            }
        };
    }
}

fn quoted(text: &str, opening: char) -> Option<(String, &str)> {
    let (mut word, mut letters) = (String::new(), text.chars());
    loop {
        match letters.next().filter(|letter| *letter != '\n')? {
            '\\' => word.push(letters.next()?),
            letter if letter == opening || !opening.is_ascii() && QUOTES[2..].contains(&letter) => {
                return Some((word, letters.as_str()));
            }
            letter => word.push(letter),
        }
    }
}
