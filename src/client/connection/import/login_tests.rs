//! The logins without a password, as their users' files spell them.

use super::tests::summary;
use super::*;
use crate::client::connection::{ConnectionForm, Login, TokenSource};

const SASL: &str = "bootstrap.servers=a.test:9093\nsecurity.protocol=SASL_SSL\n";
const EVENT_HUBS: &str =
    "Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKeyName=app;SharedAccessKey=a+b/c=";

/// Also checks that the form saves the connection as it was imported.
#[track_caller]
fn read(text: &str) -> Imported {
    let imported = import_text(text, Some(Path::new("/conf"))).unwrap().choose(None).unwrap();
    let mut form = ConnectionForm::blank();
    form.apply_import(&imported);
    let saved = form.request(&[]).unwrap_or_else(|problem| panic!("{text}: {problem}"));
    let (own, new) = (&imported.connection, &saved.connection);
    assert_eq!(
        (&own.username, own.token_source(), &own.oauth.aws),
        (&new.username, new.token_source(), &new.oauth.aws)
    );
    assert!(saved.secrets.keys().eq(imported.secrets.keys()), "{text}");
    imported
}

fn in_conf(name: &str) -> String {
    Path::new("/conf").join(name).display().to_string()
}

#[test]
fn a_keytab_is_imported_from_java_librdkafka_and_spring() {
    let texts = [
        "sasl.mechanism=GSSAPI\nsasl.kerberos.service.name=broker\nsasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required \\\n \
         useKeyTab=true storeKey=true keyTab=\"app.keytab\" principal=\"app@SHOP.TEST\";",
        "sasl.kerberos.service.name=broker\nsasl.kerberos.keytab=app.keytab\nsasl.kerberos.principal=app@SHOP.TEST",
        "spring.kafka.jaas.enabled=true\nspring.kafka.jaas.options.useKeyTab=true\nspring.kafka.jaas.options.storeKey=true\n\
         spring.kafka.jaas.options.keyTab=app.keytab\nspring.kafka.jaas.options.principal=app@SHOP.TEST\n\
         spring.kafka.jaas.options.serviceName=broker",
    ];
    for text in texts {
        let imported = read(&format!("{SASL}{text}"));
        assert_eq!(summary(&imported), "a.test:9093 SASL_SSL GSSAPI app@SHOP.TEST ", "{text}");
        let kerberos = imported.connection.kerberos;
        assert_eq!(
            (kerberos.service(), kerberos.uses_keytab, &kerberos.keytab),
            ("broker", true, &in_conf("app.keytab"))
        );
        assert_eq!(imported.dropped, [""; 0]);
    }
}

#[test]
fn kerberos_is_implied_only_where_no_other_login_is_given() {
    let ticket = read(&format!(
        "{SASL}sasl.jaas.config=x.Krb5LoginModule required useKeyTab=false keyTab=k useTicketCache=true;"
    ));
    assert!(ticket.connection.uses_kerberos() && !ticket.connection.kerberos.uses_keytab);
    let plain = read(&format!("{SASL}sasl.kerberos.service.name=kafka\nsasl.username=u\nsasl.password=p"));
    assert_eq!(summary(&plain), "a.test:9093 SASL_SSL PLAIN u p");
}

#[test]
fn a_jaas_file_adds_its_keytab_to_the_settings_that_are_in_the_form() {
    let mut form = ConnectionForm::blank();
    form.apply_import(&read(&format!(
        "{SASL}sasl.kerberos.service.name=broker\nssl.truststore.location=ca.pem"
    )));
    let jaas =
        "KafkaClient {\n x.Krb5LoginModule required\n useKeyTab=true keyTab=\"k\" principal=\"app\";\n};";
    form.apply_import(&import_text(jaas, None).unwrap().choose(None).unwrap());
    let saved = form.request(&[]).unwrap().connection;
    assert_eq!(
        (saved.kerberos.service(), saved.kerberos.uses_keytab, saved.ca_file.is_some()),
        ("broker", true, true)
    );
}

#[test]
fn both_of_awss_mechanisms_give_an_iam_login() {
    let texts = [
        "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required awsProfileName=\"dev\";\n\
         sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler",
        "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=x.OAuthBearerLoginModule required awsProfileName=\"dev\";\n\
         sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler",
    ];
    for text in texts {
        let msk =
            read(&format!("{}{text}", SASL.replace("a.test", "b-1.x.c2.kafka.eu-west-1.amazonaws.com")));
        assert_eq!(
            (msk.connection.token_source(), msk.connection.oauth.aws.profile.as_str()),
            (Some(TokenSource::Aws), "dev")
        );
        assert_eq!((msk.notes.len(), msk.dropped.len(), msk.connection.needs_password()), (0, 0, false));
        assert!(read(&format!("{SASL}{text}")).notes[0].contains("signed with your AWS keys"));
    }
    for option in [
        "awsRoleArn=\"file:///x\"",
        "awsRoleArn=\"arn:x\" awsRoleExternalId=\"file://x\"",
        "awsProfileName=\"a&b\"",
    ] {
        assert!(
            import_text(&format!("{SASL}sasl.jaas.config=x.IAMLoginModule required {option};"), None)
                .is_err(),
            "{option}"
        );
    }
}

