//! How one run's records differ from those of the clean run.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

const EXAMPLES_MAX: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Written {
    pub topic: String,
    /// What tells it from the topic's other records.
    pub id: Vec<Option<Vec<u8>>>,
    /// Records of a topic with the same stream must keep their order. `None` if it has no order to keep.
    pub stream: Option<Vec<u8>>,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub lost: usize,
    pub repeated: usize,
    pub reordered: usize,
    /// The clean run has no record like these.
    pub unexpected: usize,
    pub examples: Vec<String>,
}

impl Written {
    fn identity(&self) -> (&str, &[Option<Vec<u8>>]) {
        (&self.topic, &self.id)
    }

    fn describe(&self) -> String {
        let part = |part: &Option<Vec<u8>>| {
            String::from_iter(String::from_utf8_lossy(part.as_deref().unwrap_or(b"null")).chars().take(80))
        };
        format!("{}: {}", self.topic, Vec::from_iter(self.id.iter().map(part)).join(" "))
    }
}

pub fn has_twins(records: &[Written]) -> bool {
    HashSet::<_>::from_iter(records.iter().map(Written::identity)).len() < records.len()
}

impl Verdict {
    /// Both are in the order of their partitions and offsets.
    pub fn of(clean: &[Written], run: &[Written], checks_order: bool) -> Self {
        // The places in the clean run that no record of this run has taken yet, the first one last.
        let mut places = HashMap::<_, Vec<usize>>::new();
        clean
            .iter()
            .enumerate()
            .rev()
            .for_each(|(place, one)| places.entry(one.identity()).or_default().push(place));
        // Of equal records, nobody can tell which is the repeat, and so neither which came first.
        let twins = HashSet::<_>::from_iter(
            places.iter().filter(|(_, all)| all.len() > 1).map(|(identity, _)| *identity),
        );
        let (mut verdict, mut latest) = (Self::default(), HashMap::new());
        let mut found: [Vec<&Written>; 4] = Default::default();
        for one in run {
            match places.get_mut(&one.identity()).map(Vec::pop) {
                None => found[3].push(one),
                Some(None) => found[1].push(one),
                Some(Some(place))
                    if checks_order && one.stream.is_some() && !twins.contains(&one.identity()) =>
                {
                    let latest = latest.entry((&one.topic, &one.stream)).or_insert(place);
                    found[2].extend((place < *latest).then_some(one));
                    *latest = place.max(*latest);
                }
                Some(Some(_)) => {}
            }
        }
        let mut missing = Vec::from_iter(places.into_values().flatten());
        missing.sort_unstable();
        found[0] = missing.into_iter().map(|place| &clean[place]).collect();
        [verdict.lost, verdict.repeated, verdict.reordered, verdict.unexpected] =
            found.each_ref().map(Vec::len);
        for (word, records) in ["lost", "repeated", "reordered", "unexpected"].into_iter().zip(found) {
            verdict.examples.extend(
                records.into_iter().take(EXAMPLES_MAX).map(|one| format!("{word} in {}", one.describe())),
            );
        }
        verdict
    }
}

#[test]
fn records_are_lost_repeated_reordered_or_unexpected() {
    // A letter is a record, and its case is its key.
    let written = |letters: &str| {
        let one = |letter: u8| Written {
            topic: "t".into(),
            id: vec![Some(vec![letter])],
            stream: Some(vec![letter.is_ascii_uppercase().into()]),
        };
        Vec::from_iter(letters.bytes().map(one))
    };
    for (run, expected) in [
        ("abaXY", [0, 0, 0, 0]),
        ("XaYba", [0, 0, 0, 0]),
        ("abXY", [1, 0, 0, 0]),
        ("abaXYXY", [0, 2, 0, 0]),
        ("aabaXY", [0, 1, 0, 0]),
        ("abaYX", [0, 0, 1, 0]),
        ("abaXZ", [1, 0, 0, 1]),
    ] {
        let Verdict { lost, repeated, reordered, unexpected, .. } =
            Verdict::of(&written("abaXY"), &written(run), true);
        assert_eq!([lost, repeated, reordered, unexpected], expected, "{run}");
    }
}
