//! Which encoding a user's file is in. chardetng decides, for every kind of file.

use std::io::{self, BufRead};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use crate::common::limits::ENCODING_SAMPLE_BYTES;

/// The encoding that the byte-order mark names, or else chardetng's guess. Only UTF-8 and UTF-16
/// are certain: any other result should be named to the user.
pub fn detect_encoding(mut source: impl BufRead) -> io::Result<&'static Encoding> {
    if let Some((marked, _)) = Encoding::for_bom(source.fill_buf()?) {
        return Ok(marked);
    }
    let (mut detector, mut sampled) = (EncodingDetector::new(Iso2022JpDetection::Deny), 0);
    while sampled < ENCODING_SAMPLE_BYTES {
        let bytes = source.fill_buf()?;
        let length = bytes.len().min(ENCODING_SAMPLE_BYTES);
        // The ASCII at the start says nothing, so it does not count towards the sample.
        if detector.feed(&bytes[..length], length == 0) {
            sampled += length;
        }
        if length == 0 {
            break;
        }
        source.consume(length);
    }
    Ok(detector.guess(None, Utf8Detection::Allow))
}

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, UTF_8, UTF_16LE, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn each_encoding_is_found_also_after_a_long_stretch_of_ascii() {
        let cases = [
            (UTF_8, "plain"),
            (UTF_8, "Zürich, 東京"),
            (SHIFT_JIS, "山田太郎,東京都千代田区,ご注文ありがとうございます"),
            (WINDOWS_1251, "Иван Петров,Москва,спасибо за заказ"),
            (WINDOWS_1252, "Müller,Zürich,Größe geändert"),
        ];
        for (encoding, text) in cases {
            for lines_before in [0, ENCODING_SAMPLE_BYTES] {
                let text = "a,b\n".repeat(lines_before) + text;
                assert_eq!(detect_encoding(&*encoding.encode(&text).0).unwrap(), encoding);
            }
        }
        assert_eq!(detect_encoding(&b"\xff\xfea\0"[..]).unwrap(), UTF_16LE);
    }

    #[test]
    fn a_sample_that_ends_inside_a_letter_is_still_utf_8() {
        let text = "東".repeat(ENCODING_SAMPLE_BYTES);
        assert_eq!(detect_encoding(text.as_bytes()).unwrap(), UTF_8);
    }
}
