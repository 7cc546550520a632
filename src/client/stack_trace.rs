//! A Java stack trace as its exceptions, with the application's frames told apart from the frameworks'.

use std::fmt;

use crate::common::limits::{DEAD_LETTER_TEXT_BYTES_MAX, STACK_TRACE_LINES_MAX};
use crate::common::units::count_of;

const LIBRARY_PACKAGES: [&str; 14] = [
    "java.",
    "javax.",
    "jakarta.",
    "jdk.",
    "sun.",
    "com.sun.",
    "kotlin.",
    "scala.",
    "org.springframework.",
    "org.apache.kafka.",
    "io.confluent.",
    "io.micrometer.",
    "com.fasterxml.",
    "tools.jackson.",
];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StackTrace {
    /// The root cause first, and then the exceptions that wrap it.
    pub exceptions: Vec<Exception>,
    /// The text has more lines than were read.
    pub is_cut: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Exception {
    pub class: String,
    pub message: String,
    pub frames: Vec<Frames>,
}

/// Neighbouring frames of one kind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frames {
    pub lines: Vec<String>,
    /// They are in Java itself or in a framework. The frame that threw never counts as such.
    pub are_library: bool,
}

pub fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(DEAD_LETTER_TEXT_BYTES_MAX)]
}

/// Without its package.
pub fn short_class_name(class: &str) -> &str {
    class.rsplit_once('.').map(|(_, name)| name).filter(|name| !name.is_empty()).unwrap_or(class)
}

fn is_library(frame: &str) -> bool {
    let method = frame.split('(').next().unwrap_or_default();
    // A module or a class loader may stand before the class, as in `java.base/java.lang.Thread.run`.
    method.split('/').any(|name| LIBRARY_PACKAGES.iter().any(|package| name.starts_with(package)))
}

impl StackTrace {
    /// Any text is accepted. A line that is not understood continues the message before it.
    pub fn parse(text: &str) -> Self {
        let (mut exceptions, mut lines) = (Vec::<Exception>::new(), text.lines());
        let mut is_in_suppressed = false;
        for line in lines.by_ref().take(STACK_TRACE_LINES_MAX).map(clipped) {
            let (content, cause) = (line.trim(), line.strip_prefix("Caused by: "));
            let is_indented = line.starts_with(char::is_whitespace);
            match exceptions.last_mut() {
                _ if content.is_empty() => {}
                Some(current) if cause.is_none() => {
                    is_in_suppressed |= is_indented && content.starts_with("Suppressed: ");
                    let frame = content
                        .strip_prefix("at ")
                        .filter(|frame| is_indented && frame.starts_with(char::is_alphabetic));
                    match frame {
                        _ if is_in_suppressed => current.push_frame(content, true),
                        Some(frame) => {
                            current.push_frame(frame, !current.frames.is_empty() && is_library(frame))
                        }
                        None if !current.frames.is_empty() => current.push_frame(content, true),
                        None if current.message.len() < DEAD_LETTER_TEXT_BYTES_MAX => {
                            current.message.extend(["\n", line]);
                        }
                        None => {}
                    }
                }
                _ => {
                    let heading = cause.unwrap_or(content);
                    let (class, message) = heading.split_once(": ").unwrap_or((heading, ""));
                    exceptions.push(Exception {
                        class: class.into(),
                        message: message.into(),
                        frames: Vec::new(),
                    });
                    is_in_suppressed = false;
                }
            }
        }
        exceptions.reverse();
        Self { exceptions, is_cut: lines.next().is_some() }
    }

    pub fn root_cause(&self) -> Option<&Exception> {
        self.exceptions.first()
    }
}

impl Exception {
    fn push_frame(&mut self, line: &str, is_library: bool) {
        match self.frames.last_mut() {
            Some(frames) if frames.are_library == is_library => frames.lines.push(line.to_owned()),
            _ => self.frames.push(Frames { lines: vec![line.to_owned()], are_library: is_library }),
        }
    }
}

impl Frames {
    /// Stands for the frames while they are folded.
    pub fn summary(&self) -> String {
        format!("{} of Java and frameworks", count_of(self.lines.len(), "line"))
    }
}

/// With the frames of libraries folded.
impl fmt::Display for StackTrace {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Exception { class, message, frames }) in self.exceptions.iter().enumerate() {
            let (role, colon) =
                (if index == 0 { "" } else { "Wrapped in " }, if message.is_empty() { "" } else { ": " });
            writeln!(out, "{role}{class}{colon}{message}")?;
            for frames in frames {
                if frames.are_library {
                    writeln!(out, "    … {}", frames.summary())?;
                } else {
                    frames.lines.iter().try_for_each(|line| writeln!(out, "    at {line}"))?;
                }
            }
        }
        if self.is_cut { writeln!(out, "The stack trace is too long to show in full.") } else { Ok(()) }
    }
}

#[test]
fn the_root_cause_comes_first_and_only_the_applications_frames_stay_unfolded() {
    let text = "a.Wrapper: failed\r\n\
        \tat org.springframework.A.b(A.java:1)\r\n\
        \tat java.base/java.lang.Thread.run(Thread.java:2)\r\n\
        \tSuppressed: a.Other: ignored\n\
        \t\tat shop.Closer.close(Closer.java:3)\n\
        \tCaused by: a.OfTheSuppressed\n\
        Caused by: b.ParseException: Unexpected end\n at [Source: (byte[]); line: 1]\n\
        \tat com.fasterxml.Parser.next(Parser.java:4)\n\
        \tat com.fasterxml.Mapper.read(Mapper.java:5)\n\
        \tat app//shop.Listener.on(Listener.java:6)\n\
        \t... 2 more\n";
    let shown = StackTrace::parse(text).to_string();
    assert_eq!(
        Vec::from_iter(shown.lines()),
        [
            "b.ParseException: Unexpected end",
            " at [Source: (byte[]); line: 1]",
            "    at com.fasterxml.Parser.next(Parser.java:4)",
            "    … 1 line of Java and frameworks",
            "    at app//shop.Listener.on(Listener.java:6)",
            "    … 1 line of Java and frameworks",
            "Wrapped in a.Wrapper: failed",
            "    at org.springframework.A.b(A.java:1)",
            "    … 4 lines of Java and frameworks",
        ]
    );
}
