project('adanet', 'c',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DADANET_VERSION="@0@"'.format(meson.project_version()),
  '-fno-math-errno',
  cc.get_supported_arguments(
    '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes', '-Wvla', '-Wno-format-truncation'),
  language: 'c',
)

root = include_directories('.')
cjson = dependency('libcjson')
utf8proc = dependency('libutf8proc')
libm = cc.find_library('m')
if not cc.has_header('simde/x86/sse2.h')
  error('The SIMDe headers are missing; on Debian or Ubuntu, install libsimde-dev')
endif
# Only the kernels that need it load it.
openblas = dependency('openblas')
dependencies = [
  cjson,
  utf8proc,
  libm,
  dependency('sqlite3'),
  dependency('zlib'),
  dependency('libjpeg'),
  dependency('libpng'),
  dependency('libprotobuf-c'),
  dependency('threads'),
  cc.find_library('dl', required: false),
]

protoc = [find_program('protoc-c'), '--c_out=@OUTDIR@', '@PLAINNAME@']

# Each folder adds its files, and any static library that needs flags of its own.
sources = []
kernel_libraries = []
subdir('adanet')
subdir('subnetworks')
subdir('ensemble')
subdir('results')
subdir('search')
subdir('api')

# The whole library with its private functions within reach, for tests and benchmarks.
core = static_library('adanet_core', sources,
  include_directories: root,
  dependencies: [dependencies, openblas.partial_dependency(compile_args: true, includes: true)],
  link_whole: kernel_libraries,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
core_dep = declare_dependency(link_with: core, include_directories: root, dependencies: dependencies)

# The parts loaded on demand, by name: each a dependency that holds its code.
modules = {}
subdir('gpu')
subdir('mpi')

subdir('packaging')
subdir('cli')
subdir('bench')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests')
endif
