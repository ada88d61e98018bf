//! Seeded random problems, each held against isl or against the points of a small box.

use fastrand::Rng;

use super::*;
use crate::isl;

/// Two parameters, then two counters.
const VARS: [Var; 4] = [Var(0), Var(1), Var(2), Var(3)];
const NAMES: [&str; 4] = ["n", "m", "i", "j"];
const N: Var = VARS[0];
const M: Var = VARS[1];
const I: Var = VARS[2];
const J: Var = VARS[3];

type Point = [i128; 4];

fn grid(parameters: &[i128], counters: &[i128]) -> Vec<Point> {
    let pairs =
        |values: &[i128]| -> Vec<_> { values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).collect() };
    let counters = pairs(counters);
    pairs(parameters).into_iter().flat_map(|(n, m)| counters.iter().map(move |&(i, j)| [n, m, i, j])).collect()
}

fn small_box() -> Vec<Point> {
    grid(&[-3, -1, 0, 1, 2, 5], &[0, 1, 2, 4])
}

/// Makes up problems over [`VARS`], and evaluates them at points.
struct Case {
    seed: u64,
    rng: Rng,
    solver: Solver,
}

fn cases(count: u64) -> impl Iterator<Item = Case> {
    (0..count).map(|seed| Case::new(seed, Interval::signed(64)))
}

impl Case {
    fn new(seed: u64, parameters: Interval) -> Self {
        let mut solver = Solver::new(u64::MAX);
        let made = [
            solver.var(VarKind::Parameter(0), 0, parameters),
            solver.var(VarKind::Parameter(1), 0, parameters),
            solver.var(VarKind::Counter(0), 1, Interval::NATURAL),
            solver.var(VarKind::Counter(1), 2, Interval::NATURAL),
        ];
        assert_eq!(made, VARS);
        // In every other case, the floors and products that come later share their bits with those four.
        for unused in (4..64).filter(|_| seed % 2 == 1) {
            solver.var(VarKind::Parameter(unused), 0, parameters);
        }
        Self { seed, rng: Rng::with_seed(seed), solver }
    }

    fn affine(&mut self, vars: &[Var]) -> Poly {
        let constant = Poly::number(self.rng.i128(-4..=6));
        vars.iter().fold(constant, |sum, &var| {
            &sum + &Poly::var(var).scaled(self.rng.choice([0, 0, 0, 0, 1, 1, -1, -1, 2, -3]).unwrap())
        })
    }

    /// An affine form, one time in four with a floor or a remainder.
    fn quasi_affine(&mut self, vars: &[Var]) -> Poly {
        let (outer, inner, divisor) = (self.affine(vars), self.affine(vars), self.rng.i128(2..=4));
        match self.rng.u8(..8) {
            0 => &outer + &self.solver.floor(&inner, divisor).unwrap(),
            1 => &outer - &self.solver.modulo(&inner, divisor).unwrap(),
            _ => outer,
        }
    }

    fn polynomial(&mut self) -> Poly {
        let product = &self.affine(&[N, M]) * &self.affine(&VARS);
        &self.quasi_affine(&VARS) + &product.scaled(self.rng.i128(-1..=1))
    }

    fn constraint(&mut self, vars: &[Var]) -> Linear {
        let poly = self.quasi_affine(vars);
        self.solver.constraint(&poly).unwrap()
    }

    fn conjunction(&mut self, vars: &[Var], most: usize) -> Conjunction {
        (0..self.rng.usize(1..=most)).map(|_| self.constraint(vars)).collect()
    }

    fn set(&mut self) -> Set {
        let shared = self.conjunction(&VARS, 1);
        (0..self.rng.usize(1..=3)).map(|_| shared.and(&self.conjunction(&VARS, 2))).collect()
    }

