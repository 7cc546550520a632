//! The fields of an Avro schema.

use super::{FieldList, SchemaField, WHOLE_MESSAGE, child_path};
use crate::client::schemas::{AvroModel, AvroType, Shape};
use crate::common::limits::SCHEMA_FIELD_DEPTH_MAX;

struct Lister<'a> {
    model: &'a AvroModel,
    /// The records around the current field. A record that contains itself is listed only once.
    open_records: Vec<&'a str>,
    list: FieldList,
}

pub fn fields(model: &AvroModel) -> Vec<SchemaField> {
    let mut lister = Lister { model, open_records: Vec::new(), list: FieldList::default() };
    lister.add_fields_in(&model.root, &SchemaField::default());
    if !lister.shapes_in(&model.root).iter().any(|(_, shape)| matches!(shape, Shape::Record(_))) {
        let (type_name, symbols) = (model.describe(&model.root), lister.symbols_in(&model.root));
        return vec![SchemaField {
            path: WHOLE_MESSAGE.to_owned(),
            type_name,
            symbols,
            ..SchemaField::default()
        }];
    }
    lister.list.fields
}

impl<'a> Lister<'a> {
    /// The named types that a value of this type can be or can list.
    fn shapes_in(&self, avro_type: &'a AvroType) -> Vec<(&'a str, &'a Shape)> {
        match avro_type {
            AvroType::Primitive { .. } => Vec::new(),
            AvroType::Named(name) => vec![(name, &self.model.definitions[name].shape)],
            AvroType::Array(inner) | AvroType::Map(inner) => self.shapes_in(inner),
            AvroType::Union(branches) => branches.iter().flat_map(|branch| self.shapes_in(branch)).collect(),
        }
    }

    fn symbols_in(&self, avro_type: &'a AvroType) -> Vec<String> {
        let symbols = self.shapes_in(avro_type).into_iter().flat_map(|(_, shape)| match shape {
            Shape::Enum { symbols, .. } => symbols.clone(),
            _ => Vec::new(),
        });
        symbols.collect()
    }

    fn add_fields_in(&mut self, avro_type: &'a AvroType, parent: &SchemaField) {
        let records = self.shapes_in(avro_type).into_iter().filter_map(|(name, shape)| match shape {
            Shape::Record(fields) => Some((name, fields)),
            _ => None,
        });
        let records = Vec::from_iter(records);
        for &(name, fields) in &records {
            if self.open_records.contains(&name) || self.open_records.len() == SCHEMA_FIELD_DEPTH_MAX {
                continue;
            }
            // The records of one union may have fields of the same name.
            let prefix = if records.len() > 1 {
                child_path(&parent.path, crate::client::schemas::short_name(name))
            } else {
                parent.path.clone()
            };
            self.open_records.push(name);
            for (position, field) in fields.iter().enumerate() {
                if self.list.is_full() {
                    break;
                }
                let listed = SchemaField {
                    path: child_path(&prefix, &field.name),
                    type_name: self.model.describe(&field.field_type),
                    is_required: self.model.default_of(field).is_none(),
                    default: self.model.default_of(field).map(ToString::to_string),
                    symbols: self.symbols_in(&field.field_type),
                    doc: field.doc.clone(),
                    location: parent.location.iter().cloned().chain([position.to_string()]).collect(),
                    ..SchemaField::default()
                };
                self.list.push(listed.clone());
                self.add_fields_in(&field.field_type, &listed);
            }
            self.open_records.pop();
        }
    }
}
