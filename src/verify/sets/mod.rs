//! The model's sets and maps as formulas that can be evaluated for given parameters, far faster than isl can.

mod formula;
mod pairs;
mod parse;
mod points;

use smallvec::SmallVec;

use formula::{Formula, Sum};
pub(super) use pairs::Pairs;
pub(super) use points::{Points, TooHard};

use crate::isl;

pub(super) type Point = SmallVec<[i128; 4]>;

/// A set or a map. Its variables are the model's parameters, then the inputs, then the outputs. A set has no inputs.
#[derive(Debug, Default)]
pub(super) struct Relation {
    parameters: usize,
    pub inputs: usize,
    pub outputs: usize,
    /// The variables under an `exists`, which come last. Only the pieces of [`Pairs`] have any.
    locals: usize,
    /// The name of the output tuple.
    pub name: String,
    formula: Formula,
    /// If the outputs are written as expressions: those, and the condition under which they apply.
    explicit: Option<(Vec<Sum>, Formula)>,
}

impl Relation {
    /// Reads isl's notation. isl itself first rewrites what goes beyond `floor`, `mod`, `and` and `or`.
    pub fn parse(text: &str, parameters: &[&str]) -> Result<Self, String> {
        parse::relation(text, parameters).or_else(|_| {
            let context = isl::Context::new(1_000_000);
            let plain = isl::Set::parse(&context, text)
                .and_then(|set| set.compute_divs()?.to_text())
                .or_else(|_| isl::Map::parse(&context, text)?.compute_divs()?.to_text())
                .map_err(|error| error.to_string())?;
            parse::relation(&plain, parameters).map_err(|cause| format!("{cause} in `{text}`"))
        })
    }

    /// Whether the parameters, inputs and outputs satisfy it. `None` if that is too hard to tell.
    fn contains(&self, variables: &[i128]) -> Option<bool> {
        if self.parameters + self.inputs + self.outputs != variables.len() {
            return Some(false);
        }
        if self.locals == 0 {
            return Some(self.holds(variables));
        }
        Points::search(&self.formula, None, variables, self.locals).next().transpose().ok().map(|it| it.is_some())
    }

    /// Whether the given parameters and inputs have an image.
    pub fn relates(&self, given: &[i128]) -> bool {
        match &self.explicit {
            Some((_, condition)) => condition.holds(&|at| given[at]),
            None => self.image(given).next().is_some(),
        }
    }

    /// Whether it is written as having no points.
    pub fn is_void(&self) -> bool {
        matches!(&self.formula, Formula::Any(cases) if cases.is_empty())
    }

    /// Whether it relates each input to at most one output, by its form.
    pub fn is_explicit(&self) -> bool {
        self.explicit.is_some()
    }

    pub fn holds(&self, variables: &[i128]) -> bool {
        self.formula.holds(&|at| variables[at])
    }

    /// How far the variables are from satisfying it, and 0 if they do.
    pub fn distance(&self, variables: &[i128]) -> f64 {
        self.formula.distance(variables)
    }

    /// Adds the magnitude of each constraint's value: a step of that size may flip the constraint.
    pub fn collect_slack(&self, variables: &[i128], slack: &mut Vec<i128>) {
        self.formula.for_each_sum(&mut |sum| slack.push(sum.value(&|at| variables[at]).saturating_abs()));
    }

    pub fn collect_constants(&self, constants: &mut Vec<i128>) {
        self.formula.for_each_sum(&mut |sum| constants.push(sum.constant.saturating_abs()));
    }

    /// The outputs for the given parameters and inputs, in lexicographic order.
    pub fn image(&self, given: &[i128]) -> Points<'_> {
        match &self.explicit {
            Some((outputs, condition)) => {
                let value = |at| given[at];
                Points::known(condition.holds(&value).then(|| outputs.iter().map(|sum| sum.value(&value)).collect()))
            }
            None => Points::search(&self.formula, None, given, self.outputs),
        }
    }

    /// A bound on how far any one coordinate of a set ranges.
    pub fn extent(&self, parameters: &[i128]) -> i128 {
        points::extent(&self.formula, parameters, self.outputs)
    }

    /// The part of the image whose dot product with each window's weights lies within its bounds.
    pub fn image_within<'r>(&'r self, given: &[i128], windows: &[(Vec<i128>, i128, i128)]) -> Points<'r> {
        let bounds = windows.iter().flat_map(|(weights, low, high)| {
            let product = weights.iter().zip(given.len()..).map(|(&weight, at)| Sum::variable(at).times(weight));
            let product = product.fold(Sum::constant(0), Sum::plus);
            [product.clone().plus(Sum::constant(-low)), Sum::constant(*high).minus(product)].map(Formula::NonNegative)
        });
        Points::search(&self.formula, Some(Formula::All(bounds.collect())), given, self.outputs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(text: &str, n: i128) -> Vec<Vec<i128>> {
        let relation = Relation::parse(text, &["n"]).unwrap();
        relation.image(&[n]).map(|point| point.unwrap().to_vec()).collect()
    }

    #[test]
    fn lists_the_same_points_as_isl() {
        let context = isl::Context::new(0);
        for body in [
            "S[i, j] : 0 <= j < i < n",
            "S[i, j] : 0 <= i + j <= n and 0 <= i - j <= n",
            "S[i] : -n <= i <= n and (i + 1) mod 3 = 0",
            "S[i] : 4*floor(n/4) <= i < n or i = -7",
            "S[i, 2i - 1] : 0 <= 2*i < n and i != 1",
            "S[i] : 0 <= i < min(n, 5) and not (i = 2)",
            "S[i] : exists (k : i = 3k and 0 <= k <= n)",
            "S[i = 0]; S[i] : (i > 2 and (i) < n) or (floor((-i)/2) = 3)",
            "S[i] : 0 <= i < 9 and (n + i) mod 18446744073709551616 < 4",
            "S[] : n > 3",
            "S[i] : false",
        ] {
            let text = format!("[n] -> {{ {body} }}");
            for n in [-3, 0, 1, 6, 11] {
                let set = isl::Set::parse(&context, &text).unwrap();
                let set = set.bind_parameter("n", &isl::Val::new(&context, n).unwrap()).unwrap();
                assert_eq!(listed(&text, n), set.points(1000).unwrap().unwrap(), "{text} for n = {n}");
            }
        }
    }

    #[test]
    fn finds_the_element_at_an_offset() {
        let row = Relation::parse("{ S[i] -> A[i, o] : 0 <= o < 10 }", &[]).unwrap();
        let at = |offset| {
            row.image_within(&[2], &[(vec![80, 8], offset - 7, offset)]).map(Result::unwrap).collect::<Vec<_>>()
        };
        assert_eq!(at(187), [Point::from_slice(&[2, 3])]);
        assert!(at(240).is_empty());
    }

    #[test]
    fn refuses_bad_text() {
        assert!(Relation::parse("[m] -> { : m > 0 }", &["n"]).unwrap_err().contains("`m` is not a parameter"));
        assert!(Relation::parse("{ S[i] : i < }", &[]).unwrap_err().contains("syntax error"));
    }
}
