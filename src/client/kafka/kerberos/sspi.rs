//! The binding to Windows' SSPI, which uses the ticket of the account that is signed in.

use cross_krb5::{ClientCtx, InitiateFlags, K5Ctx, PendingClientCtx, Step};

use super::worker::out_of_order;
use super::{Answer, Cause, Failure, Request};

#[derive(Default)]
pub struct Library {
    pending: Option<PendingClientCtx>,
    established: Option<ClientCtx>,
}

impl Library {
    pub(super) fn answer(&mut self, request: Request) -> Result<Answer, Failure> {
        let bytes = match request {
            Request::Acquire { .. } => Vec::new(),
            Request::Start { service, host } => {
                let broker = format!("{service}/{host}");
                let (pending, token) =
                    ClientCtx::new(InitiateFlags::empty(), None, &broker, None).map_err(failure)?;
                (self.pending, self.established) = (Some(pending), None);
                token.to_vec()
            }
            Request::Continue(bytes) => {
                match self.pending.take().ok_or_else(out_of_order)?.step(&bytes).map_err(failure)? {
                    Step::Continue((pending, token)) => {
                        self.pending = Some(pending);
                        token.to_vec()
                    }
                    Step::Finished((context, token)) => {
                        self.established = Some(context);
                        token.map(|token| token.to_vec()).unwrap_or_default()
                    }
                }
            }
            Request::Unwrap(bytes) => self.context()?.unwrap(&bytes).map_err(failure)?.to_vec(),
            Request::Wrap(bytes) => self.context()?.wrap(false, &bytes).map_err(failure)?.to_vec(),
        };
        Ok(Answer { bytes, is_established: self.established.is_some(), ticket: None })
    }

    fn context(&mut self) -> Result<&mut ClientCtx, Failure> {
        self.established.as_mut().ok_or_else(out_of_order)
    }
}

fn failure(error: impl std::fmt::Display) -> Failure {
    Failure { cause: Cause::Other, reason: format!("{error:#}").trim().to_owned() }
}
