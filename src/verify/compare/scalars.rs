//! Data that passes from one instance to another outside memory must travel through the model's scalars.

use super::Comparison;
use super::accesses::Matching;
use super::instances::Instance;
use crate::model::AccessKind;
use crate::verify::machine::{Taint, Touch};

/// A load whose mark got somewhere that the model's scalars do not take it.
pub(in crate::verify) struct Leak {
    pub load: Touch,
    /// The line of the access that it reached and its number among that line's, or `None` for code after the SCoP.
    pub sink: Option<(u32, usize)>,
    pub message: String,
}

impl Comparison<'_> {
    /// Sends the marks of the loads along the model's scalar accesses. They must get wherever the run took them.
    pub(super) fn find_leak(&self, instances: &[Instance], matching: &Matching<'_>, escaped: Taint) -> Option<Leak> {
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
                        && access.relation.relates(&instance.variables)
                })
            };
            accesses(AccessKind::Read).for_each(|read| *marks |= scalars[read.array]);
            for write in accesses(AccessKind::Write) {
                scalars[write.array] = *marks | if write.model.exact { 0 } else { scalars[write.array] };
            }
        }

        let leak = |lost: Taint, sink: Option<(&Touch, usize)>| {
            let (source, instance) = located().find(|(found, _)| found.touch.mark & lost != 0)?;
            let user = sink.map_or("code after the SCoP".into(), |(touch, instance)| {
                format!("line {} in {}", touch.line, self.instance_name(&instances[instance]))
            });
            let (line, instance) = (source.touch.line, self.instance_name(&instances[instance]));
            let sink = sink.and_then(|(touch, _)| {
                let mut peers = self.trace.touches().filter(|other| other.line == touch.line);
                Some((touch.line, peers.position(|other| std::ptr::eq(other, touch))?))
            });
            let message =
                format!("{user} depends on what line {line} loads in {instance}, but no scalar carries it there");
            Some(Leak { load: *source.touch, sink, message })
        };
        let inside = located().find_map(|(found, instance)| {
            let lost = (found.touch.value.taint | found.control_taint) & followed & !available[instance];
            if lost == 0 { None } else { leak(lost, Some((found.touch, instance))) }
        });
        inside.or_else(|| leak(scalars.iter().fold(escaped, |lost, held| lost & !held), None))
    }
}
