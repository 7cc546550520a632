//! Rewrites an expression so that jaq evaluates it as jq 1.7 does. The two differ in the precedence
//! of operators, in assignment, in indexing, and in the order of several results.
//! The functions that begin with `_` are in `builtins.jq` and `natives.rs`.

use jaq_core::load::lex::{StrPart, Tok, Token};
use jaq_core::load::parse::{BinaryOp, Def, Pattern};
use jaq_core::ops::Math;
use jaq_core::path::{Opt, Part, Path};

type Term<'s> = jaq_core::load::parse::Term<&'s str>;
type Op<'s> = BinaryOp<&'s str>;

/// The place in the text, and what is wrong there.
pub type Refusal<'s> = (&'s str, &'static str);

/// The spaces keep these apart from the user's variables.
const VALUE: &str = "$ value";
const START: &str = "$ start";

/// The parser forgets parentheses. This turns `(a + b)` into `(a + b | .)`, so that an operator
/// directly under another is known to have had none.
pub fn mark_parentheses(token: &mut Token<&str>) {
    match &mut token.1 {
        Tok::Str(parts) => parts.iter_mut().for_each(|part| {
            if let StrPart::Term(inner) = part {
                mark_parentheses(inner);
            }
        }),
        Tok::Block(inner) => {
            inner.iter_mut().for_each(mark_parentheses);
            let is_operator = |token: &Token<&str>| match token {
                Token(";" | ")", _) => false,
                Token(text, kind) => matches!(kind, Tok::Sym) || matches!(*text, "and" | "or"),
            };
            if token.0.starts_with('(') && inner.iter().any(is_operator) {
                let end = inner.len() - 1;
                inner.splice(end..end, [Token("|", Tok::Sym), Token(".", Tok::Sym)]);
            }
        }
        _ => {}
    }
}

pub fn rewrite(term: Term<'_>) -> Result<Term<'_>, Refusal<'_>> {
    let boxed = |term: Box<_>| rewrite(*term).map(Box::new);
    Ok(match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Var(_) | Term::Break(_) | Term::Arr(None) => term,
        Term::Str(format, parts) => string(format, parts)?,
        Term::Arr(Some(items)) => Term::Arr(Some(boxed(items)?)),
        Term::Obj(entries) => Term::Obj(entries.into_iter().map(entry).collect::<Result<_, Refusal<'_>>>()?),
        Term::Neg(inner) => math(Term::Num("0"), Math::Sub, rewrite(*inner)?),
        Term::BinOp(left, operator, right) => binary(*left, operator, *right)?,
        Term::Label(name, body) => Term::Label(name, boxed(body)?),
        Term::Fold(kind, source, names, arguments) => {
            let mut arguments = each(arguments)?;
            if let Some(update) = arguments.get_mut(1) {
                let keep = if kind == "reduce" { "_last" } else { "_only" };
                *update = Term::Call(keep, vec![std::mem::take(update)]);
            }
            Term::Fold(kind, boxed(source)?, pattern(names)?, arguments)
        }
        Term::TryCatch(body, catch) => Term::TryCatch(boxed(body)?, catch.map(boxed).transpose()?),
        Term::IfThenElse(branches, otherwise) => {
            let branches = branches.into_iter().map(|(test, then)| Ok((rewrite(test)?, rewrite(then)?)));
            Term::IfThenElse(branches.collect::<Result<_, Refusal<'_>>>()?, otherwise.map(boxed).transpose()?)
        }
        Term::Def(definitions, rest) => {
            let definitions = definitions.into_iter().map(|def| Ok(Def { body: rewrite(def.body)?, ..def }));
            Term::Def(definitions.collect::<Result<_, Refusal<'_>>>()?, boxed(rest)?)
        }
        Term::Call(name, arguments) => Term::Call(name, each(arguments)?),
        Term::Path(base, path) => path.0.into_iter().try_fold(rewrite(*base)?, step)?,
    })
}

fn each(terms: Vec<Term<'_>>) -> Result<Vec<Term<'_>>, Refusal<'_>> {
    terms.into_iter().map(rewrite).collect()
}

fn join<'s>(left: Term<'s>, operator: Op<'s>, right: Term<'s>) -> Term<'s> {
    Term::BinOp(Box::new(left), operator, Box::new(right))
}

