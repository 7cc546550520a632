//! A group coordinator or a controller that moves, or is still loading.

use std::net::SocketAddr;

use kacrab_protocol::generated::ApiKey;

use super::{Proxy, Stage};

const COORDINATOR_LOAD_IN_PROGRESS: i16 = 14;
const COORDINATOR_NOT_AVAILABLE: i16 = 15;
const NOT_COORDINATOR: i16 = 16;
const NOT_CONTROLLER: i16 = 41;

fn with_billing() -> Stage {
    Stage::new(|outsider| {
        outsider.create("orders", 1, &[]);
        outsider.send("orders", &[(0, 0, "first"), (0, 0, "second"), (0, 0, "third")]);
        outsider.commit("billing", "orders", &[1]);
    })
}

/// Gives each error of a handover in turn, and then none.
pub fn errors() -> impl FnMut() -> i16 {
    let mut errors =
        [COORDINATOR_LOAD_IN_PROGRESS, NOT_COORDINATOR, COORDINATOR_NOT_AVAILABLE, NOT_CONTROLLER]
            .into_iter();
    move || errors.next().unwrap_or(0)
}

#[test]
fn every_request_about_groups_outlasts_the_errors_of_a_coordinator_that_is_moving() {
    let stage = &mut with_billing();
    let assert_lag = |stage: &Stage| assert_eq!(stage.json_of("group list")[0]["lag"], 2);
    let mut next = errors();
    rewrite!(stage.proxy, ListGroups, ListGroupsResponseData, |response| {
        response.error_code = next();
    });
    assert_lag(stage);
    let mut next = errors();
    rewrite!(stage.proxy, DescribeGroups, DescribeGroupsResponseData, |response| {
        response.groups[0].error_code = next();
    });
    assert_lag(stage);
    let mut next = errors();
    rewrite!(stage.proxy, OffsetFetch, OffsetFetchResponseData, |response| {
        response.groups[0].error_code = next();
    });
    assert_lag(stage);
    let mut next = errors();
    rewrite!(stage.proxy, FindCoordinator, FindCoordinatorResponseData, |response| {
        response.error_code = next();
    });
    assert_eq!(stage.json_of("group describe billing")["lag"], 2);

    let mut next = errors();
    rewrite!(stage.proxy, OffsetCommit, OffsetCommitResponseData, |response| {
        response.topics[0].partitions[0].error_code = next();
    });
    stage.window.click("Groups");
    stage.window.click("billing");
    stage.window.click("Reset offsets…");
    stage.window.click("Reset 1 offset");
    stage.window.see_no("Move to");
    assert_eq!(stage.proxy.requests(&[ApiKey::OffsetCommit as i16]).len(), 5);
    assert_eq!(stage.outsider.committed("billing", "orders", 1), [0]);

    let mut next = errors();
    rewrite!(stage.proxy, DeleteGroups, DeleteGroupsResponseData, |response| {
        response.results[0].error_code = next();
    });
    stage.window.command("Delete group");
    stage.window.fill("Type its name to confirm", "billing");
    stage.window.click("Delete group");
    stage.window.see("Deleted the group billing");
    assert_eq!(stage.proxy.requests(&[ApiKey::DeleteGroups as i16]).len(), 5);
}

#[test]
fn a_group_is_followed_to_its_new_coordinator() {
    let stage = with_billing();
    let successor = Proxy::to(stage.cluster.bootstrap(), &[]);
    let port = successor.address.parse::<SocketAddr>().unwrap().port();
    rewrite!(stage.proxy, DescribeGroups, DescribeGroupsResponseData, |response| {
        response.groups[0].error_code = NOT_COORDINATOR;
    });
    rewrite!(stage.proxy, FindCoordinator, FindCoordinatorResponseData, |response| {
        response.port = port.into();
    });
    assert_eq!(stage.json_of("group list")[0]["lag"], 2);
    let asked =
        [&stage.proxy, &successor].map(|broker| broker.requests(&[ApiKey::DescribeGroups as i16]).len());
    assert_eq!(asked, [1, 1]);
}

#[test]
fn a_coordinator_that_never_finishes_loading_is_given_up_on_and_named() {
    let stage = with_billing();
    rewrite!(stage.proxy, OffsetFetch, OffsetFetchResponseData, |response| {
        response.groups[0].error_code = COORDINATOR_LOAD_IN_PROGRESS;
    });
    let listed = stage.command("group list");
    assert!(listed.code == Some(1) && listed.stdout.contains("billing"), "{listed:?}");
    assert!(
        listed.stderr.contains("1 group could not be described. The group coordinator is still loading"),
        "{listed:?}"
    );
    let attempts = stage.proxy.requests(&[ApiKey::OffsetFetch as i16]).len();
    assert!((2..=30).contains(&attempts), "{attempts} attempts");
}

#[test]
fn every_request_about_configs_outlasts_a_controller_that_is_moving() {
    const WITHOUT_INCREMENTAL_CHANGES: &[i16] = &[ApiKey::IncrementalAlterConfigs as i16];
    for hidden in [&[], WITHOUT_INCREMENTAL_CHANGES] {
        let stage = Stage::without_requests(hidden, |outsider| outsider.create("orders", 1, &[]));
        let mut next = errors();
        rewrite!(stage.proxy, IncrementalAlterConfigs, IncrementalAlterConfigsResponseData, |response| {
            response.responses[0].error_code = next();
        });
        let mut next = errors();
        rewrite!(stage.proxy, AlterConfigs, AlterConfigsResponseData, |response| {
            response.responses[0].error_code = next();
        });
        let mut next = errors();
        rewrite!(stage.proxy, DescribeConfigs, DescribeConfigsResponseData, |response| {
            response.results[0].error_code = next();
        });
        stage.command("config set orders segment.ms=5000 --yes").succeeded();
        stage.outsider.see_overrides("orders", &[("segment.ms", "5000")]);
    }
}

#[test]
fn a_cluster_that_finds_no_controller_is_given_up_on() {
    let stage = with_billing();
    rewrite!(stage.proxy, IncrementalAlterConfigs, IncrementalAlterConfigsResponseData, |response| {
        response.responses[0].error_code = NOT_CONTROLLER;
    });
    let refused = stage.command("config set orders segment.ms=5000 --yes");
    assert!(refused.code == Some(1) && refused.stderr.contains("no active controller"), "{refused:?}");
}
