//! SaslHandshake and SaslAuthenticate where no login is due. `net::login` serves them where one is.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::*;
use crate::common::wire::{ErrorCode, text};

pub mod handshake {
    use super::*;

    pub const VERSIONS: RangeInclusive<i16> = 0..=1;

    pub fn handle(_: &Call<'_>, _: SaslHandshakeRequestData) -> SaslHandshakeResponseData {
        SaslHandshakeResponseData { error_code: ErrorCode::IllegalSaslState.code(), ..Default::default() }
    }
}

pub mod authenticate {
    use super::*;

    pub const VERSIONS: RangeInclusive<i16> = 0..=2;

    pub fn handle(_: &Call<'_>, _: SaslAuthenticateRequestData) -> SaslAuthenticateResponseData {
        SaslAuthenticateResponseData {
            error_code: ErrorCode::IllegalSaslState.code(),
            error_message: Some(text(
                "This connection needs no login, or must begin a new one with a handshake.",
            )),
            ..Default::default()
        }
    }
}
