//! Small programs whose verdicts are beyond doubt, for the tests of the commands.

/// A function with one loop that runs `body` and then stores to `A[i]`.
fn counted_loop(name: &str, body: &str) -> String {
    format!(
        r#"define void @"{name}"(ptr %A, i64 %n) {{
entry:
  br label %head
head:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  {body}
  %slot = getelementptr inbounds double, ptr %A, i64 %i
  store double 1.0, ptr %slot
  %next = add nsw i64 %i, 1
  br label %head
done:
  ret void
}}
"#
    )
}

/// A function with one affine, parallel loop.
pub fn affine(name: &str) -> String {
    counted_loop(name, "")
}

/// A module with one loop, which is rejected for the call on line 9.
pub fn rejected(name: &str) -> String {
    counted_loop(name, "call void @unknown(ptr %A)") + "declare void @unknown(ptr)\n"
}

/// A wavefront of two affine loops on lines 3 and 4, and on line 9 a loop that is rejected for the call on line 10.
pub const WAVEFRONT_C: &str = "\
void report(double *);
void wavefront(int n, double A[100][100]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++)
      A[i][j] = A[i - 1][j] + A[i][j - 1];
}

void show(int n, double *A) {
  for (int i = 0; i < n; i++)
    report(A + i); // </code><script>alert(1)</script>
}
";
