//! ACLs, quotas, users and logins.

use super::*;
use crate::common::acls::ANY;
use crate::server::broker::tests::quotas::quota_request;
use crate::server::broker::tests::users::user_request;

const ACL: &str = "allow User:alice Read Topic other";

pub(super) fn describe_acls(case: &mut Case) {
    case.broker.set_acls([acl(ACL)]);
    let request = DescribeAclsRequestData {
        resource_type_filter: ANY,
        pattern_type_filter: ANY,
        operation: ANY,
        permission_type: ANY,
        resource_name_filter: None,
        principal_filter: None,
        host_filter: None,
        ..Default::default()
    };
    let resource = case.send(&request).resources.remove(0);
    assert_eq!(
        (resource.resource_name.as_str(), resource.acls[0].principal.as_str()),
        ("other", "User:alice")
    );
}

pub(super) fn create_acls(case: &mut Case) {
    let creations = [ACL, "allow alice Read Topic other"].map(|text| acl(text).to_creation());
    let response = case.send(&CreateAclsRequestData::default().with_creations(creations.into()));
    assert_eq!(
        errors(&response.results, |result| result.error_code),
        [ErrorCode::None, ErrorCode::InvalidRequest]
    );
    assert_eq!(case.broker.set_acls([]), [acl(ACL)]);
}

pub(super) fn delete_acls(case: &mut Case) {
    let kept = acl("allow User:bob Read Topic other");
    case.broker.set_acls([acl(ACL), kept.clone()]);
    let filter = delete_acls_request::DeleteAclsFilter {
        resource_type_filter: ANY,
        pattern_type_filter: ANY,
        operation: ANY,
        permission_type: ANY,
        resource_name_filter: None,
        principal_filter: Some(text("User:alice")),
        host_filter: None,
        ..Default::default()
    };
    let response = case.send(&DeleteAclsRequestData::default().with_filters(vec![filter]));
    assert_eq!(response.filter_results[0].matching_acls[0].principal.as_str(), "User:alice");
    assert_eq!(case.broker.set_acls([]), [kept]);
}

pub(super) fn describe_client_quotas(case: &mut Case) {
    case.client.call(1, &quota_request(&[("user", Some("alice"))], "producer_byte_rate", 100.0));
    let entry = case.send(&DescribeClientQuotasRequestData::default()).entries.unwrap().remove(0);
    assert_eq!((entry.entity[0].entity_name.clone(), entry.values[0].value), (Some(text("alice")), 100.0));
}

pub(super) fn alter_client_quotas(case: &mut Case) {
    for (key, expected) in [("producer_byte_rate", ErrorCode::None), ("speed", ErrorCode::InvalidRequest)] {
        assert_eq!(
            case.send(&quota_request(&[("user", None)], key, 100.0)).entries[0].error_code,
            expected.code()
        );
    }
}

pub(super) fn describe_user_scram_credentials(case: &mut Case) {
    case.client.call(0, &user_request("alice", "secret"));
    let users = ["alice", "bob"]
        .map(|name| describe_user_scram_credentials_request::UserName::default().with_name(text(name)));
    let results =
        case.send(&DescribeUserScramCredentialsRequestData::default().with_users(Some(users.into()))).results;
    assert_eq!(errors(&results, |result| result.error_code), [ErrorCode::None, ErrorCode::ResourceNotFound]);
    assert_eq!(results[0].credential_infos[0].iterations, 4096);
}

pub(super) fn alter_user_scram_credentials(case: &mut Case) {
    for (name, expected) in [("alice", ErrorCode::None), ("", ErrorCode::UnacceptableCredential)] {
        assert_eq!(case.send(&user_request(name, "secret")).results[0].error_code, expected.code());
    }
}

/// This listener needs no login. `spaces.rs` tests a listener that does.
pub(super) fn sasl_handshake(case: &mut Case) {
    let response = case.send(&SaslHandshakeRequestData::default().with_mechanism(text("PLAIN")));
    assert_eq!(response.error_code, ErrorCode::IllegalSaslState.code());
}

pub(super) fn sasl_authenticate(case: &mut Case) {
    assert_eq!(
        case.send(&SaslAuthenticateRequestData::default()).error_code,
        ErrorCode::IllegalSaslState.code()
    );
}

pub(super) fn create_delegation_token(case: &mut Case) {
    let response = case.send(&CreateDelegationTokenRequestData::default());
    assert_eq!(response.error_code, ErrorCode::DelegationTokenRequestNotAllowed.code());
}

pub(super) fn renew_delegation_token(case: &mut Case) {
    let response = case.send(&RenewDelegationTokenRequestData::default());
    assert_eq!(response.error_code, ErrorCode::DelegationTokenRequestNotAllowed.code());
}

pub(super) fn expire_delegation_token(case: &mut Case) {
    let response = case.send(&ExpireDelegationTokenRequestData::default());
    assert_eq!(response.error_code, ErrorCode::DelegationTokenRequestNotAllowed.code());
}

pub(super) fn describe_delegation_token(case: &mut Case) {
    let response = case.send(&DescribeDelegationTokenRequestData::default());
    assert_eq!(response.error_code, ErrorCode::DelegationTokenRequestNotAllowed.code());
}
