subdir('gpu')

subdir('load')

# It measures against the peak of an x86-64 instruction set.
if simd_args != {}
  subdir('speed')
endif
