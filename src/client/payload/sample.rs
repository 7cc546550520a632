//! Believable values for a schema's fields, chosen by each field's name. They are template text, so that
//! the send form and the generator share them.

use serde_json::Value;

/// A schema that doubles at each level would otherwise give a sample that never ends.
pub const VALUES_MAX: usize = 2000;
pub const DEPTH_MAX: usize = 24;

pub enum Sample {
    /// JSON that may have placeholders.
    Scalar(String),
    Object(Vec<(String, Sample)>),
    Array(Vec<Sample>),
}

impl Sample {
    pub fn scalar(template: impl Into<String>) -> Self {
        Self::Scalar(template.into())
    }

    pub fn quoted(template: &str) -> Self {
        Self::Scalar(format!("\"{template}\""))
    }

    pub fn constant(value: &Value) -> Self {
        Self::Scalar(without_placeholders(value))
    }

    /// `None` if there is nothing to choose from.
    pub fn one_of(choices: impl IntoIterator<Item = Value>) -> Option<Self> {
        const CHOICES_MAX: usize = 12;
        let choices = Vec::from_iter(choices.into_iter().take(CHOICES_MAX));
        let is_one_word =
            |choice: &Value| !choice.to_string().contains(|c: char| c.is_whitespace() || "{}".contains(c));
        let words = Vec::from_iter(choices.iter().filter(|choice| is_one_word(choice)).map(Value::to_string));
        let unquoted = words
            .iter()
            .map(|word| word.strip_prefix('"')?.strip_suffix('"').filter(|word| !word.is_empty()));
        Some(match unquoted.collect::<Option<Vec<&str>>>() {
            _ if words.len() < 2 => Self::constant(choices.first()?),
            Some(words) => Self::quoted(&format!("{{{{pick {}}}}}", words.join(" "))),
            None => Self::Scalar(format!("{{{{pick {}}}}}", words.join(" "))),
        })
    }

    /// Indented.
    pub fn to_template(&self) -> String {
        let block = |open: char, lines: Vec<String>, close: char| {
            if lines.is_empty() {
                return format!("{open}{close}");
            }
            format!("{open}\n  {}\n{close}", lines.join(",\n").replace('\n', "\n  "))
        };
        let member = |(name, value): &(String, Self)| {
            format!("{}: {}", without_placeholders(&name.as_str().into()), value.to_template())
        };
        match self {
            Self::Scalar(template) => template.clone(),
            Self::Object(members) => block('{', members.iter().map(member).collect(), '}'),
            Self::Array(items) => block('[', items.iter().map(Self::to_template).collect(), ']'),
        }
    }
}

/// In JSON, two opening braces in a row can only be inside a string, where they can be escaped.
fn without_placeholders(value: &Value) -> String {
    value.to_string().replace("{{", "\\u007b\\u007b")
}

/// The last two words of a name in snake case or camel case, in lower case.
fn last_words(name: &str) -> [String; 2] {
    let (mut spaced, mut follows_lower_case) = (String::new(), false);
    for letter in name.chars() {
        spaced.extend((letter.is_uppercase() && follows_lower_case).then_some(' '));
        spaced.push(letter);
        follows_lower_case = letter.is_lowercase();
    }
    let mut words = spaced.rsplit(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty());
    let mut next = || words.next().unwrap_or_default().to_lowercase();
    let last = next();
    [next(), last]
}

fn is_time(word: &str) -> bool {
    matches!(word, "at" | "time" | "timestamp" | "ts" | "datetime" | "created" | "updated" | "modified")
}

/// The content of a string, without its quotes.
pub fn text_for(name: &str) -> &'static str {
    let [before, last] = last_words(name);
    match (before.as_str(), last.as_str()) {
        (_, last) if is_time(last) => "{{time}}",
        (_, "date" | "day" | "birthday") => "{{date}}",
        (_, "id" | "uuid" | "guid") => "{{uuid}}",
        (_, "email" | "mail") | ("email", "address") => "{{word}}{{int 1 99}}@example.com",
        (_, "url" | "uri" | "link" | "website") => "https://example.com/{{word}}",
        (_, "ip") | ("ip", "address") => "192.0.2.{{int 1 254}}",
        (_, "phone" | "mobile") | ("phone", "number") => "+1 202 555 01{{int 10 99}}",
        (_, "city" | "town") | ("city", "name") => "{{city}}",
        (_, "street" | "address") => "{{int 1 99}} {{pick Mill Park Station}} Road",
        (_, "zip" | "postcode") | ("zip" | "postal", "code") => "{{int 10000 99999}}",
        (_, "country") | ("country", "code") => "{{pick FR GB CH PL NO JP}}",
        (_, "currency") | ("currency", "code") => "{{pick EUR USD GBP}}",
        (_, "status" | "state") => "{{pick new active done}}",
        (_, "price" | "amount" | "total") => "{{decimal 5 200}}",
        (_, "sku" | "code" | "key" | "number") => "A-{{int 1000 9999}}",
        (_, "surname" | "lastname") | ("last" | "family", "name") => "{{surname}}",
        ("full", "name") | (_, "fullname") => "{{name}} {{surname}}",
        ("product" | "item" | "file" | "host" | "event" | "table" | "topic", "name") => "{{word}}",
        (_, "name" | "firstname" | "username" | "customer" | "user" | "author" | "owner") => "{{name}}",
        _ => "{{word}}",
    }
}

