//! Java's own key store format.
//!
//! The `jks` crate is not used: it aborts on a damaged count, takes only Latin-1 passwords, and cannot
//! open a trust store without its password as Java does.

use bytes::Buf;
use openssl::pkey::{PKey, Private};
use openssl::sha::sha1;
use openssl::x509::X509;
use secrecy::zeroize::Zeroizing;

use super::{Contents, Passwords, WRONG_KEY_PASSWORD, WRONG_PASSWORD};

const MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const DIGEST_BYTES: usize = 20;
const DAMAGED: &str = "is a damaged JKS store. Get a fresh copy of it.";

pub fn is_jks(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC)
}

pub fn parse(bytes: &[u8], passwords: Passwords<'_>) -> Result<Contents, String> {
    let (body, digest) = bytes.split_last_chunk::<DIGEST_BYTES>().ok_or(DAMAGED)?;
    let entries = entries(body).ok_or(DAMAGED)?;
    let seal = [&utf16(passwords.store)[..], b"Mighty Aphrodite", body].concat();
    if !passwords.store.is_empty() && sha1(&seal) != *digest {
        return Err(WRONG_PASSWORD.to_owned());
    }
    let with_key = entries.iter().find_map(|entry| Some((entry.encrypted_key?, &entry.certificates)));
    Ok(match with_key.zip(passwords.key) {
        Some(((encrypted, chain), password)) => Contents {
            certificates: chain.clone(),
            key: Some(decrypt_key(encrypted, password).ok_or(WRONG_KEY_PASSWORD)?),
        },
        None => Contents {
            certificates: entries.into_iter().flat_map(|entry| entry.certificates).collect(),
            key: None,
        },
    })
}

struct Entry<'a> {
    encrypted_key: Option<&'a [u8]>,
    certificates: Vec<X509>,
}

fn entries(body: &[u8]) -> Option<Vec<Entry<'_>>> {
    const PRIVATE_KEY: u32 = 1;
    let input = &mut body.get(MAGIC.len()..)?;
    let version = input.try_get_u32().ok()?;
    let mut entries = Vec::new();
    for _ in 0..input.try_get_u32().ok()? {
        let tag = input.try_get_u32().ok()?;
        let (_alias, _created) = (length_prefixed(input, 2)?, input.try_get_u64().ok()?);
        let (encrypted_key, count) = match tag {
            PRIVATE_KEY => (Some(length_prefixed(input, 4)?), input.try_get_u32().ok()?),
            _ => (None, 1),
        };
        let mut certificates = Vec::new();
        for _ in 0..count {
            if version > 1 {
                let _kind = length_prefixed(input, 2)?;
            }
            certificates.push(X509::from_der(length_prefixed(input, 4)?).ok()?);
        }
        entries.push(Entry { encrypted_key, certificates });
    }
    Some(entries)
}

/// Bytes that follow their length, which takes `width` bytes.
fn length_prefixed<'a>(input: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let length = usize::try_from(input.try_get_uint(width).ok()?).ok()?;
    input.split_off(..length)
}

fn der_value<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (_tag, length) = (input.try_get_u8().ok()?, input.try_get_u8().ok()?);
    match length {
        ..=0x7f => input.split_off(..usize::from(length)),
        0x81..=0x84 => length_prefixed(input, usize::from(length - 0x80)),
        _ => None,
    }
}

/// The key is XORed with a chain of SHA-1 digests, between a salt and a check digest.
fn decrypt_key(mut encrypted: &[u8], password: &str) -> Option<PKey<Private>> {
    let fields = &mut der_value(&mut encrypted)?;
    let (_algorithm, data) = (der_value(fields)?, der_value(fields)?);
    let (salt, rest) = data.split_first_chunk::<DIGEST_BYTES>()?;
    let (hidden, check) = rest.split_last_chunk::<DIGEST_BYTES>()?;
    let (password, mut pad) = (utf16(password), *salt);
    let mut key = Zeroizing::new(Vec::with_capacity(hidden.len()));
    for chunk in hidden.chunks(DIGEST_BYTES) {
        pad = sha1(&[&password[..], &pad].concat());
        key.extend(chunk.iter().zip(pad).map(|(byte, pad)| byte ^ pad));
    }
    (sha1(&[&password[..], &key].concat()) == *check).then(|| PKey::private_key_from_pkcs8(&key).ok())?
}

fn utf16(password: &str) -> Zeroizing<Vec<u8>> {
    Zeroizing::new(password.encode_utf16().flat_map(u16::to_be_bytes).collect())
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn a_damaged_store_never_panics(bytes: Vec<u8>, count in 0u8..3) {
        let store = [&MAGIC[..], &[0, 0, 0, 2, 0, 0, 0, count], &bytes].concat();
        let passwords = Passwords { store: "secret", key: Some("secret") };
        proptest::prop_assert!(parse(&store, passwords).is_err());
    }
}

#[test]
fn the_trust_store_that_the_sandbox_writes_is_read_back_with_its_password() {
    let certificates = [(); 2].map(|()| {
        let key = PKey::generate_ed25519().unwrap();
        let mut builder = X509::builder().unwrap();
        builder.set_not_before(&openssl::asn1::Asn1Time::days_from_now(0).unwrap()).unwrap();
        builder.set_not_after(&openssl::asn1::Asn1Time::days_from_now(1).unwrap()).unwrap();
        builder.set_pubkey(&key).unwrap();
        builder.sign(&key, openssl::hash::MessageDigest::null()).unwrap();
        builder.build()
    });
    let store = crate::common::control::trust_store(&certificates).unwrap();
    let open = |password| {
        let contents = parse(&store, Passwords { store: password, key: None }).ok()?;
        Some(super::pem_of(&contents.certificates))
    };
    assert!(store.starts_with(&MAGIC));
    assert_eq!(open("changeit"), Some(super::pem_of(&certificates)));
    assert_eq!(open("another password"), None);
}