    /// The domain of two nested loops.
    fn nest(&mut self) -> Conjunction {
        let outer = Poly::var(self.rng.choice([N, M]).unwrap());
        let inner = if self.rng.bool() { Poly::var(M) } else { self.quasi_affine(&[N, M, I]) };
        let (i, j) = (Poly::var(I), Poly::var(J));
        let bounds = [(&outer - &i).plus(-1), (&inner - &j).plus(-1), i, j];
        bounds.iter().map(|bound| self.solver.constraint(bound).unwrap()).collect()
    }

    fn formula(&mut self, depth: u32, atom: fn(&mut Self) -> Poly) -> Formula {
        if depth == 0 {
            let poly = atom(self);
            return match self.rng.u8(..5) {
                0 => Formula::AtLeastZero(poly.plus(-1)).or(Formula::AtLeastZero((-&poly).plus(-1))),
                _ => self.solver.at_least_zero(poly),
            };
        }
        let (first, second) = (self.formula(depth - 1, atom), self.formula(depth - 1, atom));
        match self.rng.u8(..5) {
            0 => first.and(second),
            1 => first.or(second),
            2 => !&first,
            3 => self.formula(0, atom).choose(first, second),
            _ => {
                let when = self.constraint(&VARS);
                let [yes, no] = [when.clone(), when.complement()].map(|side| Conjunction::default().with(side));
                Formula::cases(vec![(yes, first), (no, second)])
            }
        }
    }

    fn var_at(&self, var: Var, point: &Point) -> i128 {
        match self.solver.kind(var) {
            VarKind::Floor(form, divisor) => self.form_at(form, point).div_euclid((*divisor).into()),
            VarKind::Product(monomial) => self.monomial_at(monomial, point),
            VarKind::Margin(lists) => {
                let least = |list: &Vec<Poly>| list.iter().map(|poly| self.poly_at(poly, point)).min().unwrap();
                lists.iter().map(least).max().unwrap()
            }
            VarKind::Quotient(dividend, divisor) => {
                self.poly_at(dividend, point).div_euclid(self.poly_at(divisor, point).max(1))
            }
            _ => point[var.0 as usize],
        }
    }

    fn monomial_at(&self, monomial: &Monomial, point: &Point) -> i128 {
        monomial.factors().iter().map(|&var| self.var_at(var, point)).product()
    }

    fn form_at(&self, form: &Linear, point: &Point) -> i128 {
        form.terms().iter().fold(form.constant, |sum, &(var, scale)| sum + i128::from(scale) * self.var_at(var, point))
    }

    fn poly_at(&self, poly: &Poly, point: &Point) -> i128 {
        poly.terms().iter().map(|(monomial, scale)| scale * self.monomial_at(monomial, point)).sum()
    }

    fn meets(&self, set: &Conjunction, point: &Point) -> bool {
        set.constraints().iter().all(|constraint| self.form_at(constraint, point) >= 0)
    }

    fn is_in(&self, set: &Set, point: &Point) -> bool {
        set.disjuncts().iter().any(|disjunct| self.meets(disjunct, point))
    }

    fn is_true(&self, formula: &Formula, point: &Point) -> bool {
        match formula {
            Formula::Constant(truth) => *truth,
            Formula::AtLeastZero(poly) => self.poly_at(poly, point) >= 0,
            Formula::Both(parts) => parts.iter().all(|part| self.is_true(part, point)),
            Formula::Either(parts) => parts.iter().any(|part| self.is_true(part, point)),
            Formula::Cases(cases) => {
                cases.iter().any(|(when, part)| self.meets(when, point) && self.is_true(part, point))
            }
        }
    }

