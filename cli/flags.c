#include "cli/flags.h"

const struct flag general_flags[] = {
    {FLAG("json", ON, NULL, NULL), .help = "print the result as JSON"},
    {FLAG("quiet", ON, NULL, NULL), .letter = 'q', .help = "print no progress and no notes"},
    {FLAG("help", ON, NULL, NULL), .letter = 'h', .help = "explain the command"},
    {0},
};

const struct flag config_flags[] = {
    {FLAG("preset", TEXT, "NAME", "preset"), .choices = "fast|default|best|classic",
     .help = "settings to start from"},
    {FLAG("config", INPUT, "FILE.json", NULL),
     .help = "settings over the preset's; flags override both"},
    {FLAG("set", EACH, "KEY.PATH=VALUE", NULL),
     .help = "any config key, as JSON or bare text; a number in the path is a list position"},
    {FLAG("seed", WHOLE, "N", "seed"),
     .help = "seed of the training, which leaves the folds alone"},
    {0},
};

const struct flag column_flags[] = {
    {FLAG("target", EACH, "COLUMN", "target"), .letter = 't',
     .help = "the column to predict: a name, or without a header an index from 0; may repeat"},
    {FLAG("task", TEXT, "TASK", "task"), .choices = "binary|multiclass|multilabel|regression",
     .help = "instead of the inferred one"},
    {FLAG("positive", TEXT, "LABEL", "positive"), .help = "the positive class of a binary target"},
    {FLAG("weight", TEXT, "COLUMN", "weight"), .help = "each row's weight"},
    {FLAG("exposure", TEXT, "COLUMN", "exposure"),
     .help =
         "the time or size that a row's count is proportional to; needs loss=poisson or tweedie"},
    {FLAG("group", TEXT, "COLUMN", "group"), .help = "rows that share its value stay in one fold"},
    {FLAG("time", TEXT, "COLUMN", "time"),
     .help = "validate only on rows later than those trained on"},
    {FLAG("ignore", LIST, "COLUMNS", "ignore"),
     .help = "columns to leave out, between commas (write \\, for a comma in a name)"},
    {FLAG("categorical", LIST, "COLUMNS", "categorical"), .help = "columns to read as categories"},
    {FLAG("text", LIST, "COLUMNS", "text"), .help = "columns to read as free text"},
    {FLAG("numeric", LIST, "COLUMNS", "numeric"), .help = "columns to read as numbers"},
    {0},
};

const struct flag reading_flags[] = {
    {FLAG("missing", EACH, "TEXT", "missing"), .help = "another spelling of missing; may repeat"},
    {FLAG("format", TEXT, "FORMAT", "format"), .choices = "csv|tfrecord|libsvm|arff|array|images",
     .help = "one of"},
    {FLAG("encoding", TEXT, "NAME", "encoding"),
     .help = "if not UTF-8: windows-1252, gbk or any of iconv -l"},
    {FLAG("delimiter", TEXT, "CHAR", "delimiter"),
     .help = "a character, comma, semicolon, tab, bar or spaces"},
    {FLAG("quote", TEXT, "CHAR", "quote"), .help = "the quotation mark, or none"},
    {FLAG("backslash-escapes", ON, NULL, "backslash_escapes"),
     .help = "a backslash escapes a quotation mark"},
    {FLAG("no-backslash-escapes", OFF, NULL, "backslash_escapes"),
     .help = "a backslash is an ordinary character"},
    {FLAG("header", ON, NULL, "header"), .help = "the first row names the columns"},
    {FLAG("no-header", OFF, NULL, "header"), .help = "the first row is data"},
    {FLAG("skip-lines", WHOLE, "N", "skip_lines"), .help = "lines to pass over above the table"},
    {FLAG("header-rows", WHOLE, "N", "header_rows"),
     .help = "rows in the header: 2 with a row of units"},
    {FLAG("footer-rows", WHOLE, "N", "footer_rows"), .help = "rows to pass over below the table"},
    {FLAG("decimal", TEXT, "MARK", "decimal"), .help = "the decimal mark: point or comma"},
    {FLAG("date-order", TEXT, "ORDER", "date_order"), .choices = "mdy|dmy|ymd|hms",
     .help = "how to read 03/04/18 or 10.03.04"},
    {0},
};

const struct flag image_flags[] = {
    {FLAG("labels", INPUT, "FILE", NULL),
     .help = "an IDX or .npy file of labels, for DATA of that kind"},
    {FLAG("image", TEXT, "COLUMN", "image"),
     .help = "a column of paths of images, or a TFRecord's of their bytes"},
    {FLAG("image-shape", TEXT, "HxWxC", "image_shape"),
     .help = "read the columns as the pixels of an image, such as 28x28x1"},
    {FLAG("image-size", WHOLE, "N", "image_size"),
     .help = "train on images stretched to N by N pixels"},
    {FLAG("backbone", INPUT, "FILE", "backbone"),
     .help = "train on the features of the ResNet in this safetensors file"},
    {0},
};

const struct flag decision_flags[] = {
    {FLAG("threshold", NUMBER, "P", "threshold"),
     .help = "the probability that the positive label must exceed"},
    {FLAG("cost", NUMBERS, "FP,FN", "cost"),
     .help = "what a false positive and a false negative cost, which sets the threshold"},
    {0},
};

const struct flag model_flags[] = {
    {FLAG("member", TEXT, "NAME", "member"), .help = "use this member alone, not the ensemble"},
    {FLAG("strict", ON, NULL, "strict"),
     .help = "refuse unseen or oddly spelled categories, and unreadable cells"},
    {FLAG("threads", WHOLE, "N", "threads"), .help = "threads to use (default: all cores)"},
    {FLAG("device", TEXT, "DEVICE", "device"), .help = "where to run: cpu (the default) or cuda"},
    {0},
};