fn pipe<'s>(left: Term<'s>, right: Term<'s>) -> Term<'s> {
    join(left, Op::Pipe(None), right)
}

fn bind<'s>(value: Term<'s>, name: &'s str, body: Term<'s>) -> Term<'s> {
    join(value, Op::Pipe(Some(Pattern::Var(name))), body)
}

fn is_plain_string(term: &Term<'_>) -> bool {
    matches!(term, Term::Str(_, parts) if !parts.iter().any(|part| matches!(part, StrPart::Term(_))))
}

/// Whether it is plain to see that there is at most one result.
fn is_single(term: &Term<'_>) -> bool {
    match term {
        Term::Id | Term::Num(_) | Term::Var(_) | Term::Arr(_) => true,
        Term::Path(base, path) => {
            is_single(base) && path.0.iter().all(|(part, _)| matches!(part, Part::Index(_)))
        }
        _ => is_plain_string(term),
    }
}

fn binary<'s>(left: Term<'s>, operator: Op<'s>, right: Term<'s>) -> Result<Term<'s>, Refusal<'s>> {
    let assigns = matches!(operator, Op::Assign | Op::Update | Op::UpdateMath(_) | Op::UpdateAlt);
    match (left, operator, right) {
        (left, Op::Pipe(None), Term::Id) => rewrite(left),
        // In jq, % binds as tightly as * and /, and // less tightly than an assignment.
        (left, operator @ Op::Math(Math::Mul | Math::Div), Term::BinOp(a, Op::Math(Math::Rem), b)) => {
            binary(join(left, operator, *a), Op::Math(Math::Rem), *b)
        }
        (left, operator, Term::BinOp(a, Op::Alt, b)) if assigns => {
            binary(join(left, operator, *a), Op::Alt, *b)
        }
        (Term::BinOp(a, Op::Alt, b), operator, right) if assigns => {
            binary(*a, Op::Alt, join(*b, operator, right))
        }
        (Term::BinOp(_, inner, _), Op::Pipe(Some(names)), _) if !matches!(inner, Op::Pipe(_)) => Err((
            first_name(&names),
            "jq 1.7 and 1.8 read this differently; put parentheses around what comes before \"as\"",
        )),
        (left, operator, right) => {
            let (left, right) = (rewrite(left)?, rewrite(right)?);
            let assign = |left, value, update| bind(value, VALUE, Term::Call("_update", vec![left, update]));
            Ok(match operator {
                Op::Pipe(Some(names)) => join(left, Op::Pipe(Some(pattern(names)?)), right),
                Op::Math(operator) => math(left, operator, right),
                Op::Cmp(_) => right_first(left, operator, right),
                Op::Update => Term::Call("_update", vec![left, right]),
                Op::Assign => assign(left, right, Term::Var(VALUE)),
                Op::UpdateMath(operator) => assign(left, right, math(Term::Id, operator, Term::Var(VALUE))),
                Op::UpdateAlt => assign(left, right, join(Term::Id, Op::Alt, Term::Var(VALUE))),
                Op::Pipe(None) | Op::Comma | Op::Alt | Op::And | Op::Or => join(left, operator, right),
            })
        }
    }
}

fn math<'s>(left: Term<'s>, operator: Math, right: Term<'s>) -> Term<'s> {
    match operator {
        Math::Add | Math::Sub => right_first(left, Op::Math(operator), right),
        Math::Mul => Term::Call("_multiply", vec![right, left]),
        Math::Div => Term::Call("_divide", vec![right, left]),
        Math::Rem => Term::Call("_remainder", vec![right, left]),
    }
}

