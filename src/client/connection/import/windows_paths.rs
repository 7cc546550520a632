//! Paths as people write them on Windows, in places where other rules apply.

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

/// The path in a `file:` URL. A drive letter follows a slash there, as in `file:///C:/certs`.
pub(super) fn without_file_scheme(text: &str) -> &str {
    let Some(path) = text.strip_prefix("file://").or(text.strip_prefix("file:")) else { return text };
    match path.as_bytes() {
        [b'/', drive, b':', ..] if drive.is_ascii_alphabetic() => &path[1..],
        _ => path,
    }
}

#[test]
fn a_drive_letter_and_its_path_survive_a_url_and_a_command_line() {
    for (url, path) in [("file:///C:/a", "C:/a"), ("file:/C:/a", "C:/a"), ("file:///a", "/a"), ("a", "a")] {
        assert_eq!(without_file_scheme(url), path);
    }
    let line = r".\kcat.exe -b a:1 -X ssl.ca.location=C:\certs\ca.pem -X sasl.password=a:\$b";
    assert!(super::properties::is_kcat_line(line));
    let settings = super::properties::of_kcat_line(line).unwrap();
    let values = Vec::from_iter(settings.iter().map(|setting| setting.value.as_str()));
    assert_eq!(values, ["a:1", "C:/certs/ca.pem", "a:$b"]);
}