#[test]
fn a_connection_string_is_found_wherever_it_was_copied_from() {
    let wrappers = [
        "@",
        " \"@\"\r\n",
        "export EVENT_HUBS='@'",
        r#"{"keyName": "app", "primaryConnectionString": "@", "secondaryConnectionString": "@2"}"#,
        "bootstrap.servers=shop.servicebus.windows.net:9093\nsasl.jaas.config=x.PlainLoginModule required username=\"$ConnectionString\" password=\"@\";",
        "bootstrap.servers=shop.servicebus.windows.net:9093\nsasl.username=$ConnectionString\nsasl.password=@",
    ];
    for wrapper in wrappers {
        let imported = read(&wrapper.replace('@', EVENT_HUBS));
        let expected =
            format!("shop.servicebus.windows.net:9093 SASL_SSL PLAIN $ConnectionString {EVENT_HUBS}");
        assert_eq!(summary(&imported), expected);
        assert_eq!(ConnectionForm::editing(&imported.connection).login(), Login::AzureConnectionString);
    }
    assert!(read(&format!("{EVENT_HUBS};EntityPath=orders")).notes[0].ends_with("event hub named orders"));
    let emulator =
        "Endpoint=sb://localhost:5672;SharedAccessKeyName=a;SharedAccessKey=b;UseDevelopmentEmulator=true;";
    assert!(summary(&read(emulator)).starts_with("localhost:9092 SASL_PLAINTEXT"));
    let two = import_text(&format!("{EVENT_HUBS}\n{}", EVENT_HUBS.replace("shop", "bank")), None).unwrap();
    assert!(summary(&two.choose(Some("bank")).unwrap()).starts_with("bank.servicebus"));
    let cut =
        import_text("Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKey=hunter2", None).unwrap_err();
    assert!(cut.contains("whole string") && !cut.contains("hunter2"), "{cut}");
}

#[test]
fn each_oauth_source_is_recognised_and_none_is_a_metadata_service() {
    use TokenSource::*;
    let endpoint = "sasl.oauthbearer.token.endpoint.url=https://id.test/t\n";
    let cases = [
        (
            format!(
                "{endpoint}sasl.oauthbearer.client.credentials.client.id=a\nsasl.oauthbearer.client.credentials.client.secret=b"
            ),
            ClientSecret,
            "",
        ),
        (
            format!(
                "{endpoint}sasl.oauthbearer.assertion.private.key.file=k.pem\nsasl.oauthbearer.assertion.algorithm=RS256"
            ),
            SigningKey,
            "k.pem",
        ),
        (
            format!(
                "{endpoint}sasl.oauthbearer.assertion.private.key.pem=k\nsasl.oauthbearer.assertion.private.key.passphrase=p"
            ),
            SigningKey,
            "",
        ),
        (format!("{endpoint}sasl.oauthbearer.assertion.file=a.jwt"), AssertionFile, "a.jwt"),
        ("sasl.oauthbearer.token.endpoint.url=file:my%20token".to_owned(), TokenFile, "my token"),
        (
            "sasl.jaas.config=x.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=\"a\";"
                .to_owned(),
            Unsigned,
            "",
        ),
        (
            "enable.sasl.oauthbearer.unsecure.jwt=true\nsasl.oauthbearer.config=principal=a scope=b"
                .to_owned(),
            Unsigned,
            "",
        ),
        (
            "sasl.login.callback.handler.class=com.azure.spring.KafkaOAuth2AuthenticateCallbackHandler"
                .to_owned(),
            AzureCli,
            "",
        ),
    ];
    for (text, source, file) in cases {
        let imported = read(&format!("{SASL}sasl.mechanism=OAUTHBEARER\n{text}"));
        let file = if file.is_empty() { String::new() } else { in_conf(file) };
        assert_eq!(
            (imported.connection.token_source(), &imported.connection.oauth.file),
            (Some(source), &file),
            "{text}"
        );
        assert!(imported.dropped.is_empty() && imported.notes.concat().contains(&file), "{text}");
    }
    let from_metadata = format!(
        "sasl.mechanism=OAUTHBEARER\n{endpoint}sasl.oauthbearer.metadata.authentication.type=azure_imds"
    );
    let elsewhere = import_text(&format!("{SASL}{from_metadata}"), None).unwrap().choose(None).unwrap();
    assert!(
        elsewhere.connection.oauth.token_url.is_empty() && elsewhere.notes[0].contains("metadata service")
    );
    let event_hubs =
        read(&format!("{}{from_metadata}", SASL.replace("a.test", "shop.servicebus.windows.net")));
    assert_eq!(event_hubs.connection.token_source(), Some(AzureCli));
}

