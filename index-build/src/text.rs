//! Decodes text files: UTF-8, or UTF-16 after a byte order mark.
//!
//! The byte order mark is dropped and line endings are preserved. Input longer than `max_bytes` is
//! an error of kind `FileTooLarge`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{DecoderResult, UTF_8};

/// The first invalid byte sequence of a file. The caller prefixes the file name and a colon.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{line}: byte 0x{byte:02X} is not valid {encoding}; save the file as UTF-8")]
pub struct DecodeError {
    pub line: usize,
    pub byte: u8,
    encoding: &'static str,
}

/// Decodes `bytes`, and fails at the first invalid sequence.
pub fn decode_strict(bytes: &[u8]) -> Result<String, DecodeError> {
    let mut decoder = UTF_8.new_decoder();
    let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(capacity.expect("the input size is limited"));
    match decoder.decode_to_string_without_replacement(bytes, &mut text, true) {
        (DecoderResult::Malformed(invalid_len, consumed_after), read_len) => Err(DecodeError {
            line: 1 + text.matches('\n').count(),
            byte: bytes[read_len - usize::from(invalid_len + consumed_after)],
            encoding: decoder.encoding().name(),
        }),
        _ => Ok(text),
    }
}

/// Reads a file or named pipe with [`read_lossy`].
pub fn read_file_lossy(path: impl AsRef<Path>, max_bytes: u64) -> io::Result<String> {
    read_lossy(File::open(path)?, max_bytes)
}

/// Reads `source` to its end, and replaces invalid sequences with U+FFFD.
pub fn read_lossy(source: impl Read, max_bytes: u64) -> io::Result<String> {
    Ok(UTF_8.decode(&read_bytes(source, max_bytes)?).0.into_owned())
}

/// Reads `source` to its end.
pub fn read_bytes(source: impl Read, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source
        .take(max_bytes.saturating_add(1))
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        let limit = match max_bytes {
            bytes if bytes % (1 << 20) == 0 => format!("{} MiB", bytes >> 20),
            bytes if bytes % (1 << 10) == 0 => format!("{} KiB", bytes >> 10),
            bytes => format!("{bytes} bytes"),
        };
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("larger than the limit of {limit}"),
        ));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strict_decoding_reports_the_first_invalid_byte_and_its_line() {
        let cases: [(&[u8], _, _); 4] = [
            (b"a\r\nB\xfcro\n\xff", 2, 0xfc),
            (b"\xef\xbb\xbf\xef\xbf\xbd\n\n\xe4b", 3, 0xe4),
            (b"a\xe2\x82", 1, 0xe2),
            (b"\xff\xfe\n\0\x01\xd8a\0", 2, 0x01),
        ];
        for (bytes, line, byte) in cases {
            let error = decode_strict(bytes).unwrap_err();
            assert_eq!((error.line, error.byte), (line, byte), "{bytes:?}");
        }
        assert_eq!(decode_strict(b"\xff\xfea\0\xe4\0").unwrap(), "aä");
        assert_eq!(decode_strict("\u{feff}ä\r\n".as_bytes()).unwrap(), "ä\r\n");
    }

    #[test]
    fn byte_order_mark_selects_the_encoding_and_is_dropped() {
        assert_eq!(read_lossy(&b"\xef\xbb\xbfa\r\n"[..], 9).unwrap(), "a\r\n");
        assert_eq!(read_lossy(&b"\xff\xfea\0\xe4\0"[..], 9).unwrap(), "aä");
    }

    #[test]
    fn rejects_an_infinite_source_at_the_limit() {
        let error = read_lossy(io::repeat(b'a'), 2048).unwrap_err();
        assert_eq!(error.to_string(), "larger than the limit of 2 KiB");
    }
}
