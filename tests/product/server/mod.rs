//! The sandbox, run with `hubdeck serve`.

#[cfg(all(feature = "console", target_os = "linux"))]
mod capacity;
mod gateway;
#[cfg(all(feature = "console", target_os = "linux"))]
mod limits;
#[cfg(all(feature = "console", target_os = "linux"))]
mod overload;
mod registry;
#[cfg(feature = "console")]
mod sandbox;
mod secrets;
#[cfg(feature = "console")]
mod storage;
