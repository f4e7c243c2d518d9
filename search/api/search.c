#include <string.h>

#include "search/api/arguments.h"
#include "search/conclude.h"
#include "search/run.h"

static adanet_status search_to_the_end(struct search *search, const adanet_search_options *options,
                                       char **summary, adanet_error *err)
{
    TRY(search_prepare(search, options, err));
    TRY(run_enter(search, options, err));
    TRY(search_run(search, err));
    return search_conclude(search, options->test, summary, err);
}

adanet_status adanet_search(const adanet_search_options *options, char **summary, adanet_error *err)
{
    if (summary)
        *summary = NULL;
    if (!options || !summary)
        return fail_null(err, __func__);

    /* An older caller's struct is shorter; what it lacks stays zero. */
    adanet_search_options known = {0};
    memcpy(&known, options, MIN(options->size, sizeof known));
    if (!known.run || !*known.run || !known.data)
        return fail(err, ADANET_ERR_USAGE, "%s: the options need their size, run and data",
                    __func__);

    struct search search;
    adanet_status status = search_to_the_end(&search, &known, summary, err);
    search_close(&search);
    return status;
}
