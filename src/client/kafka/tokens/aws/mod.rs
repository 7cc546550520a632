//! MSK's IAM login. The token is a URL that is signed with the user's AWS keys.

mod keys;
pub mod profiles;
mod signature;

use jiff::Timestamp;

use super::{Token, failure};
use crate::client::connection::{Connection, aws_region_in, is_aws_region};
use crate::client::error::ClusterError;
use crate::client::programs::user_variable;
use profiles::Profile;

pub fn token(connection: &Connection, now_ms: i64) -> Result<Token, ClusterError> {
    /// Keys that are about to expire must not start the AWS CLI for every request.
    const LIFETIME_MS_MIN: i64 = 30_000;
    let login = &connection.oauth.aws;
    let profile = Profile::load(&login.profile)?;
    let regions = [
        Some(login.region.clone()),
        aws_region_in(&connection.bootstrap.join(",")),
        variable("AWS_REGION"),
        variable("AWS_DEFAULT_REGION"),
        profile.get("region").map(str::to_owned),
    ];
    let region = regions.into_iter().flatten().find(|region| is_aws_region(region)).ok_or_else(|| {
        failure("The AWS region is not in the brokers' names or in the profile. Enter it in the connection's form, import with --aws-region, or set AWS_REGION.")
    })?;
    let (keys, source) = keys::find(login, &profile, &region)?;
    let value = signature::sign(&keys, &region, Timestamp::now())
        .map_err(|_| failure("The AWS keys cannot be used for signing. Check them."))?;
    let keys_left_ms = keys.expires.map_or(i64::MAX, |expires| expires.as_millisecond() - now_ms);
    let lifetime_ms = keys_left_ms.clamp(LIFETIME_MS_MIN, signature::LIFETIME_SECONDS * 1000);
    Ok(Token::new(&value, now_ms, lifetime_ms, format!("Signed for {region} with the AWS keys of {source}")))
}

fn variable(name: &str) -> Option<String> {
    Some(user_variable(name)?.to_str()?.trim().to_owned()).filter(|value| !value.is_empty())
}
