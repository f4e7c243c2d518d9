/* One file of a table, in any format, as named columns and blocks of rows. */
#pragma once

#include "adanet/data/read/delimited/tokenizer.h"
#include "adanet/data/read/options.h"
#include "adanet/data/read/stream.h"
#include "adanet/data/values/tally.h"

/* What the caller knows before the file is opened. */
struct expectations {
    const struct data_options *options;
    const struct tally *names; /* a first row that holds one of these words is a header */
    bool no_header;            /* what to assume where nothing tells */
    /* NULL, or the names of the sparse columns, which a model or a table's first file has settled.
     */
    const struct tally *sparse;
    const char *image; /* the column of images; may be NULL */
    struct image_shape raw_image;
};

/* Valid until the reader moves on. */
struct block {
    adanet_value *cells; /* rows x the reader's columns */
    size_t *lines;       /* where each row starts */
    size_t rows;
    bool is_first; /* of a delimited file */
    size_t bytes;  /* of the file, where rows are added one by one */
    size_t cell_capacity, line_capacity;
    struct image_data *images; /* see reader_image() */
    size_t image_count, image_capacity;
    struct arena texts;
};

enum declared_type {
    DECLARED_NOTHING,
    DECLARED_NUMBER,
    DECLARED_WHOLE, /* numbers, which may be codes or classes */
    DECLARED_DATE,
    DECLARED_IMAGE,
    DECLARED_TEXT,       /* categories or dates, but never numbers */
    DECLARED_LABELS,     /* categories, each as it is spelled; a missing one has no text */
    DECLARED_DICTIONARY, /* the same, unless they are identifiers */
    DECLARED_SPARSE,     /* a cell is a vector, spelled "index:value ..." */
};

/* What a file itself says of a column. No inference overrules it. */
struct declaration {
    enum declared_type type;
    const char *first_label, *date_format; /* ARFF's */
    const char **labels;                   /* sorted */
    size_t label_count;
};

struct reader {
    const struct format *format;
    const struct expectations *expected;
    const adanet_table *table;
    struct input input;

    /* The layout, which the format learns once. */
    struct tally names; /* "0", "1"... without a header */
    bool has_header;
    struct declaration *declared; /* per column */
    size_t declared_capacity;
    const char *encoding; /* NULL if it is not text */
    size_t data_offset, data_line;
    size_t skipped_lines;         /* above the header */
    size_t least_fields;          /* a row may lack the others, which have no names or values */
    size_t footer_line;           /* where the rows end; 0 until that is known */
    struct tally header_lines;    /* its second and later ones, such as units */
    struct tally lists;           /* TFRecord: each key, counted by its longest list */
    struct attribute *attributes; /* ARFF's */
    size_t attribute_count, attribute_capacity;
    void *layout; /* whatever else the format keeps, in the arena */
    struct arena arena;

    /* The current pass. */
    struct stream stream;
    struct tokenizer tokenizer;
    struct block block;
    size_t wanted_rows;    /* in a block, if more than suit a cache; as far as memory allows */
    size_t line;           /* the next line or record, from 1 */
    bool is_in_header;     /* of a file that was joined on */
    bool keeps_empty_rows; /* a row of nothing but delimiters is a row of missing values */
    size_t empty_rows;     /* how many of those were left out */
    int subtotal_lead;     /* rows labelled as totals that add up, less those that do not */
};

struct format {
    const char *name;
    const char *unit; /* what messages count */
    /* Where columns are whatever the rows mention, the value of one that is not; else NULL. */
    const adanet_value *unmentioned;
    /* Finds the layout, given an open stream. */
    adanet_status (*learn)(struct reader *reader, adanet_error *err);
    /* Fills the empty block; no rows is the end. */
    adanet_status (*read)(struct reader *reader, adanet_error *err);
};

extern const struct format delimited_format, tfrecord_format, libsvm_format, arff_format,
    array_format, images_format, memory_format;

/* Readies one of the table's files without touching it. */
void reader_init(struct reader *reader, const adanet_table *table, int position,
                 const struct expectations *expected, const adanet_observer *observer);

/* Finds the format and the layout. An empty file among several has no columns and no rows. */
adanet_status reader_open(struct reader *reader, adanet_error *err);

