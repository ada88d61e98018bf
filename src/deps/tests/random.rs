//! Random models: imperfect nests with guards, scalars, runs of elements, inexact accesses and reductions.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::model::ScopInfo;

/// Every value that a model's context leaves to its parameter `n`.
pub const SIZES: std::ops::RangeInclusive<i128> = 0..=4;

const DEEPEST: usize = 3;

pub fn model(seed: u64) -> ScopInfo {
    let mut nest = Nest { rng: Rng::with_seed(seed), ..Nest::default() };
    nest.body();
    let base = json!({"op": "value", "type": "ptr", "name": "%base"});
    let stride = json!({"op": "const", "type": "i64", "value": 8});
    let array = |name, base: &Value, rank| json!({"name": name, "element_size": 8, "base": base, "strides": vec![&stride; rank]});
    let assumption = nest.pick(&["", "n >= 2", "n <= 1 or n = 3", "n <= 2"]);
    let scop = json!({
        "entry": "%entry", "exit": null, "blocks": [], "assumed_disjoint": [], "invariant_loads": [],
        "parameters": [{"name": "n", "value": {"op": "value", "type": "i64", "name": "%n"}}],
        "context": format!("[n] -> {{ : {} <= n <= {} }}", SIZES.start(), SIZES.end()),
        "assumptions": format!("[n] -> {{ : {assumption} }}"),
        "arrays": [array("A", &base, 1), array("B", &base, 2), array("sum", &Value::Null, 0), array("t", &Value::Null, 0)],
        "statements": nest.statements,
    });
    serde_json::from_value(scop).unwrap()
}

/// Declares the parameter only if it is used, as the analysis does.
fn braced(body: &str) -> String {
    let has_parameter = body.split(|character: char| !character.is_alphanumeric()).any(|word| word == "n");
    format!("{}{{ {body} }}", if has_parameter { "[n] -> " } else { "" })
}

#[derive(Default)]
struct Nest {
    rng: Rng,
    statements: Vec<Value>,
    loops: Vec<String>,
    bounds: Vec<String>,
    order: Vec<u32>,
}

impl Nest {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// A counter of an enclosing loop, or else the parameter.
    fn variable(&mut self) -> String {
        if self.loops.is_empty() { "n".into() } else { format!("i{}", self.rng.usize(..self.loops.len())) }
    }

    fn body(&mut self) {
        for place in 0..self.rng.u32(1..=2) {
            self.order.push(place);
            let depth = self.loops.len();
            if self.statements.len() < 4 && self.rng.usize(..=DEEPEST) > depth {
                let outer = self.variable();
                let (lower, upper) = (self.pick(&["0", "0", "0", "1"]), self.pick(&["n", "n", "3", &outer]));
                self.bounds.push(format!("{lower} <= i{depth} < {upper}"));
                self.loops.push(format!("%loop{:?}", self.order));
                self.body();
                self.loops.pop();
                self.bounds.pop();
            } else {
                self.statement();
            }
            self.order.pop();
        }
    }

    fn guard(&mut self) -> String {
        let (a, b) = (self.variable(), self.variable());
        self.pick(&[
            format!("{a} >= 1"),
            format!("2*floor({a}/2) = {a}"),
            format!("({a} = 0 or {b} > 1)"),
            format!("{a} mod 3 = 1"),
        ])
    }

    fn subscript(&mut self) -> String {
        let (a, b) = (self.variable(), self.variable());
        let others = [
            format!("{a} + 1"),
            format!("{a} + {b}"),
            format!("2*{a} + 1"),
            format!("2*{a}"),
            format!("n - {a}"),
            format!("floor(({a} + 1)/2)"),
            "0".into(),
        ];
        if self.rng.bool() { a } else { self.pick(&others) }
    }

    fn statement(&mut self) {
        let name = format!("S{}", self.statements.len());
        let counters: Vec<_> = (0..self.loops.len()).map(|at| format!("i{at}")).collect();
        let tuple = format!("{name}[{}]", counters.join(", "));
        let mut conditions = self.bounds.clone();
        conditions.extend((self.rng.u8(..4) == 0).then(|| self.guard()));
        let mut time = vec!["0".to_string(); 2 * DEEPEST + 1];
        self.order.iter().enumerate().for_each(|(at, place)| time[2 * at] = place.to_string());
        counters.iter().enumerate().for_each(|(at, counter)| time[2 * at + 1] = counter.clone());
        let accesses: Vec<_> = (0..self.rng.u8(1..=3)).flat_map(|_| self.accesses(&tuple)).collect();
        self.statements.push(json!({
            "name": name, "loops": self.loops, "order": self.order, "accesses": accesses,
            "domain": braced(&format!("{tuple} : {}", conditions.join(" and "))),
            "schedule": format!("{{ {tuple} -> [{}] }}", time.join(", ")),
        }));
    }

    /// One access, or the two of an update.
    fn accesses(&mut self, tuple: &str) -> Vec<Value> {
        let (a, b) = (self.subscript(), self.subscript());
        let (array, element) = match self.rng.u8(..12) {
            0..2 => ("A", format!("A[{a}]")),
            2 => {
                let (step, counter, start) = (self.pick(&["2*", "4*", "-3*"]), self.variable(), self.rng.u8(..4));
                ("A", format!("A[o] : {step}{counter} + {start} <= o < {step}{counter} + {}", start + 2))
            }
            3 => ("A", format!("A[o] : {a} <= o <= {a} + 1")),
            4..7 => ("B", format!("B[{a}, {b}]")),
            7 => ("t", format!("t[] : {}", self.guard())),
            8..10 => ("t", "t[]".into()),
            _ => ("sum", "sum[]".into()),
        };
        let (relation, exact) = (braced(&format!("{tuple} -> {element}")), self.rng.u8(..6) > 0);
        let access = |kind, reduction: Value| json!({"kind": kind, "exact": exact, "line": 1, "array": array, "relation": relation, "reduction": reduction});
        let update = json!({"operator": self.pick(&["add", "add", "mul"]), "needs_reassociation": false});
        match self.rng.u8(..5) {
            0 => vec![access("read", update.clone()), access("write", update)],
            1 | 2 => vec![access("read", Value::Null)],
            _ => vec![access("write", Value::Null)],
        }
    }
}
