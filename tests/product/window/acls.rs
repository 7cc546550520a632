//! ACLs, with answers that the proxy makes up.

use kacrab_protocol::generated::ApiKey;
use kacrab_protocol::generated::delete_acls_response::DeleteAclsMatchingAcl;
use kacrab_protocol::generated::describe_acls_response::{AclDescription, DescribeAclsResource};

use crate::rewrite;
use crate::support::proxied_window::ProxiedWindow;
use crate::support::proxy::handover_errors;

const LITERAL: i8 = 3;
const PREFIXED: i8 = 4;

/// Allows the user to read these topics.
fn rule(user: &str, topic: &str, pattern_type: i8) -> DescribeAclsResource {
    const TOPIC: i8 = 2;
    const READ: i8 = 3;
    const ALLOW: i8 = 3;
    let acl = AclDescription {
        principal: format!("User:{user}").into(),
        host: "*".to_owned().into(),
        operation: READ,
        permission_type: ALLOW,
        ..Default::default()
    };
    DescribeAclsResource {
        resource_type: TOPIC,
        resource_name: topic.to_owned().into(),
        pattern_type,
        acls: vec![acl],
        ..Default::default()
    }
}

fn with_three_rules(mut next_error: impl FnMut() -> i16 + Send + 'static) -> ProxiedWindow {
    let setup = ProxiedWindow::new(|external| external.create("team-a.events", 1, &[]));
    rewrite!(setup.proxy, DescribeAcls, DescribeAclsResponseData, |response| {
        response.error_code = next_error();
        response.resources = vec![
            rule("anna", "team-a.", PREFIXED),
            rule("bert", "team-b.", PREFIXED),
            rule("ops", "*", LITERAL),
        ];
    });
    setup
}

#[test]
fn filtering_by_a_topic_finds_the_rules_on_its_prefix_and_on_every_topic() {
    let setup = &mut with_three_rules(|| 0);
    let listed = setup.json_of("acl list --topic team-a.events");
    assert_eq!(Vec::from_iter(listed.as_array().unwrap().iter().map(|acl| &acl["name"])), ["team-a.", "*"]);
    let window = &mut setup.window;
    window.click("Access");
    window.fill("Filter ACLs", "team-a.events");
    window.see_row(&["2 of 3", "ACLs"]);
    window.see_row(&["User:anna", "Allow", "Read", "Topic", "team-a.", "prefix"]);
    window.see_row(&["User:ops", "Allow", "Read", "Topic", "*"]);
}

#[test]
fn acl_requests_are_retried_while_the_controller_moves() {
    let setup = &mut with_three_rules(handover_errors());
    assert_eq!(setup.json_of("acl list").as_array().unwrap().len(), 3);
    let mut next = handover_errors();
    rewrite!(setup.proxy, CreateAcls, CreateAclsResponseData, |response| {
        response.results[0].error_code = next();
    });
    let mut next = handover_errors();
    rewrite!(setup.proxy, DeleteAcls, DeleteAclsResponseData, |response| {
        response.filter_results[0].error_code = next();
        response.filter_results[0].matching_acls = vec![DeleteAclsMatchingAcl::default()];
    });
    let window = &mut setup.window;
    window.click("Access");
    window.click("Add ACL…");
    window.fill("Principal", "carl");
    window.fill("Name", "orders");
    window.click("Read");
    window.see("This adds 1 ACL");
    window.click("Add 1 ACL");
    window.see("Added 1 ACL");
    window.click("Remove: allow User:ops Read on every topic");
    window.see("This removes 1 ACL");
    window.click("Remove");
    window.see("Removed 1 ACL");
    let sent = [ApiKey::CreateAcls, ApiKey::DeleteAcls].map(|key| setup.proxy.requests(&[key as i16]).len());
    assert_eq!(sent, [5, 5]);
}
