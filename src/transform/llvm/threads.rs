//! Runs a loop on threads, through the entry points that clang calls in LLVM's OpenMP runtime.

use std::fmt::Write;

use super::additions::Additions;
use super::builder::Value;
use super::emitter::{Emitter, Frame};
use super::integers::Integer;
use crate::integer::{Expr, Function, Symbol};
use crate::isl::{Ast, For};
use crate::scop::ArrayId;

/// `kmp_sch_static`: one run of iterations for each thread.
const IN_BLOCKS: u32 = 34;
/// `kmp_sch_static_chunked`: the threads take turns.
const IN_TURNS: u32 = 33;

impl Frame {
    /// The type and the text of each value.
    fn values(&mut self) -> Vec<(String, &mut String)> {
        let integers =
            self.parameters.iter_mut().chain(&mut self.counters).map(|it| (format!("i{}", it.bits), &mut it.text));
        let inputs = self.inputs.iter_mut().map(|it| (it.ty.clone(), &mut it.text));
        let places = self.arrays.iter_mut().chain(self.originals.values_mut()).flat_map(|place| {
            place
                .strides
                .iter_mut()
                .map(|stride| ("i64".to_owned(), stride))
                .chain([("ptr".to_owned(), &mut place.base)])
        });
        integers.chain(inputs).chain(places).filter(|(_, text)| text.starts_with('%')).collect()
    }
}

impl Emitter<'_, '_> {
    pub fn fork(&mut self, it: &For, first: &Integer, last: &Integer) -> Result<(), String> {
        let (plan, end, forks) = (self.plan, self.out.fresh("joined"), self.out.fresh("fork"));
        let runs = self.out.apply(Function::AtMost, first, last).text;
        self.out.branch(&runs, &forks, &end);
        self.out.start(&forks);

        // The bounds travel as two more counters, and a scalar in a slot by its value.
        let (mut frame, private) = (self.frame.clone(), &plan.program.uses[it.id].private);
        frame.counters.extend([first.clone(), last.clone()]);
        let mut copied = Vec::new();
        for (index, place) in frame.arrays.iter_mut().enumerate() {
            let is_slot = plan.program.storage[index].as_ref().is_some_and(|storage| storage.extent.is_none());
            if private.contains(&ArrayId(index)) {
                *place = Default::default();
            } else if is_slot {
                let (ty, slot) = (plan.scalar_type(ArrayId(index)), std::mem::take(&mut place.base));
                frame.inputs.push(Value::new(&ty, self.out.value(format_args!("load {ty}, ptr {slot}"))));
                copied.push(index);
            }
        }
        let types: Vec<_> = frame.values().into_iter().map(|(ty, _)| ty).collect();
        let record = format!("{{ {} }}", types.join(", "));
        let shared = self.out.alloca(&record);
        for (at, (ty, value)) in frame.values().into_iter().enumerate() {
            let field = self.out.value(format_args!("getelementptr {record}, ptr {shared}, i32 0, i32 {at}"));
            self.out.line(format_args!("store {ty} {value}, ptr {field}"));
        }

        let name = format!("{}.thread", self.additions.prefix());
        let (metadata, debug) = self.metadata.for_function(plan, &name, self.additions);
        let mut thread = Emitter::new(plan, self.additions, "start", metadata);
        for (at, (ty, value)) in frame.values().into_iter().enumerate() {
            let field = thread.out.value(format_args!("getelementptr {record}, ptr %shared, i32 0, i32 {at}"));
            *value = thread.out.value(format_args!("load {ty}, ptr {field}"));
        }
        for (value, index) in frame.inputs.split_off(plan.code.inputs.len()).into_iter().zip(copied) {
            frame.arrays[index].base = thread.out.alloca(&value.ty);
            thread.out.line(format_args!("store {value}, ptr {}", frame.arrays[index].base));
        }
        let bounds = frame.counters.split_off(it.depth);
        thread.frame = frame;
        thread.share_of_loop(it, &bounds[0], &bounds[1], &name)?;
        let (blocks, allocas) = (thread.out.text, thread.out.allocas);

        let attributes = Additions::target_attributes(plan.seams.module, plan.seams.text, plan.seams.function);
        let header =
            format!("define internal void @{name}(ptr %thread, ptr %team, ptr %shared) nounwind {attributes}{debug}");
        let _ = write!(self.additions.text, "\n{header} {{\nentry:\n  {allocas}br label %start\n{blocks}}}\n\n");
        // The runtime wants an `ident_t`, and a place in the source for its messages.
        let _ = writeln!(
            self.additions.text,
            "@{name}.source = private constant [23 x i8] c\";unknown;unknown;0;0;;\\00\""
        );
        let _ = writeln!(
            self.additions.text,
            "@{name}.place = private constant {{ i32, i32, i32, i32, ptr }} {{ i32 0, i32 2, i32 0, i32 22, ptr @{name}.source }}"
        );
        self.additions.declare("void @__kmpc_fork_call(ptr, i32, ptr, ...)");
        self.out.line(format_args!(
            "call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @{name}.place, i32 1, ptr @{name}, ptr {shared})"
        ));
        self.out.jump(&end);
        self.out.start(&end);
        Ok(())
    }

