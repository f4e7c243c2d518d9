#include "adanet/compute/resident.h"

#include "adanet/compute/backend.h"

adanet_status resident_rows_hold(struct resident_rows *resident, struct device *device,
                                 const struct rows *rows, adanet_error *err)
{
    *resident = (struct resident_rows){.device = device};
    size_t terms = rows->term_count * (sizeof *rows->terms / sizeof(float)), total = 0;
    const struct {
        const void *words;
        size_t size;
        struct memory **copy;
    } arrays[] = {
        {rows->numbers, rows->count * (size_t)rows->number_count, &resident->numbers},
        {rows->codes, rows->count * (size_t)rows->category_count, &resident->codes},
        {rows->bags, rows->count * (size_t)rows->bag_count * BAG_WORDS, &resident->bags},
        {rows->terms, terms, &resident->terms},
        {rows->pixels, rows->count * rows->pixel_words, &resident->pixels},
    };
    adanet_status status = ADANET_OK;
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        total += arrays[i].size;
        if (status == ADANET_OK && arrays[i].size > 0)
            status = device->backend->share(device, arrays[i].words, arrays[i].size, arrays[i].copy,
                                            err);
    }
    if (status == ADANET_ERR_NOMEM)
        error_prefix(err, "the table takes %.0f MB, so use fewer rows or the cpu",
                     MAX(1, (double)total * sizeof(float) / 1e6));
    return status;
}

void resident_rows_release(struct resident_rows *resident)
{
    struct device *device = resident->device;
    if (!device)
        return;
    /* Last first, so that a pool gives the next rows the same places. */
    device->backend->unshare(device, resident->pixels);
    device->backend->unshare(device, resident->terms);
    device->backend->unshare(device, resident->bags);
    device->backend->unshare(device, resident->codes);
    device->backend->unshare(device, resident->numbers);
    *resident = (struct resident_rows){0};
}
