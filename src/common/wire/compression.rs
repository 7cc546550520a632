//! The four codecs as Kafka frames them, with a cap on what they may expand to.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Write};

use crate::common::limits::{DECOMPRESSED_BYTES_MAX, KIB, MIB};

/// Java frames snappy blocks as the xerial library does; librdkafka sends one bare block.
const XERIAL_HEADER: &[u8; 16] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const XERIAL_MAGIC_BYTES: usize = 8;
const XERIAL_BLOCK_BYTES: usize = 32 * KIB;

/// Snappy's densest element makes 64 bytes of 3.
const SNAPPY_GROWTH_MAX: usize = 22;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    None = 0,
    Gzip = 1,
    Snappy = 2,
    Lz4 = 3,
    Zstd = 4,
}

impl Codec {
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    pub fn from_id(id: i16) -> Option<Self> {
        Self::ALL.into_iter().find(|codec| *codec as i16 == id)
    }

    /// The codec that a `compression.type` value forces; `producer` forces none.
    pub fn from_config(value: &str) -> Option<Self> {
        match value {
            "uncompressed" => Some(Self::None),
            "gzip" => Some(Self::Gzip),
            "snappy" => Some(Self::Snappy),
            "lz4" => Some(Self::Lz4),
            "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn decompress(self, bytes: &[u8]) -> io::Result<Cow<'_, [u8]>> {
        self.decompress_within(bytes, DECOMPRESSED_BYTES_MAX)
    }

    /// Into `plain`, whose memory can so serve one batch after another.
    pub fn decompress_into<'a>(self, bytes: &'a [u8], plain: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        if self == Self::None {
            return Ok(bytes);
        }
        plain.clear();
        self.append_plain(bytes, plain, DECOMPRESSED_BYTES_MAX)?;
        Ok(plain)
    }

    fn decompress_within(self, bytes: &[u8], limit: usize) -> io::Result<Cow<'_, [u8]>> {
        if self == Self::None {
            return Ok(Cow::Borrowed(bytes));
        }
        let mut plain = Vec::new();
        self.append_plain(bytes, &mut plain, limit)?;
        Ok(Cow::Owned(plain))
    }

    fn append_plain(self, bytes: &[u8], plain: &mut Vec<u8>, limit: usize) -> io::Result<()> {
        match self {
            Self::None => read_within(bytes, plain, limit),
            Self::Gzip => {
                read_within(BufReader::new(flate2::bufread::MultiGzDecoder::new(bytes)), plain, limit)
            }
            Self::Snappy => decompress_snappy(bytes, plain, limit),
            Self::Lz4 => read_within(lz4_flex::frame::FrameDecoder::new(bytes), plain, limit),
            Self::Zstd => read_within(BufReader::new(zstd::Decoder::with_buffer(bytes)?), plain, limit),
        }
    }

    pub fn compress(self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::None => Ok(bytes.to_vec()),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                encoder.write_all(bytes)?;
                encoder.finish()
            }
            Self::Snappy => compress_snappy(bytes),
            Self::Lz4 => {
                let blocks =
                    lz4_flex::frame::FrameInfo::new().block_size(lz4_flex::frame::BlockSize::Max64KB);
                let mut encoder = lz4_flex::frame::FrameEncoder::with_frame_info(blocks, Vec::new());
                encoder.write_all(bytes)?;
                Ok(encoder.finish()?)
            }
            Self::Zstd => zstd::encode_all(bytes, zstd::DEFAULT_COMPRESSION_LEVEL),
        }
    }
}

pub(super) fn too_large(limit: usize) -> io::Error {
    io::Error::other(format!(
        "it expands past the limit of {} MiB; its producer must send smaller batches",
        limit / MIB
    ))
}

