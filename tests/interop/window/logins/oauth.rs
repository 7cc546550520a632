//! OAuth settings as Java and librdkafka spell them. Those clients get the same files.

use std::process::Command;

use super::node::{NODE, User, assert_has, assert_java_connects};
use crate::support::process::run;
use crate::tools::provided;
use crate::window::issuer;

const MODULE: &str = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required";

fn java_user(url: &str, options: &str, more: &str) -> User {
    User::with(&format!(
        "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config={MODULE} {options};\nsasl.oauthbearer.token.endpoint.url={url}\n\
         sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler\n{more}"
    ))
}

fn librdkafka_user(settings: &str) -> User {
    let (brokers, ca) = (&NODE.sasl, NODE.file("ca.pem"));
    User::with_file(&format!(
        "bootstrap.servers={brokers}\nsecurity.protocol=sasl_ssl\nssl.ca.location={ca}\nsasl.mechanisms=OAUTHBEARER\n{}",
        settings.replace("oauth.", "sasl.oauthbearer.")
    ))
}

#[test]
fn javas_spellings_log_in() {
    let (url, pools) =
        (&NODE.token_url, "extension_logicalCluster='lkc-1' extension_identityPoolId='pool-a,pool-b'");
    let pooled = "clientId='pooled' clientSecret='made+up secret' scope='kafka'";
    let (key, token_file) = (NODE.file("client.key"), NODE.file("token.jwt"));
    std::fs::write(&token_file, issuer::token(&NODE.file("issuer.key"), "kafka")).unwrap();
    let (file_url, secure_url) = (format!("file://{token_file}"), &NODE.secure_token_url);
    let strict = "sasl.oauthbearer.client.credentials.client.id=strict\nsasl.oauthbearer.scope=kafka\n\
                  sasl.oauthbearer.client.credentials.client.secret=made+up secret";
    let own_ca = format!("ssl.truststore.type='PEM' ssl.truststore.location='{}'", NODE.file("endpoint.pem"));
    let assertion = format!(
        "sasl.oauthbearer.jwt.retriever.class=org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever\n\
         sasl.oauthbearer.assertion.private.key.file={key}\nsasl.oauthbearer.assertion.claim.iss=shop\n\
         sasl.oauthbearer.assertion.claim.sub=robot\nsasl.oauthbearer.assertion.claim.aud=issuer\nsasl.oauthbearer.scope=kafka"
    );
    let users = [
        java_user(url, &format!("{pooled} {pools}"), ""),
        java_user(secure_url, &own_ca, &format!("{strict}\nsasl.oauthbearer.header.urlencode=true")),
        java_user(url, "", &assertion),
        java_user(&file_url, "", ""),
        User::with(&format!(
            "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config={MODULE} unsecuredLoginStringClaim_sub=\"dev\";"
        )),
    ];
    for user in &users {
        assert_has(&user.do_everything(), "The token is accepted");
    }
    assert_java_connects(&users, &[url, secure_url, &file_url, &key]);

    assert_has(&java_user(url, pooled, "").refusal(), "rejected the token");
    assert_has(&java_user(url, "", strict).refusal(), "HTTP 401, invalid_client");
    assert_has(&java_user(secure_url, pooled, "").refusal(), "The token endpoint https://");
    assert_has(
        &java_user(url, "", &assertion.replace("=issuer", "=other")).refusal(),
        "refused the assertion",
    );
}

#[test]
fn librdkafkas_spellings_log_in() {
    let oidc = |url: &str| format!("oauth.method=oidc\noauth.token.endpoint.url={url}\noauth.scope=kafka");
    let template = NODE.file("template.json");
    std::fs::write(&template, r#"{"header": {"alg": "ES256", "typ": "JWT"}, "payload": {"iss": "shop", "sub": "robot", "aud": "issuer"}}"#).unwrap();
    let grant =
        format!("{}\noauth.grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer", oidc(&NODE.token_url));
    let users = [
        librdkafka_user(&format!(
            "{}\nhttps.ca.location={}\noauth.client.id=pooled\noauth.client.secret=made+up secret\n\
             oauth.extensions=logicalCluster=lkc-1,identityPoolId=pool-a\\,pool-b",
            oidc(&NODE.secure_token_url),
            NODE.file("endpoint.pem")
        )),
        librdkafka_user(&format!("{grant}\noauth.assertion.file={}", NODE.file("assertion.jwt"))),
        librdkafka_user("enable.oauth.unsecure.jwt=true\noauth.config=principal=dev scope=a,b"),
    ];
    for user in &users {
        assert_has(&user.do_everything(), "The token is accepted");
    }
    let script = "import sys\nfrom confluent_kafka import Producer\nfor path in sys.argv[1:]:\n \
                  producer = Producer(dict(line.strip().split('=', 1) for line in open(path)))\n \
                  producer.poll(1)\n producer.list_topics(timeout=30)";
    let files = users.iter().map(|user| user.file("client.properties"));
    run(Command::new(provided("HUBDECK_TEST_PYTHON")).args(["-c", script]).args(files), "").succeeded();

    let ec_key = NODE.text_of("broker.key").replace('\n', "\\n");
    librdkafka_user(&format!(
        "{grant}\noauth.assertion.private.key.pem={ec_key}\noauth.assertion.jwt.template.file={template}"
    ))
    .do_everything();
}

#[test]
fn an_assertion_can_replace_the_client_secret() {
    let settings = format!(
        "sasl.oauthbearer.client.credentials.client.id=robot\nsasl.oauthbearer.scope=kafka\n\
         sasl.oauthbearer.assertion.private.key.file={}\nsasl.oauthbearer.assertion.claim.aud=issuer",
        NODE.file("client.key")
    );
    assert_has(&java_user(&NODE.token_url, "", &settings).do_everything(), "A token was issued");
}
