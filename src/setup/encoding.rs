//! The encodings in which Claude Code reads a settings file, decoded so that no byte is lost.

use anyhow::{Context, Result, ensure};

/// A byte that is not UTF-8 stands in the text as this private-use code point plus its value.
const STRAY_BYTES: u32 = 0x10_ff00;

#[derive(Clone, Copy, Default)]
pub enum Encoding {
    #[default]
    Utf8,
    /// With stray bytes, as an editor set to Latin-1 leaves.
    AlmostUtf8,
    /// Little-endian with a byte order mark, as Windows PowerShell writes.
    Utf16,
}

impl Encoding {
    pub fn decode(bytes: &[u8]) -> Result<(Self, String)> {
        const FIX: &str = "it needs to be saved as UTF-8";
        let (encoding, text) = if let Ok(text) = str::from_utf8(bytes) {
            (Self::Utf8, text.to_owned())
        } else if bytes.starts_with(&[0xff, 0xfe]) {
            let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
            (Self::Utf16, char::decode_utf16(units).collect::<Result<_, _>>().context(FIX)?)
        } else {
            let stand_in = |&byte: &u8| char::from_u32(STRAY_BYTES + u32::from(byte));
            let chars = bytes.utf8_chunks().flat_map(|chunk| {
                chunk.valid().chars().chain(chunk.invalid().iter().filter_map(stand_in))
            });
            (Self::AlmostUtf8, chars.collect())
        };
        // JSON has no NUL, but other wide encodings are full of them.
        ensure!(!text.contains('\0') && encoding.encode(&text) == bytes, FIX);
        Ok((encoding, text))
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::AlmostUtf8 => {
                let mut bytes = Vec::with_capacity(text.len());
                for c in text.chars() {
                    match u8::try_from(u32::from(c).wrapping_sub(STRAY_BYTES)) {
                        Ok(stray) => bytes.push(stray),
                        Err(_) => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
                    }
                }
                bytes
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Encoding;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn text_added_among_stray_bytes_is_utf8(stray in prop::collection::vec(1..0xf4_u8, 0..40), added in "[a-zé€😀]{0,9}") {
            let (encoding, text) = Encoding::decode(&stray).unwrap();
            prop_assert_eq!(encoding.encode(&(text + &added)), [&stray, added.as_bytes()].concat());
        }
    }
}
