use crate::cluster::ClusterError;

/// Data from a cluster. It keeps its last value, so that a refresh or a failure never blanks a screen.
pub struct Remote<T> {
    pub last: Option<T>,
    /// Why the latest attempt failed, which makes `last` stale.
    pub failure: Option<ClusterError>,
    pub is_loading: bool,
}

impl<T> Default for Remote<T> {
    fn default() -> Self {
        Self { last: None, failure: None, is_loading: true }
    }
}

impl<T> Remote<T> {
    pub(super) fn settle(&mut self, outcome: Result<T, ClusterError>) {
        self.is_loading = false;
        match outcome {
            Ok(value) => (self.last, self.failure) = (Some(value), None),
            Err(error) => self.failure = Some(error),
        }
    }
}
