sources += files(
  'alongside.c',
  'cholesky.c',
  'curvature.c',
  'ensembler.c',
  'mixture.c',
  'newton.c',
  'problem.c',
  'quasi_newton.c',
  'solve.c',
)
