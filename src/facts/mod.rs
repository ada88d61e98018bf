//! What is known about one function, whatever region is being looked at.

mod conditions;
mod flow;
mod must_execute;
mod ranges;

pub(crate) use flow::Flow;
pub(crate) use must_execute::{MustExecute, hands_control_on};
pub(crate) use ranges::{Poison, Ranges};