/// `is_long` says that the field has 64 bits.
pub fn integer_for(name: &str, is_long: bool) -> &'static str {
    let [before, last] = last_words(name);
    match (is_time(&before), last.as_str()) {
        (true, "s" | "sec" | "secs" | "seconds") => "{{seconds}}",
        (true, "ms" | "millis") if is_long => "{{now}}",
        (true, "us" | "micros") if is_long => "{{now}}000",
        (true, "ns" | "nanos") if is_long => "{{now}}000000",
        (_, last) if is_long && (is_time(last) || last == "date") => "{{now}}",
        (_, last) if is_time(last) => "{{seconds}}",
        (_, "id") => "{{int 1000 9999}}",
        (_, "age") => "{{int 18 80}}",
        (_, "year") => "{{year}}",
        (_, "month") => "{{int 1 12}}",
        (_, "day") => "{{int 1 28}}",
        (_, "quantity" | "qty" | "count" | "version") => "{{int 1 5}}",
        (_, "scale") => "2",
        _ => "{{int 1 100}}",
    }
}

pub fn fraction_for(name: &str) -> &'static str {
    match last_words(name)[1].as_str() {
        "lat" | "latitude" | "lon" | "lng" | "longitude" => "{{decimal -60 60}}",
        "rate" | "ratio" | "probability" | "discount" => "{{decimal 0 1}}",
        _ => "{{decimal 5 200}}",
    }
}

#[test]
fn a_fields_name_decides_its_value() {
    for (name, template) in [
        ("firstName", "{{name}}"),
        ("LAST_NAME", "{{surname}}"),
        ("created_at", "{{time}}"),
        ("orderID", "{{uuid}}"),
        ("format", "{{word}}"),
        ("paid", "{{word}}"),
        ("", "{{word}}"),
    ] {
        assert_eq!(text_for(name), template, "{name}");
    }
    assert_eq!(integer_for("ts_ms", true), "{{now}}");
    assert_eq!(integer_for("timeout_ms", true), "{{int 1 100}}");
    assert_eq!(integer_for("updatedAt", false), "{{seconds}}");
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use crate::client::payload::{Encoder, SchemaKind, SchemaText, Template};

    /// The example, after checking that the encoder takes it and many generated messages.
    fn example(kind: SchemaKind, text: &str) -> Value {
        let source = SchemaText { kind, text: text.to_owned(), references: Vec::new() };
        let encoder = Encoder::with_schema(&source, 1).unwrap();
        let (template, example) =
            (Template::parse(&encoder.template().unwrap()).unwrap(), encoder.example().unwrap());
        for message in
            (0..50).map(|number| template.fill(number, jiff::Timestamp::now())).chain([example.clone()])
        {
            assert_eq!(encoder.encode(&message).err(), None, "{message}");
        }
        serde_json::from_str(&example).unwrap()
    }

    fn is_recent(time: &Value) -> bool {
        let time: jiff::Timestamp = time.as_str().unwrap().parse().unwrap();
        jiff::Timestamp::now().duration_since(time).as_hours() == 0
    }

    #[test]
    fn an_avro_example_has_present_times_names_and_the_shape_of_optional_fields() {
        let order = example(
            SchemaKind::Avro,
            r#"{"type":"record","name":"Order","fields":[
          {"name":"placed","type":{"type":"long","logicalType":"timestamp-micros"}},
          {"name":"due","type":{"type":"int","logicalType":"date"}},
          {"name":"customer_name","type":["null","string"],"default":null},
          {"name":"fee","type":{"type":"bytes","logicalType":"decimal","precision":2,"scale":2}},
          {"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
          {"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","PAID"]}},
          {"name":"payment","type":["null",
            {"type":"record","name":"Card","fields":[{"name":"city","type":"string"}]},
            {"type":"record","name":"Cash","fields":[]}],"default":null},
          {"name":"tags","type":{"type":"map","values":{"type":"array","items":"int"}}},
          {"name":"parts","type":{"type":"array","items":"Order"}},
          {"name":"next","type":["null","Order"]}]}"#,
        );
        assert!(is_recent(&order["placed"]) && order["due"].as_i64().unwrap() > 20_000, "{order}");
        assert!(order["customer_name"].as_str().unwrap().starts_with(char::is_uppercase));
        assert!(order["payment"]["Card"]["city"].is_string() && order["tags"]["key"][0].is_number());
        assert!(order["next"].is_null() && order["parts"] == serde_json::json!([]));
    }

    #[test]
    fn a_protobuf_example_fills_nested_messages_and_one_field_of_each_oneof() {
        let order = example(
            SchemaKind::Protobuf,
            r#"syntax = "proto3";
          import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
          import "google/protobuf/duration.proto"; import "google/protobuf/struct.proto";
          message Order {
            google.protobuf.Timestamp placed = 1; google.protobuf.StringValue email = 2; optional int64 ts_ms = 3;
            oneof payment { Card card = 4; string voucher = 5; }
            State state = 6; repeated Card cards = 7; map<int32, bytes> blobs = 8; Order next = 9;
            google.protobuf.Duration wait = 10; google.protobuf.Struct extra = 11;
          }
          message Card { string city = 1; }
          enum State { STATE_UNSPECIFIED = 0; PAID = 1; }"#,
        );
        assert!(
            is_recent(&order["placed"]) && order["ts_ms"].as_i64().unwrap() > 1_700_000_000_000,
            "{order}"
        );
        assert!(order["email"].as_str().unwrap().ends_with("@example.com") && order["state"] == "PAID");
        assert!(order["card"]["city"].is_string() && order["cards"][0]["city"].is_string());
        assert!(order.get("voucher").is_none() && order.get("next").is_none());
    }
}