    /// The isl set whose condition `write` prints.
    fn in_isl<'c>(
        &self,
        context: &'c isl::Context,
        write: impl FnOnce(&mut Printer<fn(Var, &mut String)>, &mut String),
    ) -> isl::Set<'c> {
        let name: fn(Var, &mut String) = |var, out| out.push_str(NAMES[var.0 as usize]);
        let mut text = String::new();
        write(&mut Printer { solver: &self.solver, name }, &mut text);
        let parse = |text: &str| isl::Set::parse(context, &format!("{{ [n, m, i, j] : {text} }}")).expect(text);
        parse(&text).intersect(parse("i >= 0 and j >= 0")).unwrap()
    }

    /// Wherever the formula fails, one of the violations must say so from the parameters alone.
    #[track_caller]
    fn assert_refuted(&self, domain: &Conjunction, formula: &Formula, found: &[Violation], points: &[Point]) {
        let excluded: Set = found.iter().map(Violation::set).collect();
        assert!(
            excluded.disjuncts().iter().flat_map(Conjunction::vars).all(|var| self.solver.depth(var) == 0),
            "seed {}",
            self.seed
        );
        for point in points.iter().filter(|point| self.meets(domain, point) && !self.is_in(&excluded, point)) {
            assert!(self.is_true(formula, point), "seed {}: {formula:?} fails at {point:?} in {domain:?}", self.seed);
        }
    }
}

#[test]
fn floors_remainders_and_substitutions_have_the_right_values() {
    let points = grid(&[-7, -2, 0, 3], &[0, 1, 5]);
    for mut case in cases(200) {
        let (poly, value) = (case.quasi_affine(&VARS).scaled(case.rng.i128(1..=4)), case.quasi_affine(&VARS));
        let divisor = case.rng.i128(1..=8);
        let (floor, modulo) = (case.solver.floor(&poly, divisor).unwrap(), case.solver.modulo(&poly, divisor).unwrap());
        let replaced = case.solver.substitute(&floor, M, &value).unwrap();
        let (constraint, range) = (case.solver.constraint(&floor).unwrap(), case.solver.interval(&floor));
        for point in &points {
            let whole = case.poly_at(&poly, point);
            let quotient = whole.div_euclid(divisor);
            let moved = [point[0], case.poly_at(&value, point), point[2], point[3]];
            let expected = [quotient, whole.rem_euclid(divisor), case.poly_at(&floor, &moved)];
            assert_eq!([&floor, &modulo, &replaced].map(|it| case.poly_at(it, point)), expected, "seed {}", case.seed);
            assert_eq!(case.form_at(&constraint, point) >= 0, quotient >= 0, "seed {}", case.seed);
            assert!(Interval::new(quotient, quotient).is_within(range), "seed {}", case.seed);
        }
    }
}

#[test]
fn an_overflow_never_becomes_a_constraint() {
    let mut solver = Case::new(0, Interval::signed(64)).solver;
    let huge = Poly::var(N).scaled(1 << 100);
    assert_eq!(solver.constraint(&huge.plus(1)), None);
    let overflowed = &huge * &huge;
    assert!(overflowed.is_overflowed() && (&overflowed - &overflowed).is_overflowed());
    assert_eq!(solver.constraint(&overflowed), None);
    assert!(!solver.holds(&Conjunction::default(), &overflowed));
}

#[test]
fn emptiness_and_implication_are_sound_and_nearly_complete() {
    let context = isl::Context::new(0);
    let (mut true_claims, mut proven) = (0, 0);
    for mut case in cases(400) {
        let (set, goal) = (case.conjunction(&VARS, 6), case.constraint(&VARS));
        let exact = case.in_isl(&context, |printer, out| printer.conjunction(&set, out));
        let wanted =
            case.in_isl(&context, |printer, out| printer.set(&Conjunction::default(), &goal.clone().into(), out));
        let is_empty = case.solver.is_empty(&set);
        for (claim, truth) in [
            (is_empty, exact.is_empty().unwrap()),
            (is_empty || case.solver.implies(&set, &goal), exact.is_subset(&wanted).unwrap()),
        ] {
            assert!(truth || !claim, "seed {}", case.seed);
            true_claims += u32::from(truth);
            proven += u32::from(claim);
        }
    }
    assert!(true_claims > 150 && proven * 100 >= true_claims * 95, "proved {proven} of {true_claims}");
}

