//! jq expressions. They run in a child process, since jaq cannot be interrupted, and one that eats
//! memory would take the window and the broker with it.

mod cache;
mod equality;
mod natives;
mod numbers;
mod paths;
mod process;
mod projection;
mod regexes;
mod rewrite;
#[cfg(test)]
mod tests;
mod worker;

use jaq_core::data::JustLut;
use jaq_core::load::parse::Def;
use jaq_core::load::{self, Arena, File, Lexer, Loader, Parser};
use jaq_json::Val;

pub use process::{JqOutcome, Process};
pub use projection::Projection;
pub use worker::serve_jq;

use self::equality::Equality;
use super::json;
use super::pattern::ExpressionError;
use crate::common::limits::JQ_EXPRESSION_BYTES_MAX;

type Filter = jaq_core::Filter<JustLut<Val>>;

/// An expression that compiles.
#[derive(Debug, Clone)]
pub struct Expression {
    text: String,
    pub projection: Projection,
    equality: Option<Equality>,
}

impl Expression {
    pub fn new(text: &str) -> Result<Self, ExpressionError> {
        /// Parsing recurses, at worst once for each character.
        const STACK_BYTES: usize = JQ_EXPRESSION_BYTES_MAX * 32 * 1024;
        let whole = |problem: String| ExpressionError { problem, position: 0 };
        if text.len() > JQ_EXPRESSION_BYTES_MAX {
            let position = text[..text.floor_char_boundary(JQ_EXPRESSION_BYTES_MAX)].chars().count();
            return Err(ExpressionError { problem: "the expression is too long".to_owned(), position });
        }
        let check = || {
            compile(text).map(|_| Self {
                text: text.to_owned(),
                projection: Projection::of(text),
                equality: Equality::of(text),
            })
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, check);
            thread
                .map_err(|error| whole(error.to_string()))?
                .join()
                .unwrap_or_else(|_| Err(whole(json::too_deep())))
        })
    }

    /// Whether it is known, without running the expression, that it does not match this JSON.
    pub fn rules_out(&self, json: &[u8]) -> bool {
        self.equality.as_ref().is_some_and(|equality| equality.rules_out(json))
    }
}

fn compile(text: &str) -> Result<Filter, ExpressionError> {
    // The library reports a place as the piece of the text that begins there.
    let at = |piece: &str, problem: String| {
        let offset = (piece.as_ptr() as usize).checked_sub(text.as_ptr() as usize);
        ExpressionError {
            problem,
            position: offset.and_then(|offset| text.get(..offset)).unwrap_or(text).chars().count(),
        }
    };
    let expected = |first: Option<(&str, &str)>| match first {
        Some((what, place)) => at(place, format!("expected {what}")),
        None => at(text, "it does not parse".to_owned()),
    };
    let mut tokens = Lexer::new(text)
        .lex()
        .map_err(|errors| expected(errors.first().map(|(what, rest)| (what.as_str(), *rest))))?;
    let parse = |tokens: &[_]| {
        Parser::new(tokens).parse(|parser| parser.term()).map_err(|errors| {
            let end = &text[text.len()..];
            expected(errors.first().map(|(what, found)| (what.as_str(), found.map_or(end, |token| token.0))))
        })
    };
    // Errors are looked for first, so that none points at a mark.
    parse(&tokens)?;
    tokens.iter_mut().for_each(rewrite::mark_parentheses);
    let body = rewrite::rewrite(parse(&tokens)?).map_err(|(place, problem)| at(place, problem.to_owned()))?;

    // The loader takes a program only as text, but definitions already parsed.
    let builtins =
        load::parse(include_str!("builtins.jq"), |parser| parser.defs()).ok_or_else(|| expected(None))?;
    let library = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(builtins);
    let mut definitions: Vec<Def<&str>> = library.collect();
    definitions.push(Def { name: "_expression", args: Vec::new(), body });
    let arena = Arena::default();
    let modules = Loader::new(definitions)
        .load(&arena, File { code: "_expression", path: () })
        .map_err(|_| expected(None))?;
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()).chain(natives::all());
    jaq_core::Compiler::default().with_funs(functions).compile(modules).map_err(|errors| {
        let first = errors.into_iter().flat_map(|(_, errors)| errors).next();
        first.map_or_else(
            || at(text, "it does not compile".to_owned()),
            |(name, what)| at(name, format!("unknown {} {name}", what.as_str())),
        )
    })
}

#[test]
fn a_bad_expression_points_at_the_place() {
    let problem = |text: &str| Expression::new(text).unwrap_err().to_string();
    assert_eq!(problem(r#""é" | lenght"#), "unknown filter lenght at character 7");
    assert_eq!(problem(".value.total > "), "expected term at character 16");
    assert_eq!(problem("(.a"), "expected closing parenthesis at character 4");
    let depth = JQ_EXPRESSION_BYTES_MAX / 2 - 1;
    assert!(Expression::new(&format!("{}.{}", "[".repeat(depth), "]".repeat(depth))).is_ok());
    assert!(problem(&"(".repeat(100_000)).contains("too long"));
}
