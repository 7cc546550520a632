//! Finding the blocks in PEM that an editor, a mail program or a properties file has reformatted.
//!
//! Like Java's Kafka client, this skips text between blocks and header lines inside them, and does not count
//! the dashes.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::Regex;
use secrecy::zeroize::Zeroizing;

pub struct Block {
    /// Without spaces, as in `ENCRYPTEDPRIVATEKEY`.
    label: String,
    /// The old kind of encryption, whose header line is needed to decrypt the key.
    pub cipher: Option<String>,
    /// `None` if the block has no end, or is not Base64.
    pub der: Option<Zeroizing<Vec<u8>>>,
}

impl Block {
    pub fn is_certificate(&self) -> bool {
        self.label.contains("CERTIFICATE") && !self.label.contains("REQUEST")
    }

    pub fn is_key(&self) -> bool {
        self.label.contains("PRIVATEKEY")
    }

    pub fn is_encrypted(&self) -> bool {
        self.label.starts_with("ENCRYPTED") || self.cipher.is_some()
    }

    /// The block as OpenSSL writes it.
    pub fn to_pem(&self) -> Option<Zeroizing<String>> {
        let label = match self.label.strip_suffix("PRIVATEKEY") {
            Some(kind) => format!("{kind} PRIVATE KEY").trim().to_owned(),
            None => "CERTIFICATE".to_owned(),
        };
        let mut pem = Zeroizing::new(format!("-----BEGIN {label}-----\n"));
        if let Some(cipher) = &self.cipher {
            pem.push_str(&format!("Proc-Type: 4,ENCRYPTED\nDEK-Info: {cipher}\n\n"));
        }
        for line in self.der.as_ref()?.chunks(48) {
            pem.extend([openssl::base64::encode_block(line).as_str(), "\n"]);
        }
        pem.push_str(&format!("-----END {label}-----\n"));
        Some(pem)
    }
}

pub fn blocks(bytes: &[u8]) -> Vec<Block> {
    static PATTERNS: LazyLock<[Option<Regex>; 3]> = LazyLock::new(|| {
        [r"-\s*BEGIN\s*([A-Z0-9\s]*)-+", r"-+\s*END", r"DEK-Info:\s*([\w-]+,[0-9A-Fa-f]+)"]
            .map(|pattern| Regex::new(pattern).ok())
    });
    let [Some(begin), Some(end), Some(cipher)] = &*PATTERNS else { return Vec::new() };
    // PEM is ASCII, so dropping all else undoes UTF-16, byte-order marks and odd spaces alike.
    let ascii = bytes.iter().filter(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    let text = Zeroizing::new(String::from_iter(ascii.map(|byte| char::from(*byte))));
    let text = Zeroizing::new(text.replace("\\r", "\n").replace("\\n", "\n").replace('\\', ""));
    let labels = begin.captures_iter(&text).map(|found| found[1].split_whitespace().collect());
    let read = |(label, rest): (String, &str)| {
        let body = end.find(rest).map(|end| &rest[..end.start()]);
        let cipher = body.and_then(|body| cipher.captures(body));
        let after_cipher = cipher.as_ref().and_then(|found| found.get(0)).map_or(0, |found| found.end());
        let der = body.and_then(|body| {
            let lines = body[after_cipher..].split(['\r', '\n']).filter(|line| !line.contains(':'));
            let letters = Zeroizing::new(String::from_iter(lines.flat_map(str::split_whitespace)));
            STANDARD_NO_PAD.decode(letters.trim_end_matches('=')).ok().filter(|der| !der.is_empty())
        });
        Block { label, cipher: cipher.map(|found| found[1].to_owned()), der: der.map(Zeroizing::new) }
    };
    labels.zip(begin.split(&text).skip(1)).map(read).collect()
}

/// The certificates in a setting's value, and nothing else, since they are saved outside the keyring.
pub fn certificates_in(value: &str) -> Result<String, String> {
    static SETTING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?i)(ssl|sasl|security|bootstrap)\.[a-z.]+\s*[=:]").ok());
    let certificates = Vec::from_iter(blocks(value.as_bytes()).into_iter().filter(Block::is_certificate));
    let whole: Option<Vec<_>> = certificates.iter().map(Block::to_pem).collect();
    // A stray backslash joins the next line to the value, and that setting would be lost.
    let has_other_setting = SETTING.as_ref().is_some_and(|setting| setting.is_match(value));
    match whole.filter(|whole| !has_other_setting && whole.is_empty() == value.trim().is_empty()) {
        Some(whole) => Ok(whole.iter().map(|pem| pem.as_str()).collect()),
        None => Err("The value must contain whole certificates and no other setting. Check where each certificate ends"
            .to_owned()),
    }
}
