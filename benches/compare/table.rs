//! The figures, their targets, and the Markdown table that shows them.

use std::collections::BTreeMap;
use std::fmt;

use crate::brokers::Kind;

#[derive(Clone, Copy)]
pub enum Target {
    None,
    Under(f64),
    /// Each of these peers takes at least so many times as much, and Hubdeck is under the bound.
    Fraction(&'static [(Kind, f64)], Option<f64>),
    /// More than either peer.
    Ahead,
    /// Half of the better peer's, or within 1.25 times the bare copy's.
    Cpu,
}

struct Row {
    name: String,
    target: Target,
    samples: BTreeMap<Kind, Vec<f64>>,
}

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
    /// While set, figures are dropped.
    pub is_warming_up: bool,
}

impl Table {
    pub fn record(&mut self, name: &str, target: Target, kind: Kind, value: f64) {
        eprintln!("{}{name}: {kind:?} {}", if self.is_warming_up { "(warm-up) " } else { "" }, round(value));
        if self.is_warming_up {
            return;
        }
        let at = self.rows.iter().position(|row| row.name == name).unwrap_or_else(|| {
            self.rows.push(Row { name: name.to_owned(), target, samples: BTreeMap::new() });
            self.rows.len() - 1
        });
        self.rows[at].samples.entry(kind).or_default().push(value);
    }
}

/// `values` must not be empty.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

/// To three significant digits or so.
fn round(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|bound| value.abs() < **bound).count();
    format!("{value:.decimals$}")
}

impl Row {
    fn median(&self, kind: Kind) -> Option<f64> {
        self.samples.get(&kind).map(|values| quantile(values, 0.5))
    }

    /// How many times better Hubdeck's median is.
    fn lead_over(&self, kind: Kind) -> Option<f64> {
        let ratio = self.median(kind)? / self.median(Kind::Hubdeck)?;
        Some(if matches!(self.target, Target::Ahead) { ratio.recip() } else { ratio })
    }

    /// `None` without a target, or without a peer that it needs.
    fn is_met(&self) -> Option<bool> {
        let own = self.median(Kind::Hubdeck)?;
        let least_lead = || Some(self.lead_over(Kind::Kafka)?.min(self.lead_over(Kind::Kfake)?));
        match self.target {
            Target::None => None,
            Target::Under(bound) => Some(own < bound),
            Target::Fraction(peers, bound) => {
                peers.iter().try_fold(bound.is_none_or(|bound| own < bound), |is_met, (kind, times)| {
                    Some(self.lead_over(*kind)? >= *times && is_met)
                })
            }
            Target::Ahead => Some(least_lead()? > 1.0),
            Target::Cpu => Some(own <= 1.25 * self.median(Kind::Bare)? || least_lead()? >= 2.0),
        }
    }

    fn cell(&self, kind: Kind) -> String {
        let Some(values) = self.samples.get(&kind) else { return String::new() };
        let [median, least, greatest] = [0.5, 0.0, 1.0].map(|share| round(quantile(values, share)));
        let spread = if values.len() > 1 { format!(" ({least}–{greatest})") } else { String::new() };
        let lead = self.lead_over(kind).filter(|_| kind != Kind::Hubdeck);
        let lead = lead.map(|lead| format!(", **{}×**", round(lead))).unwrap_or_default();
        format!("{median}{spread}{lead}")
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Under(bound) => write!(out, "under {bound}"),
            Self::Fraction(peers, bound) => {
                let leads = peers.iter().map(|(kind, times)| format!("{times}× {}", kind.name()));
                let bound = bound.map(|bound| Self::Under(bound).to_string());
                write!(out, "{}", Vec::from_iter(leads.chain(bound)).join(", "))
            }
            Self::Ahead => write!(out, "ahead of both"),
            Self::Cpu => write!(out, "2× both, or 0.8× bare"),
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const COLUMNS: [Kind; 4] = [Kind::Hubdeck, Kind::Kafka, Kind::Kfake, Kind::Bare];
        writeln!(out, "| Measure | {} | Target | |", COLUMNS.map(Kind::name).join(" | "))?;
        writeln!(out, "{}|", "|---".repeat(COLUMNS.len() + 3))?;
        for row in &self.rows {
            let verdict = row.is_met().map_or("", |is_met| if is_met { "met" } else { "**missed**" });
            let cells = COLUMNS.map(|kind| row.cell(kind)).join(" | ");
            writeln!(out, "| {} | {cells} | {} | {verdict} |", row.name, row.target)?;
        }
        Ok(())
    }
}
