//! Data that passes from one instance to another outside memory must travel through the model's scalars.

use super::accesses::Matching;
use super::instances::Instance;
use super::{Comparison, Fault};
use crate::model::AccessKind;
use crate::verify::machine::Taint;

impl Comparison<'_> {
    /// Sends the marks of the loads along the model's scalar accesses. They must get wherever the run took them.
    pub(super) fn check_scalars(
        &self,
        instances: &[Instance],
        matching: &Matching<'_>,
        escaped: Taint,
    ) -> Result<(), Fault> {
        let mut available = vec![0; instances.len()];
        let located = || matching.matches.iter().filter_map(|found| Some((found, found.instance?)));
        located().for_each(|(found, instance)| available[instance] |= found.touch.mark);
        let followed = available.iter().fold(0, |all, marks| all | marks);

        let mut scalars: Vec<Taint> = vec![0; self.binding.arrays.len()];
        for (instance, marks) in instances.iter().zip(&mut available) {
            let accesses = |kind| {
                self.subject.statements[instance.statement].accesses.iter().filter(move |access| {
                    access.model.kind == kind
                        && self.binding.arrays[access.array].is_none()
                        && access.relation.image(&instance.variables).next().is_some()
                })
            };
            accesses(AccessKind::Read).for_each(|read| *marks |= scalars[read.array]);
            for write in accesses(AccessKind::Write) {
                scalars[write.array] = *marks | if write.model.exact { 0 } else { scalars[write.array] };
            }
        }

        let source = |lost: Taint| {
            let (found, instance) = located().find(|(found, _)| found.touch.mark & lost != 0)?;
            Some(format!("what line {} loads in {}", found.touch.line, self.instance_name(&instances[instance])))
        };
        for (found, instance) in located() {
            let lost = (found.touch.value_taint | found.control_taint) & followed & !available[instance];
            if lost != 0
                && let Some(source) = source(lost)
            {
                let (line, sink) = (found.touch.line, self.instance_name(&instances[instance]));
                return Err(Fault::Differs(format!(
                    "line {line} in {sink} depends on {source}, but no scalar carries it there"
                )));
            }
        }
        match source(scalars.iter().fold(escaped, |lost, held| lost & !held)) {
            Some(source) => {
                Err(Fault::Differs(format!("code after the SCoP depends on {source}, but no scalar carries it there")))
            }
            None => Ok(()),
        }
    }
}
