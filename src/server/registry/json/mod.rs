//! Whether one JSON Schema accepts what another allows, with the verdicts of Confluent's registry.

mod alternatives;
mod compare;
mod containers;
mod references;
mod shape;

pub use self::references::Documents;
use super::problems::{Problems, Sides};

pub fn problems(reader: &Documents, writer: &Documents, sides: Sides<'_>) -> Problems {
    let mut shapes = shape::Shapes::default();
    let (reader, writer) = (shapes.add(reader), shapes.add(writer));
    compare::Comparison::new(&shapes, sides).run(reader, writer)
}
