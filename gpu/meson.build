# The tests build these too, against their stand-in for CUDA.
gpu_sources = files('job.c', 'launch.c', 'memory.c', 'module.c', 'queue.c', 'runtime.c',
                    'schedule.c', 'team.c')

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
if not nvcc.found()
  subdir_done()
endif

toolkit = fs.parent(fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
library_dirs = [toolkit / 'lib64', toolkit / 'lib']
toolkit_args = fs.is_dir(toolkit / 'include') and toolkit != '/usr' ? ['-isystem', toolkit / 'include'] : []
if not cc.compiles('#include <cuda_runtime_api.h>\n_Static_assert(CUDART_VERSION >= 12000, "");',
                   args: toolkit_args, name: 'CUDA 12 or later')
  assert(not get_option('cuda').enabled(), 'The CUDA module needs CUDA 12 or later.')
  subdir_done()
endif

cuda_libraries = []
foreach name : ['cudart', 'cublas']
  cuda_libraries += cc.find_library(name, dirs: library_dirs, required: get_option('cuda'))
  if not cuda_libraries[-1].found()
    subdir_done()
  endif
endforeach

# Meson's own CUDA support tracks no headers. One pass of the front end serves every chip, and the
# PTX serves later ones. Denormals are flushed, as on the CPU.
ccache = find_program('ccache', required: false)
kernels = custom_target('kernels.o',
  input: 'kernels/kernels.cu',
  output: 'kernels.o',
  depfile: 'kernels.d',
  command: [
    ccache.found() ? ccache : [], nvcc, '-c', '@INPUT@', '-o', '@OUTPUT@', '-MD', '-MF', '@DEPFILE@',
    '-I@SOURCE_ROOT@', '-std=c++20', '-ftz=true', '-lineinfo',
    '-gencode=arch=compute_75,code=[sm_75,sm_80,sm_86,sm_89,sm_90,compute_75]',
    '-Xcompiler=-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics',
    get_option('werror') ? ['-Werror=all-warnings'] : [],
  ],
)

modules += {'cuda': declare_dependency(
  link_whole: static_library('cuda_module', gpu_sources, kernels,
    c_args: toolkit_args,
    include_directories: root,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  link_with: core,
  # Without the slashes, meson would take these run paths for its own and drop them on installing.
  link_args: toolkit == '/usr' ? [] : '-Wl,-rpath,@0@/:@1@/'.format(library_dirs[0], library_dirs[1]),
  dependencies: cuda_libraries,
)}
