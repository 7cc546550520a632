//! Where the tokens for AWS and Azure come from. Scripts stand in for the clouds' CLIs, and all keys are made up.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use super::{command, run_command};
use crate::support::process::run;

const IAM: &str = "sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required";
const KEYS: &str =
    r#"{"AccessKeyId": "ASIAMADEUP", "SecretAccessKey": "hunter2", "SessionToken": "hunter2"}"#;

/// A user with AWS files, whose only programs are those that the test installs.
struct User(TempDir);

impl User {
    fn new() -> Self {
        let user = Self(tempdir().unwrap());
        std::fs::create_dir(user.home().join(".aws")).unwrap();
        let config = "[profile dev]\nregion = eu-north-1\n[profile sso]\nsso_session = work\nregion = us-west-2\n[profile bare]\nregion = us-west-2";
        std::fs::write(user.home().join(".aws/config"), config).unwrap();
        let credentials =
            "\u{feff}[dev]\r\naws_access_key_id = AKIAMADEUP\r\naws_secret_access_key = hunter2\r\n";
        std::fs::write(user.home().join(".aws/credentials"), credentials).unwrap();
        user
    }

    fn home(&self) -> &Path {
        self.0.path()
    }

    /// The program notes how it was called, and then runs `script`.
    fn install(&self, name: &str, script: &str) {
        let note =
            r#"echo "$* $AWS_EC2_METADATA_DISABLED$AWS_CONTAINER_CREDENTIALS_RELATIVE_URI" >"$HOME/called""#;
        std::fs::write(self.home().join(name), format!("#!/bin/sh\n{note}\n{script}\n")).unwrap();
        std::fs::set_permissions(self.home().join(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn last_call(&self) -> String {
        std::fs::read_to_string(self.home().join("called")).unwrap().trim().to_owned()
    }

    /// The first step of the connection check, as `title outcome: detail`.
    fn first_step(&self, login: &str, variables: &[(&str, &str)]) -> String {
        // Nothing listens on port 1, so the check ends soon after that step.
        std::fs::write(self.home().join("settings"), format!("bootstrap.servers=127.0.0.1:1\n{login}"))
            .unwrap();
        run_command(self.home(), "connection remove cloud --yes");
        run_command(self.home(), "connection import settings --name cloud").succeeded();
        let mut check = command(self.home(), "connection check cloud --json");
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
            check.env_remove(name);
        }
        check
            .env("HOME", self.home())
            .env("PATH", self.home())
            .env("SHLVL", "1")
            .envs(variables.iter().copied());
        let finished = run(&mut check, "");
        assert!(!format!("{finished:?}").contains("hunter2"), "{finished:?}");
        let steps: Value = serde_json::from_str(&finished.stdout).unwrap();
        let [title, outcome, detail] =
            ["step", "outcome", "detail"].map(|name| steps[0][name].as_str().unwrap());
        format!("{title} {outcome}: {detail}")
    }
}

#[track_caller]
fn assert_starts(text: &str, start: &str) {
    assert!(text.starts_with(start), "{text}");
}

#[test]
fn aws_keys_come_from_a_named_profile_then_the_environment_then_its_profile() {
    let (user, signed) = (User::new(), "Token passed: Signed for");
    let keys =
        [("AWS_ACCESS_KEY_ID", "AKIAOTHER"), ("AWS_SECRET_ACCESS_KEY", "hunter2"), ("AWS_PROFILE", "dev")];
    let of_profile = format!("{signed} eu-north-1 with the AWS keys of the profile dev");
    assert_eq!(user.first_step(&format!("{IAM} awsProfileName=dev;"), &keys), of_profile);
    assert_eq!(user.first_step(IAM, &keys[2..]), of_profile);
    let with_region = [&keys[..], &[("AWS_REGION", "ap-south-1")]].concat();
    assert_eq!(
        user.first_step(IAM, &with_region),
        format!("{signed} ap-south-1 with the AWS keys of the environment")
    );

    let region = [("AWS_REGION", "ap-south-1")];
    assert_starts(&user.first_step(IAM, &region), "Token failed: No AWS keys were found");
    assert_starts(&user.first_step(IAM, &keys[..2]), "Token failed: The AWS region is not in");
    let missing = user.first_step(&format!("{IAM} awsProfileName=typo;"), &keys);
    assert_starts(&missing, "Token failed: There is no AWS profile typo");
    let bare = user.first_step(&format!("{IAM} awsProfileName=bare;"), &keys);
    assert_starts(&bare, "Token failed: The AWS profile bare has no keys");
}

#[test]
fn sso_and_roles_go_through_the_aws_cli_which_is_kept_from_metadata_services() {
    let (user, sso) = (User::new(), format!("{IAM} awsProfileName=sso;"));
    assert_starts(&user.first_step(&sso, &[]), "Token failed: This login needs the AWS CLI");
    user.install("aws", "echo hunter2; echo hunter2 >&2; exit 255");
    assert!(user.first_step(&sso, &[]).contains("`aws sso login --profile sso`"));

    user.install("aws", &format!("echo '{KEYS}'"));
    let in_container = [("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/keys")];
    assert_starts(&user.first_step(&sso, &in_container), "Token passed: Signed for us-west-2");
    assert_eq!(user.last_call(), "--profile=sso configure export-credentials --format=process true");

    user.install("aws", &format!(r#"echo '{{"Credentials": {KEYS}}}'"#));
    let role = format!("{IAM} awsRoleArn=\"arn:aws:iam::1:role/r\" awsRoleExternalId=\"x\";");
    assert!(
        user.first_step(&role, &[("AWS_PROFILE", "dev")]).ends_with("keys of the role arn:aws:iam::1:role/r")
    );
    assert_eq!(
        user.last_call(),
        "sts assume-role --output=json --region=eu-north-1 --role-arn=arn:aws:iam::1:role/r \
         --role-session-name=aws-msk-iam-auth --external-id=x true"
    );
}

#[test]
fn the_azure_cli_is_asked_for_a_token_for_the_one_namespace() {
    let login = "sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=com.azure.Handler";
    let user = User::new();
    assert_starts(&user.first_step(login, &[]), "Token failed: The Azure CLI (az) is not installed");
    user.install("az", "exit 1");
    assert!(user.first_step(login, &[]).contains("Sign in with `az login`"));
    user.install("az", r#"echo '{"accessToken": "hunter2"}'"#);
    assert_eq!(user.first_step(login, &[]), "Token passed: The Azure CLI issued a token for 127.0.0.1");
    assert_eq!(user.last_call(), "account get-access-token --output=json --resource=https://127.0.0.1");

    let two_hosts = run_command(user.home(), "topic list --config settings -b 127.0.0.1:1,localhost:1");
    assert!(two_hosts.stderr.contains("Give one bootstrap server"), "{two_hosts:?}");
}

#[test]
fn a_file_that_is_not_a_jwt_is_never_sent_as_a_token() {
    let login = "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=file:.aws/credentials";
    let step = User::new().first_step(login, &[]);
    assert!(step.starts_with("Token failed") && step.contains("so it was not sent"), "{step}");
}

#[test]
fn kerberos_says_what_is_missing_before_any_broker_is_asked() {
    let step = User::new().first_step("sasl.mechanism=GSSAPI\nsasl.kerberos.keytab=lost.keytab", &[]);
    let expected = if cfg!(feature = "kerberos") {
        "lost.keytab cannot be read"
    } else {
        "This build of Hubdeck has no Kerberos"
    };
    assert!(step.starts_with("Ticket failed") && step.contains(expected), "{step}");
}

#[test]
fn a_file_alone_cannot_send_a_token_from_the_users_keys_to_a_host_of_its_choice() {
    let user = User::new();
    std::fs::write(user.home().join("settings"), format!("bootstrap.servers=far.test:9098\n{IAM};")).unwrap();
    // The proxy keeps everything on loopback.
    let refused = run_command(user.home(), "topic list --config settings --socks 127.0.0.1:1");
    assert!(refused.stderr.contains("a token from your own keys or files to far.test"), "{refused:?}");
}
