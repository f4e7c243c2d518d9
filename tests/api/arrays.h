/* Arrow arrays made by hand, which count their releases. */
#pragma once

#include "adanet/data/read/arrow/abi.h"

extern int releases;
void release_schema(struct ArrowSchema *schema);
void release_array(struct ArrowArray *array);

#define SCHEMA(...) (&(struct ArrowSchema){__VA_ARGS__, .release = release_schema})
#define ARRAY(...) (&(struct ArrowArray){__VA_ARGS__, .release = release_array})
#define BUFFERS(...)                                                     \
    .n_buffers = sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *), \
    .buffers = (const void *[])                                          \
    {                                                                    \
        __VA_ARGS__                                                      \
    }
#define CHILDREN(type, ...)                                                \
    .n_children = sizeof((struct type *[]){__VA_ARGS__}) / sizeof(void *), \
    .children = (struct type *[])                                          \
    {                                                                      \
        __VA_ARGS__                                                        \
    }
#define VALUES(type, ...) ((const type[]){__VA_ARGS__})
