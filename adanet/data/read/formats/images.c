/* A folder of JPEG and PNG files, or one such file. Its columns are "path" and "image", and "label"
 * if the images lie in a folder for each class. */
#include <errno.h>
#include <fts.h>
#include <strings.h>

#include "adanet/data/limits.h"
#include "adanet/data/read/reader.h"

enum { BLOCK_IMAGES = 768 };

struct listed_image {
    const char *path, *label; /* the second may be NULL */
};

struct listing {
    struct listed_image *items;
    size_t count, capacity, passed_over;
    const char *first_passed_over;
};

static bool has_ending(const char *name, const char *const *endings)
{
    const char *dot = strrchr(name, '.');
    return dot && span_is_one_of(span_of(dot + 1), endings);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static adanet_status add_file(struct reader *reader, const FTSENT *entry, struct listing *listing,
                              adanet_error *err)
{
    static const char *const read[] = {"jpg", "jpeg", "jpe", "jfif", "png", NULL};
    static const char *const others[] = {"gif",  "bmp", "webp", "tif", "tiff", "heic",
                                         "avif", "ppm", "pgm",  "dcm", NULL};
    static const char *const splits[] = {"train", "training", "test",       "testing",
                                         "val",   "valid",    "validation", NULL};
    if (has_ending(entry->fts_name, others) && listing->passed_over++ == 0)
        listing->first_passed_over = arena_text(&reader->arena, entry->fts_path);
    if (!has_ending(entry->fts_name, read))
        return ADANET_OK;
    const FTSENT *top = entry;
    while (top->fts_level > 1)
        top = top->fts_parent;
    if (entry->fts_level > 2 && span_is_one_of(span_of(top->fts_name), splits))
        return fail(
            err, ADANET_ERR_USAGE,
            "%s holds a split, '%s', and not a directory for each class; name the directory that "
            "does",
            reader->input.name, top->fts_name);
    if (!RESERVE(listing->items, listing->capacity, listing->count + 1))
        return fail_memory(err);
    listing->items[listing->count++] =
        (struct listed_image){arena_text(&reader->arena, entry->fts_path),
                              top == entry ? NULL : arena_text(&reader->arena, top->fts_name)};
    return reader->arena.failed ? fail_memory(err) : ADANET_OK;
}

/* In the order of their names. Links are followed, but not in circles, and what is hidden stays so.
 */
static adanet_status walk(struct reader *reader, FTS *tree, struct listing *listing,
                          adanet_error *err)
{
    for (FTSENT *entry; (errno = 0, entry = fts_read(tree));) {
        int kind = entry->fts_info;
        TRY(input_poll(&reader->input, err));
        if (entry->fts_level > 0 &&
            (*entry->fts_name == '.' || strcmp(entry->fts_name, "__MACOSX") == 0)) {
            fts_set(tree, entry, FTS_SKIP);
        } else if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
            errno = entry->fts_errno;
            return fail_errno(err, "read", entry->fts_path);
        } else if (kind != FTS_D && kind != FTS_DP && kind != FTS_DC) {
            TRY(add_file(reader, entry, listing, err));
        }
    }
    return errno ? fail_errno(err, "read", reader->input.name) : ADANET_OK;
}

static adanet_status list_folder(struct reader *reader, struct listing *listing, adanet_error *err)
{
    const char *name = reader->input.name;
    FTS *tree = fts_open((char *[]){(char *)name, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        return fail_errno(err, "read", name);
    adanet_status status = walk(reader, tree, listing, err);
    fts_close(tree);
    listing->capacity = 0;
    OWNED(free) struct listed_image *items = listing->items;
    listing->items = arena_copy(&reader->arena, items, listing->count, sizeof *items);
    TRY(status);
    if (listing->passed_over > 0 && listing->first_passed_over)
        observer_tell(reader->input.observer, ADANET_WARNING,
                      "only JPEG and PNG are read, so %zu of the images are left out, such as %s",
                      listing->passed_over, listing->first_passed_over);
    if (listing->count == 0)
        return fail(err, ADANET_ERR_IO,
                    "%s is a directory without JPEG or PNG images; name the files in it", name);
    return reader->arena.failed ? fail_memory(err) : ADANET_OK;
}

static adanet_status learn(struct reader *reader, adanet_error *err)
{
    struct listing *listing = reader->layout = ARENA_NEW(&reader->arena, struct listing, 1);
    if (!listing)
        return fail_memory(err);
    if (reader->input.is_folder)
        TRY(list_folder(reader, listing, err));
    reader->has_header = true;
    TRY(reader_add_column(reader, span_of("path"), err));
    TRY(reader_add_column(reader, span_of("image"), err));
    reader->declared[0].type = DECLARED_TEXT;
    reader->declared[1].type = DECLARED_IMAGE;
    for (size_t i = 0; i < listing->count && reader->names.count == 2; i++) {
        if (!listing->items[i].label)
            continue;
        TRY(reader_add_column(reader, span_of("label"), err));
        reader->declared[2].type = DECLARED_DICTIONARY;
    }
    return ADANET_OK;
}

static adanet_status read_lone_file(struct reader *reader, adanet_error *err)
{
    struct stream *stream = &reader->stream;
    while (!stream->ended && stream->size <= MAX_RECORD_BYTES)
        TRY(stream_fill(stream, 2 * stream->size + 1, err));
    if (stream->size > MAX_RECORD_BYTES)
        return fail(err, ADANET_ERR_DATA, "%s is over %d MiB long, which is the limit",
                    reader->input.name, MAX_RECORD_MIB);
    adanet_value *row = reader_add_row(reader, (adanet_value){reader->input.name, NAN});
    reader->line++;
    struct image_data data = {.bytes = {stream->data, stream->size}};
    return row && reader_hold_image(reader, data, &row[1]) ? ADANET_OK : fail_memory(err);
}

static adanet_status read_rows(struct reader *reader, adanet_error *err)
{
    const struct listing *listing = reader->layout;
    if (!reader->input.is_folder)
        return reader->line == 1 ? read_lone_file(reader, err) : ADANET_OK;
    for (; reader->line <= listing->count && reader->block.rows < BLOCK_IMAGES; reader->line++) {
        struct listed_image image = listing->items[reader->line - 1];
        adanet_value *row = reader_add_row(reader, (adanet_value){image.path, NAN});
        if (!row)
            return fail_memory(err);
        if (reader->names.count > 2)
            row[2].text = image.label;
    }
    return ADANET_OK;
}

const struct format images_format = {"images", "image", NULL, learn, read_rows};
