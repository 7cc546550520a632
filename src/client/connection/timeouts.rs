//! How long a connection waits for its cluster.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::common::limits::{
    CONNECT_TIMEOUT, CONNECTION_TIMEOUT_MAX, CONNECTION_TIMEOUT_MIN, REQUEST_TIMEOUT, SEND_TIMEOUT,
};
use crate::common::units::{format_duration, parse_duration};

/// `None` stands for the default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeouts {
    pub connect_ms: Option<u32>,
    pub request_ms: Option<u32>,
}

fn within_limits(ms: u32) -> Duration {
    Duration::from_millis(ms.into()).clamp(CONNECTION_TIMEOUT_MIN, CONNECTION_TIMEOUT_MAX)
}

impl Timeouts {
    /// For reaching a broker and logging in.
    pub fn connect(self) -> Duration {
        self.connect_ms.map_or(CONNECT_TIMEOUT, within_limits)
    }

    /// For one answer from a broker, the registry or a token endpoint.
    pub fn request(self) -> Duration {
        self.request_ms.map_or(REQUEST_TIMEOUT, within_limits)
    }

    /// How long a broker may work on a request. It is short of the wait for the answer.
    pub fn work_ms(self) -> i32 {
        (self.request() * 3 / 4).as_millis() as i32
    }

    /// How long sending goes on without progress. It leaves room for several requests.
    pub fn send(self) -> Duration {
        SEND_TIMEOUT.max(self.request() * 3)
    }

    /// Milliseconds from a duration that the user typed.
    pub fn parse(text: &str) -> Result<u32, String> {
        let ms = u32::try_from(parse_duration(text)?).ok();
        ms.filter(|ms| within_limits(*ms).as_millis() == u128::from(*ms)).ok_or_else(|| {
            let [min, max] = [CONNECTION_TIMEOUT_MIN, CONNECTION_TIMEOUT_MAX]
                .map(|limit| format_duration(limit.as_millis() as i64));
            format!("Give a time from {min} to {max}, such as 30s")
        })
    }
}