/* Reads the next block. After one of no rows, or reader_stop(), it starts again from the top. */
adanet_status reader_next(struct reader *reader, adanet_error *err);
void reader_stop(struct reader *reader);
void reader_close(struct reader *reader);

/* One column of the block; -1 gives the format's `unmentioned` value. */
struct cells reader_column(const struct reader *reader, int column);

/* What the file declares of a column, which may be one that it lacks. */
enum declared_type reader_declared(const struct reader *reader, int column);

/* Sets those of a column's conventions that follow from that. */
static inline void reader_declare(const struct reader *reader, int column,
                                  struct conventions *conventions)
{
    enum declared_type type = reader_declared(reader, column);
    conventions->are_labels = type == DECLARED_LABELS || type == DECLARED_DICTIONARY;
    conventions->are_numbers = type == DECLARED_NUMBER || type == DECLARED_WHOLE;
}

/* The image that a cell of that column stands for; NULL if it has a path, or is missing. */
const struct image_data *reader_image(const struct reader *reader, int column,
                                      const adanet_value *cell);

/* A cell's text byte for byte, where the cell itself has every line end as \n. */
const char *reader_verbatim(const struct reader *reader, const adanet_value *cell);

/* Overwrites an earlier row of the block, so that rows can be dropped in one sweep. */
void reader_move_row(struct reader *reader, size_t from, size_t to);

/* "train.csv, line 12", for a row of the block. */
enum { PLACE_SIZE = 320 };
const char *reader_place(const struct reader *reader, size_t row, char out[PLACE_SIZE]);
#define PLACE(reader, row) reader_place(reader, row, (char[PLACE_SIZE]){0})

/* Adds what was found out about the file to `object`. */
void reader_describe(const struct reader *reader, cJSON *object);

/* Names the columns again, for the expected names may have grown. */
adanet_status tfrecord_name_columns(struct reader *reader, adanet_error *err);

/* ---- For the formats ---- */

/* Adds a column. An empty or repeated name is made unique. */
adanet_status reader_add_column(struct reader *reader, struct span name, adanet_error *err);
adanet_status reader_number_columns(struct reader *reader, size_t count, adanet_error *err);

/* What LibSVM and ARFF call the one column that stands for all of a sparse file's features. */
#define SPARSE_COLUMN "features"

/* Whether a column of this name is read as sparse. `suits` decides where nothing else does. */
bool reader_takes_sparse(const struct reader *reader, const char *name, bool suits);
adanet_status reader_add_sparse_column(struct reader *reader, const char *name, adanet_error *err);

/* Adds " name:value" to a sparse cell, or " name" if `value` is NULL. */
void reader_add_pair(struct buffer *cell, const char *name, const char *value);

/* Compares two pointers to text, for qsort(). */
int reader_by_text(const void *a, const void *b);

/* Adds a row of `filler` to the block, from reader->line; NULL means no memory. */
adanet_value *reader_add_row(struct reader *reader, adanet_value filler);
bool reader_block_is_full(const struct reader *reader);

/* Makes a cell of a DECLARED_IMAGE column stand for the image, whose bytes must last as long as the
 * block. The cell's text may still name it. False means no memory. */
bool reader_hold_image(struct reader *reader, struct image_data image, adanet_value *cell);

/* Doubles a window that holds no whole record, up to the limit. */
adanet_status reader_widen(struct reader *reader, adanet_error *err);

/* Takes the next line without its end, until the stream next moves; NULL text is the end. The
 * caller counts it in reader->line when done with it. */
adanet_status reader_take_line(struct reader *reader, struct span *line, adanet_error *err);

/* Refuses text that is not the number that the format calls for, or missing. */
adanet_status reader_check_number(const struct reader *reader, const char *text, adanet_error *err);

/* The error, at reader->line, that a token after TOKEN_END stands for. */
adanet_status reader_fail_token(const struct reader *reader, enum token token, adanet_error *err);

/* An ADANET_ERR_DATA at reader->line. */
adanet_status reader_fail(const struct reader *reader, adanet_error *err, const char *format, ...)
    PRINTF_LIKE(3, 4);
