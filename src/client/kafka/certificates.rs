//! Finding the certificates of a connection that are about to expire.

use jiff::Timestamp;
use openssl::asn1::{Asn1Time, Asn1TimeRef};
use openssl::x509::{X509, X509Ref};

use super::Cluster;
use super::session::Session;
use crate::client::connection::Address;
use crate::common::limits::CERTIFICATE_WARNING_TIME;
use crate::common::units::format_age;

const DAY_SECONDS: i64 = 24 * 60 * 60;

fn timestamp(time: &Asn1TimeRef) -> Option<Timestamp> {
    let since_1970 = Asn1Time::from_unix(0).ok()?.diff(time).ok()?;
    Timestamp::from_second(i64::from(since_1970.days) * DAY_SECONDS + i64::from(since_1970.secs)).ok()
}

/// Completes a sentence about a certificate that is about to expire. A short-lived certificate is renewed
/// often, so it counts only in the last quarter of its life.
fn expiry(certificate: &X509Ref, now: Timestamp) -> Option<String> {
    let (start, end) = (timestamp(certificate.not_before())?, timestamp(certificate.not_after())?);
    let left_ms = end.as_millisecond() - now.as_millisecond();
    let quarter_ms = (end.as_millisecond() - start.as_millisecond()) / 4;
    let date = end.strftime("%Y-%m-%d %H:%M UTC");
    if left_ms < 0 {
        return Some(format!("expired on {date}"));
    }
    (left_ms < quarter_ms.min(CERTIFICATE_WARNING_TIME.as_millis() as i64))
        .then(|| format!("expires in {}, on {date}", format_age(left_ms)))
}

impl Session {
    /// `chain` starts with the broker's own certificate.
    pub(super) fn note_certificates(&self, broker: &Address, chain: Vec<X509>) {
        self.known_cluster.lock().certificates.insert(broker.to_string(), chain);
    }
}

impl Cluster {
    /// A warning for each certificate that is about to expire: the client's own, and those of the brokers
    /// that have been reached.
    pub(in crate::client) fn certificate_warnings(&self) -> Vec<String> {
        let brokers = self.session.known_cluster.lock().certificates.clone();
        let mut chains = Vec::from_iter(brokers.into_iter().map(|(broker, chain)| {
            (format!("certificate of {broker}"), "Ask the cluster's admin to renew it", chain)
        }));
        let own = [
            ("client certificate", &self.session),
            ("registry's client certificate", self.session.for_registry()),
        ];
        for (name, session) in own {
            let Ok(security) = session.security.get() else { continue };
            chains.extend(security.identity.as_ref().map(|identity| {
                let chain = [&identity.certificate].into_iter().chain(&identity.issuers).cloned().collect();
                (name.to_owned(), "Ask its issuer for a new one", chain)
            }));
        }
        let (mut seen, mut warnings) = (Vec::new(), Vec::new());
        for (name, advice, chain) in chains {
            for (depth, certificate) in chain.into_iter().enumerate() {
                let Some(expiry) = expiry(&certificate, Timestamp::now()) else { continue };
                if !seen.contains(&certificate) {
                    warnings.push(match depth {
                        0 => format!("The {name} {expiry}. {advice}"),
                        _ => format!("The {name} relies on a CA certificate that {expiry}. {advice}"),
                    });
                    seen.push(certificate);
                }
            }
        }
        warnings
    }
}
