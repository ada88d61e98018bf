use super::*;

#[test]
fn isl_is_built_with_small_integers() {
    assert!(version().starts_with("isl-0."), "{}", version());
    assert!(version().ends_with("IMath-32"), "isl is `{}`: .cargo/isl.site did not reach its build", version());
}

#[test]
fn a_spent_quota_is_told_apart_from_bad_text_wherever_it_strikes() {
    let text = "[n] -> { S[i, j] : 0 <= i < n and (0 <= j < i or j = 2n) }";
    let run = |quota| {
        let context = Context::new(quota);
        let set = Set::parse(&context, text)?;
        assert!(set.to_text()?.contains("S[i, j"));
        set.clone().coalesce()?.is_subset(&set)
    };
    let enough = (1..).step_by(7).find(|&quota| run(quota) != Err(Error::Quota)).unwrap();
    assert_eq!(run(enough), Ok(true));

    let context = Context::new(0);
    for bad in ["{ S[i] : i < m }", "{ [\0] }", ""] {
        assert!(matches!(Set::parse(&context, bad), Err(Error::Invalid(_))), "{bad}");
    }
    assert_eq!(Set::parse(&context, text).unwrap().is_empty(), Ok(false), "an error must not linger");
}

#[test]
fn points_are_sorted_and_limited() -> Result<()> {
    let context = Context::new(0);
    let triangle = Set::parse(&context, "[n] -> { S[i, j] : 0 <= j <= i < n }")?;
    assert!(triangle.points(9).is_err());
    let triangle = triangle.bind_parameter("n", &Val::new(&context, 2)?)?;
    assert_eq!(triangle.points(3)?, Some(vec![vec![0, 0], vec![1, 0], vec![1, 1]]));
    assert_eq!(triangle.points(2)?, None);
    assert_eq!(Set::parse(&context, "{ [i] : i > 0 }")?.points(9)?, None);
    assert_eq!(Set::parse(&context, "{ S[] }")?.points(9)?, Some(vec![vec![]]));
    assert_eq!(Set::parse(&context, "{ [i] : 0 < 2i < 2 }")?.sample(Dim::SET)?, None);
    Ok(())
}

#[test]
fn parameters_and_coordinates_may_be_wide() -> Result<()> {
    let context = Context::new(0);
    let huge = Val::from_words(&context, true, &[0, 0, 1 << 62])?;
    assert!(huge.to_i128().is_err());
    let negative = Set::parse(&context, "[p] -> { : p < -340282366920938463463374607431768211456 }")?;
    assert!(!negative.bind_parameter("p", &huge)?.is_empty()?);
    for value in [0, -1, 1 << 31, -(1 << 64), i128::MIN, i128::MAX] {
        assert_eq!(Val::new(&context, value)?.to_i128()?, value);
        assert_eq!(Val::new(&context, value)?.to_text()?, value.to_string());
    }
    Ok(())
}

#[test]
fn maps_have_images() -> Result<()> {
    let context = Context::new(0);
    let map = Map::parse(&context, "{ S[i] -> [o] : i <= o <= i + 1 }")?;
    assert_eq!(map.image(&[4])?.points(9)?, Some(vec![vec![4], vec![5]]));
    Ok(())
}

#[test]
fn a_missed_deadline_fails_every_operation() {
    let context = Context::new(0).ending_after(std::time::Duration::ZERO);
    while !context.has_missed_deadline() {
        std::thread::yield_now();
    }
    context.renew_quota();
    assert_eq!(Set::parse(&context, "{ [i] : i > 0 }").err(), Some(Error::Quota));
}

/// In this order of constraints, isl 0.27 takes `i >= 0` and `i <= 2 * floor(i/2) + 1` to mean that `i` is 0 or 1,
/// unless it was built with the correction in `.cargo/isl.site`.
#[test]
fn an_optimum_under_a_remainder_is_right() -> Result<()> {
    let context = Context::new(0);
    // Over 1, n, k, i, j, floor(i/2) and floor(k/2).
    let rows = [
        [0, 0, -1, 1, 0, -2, 2],
        [0, 0, 1, -1, 0, 2, -2],
        [-1, 0, 1, -1, 0, 0, 0],
        [0, 0, 0, 1, 0, 0, 0],
        [-1, 1, 0, -1, 0, 0, 0],
        [0, 0, 0, 0, 1, 0, 0],
        [-1, 0, 0, 1, -1, -2, 0],
        [1, 0, 0, -1, 0, 2, 0],
        [0, 0, 0, 1, 0, -2, 0],
        [1, 0, -1, 0, 0, 0, 2],
        [0, 0, 1, 0, 0, 0, -2],
    ];
    let shape = Shape { parameters: vec!["n", "k"], input_name: None, inputs: vec![], output_name: None, outputs: 2 };
    let constraints = Constraints { width: 7, equalities: Vec::new(), inequalities: rows.map(Vec::from).into() };
    let last = Map::from_constraints(&context, &shape, [constraints].into_iter())?.range()?.lexmax();
    let (n, k) = (Val::new(&context, 20)?, Val::new(&context, 9)?);
    let points = last.and_then(|last| last.bind_parameter("n", &n)?.bind_parameter("k", &k)?.points(9));
    assert_eq!(points, Ok(Some(vec![vec![7, 0]])), "an old build of isl needs `cargo clean -p isl-rs`");
    Ok(())
}
