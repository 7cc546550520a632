//! Saying in plain words why JSON does not fit its schema.

use boon::{ErrorKind, InstanceToken, Type, ValidationError};

use super::patterns::Replaced;

const PROBLEMS_SHOWN: usize = 3;
const CHOICES_SHOWN: usize = 10;

pub fn describe(error: &ValidationError<'_, '_>, replaced: &[Replaced<'_>]) -> String {
    let mut problems = Vec::new();
    collect(error, replaced, &mut problems);
    let rest = problems.split_off(problems.len().min(PROBLEMS_SHOWN));
    problems.extend((!rest.is_empty()).then(|| format!("and {} more", rest.len())));
    problems.join("; ")
}

fn path_of(error: &ValidationError<'_, '_>) -> String {
    let step = |token: &InstanceToken<'_>| match token {
        InstanceToken::Prop(name) => format!(".{name}"),
        InstanceToken::Item(at) => format!("[{at}]"),
    };
    error.instance_location.tokens.iter().map(step).collect()
}

fn collect(error: &ValidationError<'_, '_>, replaced: &[Replaced<'_>], problems: &mut Vec<String>) {
    let path = path_of(error);
    let subject = if path.is_empty() { "it" } else { &path };
    match &error.kind {
        ErrorKind::Required { want } => {
            problems.extend(want.iter().map(|name| format!("{path}.{name} is missing")))
        }
        ErrorKind::AdditionalProperties { got } => {
            problems.extend(got.iter().map(|name| format!("{path}.{name} is not a field of the schema")));
        }
        ErrorKind::AnyOf | ErrorKind::OneOf(None) if !error.causes.is_empty() => {
            // A branch of another type altogether is not the one that was meant.
            let wanted_types = |branch: &ValidationError<'_, '_>| match &branch.kind {
                ErrorKind::Type { want, .. } if path_of(branch) == path => Some(Vec::from_iter(want.iter())),
                _ => None,
            };
            let meant = error.causes.iter().filter(|branch| wanted_types(branch).is_none()).map(|branch| {
                let mut found = Vec::new();
                collect(branch, replaced, &mut found);
                found
            });
            problems.extend(meant.min_by_key(Vec::len).unwrap_or_else(|| {
                let types = error.causes.iter().filter_map(wanted_types).flatten();
                vec![format!("{subject} must be {}", any_of(types))]
            }));
        }
        ErrorKind::Group | ErrorKind::Schema { .. } | ErrorKind::Reference { .. } | ErrorKind::AllOf
            if !error.causes.is_empty() =>
        {
            error.causes.iter().for_each(|cause| collect(cause, replaced, problems));
        }
        kind => problems.push(format!("{subject} {}", requirement(kind, replaced))),
    }
}

fn any_of(types: impl Iterator<Item = Type>) -> String {
    let name = |kind| match kind {
        Type::Null => "null",
        Type::Boolean => "true or false",
        Type::Number => "a number",
        Type::Integer => "a whole number",
        Type::String => "a string",
        Type::Array => "an array",
        Type::Object => "an object",
    };
    Vec::from_iter(types.map(name)).join(" or ")
}

fn requirement(kind: &ErrorKind<'_, '_>, replaced: &[Replaced<'_>]) -> String {
    match kind {
        ErrorKind::Type { want, .. } => format!("must be {}", any_of(want.iter())),
        ErrorKind::Enum { want } => {
            let choices = Vec::from_iter(want.iter().take(CHOICES_SHOWN).map(ToString::to_string));
            format!(
                "must be one of {}{}",
                choices.join(", "),
                if want.len() > CHOICES_SHOWN { "…" } else { "" }
            )
        }
        ErrorKind::Const { want } => format!("must be {want}"),
        ErrorKind::Format { want, .. } => format!("must have the format {want}"),
        ErrorKind::Pattern { want, .. } => {
            let found = replaced.iter().find(|replaced| replaced.replacement == *want);
            format!("must match the pattern {}", found.map_or(*want, |replaced| replaced.original))
        }
        ErrorKind::Minimum { want, .. } => format!("must be at least {want}"),
        ErrorKind::Maximum { want, .. } => format!("must be at most {want}"),
        ErrorKind::ExclusiveMinimum { want, .. } => format!("must be greater than {want}"),
        ErrorKind::ExclusiveMaximum { want, .. } => format!("must be less than {want}"),
        ErrorKind::MultipleOf { want, .. } => format!("must be a multiple of {want}"),
        ErrorKind::MinLength { want, .. } | ErrorKind::MinItems { want, .. } => {
            format!("must have a length of at least {want}")
        }
        ErrorKind::MaxLength { want, .. } | ErrorKind::MaxItems { want, .. } => {
            format!("must have a length of at most {want}")
        }
        ErrorKind::FalseSchema | ErrorKind::Not => "is not allowed by the schema".to_owned(),
        ErrorKind::OneOf(Some(_)) => "fits several choices of a oneOf, and must fit exactly one".to_owned(),
        ErrorKind::RefCycle { .. } => {
            "cannot be checked, because the schema's $ref leads in a circle".to_owned()
        }
        other => format!("does not fit the schema: {other}"),
    }
}
