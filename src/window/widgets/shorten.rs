//! Cutting a name that does not fit, so that what tells it from similar names stays visible.
//!
//! The names that were cut in one pass are compared with each other in the next pass, so no caller has to
//! know which other names are on screen.

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::{Context, Id};

/// Longer text is not a name, and is not worth comparing.
const NAME_BYTES_MAX: usize = 600;

/// With more gaps than this, a name cannot be read.
const DIFFERENCES_MAX: usize = 3;

/// So many letters of a long word are kept on each side of a difference.
const WORD_REACH: usize = 10;

#[derive(Clone, Default)]
struct CutNames {
    pass: u64,
    current: BTreeSet<String>,
    previous: Arc<BTreeSet<String>>,
}

/// Notes the name for the next pass, and returns the names of the previous pass.
fn exchange(ctx: &Context, name: &str) -> Arc<BTreeSet<String>> {
    if name.len() > NAME_BYTES_MAX {
        return Arc::default();
    }
    let pass = ctx.cumulative_pass_nr();
    let previous = ctx.data_mut(|data| {
        let names = data.get_temp_mut_or_default::<CutNames>(Id::unique("cut names"));
        if std::mem::replace(&mut names.pass, pass) != pass {
            names.previous = Arc::new(std::mem::take(&mut names.current));
        }
        names.current.insert(name.to_owned());
        names.previous.clone()
    });
    if !previous.contains(name) {
        ctx.request_repaint();
    }
    previous
}

/// Makes names that are cut differ from this name too, although it is not on screen.
pub fn distinguish_from(ctx: &Context, name: &str) {
    exchange(ctx, name);
}

pub(super) struct Shortener {
    letters: Vec<char>,
    /// For each letter, how many letters are kept in preference to it.
    ranks: Vec<usize>,
}

impl Shortener {
    pub fn among_cut_names(ctx: &Context, name: &str) -> Self {
        Self::new(name, exchange(ctx, name).iter().map(String::as_str))
    }

    fn new<'a>(name: &str, others: impl Iterator<Item = &'a str>) -> Self {
        let letters = Vec::from_iter(name.chars());
        let shared = |other: &str| letters.iter().zip(other.chars()).take_while(|(a, b)| *a == b).count();
        let differences =
            BTreeSet::from_iter(others.map(shared).filter(|at| (1..letters.len()).contains(at)));
        // The letters at both ends come first, except for the words in which similar names differ.
        let mut costs = Vec::from_iter((0..letters.len()).map(|at| 8 * at.min(letters.len() - 1 - at) + 2));
        let is_in_word = |at: &usize| letters[*at].is_alphanumeric();
        for (order, &at) in differences.iter().rev().take(DIFFERENCES_MAX).enumerate() {
            let before = (0..at).rev().take_while(is_in_word).take(WORD_REACH);
            let after = (at + 1..letters.len()).take_while(is_in_word).take(WORD_REACH);
            for near in before.chain([at]).chain(after) {
                costs[near] = costs[near].min(near.abs_diff(at) + order);
            }
        }
        let mut by_cost = Vec::from_iter(0..letters.len());
        by_cost.sort_by_key(|at| costs[*at]);
        let mut ranks = vec![0; letters.len()];
        by_cost.into_iter().enumerate().for_each(|(rank, at)| ranks[at] = rank);
        Self { letters, ranks }
    }

    pub fn letter_count(&self) -> usize {
        self.letters.len()
    }

    /// The name with about `kept` letters, and an ellipsis for each gap.
    pub fn keeping(&self, kept: usize) -> String {
        let ranked = Vec::from_iter(self.letters.iter().zip(self.ranks.iter().map(|rank| *rank < kept)));
        let mut shown = String::new();
        for run in ranked.chunk_by(|a, b| a.1 == b.1) {
            match run {
                [(_, false), _, ..] => shown.push('…'),
                _ => shown.extend(run.iter().map(|(letter, _)| **letter)),
            }
        }
        // A dot beside an ellipsis looks like a part of it.
        shown.replace(".…", "…").replace("….", "…")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(names: &[&str], kept: usize) -> Vec<String> {
        names.iter().map(|name| Shortener::new(name, names.iter().copied()).keeping(kept)).collect()
    }

    #[test]
    fn a_name_without_a_similar_one_is_cut_in_the_middle() {
        assert_eq!(cut(&["payments.settled.v2", "заказы-отправлены"], 8), ["paym…d.v2", "зака…лены"]);
        assert_eq!(cut(&["payments"], 0), ["…"]);
    }

    #[test]
    fn the_word_in_which_similar_names_differ_is_kept() {
        let names = ["company.prod.orders.eu-west.events.v1", "company.prod.offers.eu-west.events.v1"];
        assert_eq!(cut(&names, 18), ["compan…orders…nts.v1", "compan…offers…nts.v1"]);
    }

    #[test]
    fn names_that_differ_in_several_places_stay_distinct_at_every_useful_length() {
        let mut names = Vec::new();
        for (region, event) in
            [("eu1", "created"), ("eu1", "crashed"), ("eu2", "created"), ("us1", "created")]
        {
            names.push(format!("company.production.{region}.fulfilment.{event}.public.events"));
        }
        let names = Vec::from_iter(names.iter().map(String::as_str));
        for kept in 8..names[0].len() {
            let shown = cut(&names, kept);
            assert_eq!(BTreeSet::from_iter(&shown).len(), names.len(), "{shown:?}");
        }
    }
}
