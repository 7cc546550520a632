//! Before a topic is deleted or emptied, the preview names its readers, or what could not be checked.

use kacrab_protocol::generated::metadata_response::MetadataResponsePartition;

use crate::rewrite;
use crate::support::proxied_window::ProxiedWindow;

const GROUP_AUTHORIZATION_FAILED: i16 = 30;

fn with_a_group_on_another_topic() -> ProxiedWindow {
    ProxiedWindow::new(|external| {
        external.create("orders", 1, &[]);
        external.create("refunds", 1, &[]);
        external.commit("billing", "refunds", &[0]);
    })
}

#[track_caller]
fn see_in_previews(setup: &mut ProxiedWindow, expected: &str) {
    let printed = setup.command("topic delete orders --dry-run").succeeded();
    assert!(printed.contains(expected), "{printed}");
    setup.window.command("orders");
    setup.window.command("Empty topic");
    setup.window.see(expected);
    setup.window.click("Cancel");
}

#[test]
fn only_a_login_that_sees_every_group_is_told_that_a_topic_has_no_readers() {
    let setup = &mut with_a_group_on_another_topic();
    see_in_previews(setup, "No group reads it.");
    rewrite!(setup.proxy, DescribeCluster, DescribeClusterResponseData, |response| {
        response.cluster_authorized_operations = 0;
    });
    see_in_previews(setup, "It is not known whether a group reads it. This login sees only the groups that");
    setup.window.click("Groups");
    setup.window.see("This login sees only the groups that it may describe");
}

#[test]
fn a_group_that_cannot_be_checked_is_named() {
    let setup = &mut with_a_group_on_another_topic();
    rewrite!(setup.proxy, DescribeGroups, DescribeGroupsResponseData, |response| {
        response.groups[0].error_code = GROUP_AUTHORIZATION_FAILED;
    });
    see_in_previews(setup, "Could not check 1 group: billing. You need the Describe permission on the group");
    rewrite!(setup.proxy, DescribeGroups, DescribeGroupsResponseData, |response| {
        response.groups[0].group_state = "PreparingRebalance".to_owned().into();
        response.groups[0].protocol_type = "consumer".to_owned().into();
    });
    see_in_previews(setup, "Could not check 1 group: billing. A rebalance is under way.");
    setup.window.click("Consumers");
    setup.window.see("The group billing is rebalancing");
    setup.window.see("No consumers found");
}

#[test]
fn groups_whose_offsets_have_no_leader_are_said_to_be_missing() {
    let setup = &mut with_a_group_on_another_topic();
    rewrite!(setup.proxy, Metadata, MetadataResponseData, |response| {
        let is_wanted = |name: &Option<kacrab_protocol::KafkaString>| {
            name.as_ref().unwrap().as_str() == "__consumer_offsets"
        };
        for topic in response.topics.iter_mut().filter(|topic| is_wanted(&topic.name)) {
            topic.error_code = 0;
            topic.partitions = vec![MetadataResponsePartition::default().with_leader_id(-1)];
        }
    });
    see_in_previews(setup, "There is no leader for 1 partition of __consumer_offsets");
    assert_eq!(setup.command("group list").code, Some(1));
}
