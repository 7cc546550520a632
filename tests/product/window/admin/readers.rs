//! Before a topic is deleted or emptied, the preview names its readers, or what could not be checked.

use kacrab_protocol::generated::metadata_response::MetadataResponsePartition;

use super::Stage;

const GROUP_AUTHORIZATION_FAILED: i16 = 30;

fn with_a_group_on_another_topic() -> Stage {
    Stage::new(|outsider| {
        outsider.create("orders", 1, &[]);
        outsider.create("refunds", 1, &[]);
        outsider.commit("billing", "refunds", &[0]);
    })
}

#[track_caller]
fn see_in_previews(stage: &mut Stage, expected: &str) {
    let printed = stage.command("topic delete orders --dry-run").succeeded();
    assert!(printed.contains(expected), "{printed}");
    stage.window.command("orders");
    stage.window.command("Empty topic");
    stage.window.see(expected);
    stage.window.click("Cancel");
}

#[test]
fn no_group_reads_it_is_said_only_to_a_login_that_sees_every_group() {
    let stage = &mut with_a_group_on_another_topic();
    see_in_previews(stage, "No group reads it.");
    rewrite!(stage.proxy, DescribeCluster, DescribeClusterResponseData, |response| {
        response.cluster_authorized_operations = 0;
    });
    see_in_previews(stage, "It is not known whether a group reads it. This login sees only the groups that");
    stage.window.click("Groups");
    stage.window.see("This login sees only the groups that it may describe");
}

#[test]
fn a_group_that_cannot_be_checked_is_named() {
    let stage = &mut with_a_group_on_another_topic();
    rewrite!(stage.proxy, DescribeGroups, DescribeGroupsResponseData, |response| {
        response.groups[0].error_code = GROUP_AUTHORIZATION_FAILED;
    });
    see_in_previews(stage, "Could not check 1 group: billing. This needs the right Describe on the group");
    rewrite!(stage.proxy, DescribeGroups, DescribeGroupsResponseData, |response| {
        response.groups[0].group_state = "PreparingRebalance".to_owned().into();
        response.groups[0].protocol_type = "consumer".to_owned().into();
    });
    see_in_previews(stage, "Could not check 1 group: billing. A rebalance is under way.");
    stage.window.click("Consumers");
    stage.window.see("The group billing is rebalancing");
    stage.window.see("No consumers found");
}

#[test]
fn groups_whose_offsets_have_no_leader_are_said_to_be_missing() {
    let stage = &mut with_a_group_on_another_topic();
    rewrite!(stage.proxy, Metadata, MetadataResponseData, |response| {
        let is_wanted = |name: &Option<kacrab_protocol::KafkaString>| {
            name.as_ref().unwrap().as_str() == "__consumer_offsets"
        };
        for topic in response.topics.iter_mut().filter(|topic| is_wanted(&topic.name)) {
            topic.error_code = 0;
            topic.partitions = vec![MetadataResponsePartition::default().with_leader_id(-1)];
        }
    });
    see_in_previews(stage, "There is no leader for 1 partition of __consumer_offsets");
    assert_eq!(stage.command("group list").code, Some(1));
}
