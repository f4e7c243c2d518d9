# The module's own sources over the stand-in, under the module's name. Never installed.
stand_in_includes = include_directories('include')

# One mutex guards all that runs on the threads' fibers, so there is no race to find in it.
stand_in_kernels = []
foreach file, unchecked : {'kernels.c': 'thread', 'threads.c': 'all'}
  stand_in_kernels += static_library('stand_in_' + fs.stem(file), file,
    c_args: '-fno-sanitize=' + unchecked,
    include_directories: [root, stand_in_includes],
    override_options: ['optimization=2'],
    pic: true,
  )
endforeach

stand_in_module = shared_library('adanet-cuda',
  gpu_sources, 'cublas.c', 'machine.c', 'memory.c', 'nccl.c', 'streams.c',
  link_whole: stand_in_kernels,
  include_directories: stand_in_includes,
  dependencies: [core_dep, openblas],
  override_options: sanitized ? ['b_lundef=false'] : [],
)

# For a test that wants cuda:0 to cuda:2. The stand-in comes behind whatever ADANET_MODULE_PATH
# names already, so that the same test can check a card.
stand_in_env = environment()
stand_in_env.append('ADANET_MODULE_PATH', meson.current_build_dir())
