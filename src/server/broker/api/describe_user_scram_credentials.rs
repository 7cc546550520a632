//! DescribeUserScramCredentials.

use std::ops::RangeInclusive;

use super::{Call, distinct, repeated};
use crate::common::wire::messages::DescribeUserScramCredentialsRequestData as Request;
use crate::common::wire::messages::describe_user_scram_credentials_response::*;
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(call: &Call<'_>, request: Request) -> DescribeUserScramCredentialsResponseData {
    let (allowed, users) = (call.require_on_cluster(Permission::Describe), &call.access.users);
    let mut names = Vec::from_iter(request.users.iter().flatten().map(|user| user.name.as_str()));
    let twice = repeated(names.clone());
    if names.is_empty() && allowed.is_ok() {
        names.extend(users.keys().map(String::as_str));
    }
    let results = distinct(names, |name| *name).into_iter().map(|name| {
        let found = allowed.clone().and_then(|()| match users.get(name) {
            _ if twice.contains(name) => {
                Err(Refusal::new(ErrorCode::DuplicateResource, format!("The request names {name} twice.")))
            }
            None => Err(Refusal::new(
                ErrorCode::ResourceNotFound,
                format!("The user {name} has no SCRAM credential."),
            )),
            Some(credentials) => Ok(credentials),
        });
        let (error_code, error_message) = Refusal::fields(&found);
        let infos = found.into_iter().flatten().map(|(mechanism, credential)| {
            CredentialInfo::default().with_mechanism(*mechanism as i8).with_iterations(credential.iterations)
        });
        DescribeUserScramCredentialsResult {
            user: text(name),
            error_code,
            error_message,
            credential_infos: infos.collect(),
            ..Default::default()
        }
    });
    let (error_code, error_message) = Refusal::fields(&allowed);
    DescribeUserScramCredentialsResponseData {
        error_code,
        error_message,
        results: results.collect(),
        ..Default::default()
    }
}
