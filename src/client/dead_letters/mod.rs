//! Records that a consumer gave up on, as Spring Kafka and Kafka Connect write them to another topic.

mod causes;
mod growth;
mod letter;
mod original;
mod resend;

pub use causes::Causes;
pub use letter::{DeadLetter, short_header_name, without_dead_letter_headers};
pub use original::read_at;
pub use resend::{Letters, ResendDeadLetters, ResendPlan, ResumePoint};
