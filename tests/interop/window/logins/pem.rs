//! Inline PEM in each form that Java's client reads.

use std::process::Command;

use super::node::{NODE, User, assert_java_connects};
use crate::support::process::run;

fn encrypted_key(cipher: &str) -> String {
    let args = [
        "pkcs8",
        "-topk8",
        "-v1",
        cipher,
        "-passout",
        "pass:made-up",
        "-provider",
        "legacy",
        "-provider",
        "default",
    ];
    run(Command::new("openssl").args(args), &NODE.text_of("client.key")).succeeded()
}

#[test]
fn inline_pem_is_read_in_every_form_that_java_reads() {
    let escaped = |pem: &str| pem.replace('\n', "\\n");
    let forms: [&dyn Fn(&str) -> String; 9] = [
        &escaped,
        &|pem| pem.trim().replace('\n', " "),
        &|pem| pem.trim().replace('\n', " \\\n    "),
        &|pem| pem.trim().replace('\n', "\\r\\n\\\r\n"),
        &|pem| escaped(&format!("Bag Attributes\n    localKeyID: 01 02\nsubject=CN = a-b\n{pem}The end.\n")),
        &|pem| escaped(&pem.replacen('\n', "\nComment: from the-CA\n\n", 1)),
        &|pem| escaped(&pem.replace("-----", "---")),
        &|pem| {
            escaped(
                &pem.replace("CERTIFICATE", "X509 CERTIFICATE").replace("PRIVATE KEY", "RSA PRIVATE  KEY"),
            )
        },
        &|pem| escaped(&pem.replace('=', "")),
    ];
    let [ca, certificate, key] = ["ca.pem", "client.pem", "client.key"].map(|name| NODE.text_of(name));
    let user = |[ca, chain, key]: [String; 3], more: &str| {
        User::with_file(&format!(
            "bootstrap.servers={}\nsecurity.protocol=SSL\nssl.truststore.type=PEM\nssl.keystore.type=PEM\n\
             ssl.truststore.certificates={ca}\nssl.keystore.certificate.chain={chain}\nssl.keystore.key={key}\n{more}",
            NODE.mutual_tls
        ))
    };
    let mut users =
        Vec::from_iter(forms.map(|form| user([&ca, &certificate, &key].map(|pem| form(pem)), "")));
    let together = format!("{key}{certificate}{ca}");
    users.push(user([&together; 3].map(|pem| escaped(pem)), ""));
    for cipher in ["PBE-SHA1-3DES", "PBE-MD5-DES", "PBE-SHA1-RC2-128"] {
        let pems = [&ca, &certificate, &encrypted_key(cipher)];
        users.push(user(pems.map(|pem| escaped(pem)), "ssl.key.password=made-up"));
    }
    assert_java_connects(&users, &[]);
    for (number, user) in users.iter().enumerate() {
        let finished = user.run("topic list --config client.properties", "");
        assert_eq!(finished.code, Some(0), "form {number}: {finished:?}");
    }
}
