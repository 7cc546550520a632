//! The four requests about delegation tokens, answered as Kafka answers them without a secret key for tokens.

use crate::common::wire::ErrorCode;
use crate::server::broker::Principal;

fn error_code(call: &super::Call<'_>) -> i16 {
    match call.session.principal {
        Principal::Anonymous => ErrorCode::DelegationTokenRequestNotAllowed.code(),
        _ => ErrorCode::DelegationTokenAuthDisabled.code(),
    }
}

macro_rules! refused {
    ($($module:ident $versions:expr, $request:ident => $response:ident;)*) => {$(
        pub mod $module {
            use crate::common::wire::messages::{$request, $response};

            pub const VERSIONS: std::ops::RangeInclusive<i16> = $versions;

            pub fn handle(call: &super::super::Call<'_>, _: $request) -> $response {
                $response::default().with_error_code(super::error_code(call))
            }
        }
    )*};
}

refused! {
    create 1..=3, CreateDelegationTokenRequestData => CreateDelegationTokenResponseData;
    renew 1..=2, RenewDelegationTokenRequestData => RenewDelegationTokenResponseData;
    expire 1..=2, ExpireDelegationTokenRequestData => ExpireDelegationTokenResponseData;
    describe 1..=3, DescribeDelegationTokenRequestData => DescribeDelegationTokenResponseData;
}
