# The module's own sources over the stand-in, under the module's name. Never installed.
stand_in_includes = include_directories('include')
stand_in_module = shared_library('adanet-cuda',
  gpu_sources, 'cublas.c', 'kernels.c', 'machine.c', 'memory.c', 'nccl.c', 'streams.c',
  c_args: '-DHAVE_NCCL',
  include_directories: stand_in_includes,
  dependencies: [core_dep, openblas],
  override_options: sanitized ? ['b_lundef=false'] : [],
)

# For a test that wants cuda:0 to cuda:2. scripts/gpu-check sets ADANET_MODULE_PATH itself, and
# this puts the stand-in behind whatever that names.
stand_in_env = environment()
stand_in_env.append('ADANET_MODULE_PATH', meson.current_build_dir())
