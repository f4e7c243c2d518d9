#include "adanet/data/read/detect.h"

#include <string.h>

#include "adanet/data/tfrecord_frame.h"

struct signature {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *kind, *advice;
};

#define AT(offset, bytes) offset, bytes, sizeof(bytes) - 1
#define WITH_PANDAS(call)                                       \
    "convert it with: python3 -c \"import pandas; pandas." call \
    ".to_csv('table.csv', index=False)\""
#define SAVE_AS_CSV "save the sheet as CSV, or run: soffice --headless --convert-to csv FILE"

static const struct signature BINARY_SIGNATURES[] = {
    {AT(0, "PK\3\4"), "an Excel workbook (xlsx) or another zip archive",
     "unzip an archive; for a workbook, " SAVE_AS_CSV},
    {AT(0, "\xd0\xcf\x11\xe0"), "an Excel workbook (xls)", SAVE_AS_CSV},
    {AT(0, "ARROW1\0"), "an Arrow or Feather file", WITH_PANDAS("read_feather('FILE')")},
    {AT(0, "\x89HDF"), "an HDF5 file", WITH_PANDAS("read_hdf('FILE')")},
    {AT(0, "\x80\4\x95"), "a Python pickle", "write the table with DataFrame.to_csv()"},
    {AT(0, "\x80\5\x95"), "a Python pickle", "write the table with DataFrame.to_csv()"},
    {AT(0, "\x93NUMPY"), "a NumPy array", "write it with numpy.savetxt()"},
    {AT(0, "X\n\0\0"), "an R data file", "write the table with write.csv()"},
    {AT(0, "RDX3\n"), "an R data file", "write the table with write.csv()"},
    {AT(0, "SQLite format 3"), "an SQLite database",
     "export a table with: sqlite3 -csv -header FILE 'SELECT * FROM name'"},
    {AT(0, "%PDF-"), "a PDF document", "get the table as CSV"},
    {AT(4, "1AY&SY"), "compressed with bzip2", "unpack it with bunzip2, or pipe it from bzcat"},
    {AT(0, "\3757zXZ"), "compressed with xz", "unpack it with unxz, or pipe it from xzcat"},
    {AT(0, "\x28\xb5\x2f\xfd"), "compressed with zstd",
     "unpack it with unzstd, or pipe it from zstdcat"},
    {AT(0, "7z\xbc\xaf"), "a 7-Zip archive", "unpack it first"},
    {AT(257, "ustar\0"), "a tar archive", "unpack it with tar xf"},
    {AT(257, "ustar  \0"), "a tar archive", "unpack it with tar xf"},
    {AT(0, "\xff\xfe\0\0"), "UTF-32 text", "convert it with: iconv -f utf-32 -t utf-8"},
};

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
    for (size_t i = 0; i < COUNT_OF(BINARY_SIGNATURES); i++) {
        const struct signature *known = &BINARY_SIGNATURES[i];
        if (head.size >= known->offset + known->size &&
            memcmp(head.text + known->offset, known->bytes, known->size) == 0)
            return refuse(name, known->kind, known->advice, err);
    }
    /* Parquet's mark could also be the name of a column. */
    if (head.size >= 4 && memcmp(head.text, "PAR1", 4) == 0 && memchr(head.text, 0, head.size))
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

/* Whether a label is followed by index:value. A time of day, as in "3 12:30 x", does not count. */
static bool is_libsvm(struct span line)
{
    const char *end = line.text + line.size;
    const char *at = line.text + strcspn(line.text, " \t\r\n");
    struct number label;
    if (!number_read((struct span){line.text, (size_t)(MIN(at, end) - line.text)}, '.', &label))
        return false;
    int pairs = 0;
    for (; (at += strspn(at, " \t")) < end && *at != '#'; pairs++) {
        size_t index = strncmp(at, "qid", 3) == 0 ? 3 : strspn(at, "0123456789");
        size_t size = strcspn(at, " \t\r\n");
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
    else if (span_take(&start, "{\"") || span_take(&start, "[{") || span_equals(line, "[") ||
             span_equals(line, "{"))
        return refuse(name, "JSON", WITH_PANDAS("read_json('FILE')"), err);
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