#[test]
fn operations_and_simplifications_keep_every_point() {
    let (points, mut merges) = (small_box(), 0);
    for mut case in cases(120) {
        let (a, b) = (case.set(), case.set());
        let (given, other) = (case.conjunction(&VARS, 2), case.conjunction(&VARS, 3));
        let solver = &case.solver;
        let (both, rest) = (solver.intersect(&a, &b).unwrap(), solver.subtract(&a, &other).unwrap());
        let either = a.clone().or(&b).unwrap();
        let (merged, pruned) = (solver.coalesced(either.clone()), solver.pruned(either.clone()));
        let (merged_within, gist) = (solver.coalesced_within(either.clone(), &given), solver.gist(&other, &given));
        let hull = a.hull();
        merges += u32::from(merged.disjuncts().len() < either.disjuncts().len());
        for point in &points {
            let (in_a, in_b, in_other) = (case.is_in(&a, point), case.is_in(&b, point), case.meets(&other, point));
            assert_eq!(
                [&both, &rest, &either, &merged, &pruned].map(|set| case.is_in(set, point)),
                [in_a && in_b, in_a && !in_other, in_a || in_b, in_a || in_b, in_a || in_b],
                "seed {} at {point:?}",
                case.seed
            );
            assert!(!in_a || case.meets(&hull, point), "seed {} at {point:?}", case.seed);
            if case.meets(&given, point) {
                let found = [case.is_in(&merged_within, point), case.meets(&gist, point)];
                assert_eq!(found, [in_a || in_b, in_other], "seed {} at {point:?}", case.seed);
            }
        }
    }
    assert!(merges > 20, "only {merges} unions got shorter");
}

#[test]
fn printed_sets_read_back_in_isl() {
    let (context, points) = (isl::Context::new(0), grid(&[-2, -1, 0, 1, 2], &[0, 1, 2]));
    let bounds = "{ [n, m, i, j] : -2 <= n <= 2 and -2 <= m <= 2 and i <= 2 and j <= 2 }";
    let bounds = isl::Set::parse(&context, bounds).unwrap();
    for mut case in cases(80) {
        let (mut facts, set) = (case.conjunction(&VARS, 2), case.set());
        // Opposite constraints are printed as one chain or one equality.
        facts.push(facts.constraints()[0].negated().plus(case.rng.i128(0..6)));
        let check = |printed: isl::Set, belongs: &dyn Fn(&Point) -> bool| {
            let expected: Vec<_> = points.iter().filter(|point| belongs(point)).map(|point| point.to_vec()).collect();
            let found = printed.intersect(bounds.clone()).unwrap().points(points.len()).unwrap();
            assert_eq!(found, Some(expected), "seed {}", case.seed);
        };
        let whole = case.in_isl(&context, |printer, out| printer.set(&facts, &set, out));
        check(whole, &|point| case.meets(&facts, point) && case.is_in(&set, point));
        if !facts.is_universe() {
            check(case.in_isl(&context, |printer, out| printer.complement(&facts, out)), &|at| !case.meets(&facts, at));
        }
    }
}

