//! The binding to MIT's, Heimdal's or Apple's GSS-API.

use libgssapi::context::{ClientCtx, CtxFlags, SecurityContext};
use libgssapi::credential::{Cred, CredUsage};
use libgssapi::error::Error;
use libgssapi::name::Name;
use libgssapi::oid::{GSS_MECH_KRB5, GSS_NT_HOSTBASED_SERVICE, GSS_NT_KRB5_PRINCIPAL, OidSet};

use super::worker::out_of_order;
use super::{Answer, Cause, Failure, Request, Ticket};

/// From `krb5.h`, and the same in every implementation.
const KRB5KDC_ERR_S_PRINCIPAL_UNKNOWN: i32 = -1_765_328_377;
const KRB5_KDC_UNREACH: i32 = -1_765_328_228;

#[derive(Default)]
pub struct Library {
    credential: Option<Cred>,
    context: Option<ClientCtx>,
}

impl Library {
    pub(super) fn answer(&mut self, request: Request) -> Result<Answer, Failure> {
        match request {
            Request::Acquire { principal } => self.acquire(&principal),
            Request::Start { service, host } => {
                // The library finds the host's realm, and may look the host up in DNS. Java takes the name as it is.
                match self
                    .start(Name::new(format!("{service}@{host}").as_bytes(), Some(GSS_NT_HOSTBASED_SERVICE))?)
                {
                    Err(failure) if failure.cause == Cause::UnknownService => {
                        self.start(principal_named(&format!("{service}/{host}"))?)
                    }
                    outcome => outcome,
                }
            }
            Request::Continue(bytes) => self.step(Some(&bytes)),
            Request::Unwrap(bytes) => {
                Ok(Answer { bytes: self.context()?.unwrap(&bytes)?.to_vec(), ..Answer::default() })
            }
            Request::Wrap(bytes) => {
                Ok(Answer { bytes: self.context()?.wrap(false, &bytes)?.to_vec(), ..Answer::default() })
            }
        }
    }

    fn context(&mut self) -> Result<&mut ClientCtx, Failure> {
        self.context.as_mut().ok_or_else(out_of_order)
    }

    fn acquire(&mut self, principal: &str) -> Result<Answer, Failure> {
        let name = (!principal.is_empty()).then(|| principal_named(principal)).transpose()?;
        let mechanisms = OidSet::singleton(GSS_MECH_KRB5)?;
        let credential = Cred::acquire(name.as_ref(), None, CredUsage::Initiate, Some(&mechanisms))?;
        let info = credential.info()?;
        if info.lifetime.is_zero() {
            return Err(Failure { cause: Cause::Other, reason: "the ticket has expired".to_owned() });
        }
        self.credential = Some(credential);
        let seconds_left = info.lifetime.as_secs().try_into().unwrap_or(u32::MAX);
        Ok(Answer {
            ticket: Some(Ticket { principal: info.name.to_string(), seconds_left }),
            ..Answer::default()
        })
    }

    fn start(&mut self, broker: Name) -> Result<Answer, Failure> {
        let flags = CtxFlags::GSS_C_MUTUAL_FLAG | CtxFlags::GSS_C_INTEG_FLAG;
        self.context = Some(ClientCtx::new(self.credential.clone(), broker, flags, Some(GSS_MECH_KRB5)));
        self.step(None)
    }

    fn step(&mut self, received: Option<&[u8]>) -> Result<Answer, Failure> {
        let context = self.context()?;
        let bytes = context.step(received, None)?.map(|token| token.to_vec()).unwrap_or_default();
        Ok(Answer { bytes, is_established: context.is_complete(), ticket: None })
    }
}

fn principal_named(name: &str) -> Result<Name, Error> {
    Name::new(name.as_bytes(), Some(GSS_NT_KRB5_PRINCIPAL))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let cause = match error.minor.cast_signed() {
            KRB5KDC_ERR_S_PRINCIPAL_UNKNOWN => Cause::UnknownService,
            KRB5_KDC_UNREACH => Cause::KdcUnreachable,
            _ => Cause::Other,
        };
        // The text of the major status says next to nothing, and the library prints the minor one in brackets.
        let major = Error { minor: 0, ..error }.to_string();
        let (whole, major) = (error.to_string(), major.rsplit_once(" (").map_or("", |(major, _)| major));
        let minor = whole.strip_prefix(major).and_then(|rest| rest.strip_prefix(" (")?.strip_suffix(')'));
        Self { cause, reason: minor.filter(|_| error.minor != 0).unwrap_or(&whole).to_owned() }
    }
}
