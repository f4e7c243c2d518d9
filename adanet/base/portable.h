/* Marks an inline function that the GPU's kernels call too. It must be both C and C++. */
#pragma once

#ifdef __CUDACC__
#define PORTABLE static inline __host__ __device__
#else
#define PORTABLE static inline
#endif
