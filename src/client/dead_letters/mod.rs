//! Records that a consumer gave up on, as Spring Kafka and Kafka Connect write them to another topic.

mod causes;
mod letter;
mod original;
mod resend;
mod stack_trace;

pub use causes::Causes;
pub use letter::DeadLetter;
pub use original::read_at;
pub use resend::{Letters, ResendDeadLetters, ResendPlan, ResumePoint};
