//! Moving partitions between brokers, and electing their leaders.

mod changes;
mod election;
mod file;
mod plan;
mod requests;
mod throttle;

pub use changes::{CancelMoves, SetThrottle, StartMoves};
pub use election::{ElectLeaders, shift_leaders};
pub use file::read_plan;
pub use plan::{Goal, parse_broker_ids};
pub use requests::Moving;
pub use throttle::{parse_rate, remove_spent_throttle, throttle_rate, usual_throttle};

fn listed(ids: &[i32]) -> String {
    Vec::from_iter(ids.iter().map(ToString::to_string)).join(", ")
}
