//! The source's path to a place in memory, such as `grid->cells[i].x`.

use super::describe::{OMITTED, own_name};
use crate::facts::FunctionFacts;
use crate::ir::{CastOp, Gep, Module, Name, Op, SourceLanguage, ValueId};

/// How many pointers, how many steps of address arithmetic, and how many members in each struct a path may pass.
const MAX_STEPS: u32 = 8;
/// The members through which the standard libraries' containers reach their elements.
const ELEMENT_POINTERS: [&str; 8] =
    ["_M_start", "_M_elems", "_M_head_impl", "_M_ptr", "__begin_", "__elems_", "pointer", "data_ptr"];
/// In flang's descriptors, the first dimension's lower bound, extent and stride start here, and the next ones follow.
const DESCRIPTOR_HEADER_BYTES: i128 = 24;

/// A variable, a member or an element.
pub(super) struct Place {
    pub text: String,
    /// One word for it, unless it is an element or its name is lost.
    pub name: Option<String>,
    ty: Option<u32>,
    /// Whether `text` is a pointer to it.
    is_behind_pointer: bool,
    /// Whether `text` has no subscript and leaves nothing out.
    is_fixed: bool,
}

/// The path, with a dot before each member, of the variable that a load reads. An element of an array has none.
pub(crate) fn path_of_load(facts: &FunctionFacts, load: ValueId) -> Option<String> {
    let place = loaded_place(facts, load).filter(|place| place.is_fixed)?;
    Some(place.text.trim_start_matches('*').replace("->", ".").replace('%', "."))
}

/// What the source calls the variable or the member that a load reads.
pub(crate) fn name_of_load(facts: &FunctionFacts, load: ValueId) -> Option<String> {
    loaded_place(facts, load).filter(|place| place.ty.is_some())?.name
}

fn loaded_place(facts: &FunctionFacts, load: ValueId) -> Option<Place> {
    let pointer = *facts.flow.function[load].operands.first().filter(|_| facts.flow.function[load].op == Op::Load)?;
    Some(place(facts, pointer, &|_| OMITTED.into()))
}

/// The place that a pointer leads to. `spell` gives the text of a subscript.
pub(super) fn place(facts: &FunctionFacts, pointer: ValueId, spell: &dyn Fn(ValueId) -> String) -> Place {
    let (module, function) = (facts.flow.module, facts.flow.function);
    let is_fortran = module.language(function) == SourceLanguage::Fortran;
    Paths { facts, module, spell, is_fortran }.place(pointer, MAX_STEPS)
}

struct Paths<'a> {
    facts: &'a FunctionFacts<'a>,
    module: &'a Module,
    spell: &'a dyn Fn(ValueId) -> String,
    is_fortran: bool,
}

/// A pointer, taken apart.
struct Address {
    root: ValueId,
    /// The sum of the constant steps, in bytes.
    offset: i128,
    /// Each index, first to last, with the bytes of one step.
    subscripts: Vec<(ValueId, u64)>,
    /// The names of the steps to a member, first to last.
    labels: Vec<Name>,
}

