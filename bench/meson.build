subdir('gpu')

subdir('load')
subdir('portfolio')

# It measures against the peak of an x86-64 instruction set.
if simd_args != {}
  subdir('speed')
endif
