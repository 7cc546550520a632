use crate::client::error::ClusterError;

/// Data from a cluster. It keeps its last value, so that a refresh or a failure never blanks a screen.
#[derive(Clone)]
pub struct Remote<T> {
    pub last: Option<T>,
    /// Why the latest attempt failed, which makes `last` stale.
    pub failure: Option<ClusterError>,
    /// When the failures began, in milliseconds since 1970. `last` was fetched before that.
    pub failed_at_ms: i64,
    pub is_loading: bool,
}

impl<T> Default for Remote<T> {
    fn default() -> Self {
        Self { last: None, failure: None, failed_at_ms: 0, is_loading: true }
    }
}

impl<T> Remote<T> {
    pub fn set_outcome(&mut self, outcome: Result<T, ClusterError>) {
        self.is_loading = false;
        if self.failure.is_none() {
            self.failed_at_ms = jiff::Timestamp::now().as_millisecond();
        }
        match outcome {
            Ok(value) => (self.last, self.failure) = (Some(value), None),
            Err(error) => self.failure = Some(error),
        }
    }
}
