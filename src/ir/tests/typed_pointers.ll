; The syntax of LLVM 7 to 14, for a 32-bit big-endian target.
target datalayout = "E-p:32:32-i64:32-f64:32"

%list = type { [2 x %node]*, void (%node*)*, i64 }
%node = type { i8, %list }

@rows = common global [4 x [8 x i32]] zeroinitializer

declare void @take(i8* nocapture, ...)
declare void @llvm.dbg.value(metadata, metadata, metadata)

define i64 @walk(%node*, i32 addrspace(1)* %remote) #0 {
  call void @llvm.dbg.value(metadata %node* %0, metadata !2, metadata !DIExpression()), !dbg !3
  %count = getelementptr inbounds %node, %node* %0, i32 1, i32 1, i32 2
  %2 = load i64, i64* %count, align 4
  %cell = load i32, i32* getelementptr inbounds ([4 x [8 x i32]], [4 x [8 x i32]]* @rows, i32 0, i32 1, i32 2)
  call void bitcast (void (i8*, ...)* @take to void (i32)*)(i32 signext %cell)
  %picked = add i64 %2, select (i1 icmp eq (i8* null, i8* inttoptr (i32 1 to i8*)), i64 1, i64 sub nsw (i64 3, i64 1))
  br label %3

; <label>:3:                                      ; preds = %1
  ret i64 %picked
}

attributes #0 = { readonly "null-pointer-is-valid"="true" }

!0 = !DIFile(filename: "walk.c", directory: "/src")
!1 = distinct !DISubprogram(name: "walk", file: !0, line: 1)
!2 = !DILocalVariable(name: "node", arg: 1, scope: !1)
!3 = !DILocation(line: 2, column: 3, scope: !1)