    /// The runtime shares out the iterations, which are numbered from 0.
    fn share_of_loop(&mut self, it: &For, first: &Integer, last: &Integer, name: &str) -> Result<(), String> {
        let [no_memory, turn, run, done] = ["no.memory", "turn", "run", "done"].map(|role| self.out.fresh(role));
        self.allocate(&self.plan.program.uses[it.id].private, &no_memory);
        self.declare_scopes();
        let (out, step) = (&mut self.out, Integer::number(it.step));
        let span = out.apply(Function::Subtract, last, first);
        let final_iteration = out.apply(Function::Quotient, &span, &step);
        let final_iteration = out.resized(&final_iteration, 64);
        let [is_last, lower, upper, stride] = ["i32", "i64", "i64", "i64"].map(|ty| out.alloca(ty));
        for (value, slot) in
            [("i32 0", &is_last), ("i64 0", &lower), (&format!("i64 {final_iteration}"), &upper), ("i64 1", &stride)]
        {
            out.line(format_args!("store {value}, ptr {slot}"));
        }
        let (thread, kind) = (out.value("load i32, ptr %thread"), if is_uneven(it) { IN_TURNS } else { IN_BLOCKS });
        self.additions.declare("void @__kmpc_for_static_init_8(ptr, i32, i32, ptr, ptr, ptr, ptr, i64, i64)");
        self.additions.declare("void @__kmpc_for_static_fini(ptr, i32)");
        out.line(format_args!(
            "call void @__kmpc_for_static_init_8(ptr @{name}.place, i32 {thread}, i32 {kind}, ptr {is_last}, ptr {lower}, ptr {upper}, ptr {stride}, i64 1, i64 1)"
        ));
        out.jump(&turn);
        out.start(&turn);
        let number = |text: String| Integer { text, bits: 64, magnitude: span.magnitude };
        let [from, to] = [&lower, &upper].map(|slot| out.value(format_args!("load i64, ptr {slot}")));
        let has_work = out.value(format_args!("icmp sle i64 {from}, {final_iteration}"));
        out.branch(&has_work, &run, &done);
        out.start(&run);
        let end = out.apply(Function::Min, &number(to.clone()), &number(final_iteration));
        let [start, end] = [number(from.clone()), end].map(|iteration| {
            let offset = out.value(format_args!("mul nsw i64 {}, {}", iteration.text, it.step));
            let first_value = out.resized(first, 64);
            Integer {
                text: out.value(format_args!("add nsw i64 {first_value}, {offset}")),
                bits: 64,
                magnitude: first.magnitude.max(last.magnitude),
            }
        });
        self.counted_loop(it, &start, &end, false)?;
        let out = &mut self.out;
        if kind == IN_TURNS {
            let distance = out.value(format_args!("load i64, ptr {stride}"));
            for (value, slot) in [(from, lower), (to, upper)] {
                let next = out.value(format_args!("add i64 {value}, {distance}"));
                out.line(format_args!("store i64 {next}, ptr {slot}"));
            }
        }
        out.jump(if kind == IN_TURNS { &turn } else { &done });
        out.start(&done);
        out.line(format_args!("call void @__kmpc_for_static_fini(ptr @{name}.place, i32 {thread})"));
        self.release();
        self.out.line("ret void");
        if !self.allocations.is_empty() {
            self.additions.declare("void @llvm.trap()");
            self.out.start(&no_memory);
            self.out.line("call void @llvm.trap()\n  unreachable");
        }
        Ok(())
    }
}

/// Whether the work of an iteration may grow with its counter, as in a triangle: some bound inside has the counter, and
/// the other end of that loop does not.
fn is_uneven(it: &For) -> bool {
    let (mut moving, mut is_uneven) = (vec![it.depth], false);
    it.body.visit(&mut |node| {
        let Ast::For(inner) = node else { return };
        moving.retain(|&depth| depth < inner.depth);
        let moves = |bound: &Expr| {
            bound.has(&mut |part| matches!(part, Expr::Symbol(Symbol::Counter(depth)) if moving.contains(depth)))
        };
        let (first, last) = (moves(&inner.first), moves(&inner.last));
        is_uneven |= first != last;
        moving.extend((first && last).then_some(inner.depth));
    });
    is_uneven
}
