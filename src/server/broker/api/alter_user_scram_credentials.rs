//! AlterUserScramCredentials. As in Kafka, one request may change one credential of each user.

use std::ops::RangeInclusive;

use super::{Call, distinct, repeated};
use crate::common::wire::ErrorCode;
use crate::common::wire::messages::AlterUserScramCredentialsRequestData as Request;
use crate::common::wire::messages::alter_user_scram_credentials_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::{Credential, Mechanism, Permission};

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(call: &Call<'_>, request: Request) -> AlterUserScramCredentialsResponseData {
    let deletions = request.deletions.iter().map(|asked| (&asked.name, asked.mechanism, None));
    let changes = Vec::from_iter(
        deletions.chain(request.upsertions.iter().map(|asked| (&asked.name, asked.mechanism, Some(asked)))),
    );
    let twice = repeated(changes.iter().map(|(name, ..)| *name));
    let (admin, changes) = (call.admin(), distinct(changes, |(name, ..)| *name));
    let results = call.require_on_cluster(Permission::Alter).and_then(|()| {
        admin.change_access(|access| {
            Vec::from_iter(changes.iter().map(|&(name, number, new)| {
                if twice.contains(name) {
                    return Err(Refusal::new(
                        ErrorCode::DuplicateResource,
                        "A request can change only one credential of a user.",
                    ));
                }
                if name.is_empty() {
                    return Err(Refusal::new(ErrorCode::UnacceptableCredential, "A user needs a name."));
                }
                let mechanism = Mechanism::ALL.into_iter().find(|mechanism| *mechanism as i8 == number);
                let mechanism = mechanism.ok_or_else(|| {
                    Refusal::new(ErrorCode::UnsupportedSaslMechanism, "Unknown SCRAM mechanism")
                })?;
                let credential = new
                    .map(|new| Credential::new(mechanism, new.iterations, &new.salt, &new.salted_password));
                admin.set_credential(access, (name.as_str(), mechanism), credential.transpose()?)
            }))
        })
    });
    let results = results.unwrap_or_else(|refusal| vec![Err(refusal); changes.len()]);
    let results = changes.iter().zip(results).map(|((name, ..), result)| {
        let (error_code, error_message) = Refusal::fields(&result);
        AlterUserScramCredentialsResult {
            user: (*name).clone(),
            error_code,
            error_message,
            ..Default::default()
        }
    });
    AlterUserScramCredentialsResponseData { results: results.collect(), ..Default::default() }
}
