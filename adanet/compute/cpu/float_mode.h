/* Kernels run with denormals flushed to zero, as decaying moments would otherwise slow a step many
 * times over; with rounding to nearest; and with no traps. The caller gets its own mode back. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)

typedef uint32_t float_mode;

static inline void float_mode_restore(float_mode mode)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

static inline float_mode float_mode_enter(void)
{
    enum { DENORMALS_ARE_ZERO = 0x40, NO_TRAPS = 0x1f80, FLUSH_TO_ZERO = 0x8000 };
    float_mode before = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(before));
    float_mode_restore(DENORMALS_ARE_ZERO | NO_TRAPS | FLUSH_TO_ZERO);
    return before;
}

#elif defined(__aarch64__)

typedef struct {
    uint64_t control, status;
} float_mode;

static inline void float_mode_restore(float_mode mode)
{
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1"
                     :
                     : "r"(mode.control), "r"(mode.status)
                     : "memory");
}

static inline float_mode float_mode_enter(void)
{
    enum { FLUSH_TO_ZERO = 1 << 24 };
    float_mode before = {0};
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(before.control), "=r"(before.status));
    float_mode_restore((float_mode){FLUSH_TO_ZERO, 0});
    return before;
}

#else

#include <fenv.h>

typedef fenv_t float_mode;

static inline void float_mode_restore(float_mode mode)
{
    fesetenv(&mode);
}

static inline float_mode float_mode_enter(void)
{
    float_mode before;
    fegetenv(&before);
    fesetenv(FE_DFL_ENV);
    return before;
}

#endif
