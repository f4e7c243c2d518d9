# The AVX-512 kernels' source, built to run on any CPU. Without forced inlining it compiles fast.
emulated = []
emulated_args = []
if cc.has_header('simde/x86/avx512/roundscale.h')
  emulated_args = ['-DHAVE_EMULATED_AVX512']
  emulated = static_library('kernels_emulated', simd_sources,
    c_args: ['-DISA=emulated', '-DVECTOR_HEADER="sets/avx512.h"', '-DINLINE=static inline',
             '-DSIMDE_NO_INLINE', '-ffp-contract=off',
             cc.get_supported_arguments('-Wno-psabi', '-Wno-stringop-overflow')],
    include_directories: [root, include_directories('emulated', is_system: true)],
    override_options: ['optimization=1'],
  )
endif

plan_test_dep = declare_dependency(
  link_with: static_library('compute_fixture', 'fixture.c',
    c_args: emulated_args, link_with: emulated, dependencies: test_dep),
  dependencies: test_dep,
)

test('kernels', executable('test_kernels', 'test_kernels.c', dependencies: plan_test_dep),
  env: stand_in_env, depends: stand_in_module, suite: 'gpu')
