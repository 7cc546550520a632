//! Records that a consumer gave up on, as Spring Kafka and Kafka Connect write them to another topic.

mod causes;
mod growth;
mod letter;
mod original;
mod resend;
mod stack_trace;

pub use causes::Causes;
pub use letter::{DeadLetter, short_header_name, without_dead_letter_headers};
pub use original::read_at;
pub use resend::{Letters, ResendDeadLetters, ResendPlan, ResumePoint};
pub use stack_trace::{Exception, StackTrace, short_class_name};
