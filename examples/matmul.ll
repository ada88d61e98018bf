; for (i = 0; i < n; i++)
;   for (j = 0; j < n; j++) {
;     double acc = 0;
;     for (k = 0; k < n; k++)
;       acc += A[i][k] * B[k][j];
;     C[i][j] = acc;
;   }
define void @matmul(i64 %n, ptr noalias %C, ptr %A, ptr %B) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %rows, label %done

rows:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %columns

columns:
  %j = phi i64 [ 0, %rows ], [ %j.next, %store ]
  br label %dot

dot:
  %k = phi i64 [ 0, %columns ], [ %k.next, %dot ]
  %acc = phi double [ 0.0, %columns ], [ %total, %dot ]
  %a.at = getelementptr inbounds [512 x double], ptr %A, i64 %i, i64 %k
  %a = load double, ptr %a.at
  %b.at = getelementptr inbounds [512 x double], ptr %B, i64 %k, i64 %j
  %b = load double, ptr %b.at
  %product = fmul double %a, %b
  %total = fadd double %acc, %product
  %k.next = add nuw nsw i64 %k, 1
  %k.more = icmp slt i64 %k.next, %n
  br i1 %k.more, label %dot, label %store

store:
  %c.at = getelementptr inbounds [512 x double], ptr %C, i64 %i, i64 %j
  store double %total, ptr %c.at
  %j.next = add nuw nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, %n
  br i1 %j.more, label %columns, label %row.end

row.end:
  %i.next = add nuw nsw i64 %i, 1
  %i.more = icmp slt i64 %i.next, %n
  br i1 %i.more, label %rows, label %done

done:
  ret void
}
