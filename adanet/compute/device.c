#include "adanet/compute/device.h"

#include <strings.h>

#include "adanet/compute/backend.h"
#include "adanet/compute/cpu/cpu.h"

adanet_status device_open(const char *name, const char *isa, struct pool *pool, struct device **out,
                          adanet_error *err)
{
    *out = NULL;
    if (strcasecmp(name, "cpu") != 0)
        return fail(err, ADANET_ERR_USAGE, "unknown device '%s'; use cpu", name);
    const struct isa *chosen = NULL;
    TRY(isa_choose(isa, &chosen, err));
    return cpu_open(chosen, pool, out, err);
}

void device_close(struct device *device)
{
    if (device)
        device->backend->close(device);
}

const char *device_name(const struct device *device)
{
    return device->backend->name;
}

const char *device_isa(const struct device *device)
{
    return device->isa;
}

void devices_describe(cJSON *object)
{
    isas_describe(object);
    cJSON *cpu = json_add_object(json_add_list(object, "devices"), NULL);
    json_add_text(cpu, "name", "cpu");
    json_add_bool(cpu, "usable", true);
}
