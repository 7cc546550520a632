//! A group coordinator or a controller that moves, or is still loading.

use std::net::SocketAddr;

use kacrab_protocol::generated::ApiKey;

use crate::rewrite;
use crate::support::proxied_window::ProxiedWindow;
use crate::support::proxy::{Proxy, handover_errors};

const COORDINATOR_LOAD_IN_PROGRESS: i16 = 14;
const NOT_COORDINATOR: i16 = 16;
const NOT_CONTROLLER: i16 = 41;

fn with_billing() -> ProxiedWindow {
    ProxiedWindow::new(|external| {
        external.create("orders", 1, &[]);
        external.send("orders", &[(0, 0, "first"), (0, 0, "second"), (0, 0, "third")]);
        external.commit("billing", "orders", &[1]);
    })
}

#[test]
fn group_requests_are_retried_while_the_coordinator_moves() {
    let setup = &mut with_billing();
    let assert_lag = |setup: &ProxiedWindow| assert_eq!(setup.json_of("group list")[0]["lag"], 2);
    let mut next = handover_errors();
    rewrite!(setup.proxy, ListGroups, ListGroupsResponseData, |response| {
        response.error_code = next();
    });
    assert_lag(setup);
    let mut next = handover_errors();
    rewrite!(setup.proxy, DescribeGroups, DescribeGroupsResponseData, |response| {
        response.groups[0].error_code = next();
    });
    assert_lag(setup);
    let mut next = handover_errors();
    rewrite!(setup.proxy, OffsetFetch, OffsetFetchResponseData, |response| {
        response.groups[0].error_code = next();
    });
    assert_lag(setup);
    let mut next = handover_errors();
    rewrite!(setup.proxy, FindCoordinator, FindCoordinatorResponseData, |response| {
        response.error_code = next();
    });
    assert_eq!(setup.json_of("group describe billing")["lag"], 2);

    let mut next = handover_errors();
    rewrite!(setup.proxy, OffsetCommit, OffsetCommitResponseData, |response| {
        response.topics[0].partitions[0].error_code = next();
    });
    setup.window.click("Groups");
    setup.window.click("billing");
    setup.window.click("Reset offsets…");
    setup.window.click("Reset 1 offset");
    setup.window.see_no("Move to");
    assert_eq!(setup.proxy.requests(&[ApiKey::OffsetCommit as i16]).len(), 5);
    assert_eq!(setup.external.committed("billing", "orders", 1), [0]);

    let mut next = handover_errors();
    rewrite!(setup.proxy, DeleteGroups, DeleteGroupsResponseData, |response| {
        response.results[0].error_code = next();
    });
    setup.window.command("Delete group");
    setup.window.fill("Type the name to confirm", "billing");
    setup.window.click("Delete group");
    setup.window.see("Deleted the group billing");
    assert_eq!(setup.proxy.requests(&[ApiKey::DeleteGroups as i16]).len(), 5);
}

#[test]
fn a_group_is_followed_to_its_new_coordinator() {
    let setup = with_billing();
    let successor = Proxy::to(setup.cluster.bootstrap(), &[]);
    let port = successor.address.parse::<SocketAddr>().unwrap().port();
    rewrite!(setup.proxy, DescribeGroups, DescribeGroupsResponseData, |response| {
        response.groups[0].error_code = NOT_COORDINATOR;
    });
    rewrite!(setup.proxy, FindCoordinator, FindCoordinatorResponseData, |response| {
        response.port = port.into();
    });
    assert_eq!(setup.json_of("group list")[0]["lag"], 2);
    let asked =
        [&setup.proxy, &successor].map(|broker| broker.requests(&[ApiKey::DescribeGroups as i16]).len());
    assert_eq!(asked, [1, 1]);
}

#[test]
fn retries_end_with_an_error_if_the_coordinator_never_finishes_loading() {
    let setup = with_billing();
    rewrite!(setup.proxy, OffsetFetch, OffsetFetchResponseData, |response| {
        response.groups[0].error_code = COORDINATOR_LOAD_IN_PROGRESS;
    });
    let listed = setup.command("group list");
    assert!(listed.code == Some(1) && listed.stdout.contains("billing"), "{listed:?}");
    assert!(
        listed.stderr.contains("1 group could not be described. The group coordinator is still loading"),
        "{listed:?}"
    );
    let attempts = setup.proxy.requests(&[ApiKey::OffsetFetch as i16]).len();
    assert!((2..=30).contains(&attempts), "{attempts} attempts");
}

#[test]
fn config_requests_are_retried_while_the_controller_moves() {
    const WITHOUT_INCREMENTAL_CHANGES: &[i16] = &[ApiKey::IncrementalAlterConfigs as i16];
    for hidden in [&[], WITHOUT_INCREMENTAL_CHANGES] {
        let setup = ProxiedWindow::without_requests(hidden, |external| external.create("orders", 1, &[]));
        let mut next = handover_errors();
        rewrite!(setup.proxy, IncrementalAlterConfigs, IncrementalAlterConfigsResponseData, |response| {
            response.responses[0].error_code = next();
        });
        let mut next = handover_errors();
        rewrite!(setup.proxy, AlterConfigs, AlterConfigsResponseData, |response| {
            response.responses[0].error_code = next();
        });
        let mut next = handover_errors();
        rewrite!(setup.proxy, DescribeConfigs, DescribeConfigsResponseData, |response| {
            response.results[0].error_code = next();
        });
        setup.command("config set orders segment.ms=5000 --yes").succeeded();
        setup.external.see_overrides("orders", &[("segment.ms", "5000")]);
    }
}

#[test]
fn retries_end_with_an_error_if_there_is_no_controller() {
    let setup = with_billing();
    rewrite!(setup.proxy, IncrementalAlterConfigs, IncrementalAlterConfigsResponseData, |response| {
        response.responses[0].error_code = NOT_CONTROLLER;
    });
    let refused = setup.command("config set orders segment.ms=5000 --yes");
    assert!(refused.code == Some(1) && refused.stderr.contains("no active controller"), "{refused:?}");
}