#[test]
fn several_identity_pools_stay_one_extension() {
    let texts = [
        "sasl.jaas.config=x.OAuthBearerLoginModule required extension_logicalCluster='lkc-1' extension_identityPoolId='pool-a,pool-b';",
        "sasl.oauthbearer.extensions=logicalCluster=lkc-1,identityPoolId=pool-a\\,pool-b",
    ];
    for text in texts {
        let imported = read(&format!(
            "{SASL}sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=file:t\n{text}"
        ));
        let saved = ConnectionForm::editing(&imported.connection).request(&[]).unwrap().connection;
        assert_eq!(Vec::from_iter(saved.oauth.extensions.values()), ["pool-a,pool-b", "lkc-1"], "{text}");
    }
}

#[test]
fn a_shared_keytab_key_or_token_file_is_not_passed_on_to_other_brokers() {
    let logins = [
        "sasl.kerberos.keytab=secret",
        "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=file:secret",
        "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.assertion.file=secret",
    ];
    for login in logins {
        let text = format!("{SASL}{login}\n[other]\nbootstrap.servers=b.test:1");
        let has_it = |name| {
            let Connection { oauth, kerberos, .. } =
                import_text(&text, None).unwrap().choose(Some(name)).unwrap().connection;
            (oauth.file + &kerberos.keytab).ends_with("secret")
        };
        assert_eq!(["default", "other"].map(has_it), [true, false], "{login}");
    }
}

#[test]
fn only_the_certificates_of_an_inline_value_are_saved() {
    let block = |label: &str| format!("-----BEGIN {label}----- \\\n AAAA \\\n -----END {label}----- \\\n");
    let value =
        format!("Bag Attributes \\\n subject=CN = a \\\n {}{}", block("CERTIFICATE"), block("PRIVATE KEY"));
    let imported = read(&format!("bootstrap.servers=a:1\nssl.keystore.certificate.chain={value}\n"));
    assert_eq!(
        imported.connection.tls.certificate_pem,
        "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    );
    let swallowed =
        format!("bootstrap.servers=a:1\nssl.ca.pem={}ssl.enabled.protocols=TLSv1.3", block("CERTIFICATE"));
    assert!(import_text(&swallowed, None).unwrap_err().contains("Line 2"));
}

#[test]
fn a_file_cannot_send_the_users_own_credential_to_a_server_of_its_choice() {
    let (aws, oauth) = ("sasl.mechanism=AWS_MSK_IAM", "sasl.mechanism=OAUTHBEARER");
    let token_file = format!("{oauth}\nsasl.oauthbearer.token.endpoint.url=file:/run/token");
    let azure = format!("{oauth}\nsasl.login.callback.handler.class=com.azure.Handler");
    for login in [aws, &token_file, &azure, "sasl.mechanism=GSSAPI"] {
        let problem = import_text(&format!("{SASL}{login}\nsocksProxyHost=proxy.test"), None).unwrap_err();
        assert!(problem.contains("may not send your own login through a proxy"), "{problem}");
    }
    let msk = "b-1.x.c2.kafka.eu-west-1.amazonaws.com";
    let rented = "ec2-1.eu-west-1.compute.amazonaws.com";
    for (login, brokers, receiver) in [
        (aws, msk, None),
        (aws, "localhost", None),
        (aws, rented, Some(rented)),
        (aws, &format!("{msk}:9098,a.test"), Some("a.test")),
        (&token_file, msk, Some(msk)),
    ] {
        let connection = read(&format!("{}{login}", SASL.replace("a.test", brokers))).connection;
        let receiver = receiver.map(|host| format!("{host}:9093"));
        assert_eq!(connection.unvouched_token_receiver(false), receiver.as_deref());
        assert_eq!(connection.unvouched_token_receiver(true), None);
    }
}

#[test]
fn no_spelling_of_a_path_leads_to_the_network() {
    let path = |text| super::settings::local_path(text, None);
    assert!(path(r#"classpath:"//host.test/share/ca""#).unwrap_err().contains("network path"));
    assert!(path("~///host.test/ca").unwrap().unwrap().starts_with(std::env::home_dir().unwrap()));
}
