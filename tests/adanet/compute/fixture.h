/* A made-up table, plans over it, and every device that can run them. */
#pragma once

#include "adanet/compute/cpu/cpu.h"
#include "subnetworks/learners/learner.h"

enum { TABLE_ROWS = 300, NUMBERS = 11, CATEGORIES = 3, BAGS = 2, LINK_WIDTH = 5, MAX_HEADS = 8 };

/* Numbers n0 to n10: n1 and n9 can be missing, n2 has two knots, n3 has MAX_KNOTS and the others
 * have 10 + 3 * their number. Categories: "few" (3 levels), "many" (40), and n4's codes (21).
 * Bags: "short" (20 terms, some rows none) and "long" (700 terms, some rows 300).
 * Images are 7 by 5 pixels of noise, in colour unless the heads say "grey". */
struct fixture {
    struct arena arena;
    struct encoder encoder;
    struct head heads[MAX_HEADS];
    struct objective objective;
    struct rows rows;
    struct feed feed;
    struct spec *spec;
    struct plan *plan;
    float *parameters; /* as plan_initialize() gives them */
};

/* `heads` has a word for each: a letter, then its number of logits. r, a and h are regression by
 * squared, absolute and Huber loss; q has three quantiles, p is Poisson and t Tweedie; b is binary,
 * c multi-class and l multi-label; a capital has class weights. The words "weights", "offset",
 * "teacher" and "sum" add those. */
struct fixture *fixture_table(const char *heads);

/* `spec` is JSON with ' for ", without its braces and its name. */
adanet_status fixture_compile(struct fixture *fixture, const char *spec);
struct fixture *fixture_new(const char *heads, const char *spec);
void fixture_free(struct fixture *fixture);

/* Makes every weight of the tensors random, so that no gradient vanishes by symmetry. */
void fixture_scramble(struct fixture *fixture);

/* `count` scattered rows of the table, with some repeats. */
uint32_t *fixture_rows(struct fixture *fixture, size_t count);
float *fixture_floats(struct fixture *fixture, size_t count);

/* A test for each instruction set, whose name is its state. */
#define ON_ISA(test, isa)                       \
    {                                           \
#test " on " isa, test, NULL, NULL, isa \
    }
#ifdef __aarch64__
#define ON_OUR_KERNELS(test) ON_ISA(test, "neon")
#else
#define ON_OUR_KERNELS(test) \
    ON_ISA(test, "avx2"), ON_ISA(test, "avx512"), ON_ISA(test, "emulated avx512")
#endif
#define ON_EVERY_ISA(test) ON_ISA(test, "plain"), ON_ISA(test, "blas"), ON_OUR_KERNELS(test)
/* "With bf16" makes any set round as a CPU with those instructions does. */
#define ON_BF16(test)                                           \
    ON_ISA(test, "avx512bf16"), ON_ISA(test, "avx2 with bf16"), \
        ON_ISA(test, "emulated avx512 with bf16")
#define ON_EVERY_DEVICE(test) ON_EVERY_ISA(test), ON_ISA(test, "cuda")

/* These skip the test if that instruction set cannot run here. The second also takes a GPU's
 * name, and then skips unless ADANET_MODULE_PATH says which module to test. */
struct isa fixture_isa(const char *name);
struct device *fixture_device(const char *isa);
