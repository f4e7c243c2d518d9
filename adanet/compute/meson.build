sources += files(
  'cpu/blas.c',
  'cpu/cpu.c',
  'cpu/isa.c',
  'cpu/plain_inputs.c',
  'cpu/plain_layers.c',
  'cpu/plain_losses.c',
  'cpu/plain_updates.c',
  'device.c',
)