fn read_within(mut decoder: impl BufRead, plain: &mut Vec<u8>, limit: usize) -> io::Result<()> {
    loop {
        let piece = decoder.fill_buf()?;
        match piece.len() {
            0 => return Ok(()),
            size if size > limit - plain.len() => return Err(too_large(limit)),
            size => {
                plain.extend_from_slice(piece);
                decoder.consume(size);
            }
        }
    }
}

fn decompress_snappy(bytes: &[u8], plain: &mut Vec<u8>, limit: usize) -> io::Result<()> {
    let mut append_block = |block: &[u8]| -> io::Result<()> {
        let start = plain.len();
        let claimed = snap::raw::decompress_len(block)?;
        if claimed > limit - start {
            return Err(too_large(limit));
        }
        // Or a few bytes could have all of the limit allocated and zeroed.
        if claimed / SNAPPY_GROWTH_MAX > block.len() {
            return Err(io::Error::other("a snappy block claims more bytes than it can hold"));
        }
        plain.resize(start + claimed, 0);
        snap::raw::Decoder::new().decompress(block, &mut plain[start..])?;
        Ok(())
    };
    if bytes.starts_with(&XERIAL_HEADER[..XERIAL_MAGIC_BYTES]) {
        let cut_short = || io::Error::from(io::ErrorKind::UnexpectedEof);
        let mut rest = bytes.get(XERIAL_HEADER.len()..).ok_or_else(cut_short)?;
        while !rest.is_empty() {
            let (length, tail) = rest.split_first_chunk().ok_or_else(cut_short)?;
            let length = u32::from_be_bytes(*length) as usize;
            let (block, tail) = tail.split_at_checked(length).ok_or_else(cut_short)?;
            append_block(block)?;
            rest = tail;
        }
    } else {
        append_block(bytes)?;
    }
    Ok(())
}

fn compress_snappy(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut framed = XERIAL_HEADER.to_vec();
    let mut encoder = snap::raw::Encoder::new();
    for chunk in bytes.chunks(XERIAL_BLOCK_BYTES) {
        let block = encoder.compress_vec(chunk)?;
        framed.extend((block.len() as u32).to_be_bytes());
        framed.extend(block);
    }
    Ok(framed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_codec_round_trips_and_respects_the_cap() {
        let plain = b"orders ".repeat(20_000);
        for codec in &Codec::ALL[1..] {
            let packed = codec.compress(&plain).unwrap();
            assert_eq!(codec.decompress_within(&packed, plain.len()).unwrap(), plain);
            let error = codec.decompress_within(&packed, plain.len() - 1).unwrap_err();
            assert!(error.to_string().contains("limit"), "{codec:?}: {error}");
        }
    }

    #[test]
    fn a_bare_snappy_block_is_read() {
        let block = snap::raw::Encoder::new().compress_vec(b"as librdkafka sends").unwrap();
        assert_eq!(&*Codec::Snappy.decompress(&block).unwrap(), b"as librdkafka sends");
    }

    #[test]
    fn a_snappy_block_gets_no_more_memory_than_it_could_fill() {
        let claims_32_mib = b"\x80\x80\x80\x10\x00a";
        let mut plain = Vec::new();
        assert!(Codec::Snappy.decompress_into(claims_32_mib, &mut plain).is_err());
        assert_eq!(plain.capacity(), 0);

        let densest = snap::raw::Encoder::new().compress_vec(&vec![0; MIB]).unwrap();
        assert_eq!(Codec::Snappy.decompress(&densest).unwrap().len(), MIB);
    }

    proptest! {
        #[test]
        fn damaged_input_never_outgrows_the_cap(codec in 1i16..5, at in 0usize..60, byte: u8) {
            let codec = Codec::from_id(codec).unwrap();
            let mut packed = codec.compress(&b"abcdefgh".repeat(100)).unwrap();
            let at = at % packed.len();
            packed[at] = byte;
            if let Ok(plain) = codec.decompress_within(&packed, 1000) {
                prop_assert!(plain.len() <= 1000);
            }
        }
    }
}
