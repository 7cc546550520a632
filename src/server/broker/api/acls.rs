//! The three ACL requests, answered as Kafka answers them when it has no authorizer.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::{ErrorCode, KafkaString, text};

const VERSIONS: RangeInclusive<i16> = 0..=3;

fn refusal() -> (i16, Option<KafkaString>) {
    (ErrorCode::SecurityDisabled.code(), Some(text("No Authorizer is configured: the sandbox has no ACLs.")))
}

pub mod describe {
    use super::*;
    use crate::common::wire::messages::{DescribeAclsRequestData, DescribeAclsResponseData};

    pub const VERSIONS: RangeInclusive<i16> = super::VERSIONS;

    pub fn handle(_: &Call<'_>, _: DescribeAclsRequestData) -> DescribeAclsResponseData {
        let (error_code, error_message) = refusal();
        DescribeAclsResponseData { error_code, error_message, ..Default::default() }
    }
}

pub mod create {
    use super::*;
    use crate::common::wire::messages::CreateAclsRequestData;
    use crate::common::wire::messages::create_acls_response::*;

    pub const VERSIONS: RangeInclusive<i16> = super::VERSIONS;

    pub fn handle(_: &Call<'_>, request: CreateAclsRequestData) -> CreateAclsResponseData {
        let (error_code, error_message) = refusal();
        let result = AclCreationResult { error_code, error_message, ..Default::default() };
        CreateAclsResponseData { results: vec![result; request.creations.len()], ..Default::default() }
    }
}

pub mod delete {
    use super::*;
    use crate::common::wire::messages::DeleteAclsRequestData;
    use crate::common::wire::messages::delete_acls_response::*;

    pub const VERSIONS: RangeInclusive<i16> = super::VERSIONS;

    pub fn handle(_: &Call<'_>, request: DeleteAclsRequestData) -> DeleteAclsResponseData {
        let (error_code, error_message) = refusal();
        let result = DeleteAclsFilterResult { error_code, error_message, ..Default::default() };
        DeleteAclsResponseData { filter_results: vec![result; request.filters.len()], ..Default::default() }
    }
}
