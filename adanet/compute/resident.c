#include "adanet/compute/resident.h"

#include "adanet/compute/backend.h"

adanet_status resident_rows_hold(struct resident_rows *resident, struct device *device,
                                 const struct rows *rows, adanet_error *err)
{
    *resident = (struct resident_rows){.device = device};
    size_t numbers = rows->count * (size_t)rows->number_count;
    size_t codes = rows->count * (size_t)rows->category_count;
    size_t terms = rows->term_count * (sizeof *rows->terms / sizeof(float));
    size_t pixels = rows->count * rows->pixel_words;
    adanet_status status = ADANET_OK;
    if (numbers > 0)
        status = device->backend->share(device, rows->numbers, numbers, &resident->numbers, err);
    if (status == ADANET_OK && codes > 0)
        status = device->backend->share(device, rows->codes, codes, &resident->codes, err);
    if (status == ADANET_OK && terms > 0)
        status = device->backend->share(device, rows->terms, terms, &resident->terms, err);
    if (status == ADANET_OK && pixels > 0)
        status = device->backend->share(device, rows->pixels, pixels, &resident->pixels, err);
    if (status == ADANET_ERR_NOMEM)
        error_prefix(err, "the table takes %.0f MB, so use fewer rows or the cpu",
                     MAX(1, (double)(numbers + codes + terms + pixels) * sizeof(float) / 1e6));
    return status;
}

void resident_rows_release(struct resident_rows *resident)
{
    struct device *device = resident->device;
    if (!device)
        return;
    device->backend->unshare(device, resident->numbers);
    device->backend->unshare(device, resident->codes);
    device->backend->unshare(device, resident->terms);
    device->backend->unshare(device, resident->pixels);
    *resident = (struct resident_rows){0};
}
