//! The registry's login and stores in imported files.

use secrecy::ExposeSecret;

use super::*;
use crate::client::connection::{ConnectionForm, Registry, RegistryLogin};

const START: &str = "bootstrap.servers=a:1\nschema.registry.url=https://reg.test\n";

fn read(lines: &str) -> Result<Imported, String> {
    import_text(&format!("{START}{lines}"), Some(Path::new("/conf")))?.choose(None)
}

fn login(lines: &str) -> (Registry, String) {
    let imported = read(lines).unwrap();
    assert_eq!(imported.dropped, [""; 0]);
    let secret = imported.secrets.get(&Secret::RegistryPassword).map_or("", ExposeSecret::expose_secret);
    (imported.connection.registry.clone().unwrap(), secret.to_owned())
}

#[test]
fn each_source_of_the_registrys_login_is_read() {
    let oauth = "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=https://id.test/t\nsasl.username=u\nsasl.password=p\n";
    let cases = [
        ("basic.auth.credentials.source=USER_INFO\nbasic.auth.user.info=u:p".to_owned(), RegistryLogin::Basic, "u"),
        ("sasl.username=u\nsasl.password=p\nbasic.auth.credentials.source=SASL_INHERIT".into(), RegistryLogin::Basic, "u"),
        ("schema.registry.url=https://u:%70@reg.test\nbasic.auth.user.info=x:y\nbasic.auth.credentials.source=URL".into(), RegistryLogin::Basic, "u"),
        ("bearer.auth.credentials.source=STATIC_TOKEN\nschema.registry.bearer.auth.token=p".into(), RegistryLogin::Token, ""),
        ("bearer.auth.credentials.source=OAUTHBEARER\nbearer.auth.issuer.endpoint.url=https://id.test/t\nbearer.auth.client.id=u\nbearer.auth.client.secret=p".into(), RegistryLogin::OAuth, "u"),
        (format!("{oauth}bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT"), RegistryLogin::OAuth, "u"),
    ];
    for (lines, kind, user) in cases {
        let (registry, secret) = login(&lines);
        assert_eq!(
            (registry.login, registry.username.as_str(), secret.as_str()),
            (kind, user, "p"),
            "{lines}"
        );
        assert_eq!(registry.token_url.is_empty(), kind != RegistryLogin::OAuth);
    }
    assert_eq!(
        login("sasl.username=u\nsasl.password=p").1,
        "",
        "the brokers' login is not sent unless asked"
    );
    let problem = read("bearer.auth.credentials.source=STATIC_TOKEN").unwrap_err();
    assert!(problem.starts_with("Line 3") && problem.contains("bearer.auth.token"), "{problem}");
}

#[test]
fn the_registrys_stores_are_its_own_and_their_passwords_stay_out_of_the_saved_connection() {
    let imported = read(
        "schema.registry.ssl.truststore.location=trust.jks\nschema.registry.ssl.truststore.password=hunter2\n\
         schema.registry.ssl.keystore.location=/me.p12\nschema.registry.ssl.keystore.type=PKCS12\n\
         schema.registry.ssl.keystore.password=hunter2\nbearer.auth.client.id=u\nbearer.auth.client.secret=hunter2\n\
         bearer.auth.issuer.endpoint.url=https://id.test/t?key=hunter2",
    )
    .unwrap();
    let mut form = ConnectionForm::blank();
    form.apply_import(&imported);
    let request = form.request(&[]).unwrap();
    let (connection, registry) = (&request.connection, request.connection.registry.as_ref().unwrap());
    assert!(
        !connection.protocol.uses_tls() && connection.ca_file.is_none() && !connection.tls.has_identity()
    );
    assert_eq!(registry.ca_file.as_deref(), Some(Path::new("/conf/trust.jks")));
    assert_eq!((request.secrets.len(), imported.dropped.len()), (4, 0));
    assert!(!serde_json::to_string(connection).unwrap().contains("hunter2"));
    assert_eq!(&ConnectionForm::editing(connection).request(&[]).unwrap().connection, connection);
}

#[test]
fn a_token_or_key_is_not_given_to_another_profiles_registry() {
    let shared = "bearer.auth.token=t\nschema.registry.ssl.keystore.location=/me.p12\n";
    let text = format!("{START}{shared}[two]\nschema.registry.url=https://two.test");
    let two = import_text(&text, None).unwrap().choose(Some("two")).unwrap();
    assert_eq!((two.connection.registry, two.secrets.len()), (Some(Registry::at("https://two.test")), 0));
}