/// Where both sides have several results, jq's outer loop is over the right side.
fn right_first<'s>(left: Term<'s>, operator: Op<'s>, right: Term<'s>) -> Term<'s> {
    if is_single(&left) || is_single(&right) {
        join(left, operator, right)
    } else {
        bind(right, VALUE, join(left, operator, Term::Var(VALUE)))
    }
}

fn string<'s>(
    format: Option<&'s str>,
    parts: Vec<StrPart<&'s str, Term<'s>>>,
) -> Result<Term<'s>, Refusal<'s>> {
    if !parts.iter().any(|part| matches!(part, StrPart::Term(_))) {
        return Ok(Term::Str(format, parts));
    }
    parts.into_iter().try_fold(Term::Str(None, Vec::new()), |start, part| {
        let piece = match part {
            StrPart::Term(inner) => pipe(rewrite(inner)?, Term::Call(format.unwrap_or("@text"), Vec::new())),
            text => Term::Str(None, vec![text]),
        };
        Ok(math(start, Math::Add, piece))
    })
}

fn entry<'s>(
    (key, value): (Term<'s>, Option<Term<'s>>),
) -> Result<(Term<'s>, Option<Term<'s>>), Refusal<'s>> {
    let (key, value) = (rewrite(key)?, value.map(rewrite).transpose()?);
    if value.is_none() || is_plain_string(&key) {
        return Ok((key, value));
    }
    Ok((pipe(key, Term::Call("_object_key", Vec::new())), value))
}

/// `.name` and `.[]` mean the same in jaq, and stay as they are because they are the usual steps.
fn step<'s>(base: Term<'s>, (part, opt): (Part<Term<'s>>, Opt)) -> Result<Term<'s>, Refusal<'s>> {
    let apply = |base, call| match opt {
        Opt::Essential => pipe(base, call),
        Opt::Optional => pipe(base, Term::TryCatch(Box::new(call), None)),
    };
    let bound = |term: Option<_>| term.map_or(Ok(Term::Call("null", Vec::new())), rewrite);
    Ok(match (part, base) {
        (Part::Index(index), base) if !is_plain_string(&index) => {
            bind(rewrite(index)?, VALUE, apply(base, Term::Call("_index", vec![Term::Var(VALUE)])))
        }
        (Part::Range(start, end), base) if start.is_some() || end.is_some() => {
            let slice = apply(base, Term::Call("_slice", vec![Term::Var(START), Term::Var(VALUE)]));
            bind(bound(start)?, START, bind(bound(end)?, VALUE, slice))
        }
        (part, Term::Path(base, mut path)) => {
            path.0.push((part, opt));
            Term::Path(base, path)
        }
        (part, base) => Term::Path(Box::new(base), Path(vec![(part, opt)])),
    })
}

/// Each part of a pattern becomes a checked index, so that `[$a]` fails on an object.
fn pattern(names: Pattern<&str>) -> Result<Pattern<&str>, Refusal<'_>> {
    let position = |at: usize| {
        let digits = Term::Str(None, at.to_string().chars().map(StrPart::Char).collect());
        pipe(digits, Term::Call("_number", Vec::new()))
    };
    let parts: Vec<_> = match names {
        Pattern::Var(_) => return Ok(names),
        Pattern::Arr(items) => items.into_iter().enumerate().map(|(at, item)| (position(at), item)).collect(),
        Pattern::Obj(entries) => entries,
    };
    let checked = |(key, inner)| Ok((Term::Call("_key", vec![rewrite(key)?]), pattern(inner)?));
    Ok(Pattern::Obj(parts.into_iter().map(checked).collect::<Result<_, Refusal<'_>>>()?))
}

fn first_name<'s>(names: &Pattern<&'s str>) -> &'s str {
    match names {
        Pattern::Var(name) => name,
        Pattern::Arr(items) => items.first().map_or("", first_name),
        Pattern::Obj(entries) => entries.first().map_or("", |(_, inner)| first_name(inner)),
    }
}
