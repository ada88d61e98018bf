Checks: >
  clang-diagnostic-*, clang-analyzer-*, bugprone-*, portability-*,
  -bugprone-easily-swappable-parameters, -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling
WarningsAsErrors: "*"
HeaderFilterRegex: scopkit\.h
ExtraArgs: [-std=c11, -Wall, -Wextra, -Wpedantic, -Iinclude-bridge]
