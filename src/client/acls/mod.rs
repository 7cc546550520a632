//! Access control lists: listing, matching, adding and removing them.

mod changes;
mod filter;
mod form;
mod requests;

pub use crate::common::acls::Acl;
pub use changes::{AddAcls, DENY_WARNING, REMOVAL_WARNING, RemoveAcls};
pub use filter::AclFilter;
pub use form::AclForm;
