#include "adanet/compute/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "adanet/compute/cpu/cpu.h"
#include "adanet/compute/gpu_module.h"

/* ---- Names ---- */

struct choice {
    bool cpu, tf32;
    int indices[MAX_DEVICES], count;
};

/* Moves past `word` if the text starts with it, in any case. */
static bool skip(const char **text, const char *word)
{
    bool found = strncasecmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool skip_index(const char **text, int *index)
{
    size_t digits = strspn(*text, "0123456789");
    if (digits < 1 || digits > 6)
        return false;
    *index = (int)strtol(*text, NULL, 10);
    *text += digits;
    return true;
}

static bool skip_indices(const char **text, struct choice *choice)
{
    choice->count = 0;
    do {
        if (choice->count == MAX_DEVICES || !skip_index(text, &choice->indices[choice->count++]))
            return false;
    } while (skip(text, ","));
    return true;
}

static adanet_status parse_name(const char *name, struct choice *choice, adanet_error *err)
{
    const char *rest = name;
    *choice = (struct choice){.cpu = skip(&rest, "cpu"), .count = 1};
    bool valid = choice->cpu;
    if (!choice->cpu && (skip(&rest, "cuda") || skip(&rest, "gpu"))) {
        valid = !skip(&rest, ":") || skip_indices(&rest, choice);
        choice->tf32 = skip(&rest, "+tf32");
    }
    if (!valid || *rest)
        return fail(err, ADANET_ERR_USAGE,
                    "unknown device '%s'; use cpu, cuda, or up to %d GPUs by number, such as "
                    "cuda:1 or cuda:0,1",
                    name, MAX_DEVICES);
    for (int i = 0; i < choice->count; i++) {
        for (int k = 0; k < i; k++) {
            if (choice->indices[k] == choice->indices[i])
                return fail(err, ADANET_ERR_USAGE, "device '%s' names cuda:%d twice", name,
                            choice->indices[i]);
        }
    }
    return ADANET_OK;
}

adanet_status devices_count(const char *name, int *count, adanet_error *err)
{
    struct choice choice;
    TRY(parse_name(name, &choice, err));
    *count = choice.count;
    return ADANET_OK;
}

/* ---- Opening ---- */

static adanet_status load_cuda(const struct gpu_module **out, adanet_error *err)
{
    const struct module *module = NULL;
    adanet_status status = module_load("cuda", GPU_CONTRACT, &module, err);
    *out = (const struct gpu_module *)module;
    return status;
}

adanet_status devices_open(const char *name, const char *isa, struct pool *pool,
                           struct device *out[MAX_DEVICES], adanet_error *err)
{
    for (int i = 0; i < MAX_DEVICES; i++)
        out[i] = NULL;
    struct choice choice;
    TRY(parse_name(name, &choice, err));
    if (choice.cpu) {
        const struct isa *chosen = NULL;
        TRY(isa_choose(isa, &chosen, err));
        return cpu_open(chosen, pool, out, err);
    }
    const struct gpu_module *cuda = NULL;
    adanet_status status = load_cuda(&cuda, err);
    for (int i = 0; i < choice.count && status == ADANET_OK; i++)
        status = cuda->open(choice.indices[i], choice.tf32, &out[i], err);
    if (status != ADANET_OK)
        error_prefix(err, "cannot use device '%s'", name);
    return status;
}

adanet_status device_open(const char *name, const char *isa, struct pool *pool, struct device **out,
                          adanet_error *err)
{
    *out = NULL;
    int count = 0;
    TRY(devices_count(name, &count, err));
    if (count > 1)
        return fail(
            err, ADANET_ERR_USAGE,
            "device '%s' is a list, but a model runs on one device at a time; name just one", name);
    struct device *devices[MAX_DEVICES];
    TRY(devices_open(name, isa, pool, devices, err));
    *out = devices[0];
    return ADANET_OK;
}

void device_close(struct device *device)
{
    if (device)
        device->backend->close(device);
}

/* ---- Describing ---- */

const char *device_name(const struct device *device)
{
    return device->backend->name;
}

const char *device_isa(const struct device *device)
{
    return device->isa;
}

static void add_gpus(cJSON *list)
{
    const struct gpu_module *cuda = NULL;
    adanet_error why;
    int count = 0;
    if (load_cuda(&cuda, &why) != ADANET_OK || cuda->count(&count, &why) != ADANET_OK) {
        add_usability(list, "cuda", why.message);
        return;
    }
    for (int index = 0; index < count; index++) {
        char name[32];
        (void)snprintf(name, sizeof name, "cuda:%d", index);
        struct gpu_card card = {0};
        bool usable = cuda->examine(index, &card, &why) == ADANET_OK;
        cJSON *entry = add_usability(list, name, usable ? NULL : why.message);
        json_add_text(entry, "model", card.model);
        json_add_number(entry, "bytes", (double)card.bytes);
    }
}

void devices_describe(cJSON *object)
{
    isas_describe(object);
    cJSON *list = json_add_list(object, "devices");
    add_usability(list, "cpu", NULL);
    add_gpus(list);
}
