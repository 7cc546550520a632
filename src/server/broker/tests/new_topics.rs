//! Many topics in one request, which are answered before they have folders.

use super::*;

const COUNT: usize = 20;

/// Returns whether they were created, once the work after the answer has ended too.
fn create_many(broker: &TestBroker) -> bool {
    let topics = (0..COUNT).map(|number| new_topic(&format!("t{number}"), 2, &[("retention.ms", "7")]));
    let answers =
        broker.connect().call(7, &CreateTopicsRequestData::default().with_topics(topics.collect())).topics;
    drop(broker.broker.admin.lock());
    assert!(answers.iter().all(|answer| answer.error_code == answers[0].error_code));
    answers[0].error_code == 0
}

fn topic_count(broker: &TestBroker) -> usize {
    broker.broker.anonymous().space.topic_count()
}

#[test]
fn the_topics_that_were_answered_survive_power_loss_at_every_step() {
    let mut outcomes = std::collections::BTreeSet::new();
    for steps in 0.. {
        let broker = TestBroker::start(Plan::Open);
        broker.disk.set_steps_left(steps);
        let is_created = create_many(&broker);
        let is_listed = !broker.disk.find("new-topics").is_empty();
        broker.disk.set_steps_left(usize::MAX);
        broker.disk.lose_power(|_| 0);
        let broker = broker.kill_and_restart();
        let count = topic_count(&broker);
        assert!(count == COUNT || count == 0 && !is_created, "{count} topics after {steps} steps");
        assert_eq!((broker.disk.find("topic.json").len(), broker.disk.find("new-topics").len()), (count, 0));
        assert_eq!(broker.broker.files.notices(), [""; 0]);
        outcomes.insert((is_created, is_listed));
        if is_created && !is_listed {
            break;
        }
    }
    assert!(outcomes.contains(&(true, true)) && outcomes.contains(&(false, false)), "{outcomes:?}");
}

/// The disk has had room for the list alone.
fn listed_on_a_full_disk() -> TestBroker {
    let created = |room: usize| {
        let broker = TestBroker::start(Plan::Open);
        broker.disk.set_room(room);
        create_many(&broker).then_some(broker)
    };
    let broker = (0..).step_by(500).find_map(created).unwrap();
    assert_eq!(broker.disk.find("new-topics").len(), 1);
    broker
}

#[test]
fn listed_topics_serve_on_a_full_disk_and_the_list_undoes_no_later_change() {
    let broker = listed_on_a_full_disk();
    broker.disk.set_room(0);
    assert_eq!(broker.connect().delete("t9"), ErrorCode::None);
    let broker = broker.kill_and_restart().kill_and_restart();
    assert_eq!((topic_count(&broker), broker.disk.find("new-topics").len()), (COUNT - 1, 1));
    broker.disk.set_room(usize::MAX);
    let mut client = broker.connect();
    client.produce("t0", &samples::batch(NOW, &["kept"]));
    assert_eq!((client.delete("t1"), client.grow("t2", 3)), (ErrorCode::None, ErrorCode::None));

    let broker = broker.kill_and_restart();
    let (mut client, space) = (broker.connect(), broker.broker.anonymous().space);
    assert_eq!(
        (all_values(&mut client, "t0"), client.config("t3", "retention.ms").0),
        ("kept".into(), "7".into())
    );
    assert_eq!((topic_count(&broker), space.topic("t2").unwrap().partitions.len()), (COUNT - 2, 3));
}

#[test]
fn each_topic_of_a_request_is_answered_with_its_own_configs() {
    let topics = ["7", "8", "7"]
        .iter()
        .zip(["a", "b", "c"])
        .map(|(ms, name)| new_topic(name, 1, &[("retention.ms", ms)]));
    let broker = TestBroker::start(Plan::Open);
    let answers =
        broker.connect().call(7, &CreateTopicsRequestData::default().with_topics(topics.collect())).topics;
    let configs = answers.iter().flat_map(|answer| answer.configs.iter().flatten());
    let retentions = configs.filter(|config| config.name.as_str() == "retention.ms");
    assert_eq!(
        Vec::from_iter(retentions.map(|config| config.value.as_ref().unwrap().as_str())),
        ["7", "8", "7"]
    );
}
