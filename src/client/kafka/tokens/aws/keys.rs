//! Finding the user's AWS keys. Keys that are written down are read here, and all others come from the AWS
//! CLI, which knows SSO, roles and credential processes.

use std::process::Command;

use jiff::Timestamp;
use secrecy::SecretString;
use serde_json::Value;

use super::profiles::Profile;
use super::variable;
use crate::client::connection::AwsLogin;
use crate::client::error::ClusterError;
use crate::client::kafka::tokens::command::output_of;
use crate::client::kafka::tokens::failure;
use crate::client::programs::program;

/// With one of these, keys in the profile are not the ones that AWS's tools would use.
const NEEDS_CLI: [&str; 6] = [
    "role_arn",
    "sso_session",
    "sso_start_url",
    "credential_process",
    "web_identity_token_file",
    "login_session",
];

pub struct Keys {
    pub id: String,
    pub secret: SecretString,
    pub session_token: Option<SecretString>,
    pub expires: Option<Timestamp>,
}

impl Keys {
    fn read(names: [&str; 3], get: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let [id, secret, session_token] = names.map(get);
        Some(Self {
            id: id?,
            secret: secret?.into(),
            session_token: session_token.map(Into::into),
            expires: None,
        })
    }
}

/// Returns the keys, and where they are from.
pub fn find(login: &AwsLogin, profile: &Profile, region: &str) -> Result<(Keys, String), ClusterError> {
    let (name, is_named) = (&profile.name, !login.profile.is_empty());
    if !login.role_arn.is_empty() {
        return Ok((assume_role(login, region)?, format!("the role {}", login.role_arn)));
    }
    let in_environment =
        Keys::read(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"], variable);
    if let Some(keys) = in_environment.filter(|_| !is_named) {
        return Ok((keys, "the environment".to_owned()));
    }
    let has_web_identity = !is_named && variable("AWS_WEB_IDENTITY_TOKEN_FILE").is_some();
    if has_web_identity || NEEDS_CLI.iter().any(|setting| profile.get(setting).is_some()) {
        let mut command = aws(login);
        command.args(["configure", "export-credentials", "--format=process"]);
        let advice = if profile.get("sso_session").or(profile.get("sso_start_url")).is_some() {
            format!("Sign in with `aws sso login --profile {name}`")
        } else {
            format!("Run `aws sts get-caller-identity --profile {name}` to see why")
        };
        let keys = ask(&mut command, &format!("{advice}. The AWS CLI must be version 2.9 or later"))?;
        return Ok((keys, format!("the profile {name}, through the AWS CLI")));
    }
    let names = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
    match Keys::read(names, |name| profile.get(name).map(str::to_owned)) {
        Some(keys) => Ok((keys, format!("the profile {name}"))),
        None if profile.exists() => Err(failure(format!(
            "The AWS profile {name} has no keys. Run `aws configure --profile {name}`, or choose another profile."
        ))),
        None => Err(failure(
            "No AWS keys were found. Choose a profile, run `aws configure`, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
        )),
    }
}

fn assume_role(login: &AwsLogin, region: &str) -> Result<Keys, ClusterError> {
    // The default of AWS's Java library, which IAM policies may rely on.
    let session =
        if login.role_session_name.is_empty() { "aws-msk-iam-auth" } else { &login.role_session_name };
    let mut command = aws(login);
    command.args(["sts", "assume-role", "--output=json", &format!("--region={region}")]);
    command.args([format!("--role-arn={}", login.role_arn), format!("--role-session-name={session}")]);
    command.args((!login.external_id.is_empty()).then(|| format!("--external-id={}", login.external_id)));
    ask(&mut command, &format!("Check that you are signed in, and may assume the role {}", login.role_arn))
}

/// The AWS CLI, kept away from the metadata services of EC2 and ECS.
fn aws(login: &AwsLogin) -> Command {
    let mut command = program("aws");
    command.env("AWS_EC2_METADATA_DISABLED", "true").env("AWS_PAGER", "").env("AWS_CLI_AUTO_PROMPT", "off");
    command
        .env_remove("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
        .env_remove("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    command.args((!login.profile.is_empty()).then(|| format!("--profile={}", login.profile)));
    command
}

fn ask(command: &mut Command, advice: &str) -> Result<Keys, ClusterError> {
    let answer = output_of(command).map_err(|problem| {
        failure(if problem.is_missing {
            "This login needs the AWS CLI (aws), which is not installed, or is not on the PATH.".to_owned()
        } else {
            format!("The AWS CLI {problem}. {advice}.")
        })
    })?;
    let json: Value = serde_json::from_str(&answer).unwrap_or_default();
    let json = json.get("Credentials").unwrap_or(&json);
    let keys = Keys::read(["AccessKeyId", "SecretAccessKey", "SessionToken"], |name| {
        json[name].as_str().map(str::to_owned)
    });
    let expires = json["Expiration"].as_str().and_then(|time| time.parse().ok());
    keys.map(|keys| Keys { expires, ..keys })
        .ok_or_else(|| failure(format!("The AWS CLI printed no keys. {advice}.")))
}
