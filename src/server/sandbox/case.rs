//! Opening a case: in the default space of a temporary sandbox, and otherwise in a space of its own.

use std::path::Path;
use std::sync::Arc;

use crate::common::configs::Plan;
use crate::common::control::DEFAULT_SPACE;
use crate::common::control::case::{Case, CaseSchema, space_for};
use crate::server::broker::{Broker, Refusal, Space};
use crate::server::gateway::Gateway;
use crate::server::registry::{Catalog, Submission};

/// In the space's folder. It is written last, so a space that has it has the whole case.
const DIGEST_FILE: &str = "case.json";

pub struct Cases<'a> {
    pub broker: &'a Broker,
    pub gateway: &'a Gateway,
    pub is_temporary: bool,
}

impl Cases<'_> {
    /// Returns the space's name. With `reuses`, a space that was made from the same case is left as it is.
    pub fn open(&self, path: &Path, reuses: bool) -> Result<String, Refusal> {
        let (broker, case) = (self.broker, Case::read(path).map_err(Refusal::invalid_request)?);
        let explain = |refusal: Refusal| {
            Refusal::invalid_request(format!("Cannot open the case {}. {}", path.display(), refusal.message))
        };
        if self.is_temporary {
            return self
                .fill(&broker.anonymous().space, &case)
                .map(|()| DEFAULT_SPACE.to_owned())
                .map_err(explain);
        }
        let (stem, digest) = (space_for(path), digest(&case));
        let has_it = |space: &Arc<Space>| {
            broker
                .files()
                .read_json(&space.dir().join(DIGEST_FILE))
                .is_ok_and(|stored| stored == Some(digest))
        };
        if let Some(space) = broker.spaces().into_iter().find(|space| reuses && has_it(space)) {
            return Ok(space.name.clone());
        }
        let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let name = names.find(|name| broker.space(name).is_none()).unwrap_or_default();
        broker.create_space(&name, Plan::Open.into()).map_err(explain)?;
        let space = broker.named_space(&name)?;
        let mark = |()| Ok(broker.files().write_json(&space.dir().join(DIGEST_FILE), &digest)?);
        self.fill(&space, &case).and_then(mark).map(|()| name).map_err(|refusal| {
            let _ = broker.delete_space(&space);
            explain(refusal)
        })
    }

    fn fill(&self, space: &Arc<Space>, case: &Case) -> Result<(), Refusal> {
        let register = |catalog: &mut Catalog| {
            case.schemas.iter().try_for_each(|CaseSchema { subject, registration }| {
                let submission: Submission =
                    serde_json::from_value(registration.clone()).map_err(std::io::Error::other)?;
                catalog.import(subject, &submission)
            })
        };
        let refused = |error| Refusal::invalid_request(format!("Its schemas cannot be registered. {error}"));
        let registry = self.gateway.registry_of(space).map_err(refused)?;
        self.broker.open_case(space, case, || registry.change(register).map_err(refused))
    }
}

fn digest(case: &Case) -> u64 {
    crc_fast::crc64_nvme(&serde_json::to_vec(case).unwrap_or_default())
}
