subdir('gpu')

subdir('load')
subdir('portfolio')

# It measures against the peak of an x86-64 instruction set.
if 'avx2' in simd_args
  subdir('speed')
endif
