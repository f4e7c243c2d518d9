sources += files(
  'alongside.c',
  'cholesky.c',
  'curvature.c',
  'ensembler.c',
  'gram.c',
  'mixture.c',
  'newton.c',
  'problem.c',
  'quasi_newton.c',
  'solve.c',
)
