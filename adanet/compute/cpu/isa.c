#include <stdlib.h>
#include <strings.h>

#include "adanet/base/memory.h"
#include "adanet/compute/cpu/cpu.h"

#ifdef __x86_64__
static const char *avx2_obstacle(void)
{
    bool usable = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    return usable ? NULL : "this CPU lacks AVX2 or FMA";
}

static const char *avx512_obstacle(void)
{
    bool usable = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512bw");
    return usable ? NULL : "this CPU lacks AVX-512";
}

/* Intel's cores have the instructions too, but put their speed for bfloat16 in AMX. */
static const char *bf16_obstacle(void)
{
    bool usable =
        !avx512_obstacle() && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
    return usable ? NULL : "this is not an AMD CPU with AVX-512 BF16";
}
#endif

static const char *family_obstacle(void)
{
    return "it is for another family of CPU";
}

/* Best first. */
static const struct isa isas[] = {
#ifdef __x86_64__
    {"avx512bf16", install_avx512, bf16_obstacle, .has_bf16 = true},
    {"avx512", install_avx512, .obstacle = avx512_obstacle},
    {"avx2", install_avx2, .obstacle = avx2_obstacle},
#else
    {"avx512bf16", .obstacle = family_obstacle}, {"avx512", .obstacle = family_obstacle},
    {"avx2", .obstacle = family_obstacle},
#endif
#ifdef __aarch64__
    {"neon", .install = install_neon},
#else
    {"neon", .obstacle = family_obstacle},
#endif
    {"blas", install_blas, .load = blas_load},
    {.name = "plain"},
};

static const char *obstacle_to(const struct isa *isa)
{
    return isa->obstacle ? isa->obstacle() : NULL;
}

adanet_status isa_choose(const char *name, const struct isa **out, adanet_error *err)
{
    const char *source = name ? "isa" : "ADANET_ISA";
    if (!name)
        name = getenv("ADANET_ISA");
    bool best = !name || !*name;

    for (size_t i = 0; i < COUNT_OF(isas); i++) {
        const char *obstacle = obstacle_to(&isas[i]);
        if (best ? obstacle != NULL : strcasecmp(name, isas[i].name) != 0)
            continue;
        if (obstacle)
            return fail(err, ADANET_ERR_USAGE, "%s is '%s', but %s; leave it unset", source, name,
                        obstacle);
        *out = &isas[i];
        return ADANET_OK;
    }
    return fail(err, ADANET_ERR_USAGE,
                "%s is '%s'; use avx512bf16, avx512, avx2, neon, blas or plain", source,
                best ? "" : name);
}

const char *isa_lesser(const char *a, const char *b)
{
    for (size_t i = 0; i < COUNT_OF(isas); i++) {
        if (strcasecmp(a, isas[i].name) == 0)
            return b;
        if (strcasecmp(b, isas[i].name) == 0)
            break;
    }
    return a;
}

cJSON *add_usability(cJSON *list, const char *name, const char *obstacle)
{
    cJSON *entry = json_add_object(list, NULL);
    json_add_text(entry, "name", name);
    json_add_bool(entry, "usable", !obstacle);
    if (obstacle)
        json_add_text(entry, "reason", obstacle);
    return entry;
}

void isas_describe(cJSON *object)
{
    const struct isa *chosen = NULL;
    adanet_error ignored;
    bool valid = isa_choose(NULL, &chosen, &ignored) == ADANET_OK;
    json_add_text(object, "isa", valid ? chosen->name : NULL);

    cJSON *list = json_add_list(object, "isas");
    for (size_t i = 0; i < COUNT_OF(isas); i++)
        add_usability(list, isas[i].name, obstacle_to(&isas[i]));
    blas_describe(object);
}
