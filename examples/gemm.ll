; ModuleID = 'examples/gemm.c'
source_filename = "examples/gemm.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @gemm(i32 noundef %m, i32 noundef %n, i32 noundef %p, double noundef %alpha, double noundef %beta, ptr noundef readonly captures(none) %A, ptr noundef readonly captures(none) %B, ptr noundef captures(none) %C) local_unnamed_addr #0 !dbg !14 {
entry:
    #dbg_value(i32 %m, !23, !DIExpression(), !42)
    #dbg_value(i32 %n, !24, !DIExpression(), !42)
    #dbg_value(i32 %p, !25, !DIExpression(), !42)
    #dbg_value(double %alpha, !26, !DIExpression(), !42)
    #dbg_value(double %beta, !27, !DIExpression(), !42)
    #dbg_value(ptr %A, !28, !DIExpression(), !42)
    #dbg_value(ptr %B, !29, !DIExpression(), !42)
    #dbg_value(ptr %C, !30, !DIExpression(), !42)
    #dbg_value(i32 0, !31, !DIExpression(), !43)
  %cmp62 = icmp sgt i32 %m, 0, !dbg !44
  br i1 %cmp62, label %for.cond1.preheader.lr.ph, label %for.cond.cleanup, !dbg !45

for.cond1.preheader.lr.ph:                        ; preds = %entry
  %cmp256 = icmp sgt i32 %n, 0
  %cmp760 = icmp sgt i32 %p, 0
  %cmp1258 = icmp sgt i32 %n, 0
  %0 = zext i32 %n to i64, !dbg !45
  %1 = zext i32 %n to i64, !dbg !45
  %2 = zext i32 %p to i64, !dbg !45
  %wide.trip.count86 = zext nneg i32 %m to i64, !dbg !46
  %wide.trip.count = zext nneg i32 %n to i64
  %wide.trip.count78 = zext nneg i32 %p to i64
  %wide.trip.count71 = zext nneg i32 %n to i64
  br label %for.cond1.preheader, !dbg !45

for.cond1.preheader:                              ; preds = %for.cond1.preheader.lr.ph, %for.cond.cleanup8
  %indvars.iv80 = phi i64 [ 0, %for.cond1.preheader.lr.ph ], [ %indvars.iv.next81, %for.cond.cleanup8 ]
    #dbg_value(i64 %indvars.iv80, !31, !DIExpression(), !43)
    #dbg_value(i32 0, !33, !DIExpression(), !47)
  br i1 %cmp256, label %for.body4.lr.ph, label %for.cond6.preheader, !dbg !48

for.body4.lr.ph:                                  ; preds = %for.cond1.preheader
  %3 = mul nuw nsw i64 %indvars.iv80, %1
  %invariant.gep = getelementptr inbounds double, ptr %C, i64 %3, !dbg !48
  br label %for.body4, !dbg !48

for.cond.cleanup:                                 ; preds = %for.cond.cleanup8, %entry
  ret void, !dbg !49

for.cond6.preheader:                              ; preds = %for.body4, %for.cond1.preheader
    #dbg_value(i32 0, !37, !DIExpression(), !50)
  br i1 %cmp760, label %for.cond11.preheader.lr.ph, label %for.cond.cleanup8, !dbg !51

for.cond11.preheader.lr.ph:                       ; preds = %for.cond6.preheader
  %4 = mul nuw nsw i64 %indvars.iv80, %2
  %5 = trunc i64 %indvars.iv80 to i32, !dbg !51
  %6 = mul i32 %n, %5, !dbg !51
  %7 = zext i32 %6 to i64, !dbg !51
  %invariant.gep92 = getelementptr inbounds double, ptr %A, i64 %4, !dbg !51
  %invariant.gep90 = getelementptr inbounds double, ptr %C, i64 %7
  br label %for.cond11.preheader, !dbg !51