#[test]
fn iterations_are_those_of_running_the_loop() {
    /// No loop here that ends at all runs this long.
    const HORIZON: i128 = 250;
    let (mut solved, mut with_last, mut ending, mut given_up) = (0, 0, 0, 0);
    for mut case in cases(250) {
        let mut exits: Set = (0..case.rng.usize(1..=2)).map(|_| case.conjunction(&[N, M, I], 2)).collect();
        if case.seed % 3 == 0 {
            let (moving, divisor) = (&case.affine(&[N]) + &Poly::var(I), case.rng.i128(2..=4));
            let remainder = case.solver.modulo(&moving, divisor).unwrap();
            let is_multiple = case.solver.constraint(&-&remainder).unwrap();
            exits.push(case.conjunction(&[N, M, I], 1).with(is_multiple));
        }
        let Some(iterations) = case.solver.iterations(I, &exits) else { continue };
        let last_cases = case.solver.last_iteration(I, &iterations.runs, &exits);
        solved += 1;
        with_last += u32::from(last_cases.is_some());
        for [n, m, ..] in grid(&[-3, 0, 1, 4], &[0]) {
            let (at, place) = (|i| [n, m, i, 0], format!("seed {} for n = {n}, m = {m}", case.seed));
            let last = (0..HORIZON).find(|&i| case.is_in(&exits, &at(i)));
            // The counter may survive under a floor, and then stands for any of its values.
            let is_called_endless = (0..HORIZON).any(|i| case.is_in(&iterations.endless, &at(i)));
            assert!(is_called_endless || last.is_some(), "{place}");
            let Some(last) = last else { continue };
            ending += 1;
            if is_called_endless {
                given_up += 1;
                continue;
            }
            assert!((0..last + 9).all(|i| case.is_in(&iterations.runs, &at(i)) == (i <= last)), "{place}");
            if let Some(last_cases) = &last_cases {
                let applying = last_cases.iter().filter(|(when, _)| case.meets(when, &at(0)));
                let mut values: Vec<_> = applying.map(|(_, value)| case.poly_at(value, &at(0))).collect();
                values.dedup();
                assert_eq!(values, [last], "{place}");
            }
        }
    }
    assert!(solved > 225 && with_last > 125, "solved {solved} loops, {with_last} with their last iteration");
    assert!(given_up * 10 < ending, "{given_up} of {ending} runs that end are called endless");
}

#[test]
fn a_split_says_where_a_formula_holds() {
    let (points, mut decided) = (small_box(), 0);
    for mut case in cases(200) {
        let is_affine = case.seed % 2 == 0;
        let formula = match is_affine {
            true => case.formula(2, |case| case.quasi_affine(&VARS)),
            false => case.formula(1, Case::polynomial),
        };
        let given = case.nest();
        let split = match case.solver.split(&formula, &given) {
            Ok(split) => split,
            Err(Undecided::NotAffine(_)) if is_affine => panic!("seed {}: an affine formula is refused", case.seed),
            Err(_) => continue,
        };
        decided += 1;
        for point in points.iter().filter(|point| case.meets(&given, point)) {
            let truth = case.is_true(&formula, point);
            let found = [case.is_in(&split.yes, point), case.is_in(&split.no, point)];
            assert_eq!(found, [truth, !truth], "seed {} at {point:?}", case.seed);
        }
    }
    assert!(decided > 120, "only {decided} formulas were split");
}

#[test]
fn a_formula_holds_outside_its_refutations() {
    let (points, mut answered) = (small_box(), 0);
    for mut case in cases(400) {
        let (domain, formula) = (case.nest(), case.formula((case.seed % 3) as u32, Case::polynomial));
        let Some(found) = case.solver.refutations(&domain, &formula) else { continue };
        case.assert_refuted(&domain, &formula, &found, &points);
        answered += u32::from(!found.iter().any(Violation::is_unavoidable));
    }
    assert!(answered > 100, "only {answered} formulas got a useful answer");
}

#[test]
fn the_limits_of_types_hold_outside_their_violations() {
    let mut answered = 0;
    for seed in 0..200 {
        let bits = if seed % 2 == 0 { 32 } else { 64 };
        let (mut case, limit) = (Case::new(seed, Interval::signed(bits)), 1i128 << (bits - 1));
        let (domain, value) = (case.nest(), case.polynomial());
        let goal = if case.rng.bool() { (-&value).plus(limit - 1) } else { value.plus(limit) };
        let Some(found) = case.solver.violations(&domain, &goal) else { continue };
        let root = limit.isqrt();
        let sizes = [-limit, -root - 1, -1, 0, 1, 2, 3, root / 2, root + 1, limit / 3 + 1, limit / 2, limit - 1];
        let corners = grid(&sizes, &[0]).into_iter().flat_map(|[n, m, ..]| {
            let ends = [0, n - 1, m - 1];
            ends.into_iter().flat_map(move |i| ends.map(|j| [n, m, i, j]))
        });
        // The oracle's own products must fit in 128 bits.
        let fits = |point: &Point| {
            (point[0].abs().max(point[1].abs()) < 1 << 56) || value.leading().is_none_or(|term| term.0.degree() < 2)
        };
        let points: Vec<_> = corners.filter(fits).collect();
        case.assert_refuted(&domain, &Formula::AtLeastZero(goal), &found, &points);
        let everyday = [5, 5, 0, 0];
        answered += u32::from(!found.iter().any(|violation| case.meets(&violation.set(), &everyday)));
    }
    assert!(answered > 150, "only {answered} answers allow everyday sizes");
}

