//! Seed inputs that the fuzz targets of the server and of the client share.

pub const AVRO: &str = r#"{"type": "record", "name": "A", "namespace": "n", "aliases": ["B"], "fields": [
    {"name": "a", "type": ["null", "A", {"type": "enum", "name": "E", "symbols": ["X"]}], "default": null},
    {"name": "b", "type": {"type": "array", "items": {"type": "map", "values": ["string", "double"]}}},
    {"name": "c", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
    {"name": "d", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "e", "type": {"type": "fixed", "name": "F", "size": 2}}]}"#;

pub const PROTO: &str = r#"syntax = "proto3"; package p; import "google/protobuf/timestamp.proto";
    message A { repeated sint64 a = 1 [packed = false]; map<string, A> b = 2; oneof c { bytes d = 3; E e = 4; }
                google.protobuf.Timestamp f = 5; enum E { X = 0; } reserved 9 to max; }"#;

pub fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

pub const JSON_SCHEMA: &str = r##"{"type": "object", "required": ["a"], "additionalProperties": false,
    "$defs": {"d": {"type": "string", "pattern": "^[a-c]+\\d{2}$", "maxLength": 8}},
    "properties": {"a": {"$ref": "#/$defs/d"}, "b": {"type": "array", "items": {"$ref": "#"}, "minItems": 0},
    "c": {"oneOf": [{"enum": [1, null]}, {"type": "number", "minimum": 2.5, "multipleOf": 0.5}]}}}"##;