for.body4:                                        ; preds = %for.body4.lr.ph, %for.body4
  %indvars.iv = phi i64 [ 0, %for.body4.lr.ph ], [ %indvars.iv.next, %for.body4 ]
    #dbg_value(i64 %indvars.iv, !33, !DIExpression(), !47)
  %gep = getelementptr inbounds double, ptr %invariant.gep, i64 %indvars.iv, !dbg !52
  %8 = load double, ptr %gep, align 8, !dbg !54, !tbaa !55
  %mul5 = fmul double %beta, %8, !dbg !57
  store double %mul5, ptr %gep, align 8, !dbg !58, !tbaa !55
  %indvars.iv.next = add nuw nsw i64 %indvars.iv, 1, !dbg !59
    #dbg_value(i64 %indvars.iv.next, !33, !DIExpression(), !47)
  %exitcond.not = icmp eq i64 %indvars.iv.next, %wide.trip.count, !dbg !60
  br i1 %exitcond.not, label %for.cond6.preheader, label %for.body4, !dbg !61, !llvm.loop !62

for.cond11.preheader:                             ; preds = %for.cond11.preheader.lr.ph, %for.cond.cleanup13
  %indvars.iv73 = phi i64 [ 0, %for.cond11.preheader.lr.ph ], [ %indvars.iv.next74, %for.cond.cleanup13 ]
    #dbg_value(i64 %indvars.iv73, !37, !DIExpression(), !50)
    #dbg_value(i32 0, !39, !DIExpression(), !67)
  br i1 %cmp1258, label %for.body14.lr.ph, label %for.cond.cleanup13, !dbg !68

for.body14.lr.ph:                                 ; preds = %for.cond11.preheader
  %gep93 = getelementptr inbounds double, ptr %invariant.gep92, i64 %indvars.iv73
  %9 = mul nuw nsw i64 %indvars.iv73, %0
  %invariant.gep88 = getelementptr inbounds double, ptr %B, i64 %9, !dbg !68
  br label %for.body14, !dbg !68

for.cond.cleanup8:                                ; preds = %for.cond.cleanup13, %for.cond6.preheader
  %indvars.iv.next81 = add nuw nsw i64 %indvars.iv80, 1, !dbg !69
    #dbg_value(i64 %indvars.iv.next81, !31, !DIExpression(), !43)
  %exitcond87.not = icmp eq i64 %indvars.iv.next81, %wide.trip.count86, !dbg !46
  br i1 %exitcond87.not, label %for.cond.cleanup, label %for.cond1.preheader, !dbg !70, !llvm.loop !71

for.cond.cleanup13:                               ; preds = %for.body14, %for.cond11.preheader
  %indvars.iv.next74 = add nuw nsw i64 %indvars.iv73, 1, !dbg !74
    #dbg_value(i64 %indvars.iv.next74, !37, !DIExpression(), !50)
  %exitcond79.not = icmp eq i64 %indvars.iv.next74, %wide.trip.count78, !dbg !75
  br i1 %exitcond79.not, label %for.cond.cleanup8, label %for.cond11.preheader, !dbg !76, !llvm.loop !77

