//! Paths as people write them on Windows, in a kcat command line.

use regex::{Captures, Regex};

/// A POSIX shell would drop the backslashes of an unquoted `ssl.ca.location=C:\certs\ca.pem`.
pub(super) fn with_slashes(command_line: &str) -> String {
    Regex::new(r"\.location=[A-Za-z]:\\\S*").map_or_else(
        |_| command_line.to_owned(),
        |paths| {
            paths.replace_all(command_line, |path: &Captures<'_>| path[0].replace('\\', "/")).into_owned()
        },
    )
}

#[test]
fn a_path_with_a_drive_letter_survives_a_kcat_line() {
    let line = r".\kcat.exe -b a:1 -X ssl.ca.location=C:\certs\ca.pem -X sasl.password=a:\$b";
    assert!(super::properties::is_kcat_line(line));
    let settings = super::properties::of_kcat_line(line).unwrap();
    let values = Vec::from_iter(settings.iter().map(|setting| setting.value.as_str()));
    assert_eq!(values, ["a:1", "C:/certs/ca.pem", "a:$b"]);
}
