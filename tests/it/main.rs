//! Tests of the command and of the public API. They form one binary, so that it is linked once.

mod commands;
mod deps;
mod export;
mod query;
mod support;
mod verify;