impl Paths<'_> {
    fn place(&self, pointer: ValueId, steps: u32) -> Place {
        let mut address = self.address(pointer);
        let mut place = self.pointee(&mut address, steps);
        let Address { mut offset, subscripts, labels, .. } = address;
        if self.is_fortran {
            self.enter_members(&mut place, &mut offset, 0);
            return self.fortran_place(place, offset, &subscripts);
        }
        if place.ty.is_none_or(|ty| self.module.type_bytes(ty).is_none())
            && let Some(members) = self.labelled_members(&labels)
        {
            members.iter().for_each(|member| self.push_member(&mut place, member));
            (place.ty, offset) = (None, 0);
        }
        for (at, &(index, step)) in subscripts.iter().enumerate() {
            self.enter_members(&mut place, &mut offset, step);
            // An optimiser moves the constant of `A[i - 1]` out of the subscript.
            let shift = if at + 1 == subscripts.len() { offset.div_euclid(step.max(1).into()) } else { 0 };
            offset -= shift * i128::from(step);
            self.push_subscript(&mut place, &shifted((self.spell)(index), shift));
        }
        for _ in 0..MAX_STEPS {
            self.enter_members(&mut place, &mut offset, 0);
            let array = place.ty.and_then(|ty| self.module.array_type(ty));
            let element = array.as_ref().map(|it| it.element).or(place.ty.filter(|_| place.is_behind_pointer));
            let Some(bytes) = element.and_then(|ty| self.module.type_bytes(ty)).map(i128::from) else { break };
            if array.is_none() && (0..bytes).contains(&offset) {
                break;
            }
            let is_flat = array.is_none_or(|array| array.rank == 1);
            self.push_subscript(
                &mut place,
                &if is_flat { offset.div_euclid(bytes).to_string() } else { OMITTED.into() },
            );
            offset = offset.rem_euclid(bytes);
        }
        if offset != 0 {
            self.push_member(&mut place, OMITTED);
            (place.name, place.ty, place.is_fixed) = (None, None, false);
        }
        if std::mem::take(&mut place.is_behind_pointer) {
            place.text.insert(0, '*');
        }
        place
    }

    fn address(&self, mut root: ValueId) -> Address {
        let function = self.facts.flow.function;
        let (mut offset, mut subscripts, mut labels) = (0i128, Vec::new(), Vec::new());
        for _ in 0..MAX_STEPS {
            let value = &function[root];
            match &value.op {
                Op::Gep(gep) => {
                    let Gep { offset: of_members, scales } = &**gep;
                    let before = subscripts.len();
                    offset = offset.saturating_add((*of_members).into());
                    for (at, (&index, &step)) in value.operands[1..].iter().zip(scales).enumerate().rev() {
                        // A zero may only turn an array into a pointer, or lead into a struct.
                        let is_written = at > 0 && !self.module.spelling(value.name).starts_with("arraydecay");
                        match function.constant(index) {
                            Some(0) if !is_written => {}
                            Some(number) if step == 1 || self.is_fortran => {
                                offset = offset.saturating_add(number.saturating_mul(step.into()));
                            }
                            _ => subscripts.push((index, step)),
                        }
                    }
                    labels.extend((subscripts.len() == before).then_some(value.name));
                }
                Op::Cast(CastOp::Bitcast) => {}
                _ => break,
            }
            root = value.operands[0];
        }
        subscripts.reverse();
        labels.reverse();
        // Nothing that the source can name lies further off, and sums of what is left cannot overflow.
        Address { root, offset: offset.clamp(i64::MIN.into(), i64::MAX.into()), subscripts, labels }
    }

    /// The object at an address's root. In a common block, the offset then counts from that variable.
    fn pointee(&self, address: &mut Address, steps: u32) -> Place {
        let (module, root) = (self.module, address.root);
        let value = &self.facts.flow.function[root];
        let variable = match value.op {
            Op::Global(global) => {
                // Fortran's first element is at subscript 1, so an address may start one step before its variable.
                let first = address.offset + address.subscripts.last().map_or(0, |&(_, step)| i128::from(step));
                let variables = module.global_variables(global).into_iter();
                let found = variables.filter(|&(_, start)| i128::from(start) <= first.max(0)).max_by_key(|it| it.1);
                found.inspect(|&(_, start)| address.offset -= i128::from(start)).map(|(variable, _)| variable)
            }
            _ => self.facts.normalized.debug_variable(root),
        };
        let named = |text: String, ty| {
            let name = Some(text.clone()).filter(|text| text != OMITTED);
            Place { is_fixed: name.is_some(), text, name, ty, is_behind_pointer: false }
        };
        let mut held = match variable.and_then(|variable| Some((module.variable_name(variable)?, variable))) {
            Some((name, variable)) => named(name, module.variable_type(variable)),
            None if value.op == Op::Load && steps > 0 => self.place(value.operands[0], steps - 1),
            None => named(own_name(self.facts, root).unwrap_or_else(|| OMITTED.into()), None),
        };
        // The variable of an address that is passed by reference, as in Fortran, is the object itself.
        if !matches!(value.op, Op::Global(_) | Op::Alloca(_)) {
            match held.ty.map(|ty| module.pointee_type(ty)) {
                Some(Some((ty, is_reference))) => (held.ty, held.is_behind_pointer) = (Some(ty), !is_reference),
                Some(None) => {}
                None => held.is_behind_pointer = true,
            }
        }
        if held.text.starts_with('*') {
            held.text = format!("({})", held.text);
        }
        held
    }

    /// clang names the address of a member after it, and numbers the repeats.
    fn labelled_members(&self, labels: &[Name]) -> Option<Vec<String>> {
        let member = |&label: &Name| {
            let label = self.module.plain_name(Some(label).filter(|label| matches!(label, Name::Text(_)))?);
            let member = label.split('.').next()?.trim_end_matches(|letter: char| letter.is_ascii_digit());
            let generated = ["", "_", "arrayidx", "arraydecay", "add", "incdec", "scevgep", "invariant", "gep"];
            (!generated.contains(&member)).then(|| member.to_owned())
        };
        labels.iter().map(member).collect::<Option<Vec<_>>>().filter(|members| !members.is_empty())
    }

    /// Goes into the member at `offset` while the place is a struct of more than `least_bytes`.
    fn enter_members(&self, place: &mut Place, offset: &mut i128, least_bytes: u64) {
        let module = self.module;
        let mut library_member = None;
        for _ in 0..2 * MAX_STEPS {
            let holder = place.ty.filter(|&ty| module.type_bytes(ty).is_some_and(|bytes| bytes > least_bytes));
            let found = holder.zip(u64::try_from(*offset).ok()).and_then(|(ty, at)| module.member_at(ty, at));
            let Some((member, ty, within)) = found else { break };
            match module.variable_name(member) {
                Some(name) if module.is_in_library(member) => library_member = Some(name),
                Some(name) => self.push_member(place, &name),
                None => {}
            }
            (place.ty, *offset) = (Some(ty), within.into());
        }
        // Of a container's insides, only the last member is worth a word.
        match library_member {
            Some(member) if ELEMENT_POINTERS.contains(&&*member) => place.is_behind_pointer = false,
            Some(member) => {
                let word = member.trim_start_matches("_M_").trim_matches('_');
                let name = place.name.as_ref().map(|owner| format!("{owner}_{word}"));
                self.push_member(place, &member);
                place.name = name;
            }
            None => {}
        }
    }

    fn push_member(&self, place: &mut Place, member: &str) {
        let is_behind_pointer = std::mem::take(&mut place.is_behind_pointer);
        place.text += match self.module.language(self.facts.flow.function) {
            SourceLanguage::Fortran => "%",
            SourceLanguage::C if is_behind_pointer => "->",
            _ => ".",
        };
        place.text += member;
        place.name = Some(member.into());
    }

    fn push_subscript(&self, place: &mut Place, subscript: &str) {
        let element = |&ty: &u32| Some(self.module.array_type(ty)?.element);
        place.text += &format!("[{subscript}]");
        place.ty = std::iter::successors(place.ty, element).take(MAX_STEPS as usize).last();
        (place.name, place.is_behind_pointer, place.is_fixed) = (None, false, false);
    }

    /// flang folds all subscripts into one sum, from which only that of a plain vector can be read back.
    fn fortran_place(&self, place: Place, offset: i128, subscripts: &[(ValueId, u64)]) -> Place {
        let array = place.ty.and_then(|ty| self.module.array_type(ty));
        let subscript = match (array, subscripts) {
            (Some(array), []) if array.has_descriptor && offset >= DESCRIPTOR_HEADER_BYTES => {
                let field = (offset - DESCRIPTOR_HEADER_BYTES) / 8;
                let (query, dimension) = (["lbound", "size", "stride"][(field % 3) as usize], field / 3 + 1);
                let name = place.name.map(|array| format!("{array}_{query}{dimension}"));
                return Place { text: format!("{query}({}, {dimension})", place.text), name, is_fixed: false, ..place };
            }
            (array, []) if offset == 0 && array.as_ref().is_none_or(|array| array.has_descriptor) => return place,
            (Some(array), &[(index, step @ 1..)]) if array.rank == 1 && !array.has_descriptor => {
                let shift = array.lower_bound.map(|first| offset / i128::from(step) + i128::from(first));
                shift.map_or_else(|| OMITTED.into(), |shift| shifted((self.spell)(index), shift))
            }
            _ => OMITTED.into(),
        };
        Place { text: format!("{}({subscript})", place.text), name: None, is_fixed: false, ..place }
    }
}

fn shifted(subscript: String, shift: i128) -> String {
    match shift {
        _ if subscript == OMITTED => subscript,
        _ if let Ok(number) = subscript.parse::<i64>() => (i128::from(number) + shift).to_string(),
        0 => subscript,
        ..0 => format!("{subscript} - {}", -shift),
        _ => format!("{subscript} + {shift}"),
    }
}
