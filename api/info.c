#include <sqlite3.h>
#include <stdlib.h>

#include "adanet/base/system/locale.h"
#include "adanet/cluster/cluster.h"
#include "adanet/cluster/launcher.h"
#include "adanet/compute/device.h"
#include "api/arguments.h"
#include "subnetworks/generators/builtin.h"

const char *adanet_version(void)
{
    return ADANET_VERSION;
}

int adanet_rank(void)
{
    return launcher_seat().rank;
}

int adanet_rank_count(void)
{
    return launcher_seat().size;
}

void adanet_free(void *text)
{
    free(text);
}

adanet_status adanet_info(char **json, adanet_error *err)
{
    USE_C_LOCALE;
    if (!json)
        return fail_null(err, __func__);
    cJSON *info = cJSON_CreateObject();
    json_add_text(info, "version", ADANET_VERSION);
    json_add_number(info, "threads", pool_default_threads());
    devices_describe(info);
    adanet_error why;
    json_add_text(info, "mpi", cluster_is_possible(&why) ? "usable" : why.message);
    json_add_text(info, "sqlite", sqlite3_libversion());
    json_add_text(info, "cjson", cJSON_Version());
    json_add_number(info, "plugin_abi", ADANET_PLUGIN_ABI);
    cJSON *generators = json_add_list(info, "generators");
    for (const adanet_generator *const *builtin = builtin_generators; *builtin; builtin++)
        json_add_text(generators, NULL, (*builtin)->name);
    return json_finish(info, json, err);
}
