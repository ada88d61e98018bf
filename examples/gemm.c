// C = alpha * A * B + beta * C, on matrices that are stored as flat arrays. To make gemm.ll again:
// clang-22 -O1 -g -fno-discard-value-names -fdebug-compilation-dir=. -S -emit-llvm examples/gemm.c -o examples/gemm.ll
void gemm(int m, int n, int p, double alpha, double beta, const double *A, const double *B, double *C) {
  for (int i = 0; i < m; i++) {
    for (int j = 0; j < n; j++)
      C[i * n + j] *= beta;
    for (int k = 0; k < p; k++)
      for (int j = 0; j < n; j++)
        C[i * n + j] += alpha * A[i * p + k] * B[k * n + j];
  }
}
