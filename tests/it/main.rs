//! Tests of the command and of the public API. They form one binary, so that it is linked once.

#[cfg(feature = "c-api")]
mod c_api;
mod commands;
mod deps;
mod export;
mod query;
mod support;
mod verify;
