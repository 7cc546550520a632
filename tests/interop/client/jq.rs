//! The answers that the unit tests expect of jq expressions are those of real jq.

use std::process::Command;

use serde_json::Value;

use crate::support::jq_table;
use crate::support::process::run;
use crate::tools::provided;

/// The Python package holds jq's own C library.
const EVALUATE: &str = "
import jq, json, sys
record, expressions = json.load(sys.stdin)
for expression in expressions:
    program = jq.compile(f'[{expression}] | tojson')
    try:
        print(json.dumps(program.input_text(record).first()))
    except ValueError:
        print('null')
";

#[test]
fn the_table_holds_the_answers_of_jq_1_7() {
    let expressions: Vec<&str> = jq_table::cases().map(|(expression, _)| expression).collect();
    let input = serde_json::to_string(&(jq_table::record(), &expressions)).unwrap();
    let printed =
        run(Command::new(provided("HUBDECK_TEST_PYTHON")).args(["-c", EVALUATE]), &input).succeeded();
    assert_eq!(printed.lines().count(), expressions.len());
    for ((expression, expected), line) in jq_table::cases().zip(printed.lines()) {
        let json: Option<String> = serde_json::from_str(line).unwrap();
        assert_eq!(json.map(|json| serde_json::from_str::<Value>(&json).unwrap()), expected, "{expression}");
    }
}
