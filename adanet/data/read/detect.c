#include "adanet/data/read/detect.h"

#include <string.h>

#include "adanet/data/images/picture.h"
#include "adanet/data/read/formats/array_header.h"
#include "adanet/data/read/formats/tfrecord_frame.h"

#define WITH_PANDAS(call)                                       \
    "convert it with: python3 -c \"import pandas; pandas." call \
    ".to_csv('table.csv', index=False)\""

#define STARTS_WITH(head, bytes) \
    ((head).size >= sizeof(bytes) - 1 && memcmp((head).text, bytes, sizeof(bytes) - 1) == 0)

const char *detect_encoding(struct span head, const char *otherwise)
{
    if (STARTS_WITH(head, "\xff\xfe"))
        return STARTS_WITH(head, "\xff\xfe\0\0") ? "utf-32le" : "utf-16le";
    if (STARTS_WITH(head, "\xfe\xff"))
        return "utf-16be";
    if (STARTS_WITH(head, "\0\0\xfe\xff"))
        return "utf-32be";
    return STARTS_WITH(head, "\ufeff") ? "utf-8" : otherwise;
}

static adanet_status refuse(const char *name, const char *kind, const char *advice,
                            adanet_error *err)
{
    return fail(err, ADANET_ERR_DATA, "%s is %s, which is not read; %s", name, kind, advice);
}

adanet_status detect_binary(struct span head, const char *name, enum file_format *format,
                            adanet_error *err)
{
    uint64_t size = 0;
    if (head.size >= TFRECORD_HEADER_SIZE && tfrecord_read_header(head.text, &size)) {
        *format = FORMAT_TFRECORD;
        return ADANET_OK;
    }
    if (is_image_file(head) || is_array_file(head)) {
        *format = is_image_file(head) ? FORMAT_IMAGES : FORMAT_ARRAY;
        return ADANET_OK;
    }
    if (STARTS_WITH(head, "PK\3\4") || STARTS_WITH(head, "\xd0\xcf\x11\xe0"))
        return refuse(name, "an Excel workbook or a zip archive",
                      "unzip an archive; for a workbook, save the sheet as CSV, or run: soffice "
                      "--headless --convert-to csv FILE",
                      err);
    /* Parquet's mark could also be the name of a column. */
    if (STARTS_WITH(head, "PAR1") && memchr(head.text, 0, head.size))
        return refuse(name, "a Parquet file", WITH_PANDAS("read_parquet('FILE')"), err);
    return ADANET_OK;
}

/* Takes the next line that is neither blank nor a comment. */
static bool take_line(struct span *text, struct span *line)
{
    for (span_skip_spaces(text); text->size > 0; span_skip_spaces(text)) {
        *line = (struct span){text->text, MIN(strcspn(text->text, "\r\n"), text->size)};
        *text = (struct span){text->text + line->size, text->size - line->size};
        if (*line->text != '%' && *line->text != '#')
            return true;
    }
    return false;
}

/* Whether it is index:value pairs, after any label. Two times of day do not count. */
static bool is_libsvm(struct span line)
{
    const char *end = line.text + line.size;
    struct span first = {line.text, MIN(strcspn(line.text, " \t\r\n"), line.size)};
    struct number label;
    /* A time of day has two digits after its colon. */
    size_t colon = strspn(first.text, "0123456789");
    bool is_pair = first.text[colon] == ':' && strspn(first.text + colon + 1, "0123456789") != 2;
    if (!is_pair && !number_read(first, '.', &label))
        return false;
    const char *at = first.text + first.size;
    int pairs = 0;
    for (; (at += strspn(at, " \t")) < end && *at != '#'; pairs++) {
        size_t index = strncmp(at, "qid", 3) == 0 ? 3 : strspn(at, "0123456789");
        size_t size = strcspn(at, " \t\r\n#");
        if (index == 0 || at[index] != ':')
            return false;
        at += size;
    }
    return pairs > 0;
}

adanet_status detect_text(struct span head, const char *name, enum file_format *format,
                          adanet_error *err)
{
    *format = FORMAT_CSV;
    struct span line;
    if (!take_line(&head, &line))
        return ADANET_OK;
    struct span start = line;
    if (span_take(&start, "@relation") || span_take(&start, "@attribute"))
        *format = FORMAT_ARFF;
    else if (span_take(&start, "{\"") || span_take(&start, "{ \"") || span_take(&start, "[{") ||
             span_equals(line, "[") || span_equals(line, "{"))
        return refuse(
            name, "JSON",
            WITH_PANDAS(
                "read_json('FILE')") "; for JSON Lines, write read_json('FILE', lines=True)",
            err);
    else if (span_take(&start, "<!doctype") || span_take(&start, "<html") ||
             span_take(&start, "<?xml"))
        return refuse(name, "a web page or XML", "download the raw table, or save it as CSV", err);
    else if (span_take(&start, "version https://git-lfs"))
        return refuse(name, "a Git LFS pointer", "fetch the table with: git lfs pull", err);
    /* A LibSVM row of nothing but zeros is a label alone. */
    struct number label;
    while (number_read(line, '.', &label) && label.form != FORM_COMMA && take_line(&head, &line))
        ;
    if (is_libsvm(line))
        *format = FORMAT_LIBSVM;
    return ADANET_OK;
}
