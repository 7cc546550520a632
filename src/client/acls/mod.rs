//! Access control lists: listing, matching, adding and removing them.

mod access;
mod changes;
mod filter;
mod form;
mod learn;
mod presets;
mod requests;

pub use crate::common::acls::Acl;
pub use access::{Grant, NO_ACL_NOTE, SUPER_USERS_NOTE, grants_of, grants_on};
pub use changes::{AddAcls, RemoveAcls};
pub use filter::AclFilter;
pub use form::AclForm;
pub use learn::learn;
pub use presets::{Preset, PresetForm};