#[test]
fn assumptions_allow_no_violation() {
    let (points, mut satisfiable) = (grid(&[-4, -2, -1, 0, 1, 2, 3, 6], &[0]), 0);
    for mut case in cases(200) {
        let mut constraints = |most| case.conjunction(&[N, M], most).constraints().to_vec();
        let violations = [(); 3].map(|()| Violation { causes: constraints(2), guards: constraints(2) });
        let mut assumptions = Assumptions::default();
        violations.iter().for_each(|violation| assumptions.exclude(&mut case.solver, violation, ()));
        let (facts, alternatives) = assumptions.allowed(&case.solver);
        let is_allowed = |point: &&Point| case.meets(&facts, point) && case.is_in(&alternatives, point);
        satisfiable += u32::from(points.iter().any(|point| is_allowed(&point)));
        for point in points.iter().filter(is_allowed) {
            assert!(!violations.iter().any(|it| case.meets(&it.set(), point)), "seed {} at {point:?}", case.seed);
        }
    }
    assert!(satisfiable > 100, "only {satisfiable} sets of assumptions can be met");
}

#[test]
fn a_context_means_what_it_says() {
    type Meaning = fn(i128, i128) -> bool;
    let meanings: [(&str, Meaning); 6] = [
        ("1 <= n <= 2*m", |n, m| 1 <= n && n <= 2 * m),
        ("n>m&&m>=-2", |n, m| n > m && m >= -2),
        ("n = 2m - 1", |n, m| n == 2 * m - 1),
        (" -n + 3 == m , n < 2 ", |n, m| 3 - n == m && n < 2),
        ("n + n - m > 1 and 4 > n > 0", |n, m| 2 * n - m > 1 && 4 > n && n > 0),
        ("3*n < 18446744073709551615", |_, _| true),
    ];
    let mut case = Case::new(0, Interval::signed(64));
    let lookup = |name: &str| NAMES.iter().position(|&known| known == name).map(|at| VARS[at]);
    for (text, meaning) in meanings {
        let parsed = NamedConstraint::parse_all(text).unwrap();
        let set: Conjunction = parsed.iter().map(|it| it.resolve(&mut case.solver, lookup).unwrap()).collect();
        for point in grid(&[-3, -2, -1, 0, 1, 2, 3, 4], &[0]) {
            assert_eq!(case.meets(&set, &point), meaning(point[0], point[1]), "{text} at {point:?}");
        }
    }
    assert_eq!(NamedConstraint::parse_all("größe > n").unwrap()[0].resolve(&mut case.solver, lookup), None);
}

#[test]
fn a_bad_context_names_what_was_expected() {
    for (text, message) in [
        ("", "expected a parameter or a number at the end"),
        ("n", "expected one of < <= = >= > at the end"),
        ("n != 0", "expected one of < <= = >= >, found `!=`"),
        ("n * m > 0", "expected one of < <= = >= >, found `*`"),
        ("n > m or m > 0", "expected `and`, found `or`"),
        ("n > 0 and", "expected a parameter or a number at the end"),
        ("n > 2 * 3", "expected a parameter or a number, found `3`"),
        ("n ≥ 1", "expected one of < <= = >= >, found `≥`"),
        ("n < 18446744073709551616", "expected a number below 2^64, found `18446744073709551616`"),
    ] {
        assert_eq!(NamedConstraint::parse_all(text), Err(message.into()), "{text}");
    }
}