for.body14:                                       ; preds = %for.body14.lr.ph, %for.body14
  %indvars.iv66 = phi i64 [ 0, %for.body14.lr.ph ], [ %indvars.iv.next67, %for.body14 ]
    #dbg_value(i64 %indvars.iv66, !39, !DIExpression(), !67)
  %10 = load double, ptr %gep93, align 8, !dbg !80, !tbaa !55
  %mul19 = fmul double %alpha, %10, !dbg !82
  %gep89 = getelementptr inbounds double, ptr %invariant.gep88, i64 %indvars.iv66, !dbg !83
  %11 = load double, ptr %gep89, align 8, !dbg !83, !tbaa !55
  %gep91 = getelementptr inbounds double, ptr %invariant.gep90, i64 %indvars.iv66, !dbg !84
  %12 = load double, ptr %gep91, align 8, !dbg !85, !tbaa !55
  %13 = tail call double @llvm.fmuladd.f64(double %mul19, double %11, double %12), !dbg !86
  store double %13, ptr %gep91, align 8, !dbg !87, !tbaa !55
  %indvars.iv.next67 = add nuw nsw i64 %indvars.iv66, 1, !dbg !88
    #dbg_value(i64 %indvars.iv.next67, !39, !DIExpression(), !67)
  %exitcond72.not = icmp eq i64 %indvars.iv.next67, %wide.trip.count71, !dbg !89
  br i1 %exitcond72.not, label %for.cond.cleanup13, label %for.body14, !dbg !90, !llvm.loop !91
}

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.fmuladd.f64(double, double, double) #1

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}
!llvm.errno.tbaa = !{!10}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "examples/gemm.c", directory: ".", checksumkind: CSK_MD5, checksum: "d91c2d90f1cdd7bd52cb895334ff1b7f")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!10 = !{!11, !11, i64 0}
!11 = !{!"int", !12, i64 0}
!12 = !{!"omnipotent char", !13, i64 0}
!13 = !{!"Simple C/C++ TBAA"}
!14 = distinct !DISubprogram(name: "gemm", scope: !1, file: !1, line: 3, type: !15, scopeLine: 3, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !22, keyInstructions: true)
!15 = !DISubroutineType(types: !16)
!16 = !{null, !17, !17, !17, !18, !18, !19, !19, !21}
!17 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!18 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!19 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !20, size: 64)
!20 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !18)
!21 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !18, size: 64)
!22 = !{!23, !24, !25, !26, !27, !28, !29, !30, !31, !33, !37, !39}
!23 = !DILocalVariable(name: "m", arg: 1, scope: !14, file: !1, line: 3, type: !17)
!24 = !DILocalVariable(name: "n", arg: 2, scope: !14, file: !1, line: 3, type: !17)
!25 = !DILocalVariable(name: "p", arg: 3, scope: !14, file: !1, line: 3, type: !17)
!26 = !DILocalVariable(name: "alpha", arg: 4, scope: !14, file: !1, line: 3, type: !18)
!27 = !DILocalVariable(name: "beta", arg: 5, scope: !14, file: !1, line: 3, type: !18)
!28 = !DILocalVariable(name: "A", arg: 6, scope: !14, file: !1, line: 3, type: !19)
!29 = !DILocalVariable(name: "B", arg: 7, scope: !14, file: !1, line: 3, type: !19)
!30 = !DILocalVariable(name: "C", arg: 8, scope: !14, file: !1, line: 3, type: !21)
!31 = !DILocalVariable(name: "i", scope: !32, file: !1, line: 4, type: !17)
!32 = distinct !DILexicalBlock(scope: !14, file: !1, line: 4, column: 3)
!33 = !DILocalVariable(name: "j", scope: !34, file: !1, line: 5, type: !17)
!34 = distinct !DILexicalBlock(scope: !35, file: !1, line: 5, column: 5)
!35 = distinct !DILexicalBlock(scope: !36, file: !1, line: 4, column: 31)
!36 = distinct !DILexicalBlock(scope: !32, file: !1, line: 4, column: 3)
!37 = !DILocalVariable(name: "k", scope: !38, file: !1, line: 7, type: !17)
!38 = distinct !DILexicalBlock(scope: !35, file: !1, line: 7, column: 5)
!39 = !DILocalVariable(name: "j", scope: !40, file: !1, line: 8, type: !17)
!40 = distinct !DILexicalBlock(scope: !41, file: !1, line: 8, column: 7)
!41 = distinct !DILexicalBlock(scope: !38, file: !1, line: 7, column: 5)
!42 = !DILocation(line: 0, scope: !14)
!43 = !DILocation(line: 0, scope: !32)
!44 = !DILocation(line: 4, column: 21, scope: !36, atomGroup: 30, atomRank: 1)
!45 = !DILocation(line: 4, column: 3, scope: !32, atomGroup: 31, atomRank: 1)
!46 = !DILocation(line: 4, column: 21, scope: !36, atomGroup: 2, atomRank: 1)
!47 = !DILocation(line: 0, scope: !34)
!48 = !DILocation(line: 5, column: 5, scope: !34, atomGroup: 25, atomRank: 1)
!49 = !DILocation(line: 11, column: 1, scope: !14, atomGroup: 23, atomRank: 1)
!50 = !DILocation(line: 0, scope: !38)
!51 = !DILocation(line: 7, column: 5, scope: !38, atomGroup: 29, atomRank: 1)
!52 = !DILocation(line: 6, column: 7, scope: !53)
!53 = distinct !DILexicalBlock(scope: !34, file: !1, line: 5, column: 5)
!54 = !DILocation(line: 6, column: 20, scope: !53)
!55 = !{!56, !56, i64 0}
!56 = !{!"double", !12, i64 0}
!57 = !DILocation(line: 6, column: 20, scope: !53, atomGroup: 7, atomRank: 2)
!58 = !DILocation(line: 6, column: 20, scope: !53, atomGroup: 7, atomRank: 1)
!59 = !DILocation(line: 5, column: 29, scope: !53, atomGroup: 8, atomRank: 2)
!60 = !DILocation(line: 5, column: 23, scope: !53, atomGroup: 5, atomRank: 1)
!61 = !DILocation(line: 5, column: 5, scope: !34, atomGroup: 6, atomRank: 1)
!62 = distinct !{!62, !63, !64, !65, !66}
!63 = !DILocation(line: 5, column: 5, scope: !34)
!64 = !DILocation(line: 6, column: 23, scope: !34)
!65 = !{!"llvm.loop.mustprogress"}
!66 = !{!"llvm.loop.unroll.disable"}
!67 = !DILocation(line: 0, scope: !40)
!68 = !DILocation(line: 8, column: 7, scope: !40, atomGroup: 27, atomRank: 1)
!69 = !DILocation(line: 4, column: 27, scope: !36, atomGroup: 21, atomRank: 2)
!70 = !DILocation(line: 4, column: 3, scope: !32, atomGroup: 3, atomRank: 1)
!71 = distinct !{!71, !72, !73, !65, !66}
!72 = !DILocation(line: 4, column: 3, scope: !32)
!73 = !DILocation(line: 10, column: 3, scope: !32)
!74 = !DILocation(line: 7, column: 29, scope: !41, atomGroup: 19, atomRank: 2)
!75 = !DILocation(line: 7, column: 23, scope: !41, atomGroup: 11, atomRank: 1)
!76 = !DILocation(line: 7, column: 5, scope: !38, atomGroup: 12, atomRank: 1)
!77 = distinct !{!77, !78, !79, !65, !66}
!78 = !DILocation(line: 7, column: 5, scope: !38)
!79 = !DILocation(line: 9, column: 59, scope: !38)
!80 = !DILocation(line: 9, column: 33, scope: !81)
!81 = distinct !DILexicalBlock(scope: !40, file: !1, line: 8, column: 7)
!82 = !DILocation(line: 9, column: 31, scope: !81)
!83 = !DILocation(line: 9, column: 48, scope: !81)
!84 = !DILocation(line: 9, column: 9, scope: !81)
!85 = !DILocation(line: 9, column: 22, scope: !81)
!86 = !DILocation(line: 9, column: 22, scope: !81, atomGroup: 16, atomRank: 2)
!87 = !DILocation(line: 9, column: 22, scope: !81, atomGroup: 16, atomRank: 1)
!88 = !DILocation(line: 8, column: 31, scope: !81, atomGroup: 17, atomRank: 2)
!89 = !DILocation(line: 8, column: 25, scope: !81, atomGroup: 14, atomRank: 1)
!90 = !DILocation(line: 8, column: 7, scope: !40, atomGroup: 15, atomRank: 1)
!91 = distinct !{!91, !92, !93, !65, !66}
!92 = !DILocation(line: 8, column: 7, scope: !40)
!93 = !DILocation(line: 9, column: 59, scope: !40)
