//! Spring Boot with Spring Kafka.

use super::assert_topic;
use crate::restarts::{Program, RestartableSandbox};
use crate::tools::{java_on, provided};

#[test]
fn a_spring_application_gets_its_tuned_topics_and_resumes_after_a_restart() {
    let sandbox = RestartableSandbox::start("");
    let classpath = provided("HUBDECK_TEST_CLASSPATH");
    let (own_classes, _) = classpath.split_once(':').unwrap();
    for order in ["first", "second"] {
        let mut command = java_on(&format!("{own_classes}:{}/*", provided("HUBDECK_TEST_SPRING")), "Shop");
        let mut shop =
            Program::start(command.arg(format!("--spring.kafka.bootstrap-servers={}", sandbox.bootstrap)));
        shop.say(order);
        shop.wait_for_lines(&format!("received {order}"), 1);
        let notable =
            shop.lines.iter().filter(|line| line.starts_with("received") || line.contains(" ERROR "));
        assert_eq!(Vec::from_iter(notable), [&format!("received {order}")]);
        shop.stop();
    }
    assert_topic(&sandbox.bootstrap, "orders", 6, &["retention.ms=600000"]);
    assert_topic(&sandbox.bootstrap, "prices", 3, &["cleanup.policy=compact", "min.insync.replicas=2"]);
}
