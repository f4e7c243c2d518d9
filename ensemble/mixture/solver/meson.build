sources += files(
  'cholesky.c',
  'curvature.c',
  'gram.c',
  'newton.c',
  'problem.c',
  'quasi_newton.c',
  'solve.c',
)
