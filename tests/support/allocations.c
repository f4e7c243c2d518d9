/* The linker sends the library's calls here; the other two libraries have hooks. */
#include "tests/support/allocations.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>

struct allocations allocations;

int __real_posix_memalign(void **out, size_t alignment, size_t size);
int __wrap_posix_memalign(void **out, size_t alignment, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size);
void *__wrap_malloc(size_t size);
void __real_free(void *memory);
void __wrap_free(void *memory);

static sqlite3_mem_methods sqlite_own;

static bool is_refused(void)
{
    long nth = allocations.count++;
    if (!allocations.fails || !allocations.fails(nth))
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory)
{
    allocations.live += memory != NULL;
    return memory;
}

int __wrap_posix_memalign(void **out, size_t alignment, size_t size)
{
    int code = is_refused() ? ENOMEM : __real_posix_memalign(out, alignment, size);
    allocations.live += code == 0;
    return code;
}

void *__wrap_realloc(void *memory, size_t size)
{
    if (is_refused())
        return NULL;
    return memory ? __real_realloc(memory, size) : counted(__real_realloc(NULL, size));
}

void __wrap_free(void *memory)
{
    allocations.live -= memory != NULL;
    __real_free(memory);
}

void *__wrap_malloc(size_t size)
{
    return __wrap_realloc(NULL, size);
}

static void *sqlite_allocate(int size)
{
    return is_refused() ? NULL : counted(sqlite_own.xMalloc(size));
}

static void *sqlite_resize(void *memory, int size)
{
    return is_refused() ? NULL : sqlite_own.xRealloc(memory, size);
}

static void sqlite_release(void *memory)
{
    allocations.live--;
    sqlite_own.xFree(memory);
}

__attribute__((constructor)) static void hook_libraries(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){__wrap_malloc, __wrap_free});
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_own);
    sqlite3_mem_methods methods = sqlite_own;
    methods.xMalloc = sqlite_allocate;
    methods.xRealloc = sqlite_resize;
    methods.xFree = sqlite_release;
    if (sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) || sqlite3_initialize())
        abort();
}
