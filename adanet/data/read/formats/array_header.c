#include "adanet/data/read/formats/array_header.h"

#include "adanet/data/limits.h"

#define NPY_MARK "\x93NUMPY"

enum { LONGEST_HEADER = 1 << 12 };

/* IDX starts with two zeros, a type's number and a rank. */
static struct element idx_element(struct span head)
{
    static const struct element types[] = {
        [8] = {'u', 1, true},  [9] = {'i', 1, true},  [11] = {'i', 2, true},
        [12] = {'i', 4, true}, [13] = {'f', 4, true}, [14] = {'f', 8, true},
    };
    const uint8_t *bytes = (const uint8_t *)head.text;
    bool fits = head.size >= 4 && !bytes[0] && !bytes[1] && bytes[2] < COUNT_OF(types) && bytes[3];
    return fits ? types[bytes[2]] : (struct element){0};
}

static bool is_npy(struct span head)
{
    return head.size >= strlen(NPY_MARK) && memcmp(head.text, NPY_MARK, strlen(NPY_MARK)) == 0;
}

bool is_array_file(struct span head)
{
    return is_npy(head) || idx_element(head).size > 0;
}

/* Each of the rest gives what is wrong, or NULL. */

static const char *add_size(struct array_header *header, double size)
{
    if (header->rank == MAX_ARRAY_RANK)
        return "it has over 4 dimensions";
    if (size > MAX_ROWS)
        return "a dimension is past the limit of 2 billion";
    header->sizes[header->rank++] = (size_t)size;
    return NULL;
}

static const char *read_idx(struct span head, struct array_header *out)
{
    size_t rank = (uint8_t)head.text[3];
    const char *fault = NULL;
    *out = (struct array_header){idx_element(head), .length = 4 + 4 * rank};
    if (head.size < out->length)
        return "its header is cut short";
    for (size_t i = 0; i < rank && !fault; i++)
        fault = add_size(out, element_at((struct element){'u', 4, true}, head.text, 1 + i));
    return fault;
}

/* What follows the key and its colon in Python's text of a dictionary; else no text. */
static const char *value_of(const char *dictionary, const char *key)
{
    const char *found = strstr(dictionary, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static const char *read_dictionary(const char *dictionary, struct array_header *out)
{
    const char *type = value_of(dictionary, "descr");
    bool is_plain = strnlen(type, 4) == 4 && strchr("<>|", type[0]) && strchr("buif", type[1]) &&
                    strchr(type[1] == 'f' ? "48" : "1248", type[2]) && strchr("'\"", type[3]);
    if (!is_plain)
        return "it holds neither whole numbers nor floats of 32 or 64 bits; convert it with "
               "astype()";
    out->element =
        (struct element){(char)(type[1] == 'b' ? 'u' : type[1]), type[2] - '0', *type == '>'};

    const char *shape = value_of(dictionary, "shape"), *fault = NULL;
    if (*shape != '(')
        return "its header has no shape";
    for (shape++; is_digit(*shape) && !fault; shape += strspn(shape, "L, ")) {
        double size = 0;
        for (; is_digit(*shape); shape++)
            size = 10 * size + (*shape - '0');
        fault = add_size(out, size);
    }
    if (!fault && (*shape != ')' || out->rank == 0))
        return "its shape is not that of rows";
    if (!fault && out->rank > 1 && *value_of(dictionary, "fortran_order") != 'F')
        return "it is in Fortran order; save numpy.ascontiguousarray() of it";
    return fault;
}

static const char *read_npy(struct span head, struct array_header *out)
{
    enum { VERSION = 6, LENGTH = 8 };
    if (head.size < LENGTH + 4)
        return "its header is cut short";
    struct element length = {'u', head.text[VERSION] == 1 ? 2 : 4, false};
    size_t start = LENGTH + (size_t)length.size;
    size_t size = (size_t)element_at(length, head.text + LENGTH, 0);
    if (size >= LONGEST_HEADER - start || start + size > head.size)
        return "its header is cut short, or too long for a plain array";
    char dictionary[LONGEST_HEADER];
    *(char *)mempcpy(dictionary, head.text + start, size) = '\0';
    *out = (struct array_header){.length = start + size};
    return read_dictionary(dictionary, out);
}

adanet_status array_header_read(struct stream *stream, const char *name, struct array_header *out,
                                adanet_error *err)
{
    TRY(stream_fill(stream, LONGEST_HEADER, err));
    struct span head = {stream->data, stream->size};
    const char *fault = !is_array_file(head) ? "it is neither an IDX nor a .npy file"
                        : is_npy(head)       ? read_npy(head, out)
                                             : read_idx(head, out);
    return fault ? fail(err, ADANET_ERR_DATA, "cannot read %s: %s", name, fault) : ADANET_OK;
}
