sources += files(
  'cpu/blas.c',
  'cpu/cpu.c',
  'cpu/isa.c',
  'cpu/plain_images.c',
  'cpu/plain_inputs.c',
  'cpu/plain_layers.c',
  'cpu/plain_losses.c',
  'cpu/plain_updates.c',
  'device.c',
  'operands.c',
  'resident.c',
)

# One source, built for each instruction set. The library picks among them at run time.
simd_sources = files(
  'cpu/simd/convolution.c',
  'cpu/simd/bags.c',
  'cpu/simd/epilogue.c',
  'cpu/simd/images.c',
  'cpu/simd/inputs.c',
  'cpu/simd/install.c',
  'cpu/simd/layers.c',
  'cpu/simd/losses.c',
  'cpu/simd/periodic.c',
  'cpu/simd/product.c',
  'cpu/simd/updates.c',
)
simd_flags = {
  'x86_64': {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512bf16', '-mfma'],
  },
  'aarch64': {'neon': []},
}
simd_args = {}
foreach isa, flags : simd_flags.get(host_machine.cpu_family(), {})
  simd_args += {isa: flags + ['-ffp-contract=off', '-DISA=' + isa,
                              '-DVECTOR_HEADER="sets/@0@.h"'.format(isa)]}
  kernel_libraries += static_library('kernels_' + isa, simd_sources,
    c_args: simd_args[isa],
    include_directories: root,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach
