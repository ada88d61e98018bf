//! Tells a real dependence from one that only taint sees, as in `0 * x` or `(a + x) - x`.

use crate::model::AccessKind;
use crate::verify::binding::Binding;
use crate::verify::compare::Leak;
use crate::verify::machine::{Inputs, Stop, Tampering, Trace};
use crate::verify::run::{Ending, Run};
use crate::verify::subject::Subject;

/// All bits, the sign, the next bit (which makes an integer huge, and a float tiny or huge), and two mixtures.
const FLIPS: [u128; 5] = [u128::MAX, 1 << 127, 1 << 126, u128::MAX / 3, u128::MAX >> 12];
/// Runs on other data may be cut short elsewhere, so only the first values of a variable are compared.
const VALUES_COMPARED: usize = 16;

/// Whether changing what the leaking load reads changes what its mark reached.
pub(super) fn is_real(subject: &Subject<'_>, inputs: &Inputs, steps: u64, leak: &Leak) -> bool {
    // `None` if the run stops before it shows anything.
    let effect = |tampering: &mut Tampering| {
        let (trace, ending) = rerun(subject, inputs, steps, tampering)?;
        let sink = leak.sink.and_then(|(line, number)| trace.touches().filter(|touch| touch.line == line).nth(number));
        match (sink, ending) {
            (Some(touch), _) => Some(vec![touch.address.into(), touch.bytes.into(), touch.value.bits]),
            (None, Ending::Finished { escaped, .. }) => {
                let reached = escaped.iter().filter(|lane| leak.sink.is_none() && lane.taint & leak.load.mark != 0);
                Some(reached.map(|lane| lane.bits).collect())
            }
            _ => None,
        }
    };
    let mut first = Tampering::default();
    let untouched = effect(&mut first);
    FLIPS
        .into_iter()
        .map(|flip| effect(&mut first.of(leak.load.mark, flip)))
        .any(|changed| changed.is_some() && changed != untouched)
        && !reads_a_counter(subject, inputs, steps, leak)
}

/// Whether the load reads an integer variable whose value does not depend on data. A model may compute that.
fn reads_a_counter(subject: &Subject<'_>, inputs: &Inputs, steps: u64, leak: &Leak) -> bool {
    let is_variable = |&(statement, at): &(usize, usize)| {
        let array = &subject.scop.arrays[subject.statements[statement].accesses[at].array];
        array.strides.is_empty() && array.element_type.starts_with('i')
    };
    if !subject.sites.get(&(leak.load.line, AccessKind::Read)).and_then(|sites| sites.first()).is_some_and(is_variable)
    {
        return false;
    }
    let loaded = |inputs: &Inputs| {
        let mut record = Tampering::default();
        if let (_, Ending::Stopped(Stop::Undefined(_), _)) = rerun(subject, inputs, steps, &mut record)? {
            return None;
        }
        let mut values = record.values_at(leak.load.address);
        values.truncate(VALUES_COMPARED);
        (!values.is_empty()).then_some(values)
    };
    // Other data may be undefined for this code, and wide data often are.
    let other = |data_seed| loaded(&Inputs { has_wide_data: data_seed <= 2, data_seed, ..inputs.clone() });
    loaded(inputs).is_some_and(|values| (1..=6).filter_map(other).take(2).eq([values.clone(), values]))
}

fn rerun(subject: &Subject<'_>, inputs: &Inputs, steps: u64, tampering: &mut Tampering) -> Option<(Trace, Ending)> {
    let mut run = Run::approach(subject, inputs)?;
    let mut binding = Binding::new(subject, &mut run.machine, &run.frame).ok()?;
    run.machine.tampering = Some(std::mem::take(tampering));
    let outcome = run.finish(&mut binding, steps, inputs.seed);
    *tampering = run.machine.tampering?;
    Some(outcome)
}
