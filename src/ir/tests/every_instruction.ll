; Every kind of instruction and constant, in the syntax of LLVM 22.
source_filename = "every {instruction}; .c"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"
module asm "nop"

%outer = type { i8, %inner, <{ i8, i32 }>, x86_fp80 }
%inner = type { i16, [3 x double] }
%hidden = type opaque

$group = comdat any

@table = internal unnamed_addr constant [2 x { ptr, i8 }] [{ ptr, i8 } { ptr @text, i8 1 },
  { ptr, i8 } zeroinitializer], align 16
@text = private constant [4 x i8] c"};\0A\00"
@spare = weak thread_local(initialexec) global %outer zeroinitializer, comdat($group)
@far = external addrspace(270) global %hidden
@other = alias i8, ptr @text

declare noalias ptr @allocate(i64 noundef) nounwind memory(read, inaccessiblemem: readwrite)
declare i32 @print(ptr readonly captures(none), ...) #0
declare i32 @personality(...)

define i32 @arithmetic(i32 noundef range(i32 0, -2147483648) %n, double %x, <4 x i32> %v) #1 {
  %sum = add nuw nsw i32 %n, 4294967295
  %bits = or disjoint i32 %sum, 1
  %half = ashr exact i32 %bits, 1
  %long = zext nneg i32 %half to i128
  %wide = mul i128 %long, 18446744073709551616
  %less = icmp samesign ult i32 %n, 7
  %scaled = fmul reassoc nsz double %x, 0x3FF8000000000000
  %negated = fneg double %scaled
  %differs = fcmp fast une double %negated, -2.500000e-01
  %choice = select i1 %differs, i1 true, i1 %less
  %frozen = freeze i1 %choice
  %lanes = add <4 x i32> %v, splat (i32 3)
  %mask = icmp eq <4 x i32> %lanes, zeroinitializer
  %put = insertelement <4 x i32> poison, i32 %n, i64 0
  %mixed = shufflevector <4 x i32> %put, <4 x i32> %v, <2 x i32> <i32 5, i32 poison>
  %lane = extractelement <2 x i32> %mixed, i32 0
  %pair = insertvalue { i8, [2 x i32] } { i8 1, [2 x i32] [i32 2, i32 3] }, i32 %lane, 1, 1
  %part = extractvalue { i8, [2 x i32] } %pair, 1, 0
  %scalable = add <vscale x 2 x i64> zeroinitializer, splat (i64 1)
  ret i32 %part
}

define void @memory(ptr noalias %p, i64 %i, <2 x i64> %indices, ptr byval(%inner) align 8 %copy) {
  %slot = alloca %outer, align 16
  %slots = alloca i32, i64 %i, align 4, addrspace(270)
  %field = getelementptr inbounds nuw %outer, ptr %p, i64 %i, i32 1, i32 1, i64 2
  %packed = getelementptr %outer, ptr %p, i64 0, i32 2, i32 1
  %many = getelementptr %inner, ptr %p, <2 x i64> %indices, <2 x i32> splat (i32 1)
  %flag = load volatile i8, ptr getelementptr inbounds inrange(0, 4) (i8, ptr @text, i64 2), !range !0, !noundef !{}
  store atomic i64 ptrtoint (ptr @table to i64), ptr %p syncscope("singlethread") release, align 8
  %swapped = cmpxchg weak ptr %p, i32 0, i32 1 acq_rel monotonic, align 4
  %won = extractvalue { i32, i1 } %swapped, 1
  %old = atomicrmw volatile add ptr %p, i32 1 seq_cst, align 4
  fence acquire
  %next = va_arg ptr %p, double
  ret void
}

define i32 @control(i32 %key, ptr %target) personality ptr @personality {
  %fresh = tail call noundef ptr @allocate(i64 8) [ "tag"(i32 %key), "empty"() ]
  call void asm sideeffect "nop; }", "~{memory}"()
  switch i32 %key, label %"exit é" [
    i32 -1, label %call
    i32 2, label %"exit \C3\A9"
    i32 3, label %1
  ]

1:
  indirectbr ptr blockaddress(@control, %2), [label %2]

2:
  callbr void asm "", "!i"()
          to label %call [label %never]

call:                                             ; preds = {
  %printed = invoke range(i32 -1, 10) i32 (ptr, ...) @print(ptr nonnull @text, i32 1) #2
          to label %"exit é" unwind label %catch

catch:
  %thrown = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %thrown

never:
  unreachable

"exit é":
  %result = phi i32 [ %printed, %call ], [ 0, %0 ], [ 0, %0 ]
  ret i32 %result
}

define void @funclets(ptr %callee) personality ptr @personality {
  invoke void %callee() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %clean
handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  catchret from %pad to label %done
clean:
  %cleaning = cleanuppad within none []
  cleanupret from %cleaning unwind to caller
done:
  ret void
}

attributes #0 = { nofree memory(argmem: read) "key"="{value}" alignstack=16 }
attributes #1 = { mustprogress willreturn memory(none) uwtable(sync) }
attributes #2 = { nobuiltin }

!0 = !{i8 0, i8 2, i8 5, i8 7}
