//! AWS MSK IAM and Azure Event Hubs, on a broker that asks for the same logins. All keys are made up.

use tempfile::tempdir;

use super::node::{NODE, User, assert_has};
use super::{check, create_send_read_and_delete};
use crate::support::window::assert_in_no_file;
use crate::tools::provided;
use crate::window::{issuer, open};

const IAM: &str =
    "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required";
const SECRET_KEY: &str = "made/up+secret";
const CONNECTION_STRING: &str =
    "Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKeyName=app;SharedAccessKey=made+up/key=";

#[test]
fn the_token_for_keys_in_the_environment_is_the_one_that_awss_signer_makes() {
    let user = |secret: &str, region: &str| {
        let user = User::with(&format!("{IAM};")).env("AWS_ACCESS_KEY_ID", "AKIAMADEUP");
        user.env("AWS_SECRET_ACCESS_KEY", secret).env("AWS_REGION", region)
    };
    assert_has(&user(SECRET_KEY, "eu-west-1").do_everything(), "AWS keys of the environment");
    assert_has(&user("another", "eu-west-1").refusal(), "kafka-cluster:Connect");
    assert_has(&user(SECRET_KEY, "us-east-1").refusal(), "Check the region");
}

#[test]
fn temporary_keys_from_the_aws_cli_log_in() {
    let user = User::with(&format!("{IAM} awsProfileName=\"sso\";"));
    user.write("config", "[profile sso]\nsso_session = work\nregion = eu-west-1");
    let expiry = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    let keys = serde_json::json!({"Version": 1, "AccessKeyId": "ASIAMADEUP", "SecretAccessKey": SECRET_KEY,
        "SessionToken": "made/up+session~token==", "Expiration": expiry.to_string()});
    user.install("aws", &format!("echo '{keys}'"));
    assert_has(
        &user.env("AWS_CONFIG_FILE", "config").do_everything(),
        "the profile sso, through the AWS CLI",
    );
}

#[test]
fn the_window_logs_in_with_an_aws_profile() {
    // `run` gives the tests a home folder of their own.
    provided("HUBDECK_TEST_LOGIN_PYTHON");
    let (folder, home) = (format!("{}/.aws", provided("HOME")), tempdir().unwrap());
    std::fs::create_dir(&folder).unwrap();
    let credentials = format!("[shop]\naws_access_key_id = AKIAMADEUP\naws_secret_access_key = {SECRET_KEY}");
    std::fs::write(format!("{folder}/credentials"), credentials).unwrap();
    let mut window = open(home.path());
    NODE.start_adding(&mut window, "msk", "AWS MSK IAM");
    window.fill("AWS profile", "shop");
    window.fill("Region", "eu-west-1");
    check(&mut window, "Connected to 1 broker", "Signed for eu-west-1 with the AWS keys of the profile shop");
    window.click("Save");
    window.see("Saved msk");
    create_send_read_and_delete(&mut window, "by-iam");
    assert_in_no_file(home.path(), SECRET_KEY);
}

#[test]
fn a_connection_string_logs_in_from_a_file_and_from_the_window() {
    let jaas = |string: &str| {
        format!(
            "sasl.mechanism=PLAIN\nsasl.jaas.config=x.PlainLoginModule required username=\"$ConnectionString\" password=\"{string}\";"
        )
    };
    assert_has(&User::with(&jaas(CONNECTION_STRING)).do_everything(), "The connection string is accepted");
    let old_key = CONNECTION_STRING.replace("made", "old");
    assert_has(&User::with(&jaas(&old_key)).refusal(), "rejected the connection string");

    let home = tempdir().unwrap();
    let mut window = open(home.path());
    NODE.start_adding(&mut window, "hubs", "Event Hubs: connection string");
    window.fill("Connection string", CONNECTION_STRING);
    window.click("Save");
    window.see("Saved hubs");
    create_send_read_and_delete(&mut window, "by-connection-string");
    assert_in_no_file(home.path(), "made+up");
}

#[test]
fn a_token_from_the_azure_cli_logs_in() {
    let user = User::with(
        "sasl.mechanism=OAUTHBEARER\n\
         sasl.login.callback.handler.class=com.azure.spring.cloud.service.implementation.kafka.KafkaOAuth2AuthenticateCallbackHandler",
    );
    let issue = |audience: &str| {
        let token = issuer::token(&NODE.file("issuer.key"), audience);
        user.install("az", &format!(r#"echo '{{"accessToken": "{token}", "tokenType": "Bearer"}}'"#));
    };
    issue("https://elsewhere.test");
    assert_has(&user.refusal(), "Azure Event Hubs Data role");
    issue("https://127.0.0.1");
    assert_has(&user.do_everything(), "The Azure CLI issued a token");
}
