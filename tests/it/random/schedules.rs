//! Gives each SCoP random orders. One that is accepted must compute what the input does, and one that is refused must be
//! illegal.

use std::num::NonZeroU32;

use fastrand::Rng;
use scopkit::transform::{Order, TransformError, TransformOptions, Violation, transform};
use scopkit::{FunctionReport, Module, Options, ScopInfo, Verdict, VerifyOptions, verify_rewrite};

use super::orders::{Times, steps};
use super::tally::{Subject, Tally};

/// Most random orders are illegal, so a program gets several until one is accepted.
const DRAWS: usize = 5;
const RUNS_PER_SCOP: u32 = 6;

/// Rewrites a program and compares the two versions in the interpreter.
pub fn judge(subject: &Subject, tally: &mut Tally) {
    let (mut rng, mut options) = (Rng::with_seed(subject.seed), Options::default());
    options.source_statements = rng.bool();
    for function in subject.analyze(&options).iter().filter(|function| !function.scops.is_empty()) {
        let Some(rewrite) = Rewrite::draw(subject.module, std::slice::from_ref(function), &mut rng, true, tally) else {
            continue;
        };
        let description = format!("{}, source statements: {}", rewrite.description, options.source_statements);
        if let Err(error) = super::assemble(&rewrite.text) {
            tally.fail(format!("the new IR is invalid: {error}\n  {description}"));
            continue;
        }
        let new = Module::parse(rewrite.text).unwrap_or_else(|error| panic!("{error}\n  {description}"));
        let mut options = VerifyOptions::default();
        (options.seed, options.runs, options.reassociate) = (subject.seed, RUNS_PER_SCOP, rewrite.reassociates);
        for (verdict, is_new) in verify_rewrite(subject.module, &new, function, &options).iter().zip(rewrite.is_new) {
            match verdict {
                Verdict::Mismatch { .. } => tally.fail(format!("{verdict}\n  {description}")),
                Verdict::Confirmed { .. } if is_new => tally.add("SCoPs confirmed", 1),
                _ => tally.add("SCoPs not run", is_new.into()),
            }
        }
    }
}

/// A module in which SCoPs have random legal orders.
pub struct Rewrite {
    pub text: String,
    /// For each SCoP, whether it has new code.
    is_new: Vec<bool>,
    reassociates: bool,
    description: String,
}

impl Rewrite {
    pub fn draw(
        module: &Module,
        functions: &[FunctionReport],
        rng: &mut Rng,
        may_reassociate: bool,
        tally: &mut Tally,
    ) -> Option<Self> {
        let mut options = TransformOptions::default();
        (options.parallel, options.reassociate) = (rng.u8(..3) == 0, rng.u8(..4) == 0 && may_reassociate);
        let scops = functions.iter().flat_map(|function| function.scops.iter().map(move |scop| (function, scop)));
        let plan: Vec<_> =
            scops.map(|(function, scop)| (scop, legal_order(module, function, scop, &options, rng, tally))).collect();
        let orders: Vec<_> = plan.iter().map(|(_, order)| order).collect();
        let description = format!("{orders:?}, {options:?}");
        let transformed = transform(module, &plan, &options)
            .map_err(|error| tally.fail(format!("the transformation fails: {error}\n  {description}")))
            .ok()?;
        let is_new: Vec<_> = transformed.scops.iter().map(|outcome| outcome.kept_because.is_none()).collect();
        for outcome in &transformed.scops {
            tally.add(if outcome.kept_because.is_none() { "SCoPs rewritten" } else { "SCoPs kept" }, 1);
            tally.add("SCoPs with threads", outcome.has_threads.into());
        }
        tally.add("modules with copies of an array", transformed.text.contains(".stored").into());
        is_new.contains(&true).then_some(Self {
            text: transformed.text,
            is_new,
            reassociates: options.reassociate,
            description,
        })
    }
}

fn legal_order(
    module: &Module,
    function: &FunctionReport,
    scop: &ScopInfo,
    options: &TransformOptions,
    rng: &mut Rng,
    tally: &mut Tally,
) -> Order {
    for _ in 0..DRAWS {
        let mut times = None;
        let order = match rng.u8(..10) {
            0 => return Order::Original,
            1 | 2 => return Order::Tile(NonZeroU32::new(rng.u32(1..5)).unwrap()),
            3 => return Order::Auto,
            4..7 => Order::Steps(steps(function, scop, rng)),
            _ => Order::Schedule(times.insert(Times::draw(scop, rng)).to_string()),
        };
        match transform(module, &[(scop, order.clone())], options) {
            Ok(_) => {
                tally.add("random orders accepted", 1);
                return order;
            }
            Err(TransformError::Illegal(violations)) => {
                tally.add("random orders refused", 1);
                for violation in violations.iter().filter(|violation| !is_real(violation, scop, times.as_ref())) {
                    tally.fail(format!(
                        "an order is refused for a pair that it does not swap: {violation}\n  {order:?}"
                    ));
                }
            }
            Err(TransformError::Malformed(message)) if times.is_some() || !message.contains("fits no loops") => {
                tally.fail(format!("an order is called malformed: {message}\n  {order:?}"));
            }
            Err(_) => {}
        }
    }
    Order::Original
}

/// Whether the source comes first in the input, and not in the new order if its times are known.
fn is_real(Violation { source, sink, parameters, .. }: &Violation, scop: &ScopInfo, new: Option<&Times>) -> bool {
    let keeps = |times: &Times| times.of(source, parameters) < times.of(sink, parameters);
    keeps(&Times::original(scop)) && !new.is_some_and(keeps)
}
