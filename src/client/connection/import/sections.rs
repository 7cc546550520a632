//! What a heading such as `[ssl]`, `[consumer]` or `[prod.sasl]` says about the lines under it.

/// Headings whose settings are for every profile.
const SHARED: [&str; 3] = ["default", "common", "global"];

const ROLES: [&str; 3] = ["consumer", "producer", "admin"];

/// Security headings, each with the word that Kafka's names for their settings start with.
const SECURITY: [(&str, &str); 7] = [
    ("security", "security"),
    ("auth", "security"),
    ("authentication", "security"),
    ("sasl", "sasl"),
    ("jaas", "jaas"),
    ("ssl", "ssl"),
    ("tls", "ssl"),
];

const OTHER_SUBJECTS: [&str; 4] = ["kafka", "client", "schema", "registry"];

fn words(heading: &str) -> impl Iterator<Item = String> {
    heading.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase)
}

fn security_word(word: &str) -> Option<&'static str> {
    SECURITY.iter().find(|(written, _)| *written == word).map(|(_, subject)| *subject)
}

/// Whether the heading groups one connection's settings by subject, and so does not name a profile.
pub fn is_subject(heading: &str) -> bool {
    words(heading).all(|word| {
        let word = word.as_str();
        security_word(word).is_some()
            || SHARED.iter().chain(&ROLES).chain(&OTHER_SUBJECTS).any(|it| *it == word)
    })
}

pub fn is_shared(heading: &str) -> bool {
    words(heading).any(|word| SHARED.contains(&word.as_str()))
}

pub fn role(heading: &str) -> Option<String> {
    words(heading).find(|word| ROLES.contains(&word.as_str()))
}

/// The profile that `prod.ssl` is a part of.
pub fn parent(heading: &str) -> Option<&str> {
    heading.match_indices('.').find(|(at, _)| is_subject(&heading[at + 1..])).map(|(at, _)| &heading[..at])
}

/// The prefix that names under the heading may leave out. Empty unless the heading is about the brokers'
/// security.
pub fn security_subject(heading: &str) -> &'static str {
    let is_for_brokers = !words(heading).any(|word| word == "registry");
    let applies = is_for_brokers && (is_subject(heading) || parent(heading).is_some());
    words(heading).last().filter(|_| applies).and_then(|word| security_word(&word)).unwrap_or("")
}
