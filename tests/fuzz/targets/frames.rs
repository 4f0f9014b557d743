//! A frame is read exactly when it is JSON within the limits, and a call survives being sent on.

#![no_main]

use std::fmt;

use airlock_proto::frame::{self, FrameError};
use airlock_proto::limits::FRAME_DEPTH;
use airlock_proto::message::Call;
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    match (
        frame::decode::<Value>(line),
        serde_json::from_slice::<Depth>(line),
    ) {
        (Ok(_), Ok(Depth(depth))) => assert!(depth <= FRAME_DEPTH),
        (Err(FrameError::TooDeep), Ok(Depth(depth))) => assert!(depth > FRAME_DEPTH),
        (Err(_), Err(_)) => {}
        (framed, parsed) => panic!("the frame gives {framed:?}, and the parser alone {parsed:?}"),
    }
    if let Ok(call) = frame::decode::<Call>(line) {
        let sent = frame::encode(&call).unwrap();
        assert_eq!(
            sent.iter().position(|byte| *byte == b'\n'),
            Some(sent.len() - 1)
        );
        assert_eq!(
            frame::encode(&frame::decode::<Call>(&sent).unwrap()).unwrap(),
            sent
        );
    }
});

/// How deeply the JSON is nested, as the parser sees it. A `Value` would forget all but the last of a repeated key.
#[derive(Debug)]
struct Depth(usize);

impl<'de> Deserialize<'de> for Depth {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Self(0))
    }
}

macro_rules! flat {
    ($($visit:ident($($value:ty)?)),+) => { $(fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })+ };
}

impl<'de> Visitor<'de> for Depth {
    type Value = Self;

    flat!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(Self(depth)) = items.next_element()? {
            self.0 = self.0.max(depth);
        }
        Ok(Self(self.0 + 1))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((IgnoredAny, Self(depth))) = fields.next_entry()? {
            self.0 = self.0.max(depth);
        }
        Ok(Self(self.0 + 1))
    }
}
