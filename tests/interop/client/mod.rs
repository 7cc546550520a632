//! The client side, compared with other programs.

mod jq;
