peaks = []
foreach isa, args : simd_args
  peaks += static_library('peak_' + isa, 'peak.c', c_args: args, include_directories: root)
endforeach
executable('speed', 'speed.c', 'workload.c', link_with: peaks, dependencies: core_dep)
