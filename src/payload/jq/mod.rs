//! jq expressions. They run in a child process, since jaq cannot be interrupted, and one that eats
//! memory would take the window and the broker with it.

mod needs;
mod process;
mod verdicts;
mod worker;

use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_json::Val;

pub use needs::Needs;
pub use process::{Process, Verdict, set_program};
pub use worker::serve;

use super::{ExpressionError, json};
use crate::limits::JQ_EXPRESSION_BYTES_MAX;

type Filter = jaq_core::Filter<JustLut<Val>>;

/// An expression that compiles.
#[derive(Debug, Clone)]
pub struct Expression {
    text: String,
    pub needs: Needs,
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
        let check = || compile(text).map(|_| Self { text: text.to_owned(), needs: Needs::of(text) });
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, check);
            thread
                .map_err(|error| whole(error.to_string()))?
                .join()
                .unwrap_or_else(|_| Err(whole(json::too_deep())))
        })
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
    let arena = Arena::default();
    let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
    let modules = loader.load(&arena, File { code: text, path: () }).map_err(|errors| {
        let first = errors.into_iter().find_map(|(_, error)| match error {
            load::Error::Io(errors) => errors.first().map(|(path, problem)| at(path, problem.clone())),
            load::Error::Lex(errors) => {
                errors.first().map(|(what, rest)| at(rest, format!("expected {}", what.as_str())))
            }
            load::Error::Parse(errors) => {
                errors.first().map(|(what, rest)| at(rest, format!("expected {}", what.as_str())))
            }
        });
        first.unwrap_or_else(|| at(text, "it does not parse".to_owned()))
    })?;
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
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
