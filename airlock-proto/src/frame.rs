//! Encodes and decodes socket frames, each of which is one line of JSON with limits on its length,
//! depth and number of values.

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::codec::AnyDelimiterCodec;

use crate::limits::{FRAME_BYTES, FRAME_DEPTH, FRAME_VALUES, MIB};

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("the message is over the limit of {} MiB; send less", FRAME_BYTES / MIB)]
    TooLong,
    #[error("the message is nested deeper than the limit of {FRAME_DEPTH}; send flat arguments")]
    TooDeep,
    #[error("the message holds more than the limit of {FRAME_VALUES} values; send less")]
    TooMany,
    #[error("the message can't be read: {0}")]
    Malformed(#[from] serde_json::Error),
}

/// Splits a stream into lines of at most [`FRAME_BYTES`]. A longer line is discarded as it arrives.
pub fn lines() -> AnyDelimiterCodec {
    AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), b"\n".to_vec(), FRAME_BYTES)
}

/// Encodes a message as one frame, including its newline.
pub fn encode(message: &impl Serialize) -> Result<Bytes, FrameError> {
    let mut line = serde_json::to_vec(message)?;
    if line.len() > FRAME_BYTES {
        return Err(FrameError::TooLong);
    }
    line.push(b'\n');
    Ok(line.into())
}

pub fn decode<T: DeserializeOwned>(line: &[u8]) -> Result<T, FrameError> {
    check_shape(line)?;
    Ok(serde_json::from_slice(line)?)
}

/// Checks the limits before parsing, so that a refused frame allocates nothing.
pub fn check_shape(line: &[u8]) -> Result<(), FrameError> {
    check_shape_within(line, FRAME_DEPTH, FRAME_VALUES)
}

/// Works like [`check_shape`], for a line that is not one of Airlock's own frames.
pub fn check_shape_within(
    line: &[u8],
    max_depth: usize,
    max_values: usize,
) -> Result<(), FrameError> {
    if line.len() > FRAME_BYTES {
        return Err(FrameError::TooLong);
    }
    let mut depth = 0_usize;
    let mut values = 0_usize;
    let mut in_string = false;
    let mut bytes = line.iter();
    while let Some(byte) = bytes.next() {
        match (in_string, byte) {
            (true, b'\\') => {
                // Skip the escaped byte, which may be a quote.
                bytes.next();
            }
            (_, b'"') => in_string = !in_string,
            (false, b'[' | b'{') => {
                depth += 1;
                values += 1;
            }
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            (false, b',') => values += 1,
            _ => {}
        }
        if depth > max_depth {
            return Err(FrameError::TooDeep);
        }
        if values > max_values {
            return Err(FrameError::TooMany);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    fn nested(depth: usize) -> Vec<u8> {
        ["[".repeat(depth), "]".repeat(depth)].concat().into_bytes()
    }

    #[test]
    fn depth_is_accepted_at_the_limit_and_refused_past_it() {
        assert!(decode::<Value>(&nested(FRAME_DEPTH)).is_ok());
        assert!(matches!(
            decode::<Value>(&nested(FRAME_DEPTH + 1)),
            Err(FrameError::TooDeep)
        ));
    }

    #[test]
    fn brackets_in_text_are_text() {
        let line = serde_json::to_vec(&format!("\\\"{}", "[".repeat(99))).unwrap();
        assert!(decode::<String>(&line).is_ok());
    }

    #[test]
    fn a_flood_of_small_values_is_refused() {
        let line = serde_json::to_vec(&vec![0; FRAME_VALUES + 1]).unwrap();
        assert!(matches!(decode::<Value>(&line), Err(FrameError::TooMany)));
    }
}
