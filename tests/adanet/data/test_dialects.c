#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adanet/data/limits.h"
#include "tests/adanet/data/fixture.h"

#define TARGET "'target': 'y'"
#define HEADER "a,b,y\n"
#define BODY "1.5,u,0\n2.5,v,1\n4,u,1\n8,v,0\n"

static uint64_t clean_fingerprint(void)
{
    assert_ok(load(HEADER BODY, TARGET));
    return loaded->fingerprint;
}

static void test_untidy_files_read_as_the_clean_one(void **state)
{
    (void)state;
    static const struct {
        const char *text, *options;
    } cases[] = {
        {"Results, 2018\n\nSource: \"us\n" HEADER BODY, ", 'skip_lines': 3"},
        {"Results of 2018\n\n" HEADER BODY, ""},
        {"Results, March 4, final\n\n" HEADER BODY, ""},
        {"Input,Input,Output\n" HEADER BODY, ""},
        {"Results,,\n,,\nSource: us,,\n" HEADER BODY ",,\n,,\n", ""},
        {"# made, by, hand\n# twice\n" HEADER "# in between\n" BODY, ""},
        {"# a,b,y\n" BODY, ""},
        {"# a b y\n1.5 u 0\n2.5 v 1\n4 u 1\n8 v 0\n", ""},
        {"sep=:\na:b:y\n1.5:u:0\n2.5:v:1\n4:u:1\n8:v:0", ""},
        {"a:b:y\n1.5:u:0\n2.5:v:1\n4:u:1\n8:v:0", ", 'delimiter': ':'"},
        {" a , \"b\" , y \n1.5, \"u\" , 0\n 2.5,v ,1\n\n  \n4,u,1\n8,v,0\n\x1a", ""},
        {"'a','b','y'\n1.5,'u',0\n2.5,'v',1\n4,'u',1\n8,'v',0\n", ""},
        {"a,b,y,\n" BODY, ""},
        {"a,b,y,\n1.5,u,0,\n2.5,v,1\n4,u,1,\n8,v,0,\n", ", 'ignore': 'unnamed_3'"},
        {HEADER "1.5,u,0,\n2.5,v,1,\n4,u,1,\n8,v,0,,\n", ""},
        {HEADER "1.5,u,0\n2.5,v,1\n\ufeff" HEADER "4,u,1\n8,v,0\n", ""},
        {"a\tb\ty\n1.5\t\tu\t0\n2.5\tv\t1\n4\tu\t\t1\n8\tv\t0\n", ""},
        {"a,b,y\n\"1,5\",u,0\n\"2,5\",v,1\n4,u,1\n8,v,0\n", ""},
        {"a b y\n1,5 u 0\n2,5 v 1\n4,0 u 1\n8,0 v 0\n", ""},
        {"\"a\" \"b\" \"y\"\n\"w\" 1.5 u 0\n\"x\" 2.5 v 1\n\"y\" 4 u 1\n\"z\" 8 v 0\n",
         ", 'ignore': 'unnamed_0'"},
    };
    uint64_t want = clean_fingerprint();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char options[80];
        snprintf(options, sizeof options, TARGET "%s", cases[i].options);
        if (load(cases[i].text, options) != ADANET_OK || loaded->fingerprint != want)
            fail_msg("misread:\n%s\n%s", cases[i].text, loaded ? "" : test_error.message);
    }
}

static void test_headers_are_told_from_rows(void **state)
{
    (void)state;
    static const struct {
        const char *text, *options;
        size_t rows;
    } cases[] = {
        {BODY, "'target': 2", 4},
        {"1,5;2,5;0\n3,5;1,5;1\n", "'target': 2", 2},
        {"u,p,x\nv,q,z\nu,q,x\n", "'target': 2", 3},
        {"x,2,3,0\n1,2,4,1\n2,5,3,0\n3,2,3,1\n", "'target': 3", 4},
        {"0,1,2\n0.5,1.5,2.5\n1.5,0.5,3.5\n", "'target': 2", 2},
        {"1,2,u\n1.5,2.5,v\n", "'target': 2", 2},
        {"1,2,3,4,5,6\n6,5,4,3,2,1\n", "'target': 2", 2},
        {"land,2019,2020\nu,1,2\nv,3,4\n", "'target': 2020", 2},
        {"900,950,y\n1,2,0\n3,4,1\n", TARGET, 2},
        {"7,9,5\n1,2,0\n3,4,1\n", "'target': 5, 'header': true", 2},
        {"#f00,1\n#0f0,2\nred,3\n#f00,4\n", "'target': 1", 4},
        {"# of rooms,b\n1,2\n3,4\n", "'target': '# of rooms'", 2},
        {"u,p\nv,q\n", "'target': 1, 'header': false", 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (load(cases[i].text, cases[i].options) != ADANET_OK ||
            loaded->rows.count != cases[i].rows)
            fail_msg("misread:\n%s\n%s", cases[i].text, loaded ? "" : test_error.message);
    assert_ok(load(BODY, "'target': 2"));
    assert_contains(heard(), "t.csv has no header");
    assert_ok(load("unknown,1\n2.5,0\n3.5,1\n", "'target': 1"));
    assert_contains(heard(), "line 1 is taken for the header; `data.header=false`");
    assert_ok(load(HEADER BODY, TARGET));
    assert_null(strstr(heard(), "header"));
}

static void test_numbers_and_dates_may_be_names(void **state)
{
    (void)state;
    static const struct {
        const char *first, *pattern;
        bool is_header;
    } cases[] = {
        {"0,1,2,3", "{9},{7},{5},{2}", true},
        {"0,1,2,3", "{?},{?},{?},c{2}", true},
        {",0,1,2", "{},{9},{7},{5}", true},
        {"400,402.5,405,fat", "{?},{?},{?},{?}", true},
        {"land,1/22/20,1/23/20", "c{3},{9},{7}", true},
        {"0,1,2,3", "{9},{7},{5},{4}", false},
        {"1,2,3,rare", "{9},{7},{5},c{2}", false},
        {"1,20,300,0", "{9},{7},{5},{2}", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *json = NULL;
        assert_ok(adanet_table_inspect(table_of(rows_of(cases[i].first, 30, cases[i].pattern)),
                                       NULL, NULL, &json, &test_error));
        assert_contains(json, cases[i].is_header ? "\"rows\":30" : "\"rows\":31");
        free(json);
    }
}

static void test_names_are_made_unique(void **state)
{
    (void)state;
    assert_ok(load("a,a,,a.1,\"b\r\nc\",y\n1,2,3,4,5,0\n2,3,4,5,6,1\n", "'target': 'Y'"));
    static const char *const names[] = {"a", "a.1", "unnamed_2", "a.1.1", "b\nc"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(loaded->encoder->inputs[i].name, names[i]);
}

static void test_quotes_that_are_text(void **state)
{
    (void)state;
    assert_ok(load(rows_of("a,y", 2, "5\" pipe,0\n\"Big\" Jim,1\n#fff,1"), TARGET));
    assert_string_equal(level_at(&loaded->rows, 0, "a"), "5\" pipe");
    assert_string_equal(level_at(&loaded->rows, 1, "a"), "\"Big\" Jim");
    assert_string_equal(level_at(&loaded->rows, 2, "a"), "#fff");
    assert_ok(load(rows_of("a,y", 2, "\"say \\\"hi\\\", Jim\",0\nx,1"), TARGET));
    assert_string_equal(level_at(&loaded->rows, 0, "a"), "say \"hi\", Jim");
    assert_ok(load(rows_of("a,y", 2, "\"C:\\\",0\n\"x\",1"), TARGET));
    assert_string_equal(level_at(&loaded->rows, 0, "a"), "C:\\");
    assert_ok(load(rows_of("a,y", 2, "\"x,0\nz,1"), TARGET ", 'quote': 'none'"));
    assert_string_equal(level_at(&loaded->rows, 0, "a"), "\"x");
}

static void test_damage_is_named_with_its_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {HEADER BODY "1,u\n", "t.csv, line 6: the row has 2 fields, but the header has 3"},
        {HEADER "1,u\n" BODY, "line 2: the row has 2 fields"},
        {HEADER "1,\"u\r\nv\",0\r\n1,u,0,9\n" BODY, "line 4: the row has 4 fields"},
        {HEADER "1,5,u,0\n2,5,v,1\n1,7,u,1\n", "line 2: the row has 4 fields"},
        {HEADER BODY "#N/A,u\n", "line 6: the row has 2 fields"},
        {HEADER BODY "8", "line 6: the row has 1 field,"},
        {"a,b,y,\n1.5,u,0,\n2.5,1,\n4,u,1,\n8,v,0,\n", "line 3: the row has 3 fields"},
        {HEADER "1,\"u,0\n" BODY "2,3\",1\n", "line 2: a quote makes one cell of 6 lines"},
        {HEADER BODY "1,\"u,0\r\n2,v,1\"\r\n", "line 6: a quote makes one cell of 2 lines"},
        {HEADER BODY "1,\"u,0\n" BODY, "line 6: a quote is opened and never closed"},
        {HEADER BODY "1,\"u,0\n2,\"v\",1\n", "line 6: a quote is opened"},
        {"", "t.csv is empty"},
        {" \n\n", "t.csv is empty"},
        {HEADER, "has a header but no rows"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(load(cases[i][0], TARGET), ADANET_ERR_DATA, cases[i][1]);
    static const char zero[] = HEADER BODY "1,\0,0\n";
    assert_refused(load_bytes(zero, sizeof zero - 1, TARGET), ADANET_ERR_DATA,
                   "line 6: there is a zero byte");
    assert_refused(load_files(scratch_path("absent.csv"), NULL, TARGET), ADANET_ERR_IO,
                   "absent.csv: No such file");
    assert_int_equal(mkdir(scratch_path("folder"), 0700), 0);
    assert_refused(load_files(scratch_path("folder"), NULL, TARGET), ADANET_ERR_IO,
                   "is a directory");
}

static void test_cells_of_several_lines(void **state)
{
    (void)state;
    assert_ok(load(rows_of("y,a", 4, "{2},\"{2} Main St\r\nSpringfield, IL\""), TARGET));
    assert_string_equal(level_at(&loaded->rows, 1, "a"), "1 Main St\nSpringfield, IL");
    const struct scan_request request = {.table =
                                             table_of("a\r\n\"1 Main St\r\nSpringfield, IL\"\r\n"),
                                         .encoder = loaded->encoder,
                                         .keep = {(const char *[]){"a"}, 1},
                                         .strict = true};
    struct scan *scan = NULL;
    struct scan_batch batch;
    assert_ok(scan_open(&request, &scan, &test_error));
    assert_ok(scan_next(scan, &batch, &test_error));
    assert_string_equal(batch.kept[0], "1 Main St\r\nSpringfield, IL");
    scan_close(scan);

    const char *like_rows = rows_of("y,a", 4, "{2},\"u\n1,v{2}\"");
    assert_refused(load(like_rows, TARGET), ADANET_ERR_DATA, "`data.quote=none`");
    assert_ok(load(like_rows, TARGET ", 'quote': 'none'"));
    assert_int_equal(loaded->rows.count, 8);
    assert_ok(load(like_rows, TARGET ", 'quote': '\\\"'"));
    assert_int_equal(loaded->rows.count, 4);
}

static void test_text_is_decoded_strictly(void **state)
{
    (void)state;
    static const char *const named[][3] = {
        {"windows-1252", "\x80\xe9", "\u20ac\u00e9"},
        {"GBK", "\xb5\xc8\xbc\xb6", "\u7b49\u7ea7"},
        {"shift_jis", "\x83\x7c", "\u30dd"}, /* its second byte is ASCII's bar */
        {"cp1251", "\xe4\xe0", "\u0434\u0430"},
        {"cp1255", "\xe0", "\u05d0"}, /* held back in case a vowel mark follows */
    };
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        char text[80];
        char options[80];
        snprintf(text, sizeof text, "y,a\n0,u\n0,u\n1,%s\n1,%s", named[i][1], named[i][1]);
        snprintf(options, sizeof options, TARGET ", 'encoding': '%s'", named[i][0]);
        assert_refused(load(text, TARGET), ADANET_ERR_DATA, "line 4: this is not utf-8 text");
        assert_contains(test_error.message, "`data.encoding=windows-1252`");
        assert_ok(load(text, options));
        assert_string_equal(level_at(&loaded->rows, 3, "a"), named[i][2]);
    }
    /* Overlong, a surrogate, beyond Unicode, and cut short; each far into the file. */
    static const char *const invalid[] = {"\xc0\xaf\n", "\xed\xa0\x80\n", "\xf4\x90\x80\x80\n",
                                          "\xe2\x82"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        struct buffer text = {0};
        buffer_printf(&text, "%s1,%s", rows_of("y,a", 40000, "{2},\u20ac{3}"), invalid[i]);
        assert_refused(load(text.data, TARGET), ADANET_ERR_DATA, "line 40002: this is not utf-8");
        buffer_free(&text);
    }
    assert_ok(load("\ufeff\u00e9,y\n1,0\n2,1\n", TARGET ", 'encoding': 'gbk'"));
    assert_string_equal(loaded->encoder->inputs->name, "\u00e9");
    assert_refused(load_bytes("a\0,\0y\0\n\0", 8, TARGET), ADANET_ERR_DATA, "`data.encoding=");
    assert_ok(load(HEADER BODY, TARGET ", 'encoding': 'auto'"));
    assert_refused(load(HEADER BODY, "'encoding': 'runes'"), ADANET_ERR_USAGE, "iconv -l");
    assert_refused(load(HEADER BODY, "'encoding': 'utf-8//IGNORE'"), ADANET_ERR_USAGE, "iconv -l");
}

/* Once the types are told, writes the file's first value anew until its times show that. */
static void edit_file(void *path, adanet_level level, const char *text)
{
    (void)level;
    (void)text;
    struct stat before;
    struct stat after;
    assert_int_equal(stat(path, &before), 0);
    do {
        FILE *file = fopen(path, "r+");
        assert_non_null(file);
        fputs(HEADER "7", file);
        fclose(file);
        assert_int_equal(stat(path, &after), 0);
    } while (before.st_ctim.tv_nsec == after.st_ctim.tv_nsec);
}

static void test_an_edit_between_the_passes_is_refused(void **state)
{
    (void)state;
    const char *path = scratch_file("edited.csv", HEADER BODY);
    const adanet_observer editor = {sizeof editor, (void *)path, .on_message = edit_file};
    adanet_table *table = NULL;
    assert_ok(adanet_table_from_files(&path, 1, &table, &test_error));
    assert_refused(
        load_request((struct dataset_request){.table = table, .observer = &editor}, TARGET),
        ADANET_ERR_DATA, "edited.csv changed while it was being read");
    adanet_table_free(table);
}

static void keep_event(void *events, const char *json)
{
    buffer_add_text(events, json);
}

static void test_reading_tells_of_progress(void **state)
{
    (void)state;
    struct buffer events = {0};
    struct buffer text = {0};
    buffer_printf(&text, HEADER BODY);
    while (text.size < 8 << 20)
        buffer_printf(&text, "#%*s\n", (int)MIN((8 << 20) - text.size, 1 << 16) - 2, "");
    const char *path = scratch_file("long.csv", text.data);
    const adanet_observer observer = {sizeof observer, &events, .on_progress = keep_event};
    adanet_table *table = NULL;
    assert_ok(adanet_table_from_files(&path, 1, &table, &test_error));
    assert_ok(
        load_request((struct dataset_request){.table = table, .observer = &observer}, TARGET));
    assert_contains(events.data, quoted("{'event':'reading','file':"));
    assert_contains(events.data, quoted("long.csv','bytes':4194304,'fraction':0.5}"));
    adanet_table_free(table);
    buffer_free(&events);
    buffer_free(&text);
}

static void test_several_files_are_one_table(void **state)
{
    (void)state;
    uint64_t want = clean_fingerprint();
    const char *first = scratch_file("first.csv", HEADER "1.5,u,0\n2.5,v,1\n");
    static const char *const seconds[] = {HEADER "4,u,1\n8,v,0\n", "y;a;b\r\n1;4;u\r\n0;8;v\r\n",
                                          "4,u,1\n8,v,0\n"};
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        assert_ok(load_files(first, scratch_file("second.csv", seconds[i]), TARGET));
        assert_true(loaded->fingerprint == want);
    }
    assert_refused(load_files(first, scratch_file("second.csv", "a,y\n4,1\n"), TARGET),
                   ADANET_ERR_DATA, "second.csv has no column 'b'");
}

static void test_a_pipe_is_read_like_a_file(void **state)
{
    (void)state;
    uint64_t want = clean_fingerprint();
    struct span packed = gzipped(span_of(HEADER BODY));
    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], packed.text, packed.size), packed.size);
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    adanet_table *table = NULL;
    assert_ok(adanet_table_from_files((const char *[]){path}, 1, &table, &test_error));
    assert_false(table_can_be_read_again(table));
    assert_ok(load_request((struct dataset_request){.table = table}, TARGET));
    assert_true(loaded->fingerprint == want);
    adanet_table_free(table);
    close(ends[0]);
}

static void test_gzip_members_and_damage(void **state)
{
    (void)state;
    uint64_t want = clean_fingerprint();
    struct span members[] = {gzipped(span_of(HEADER)), gzipped(span_of(BODY))};
    struct buffer file = {0};
    buffer_add(&file, members[0].text, members[0].size);
    for (int i = 0; i < 40000; i++)
        buffer_add(&file, "", 1);
    buffer_add(&file, members[1].text, members[1].size);
    assert_ok(load_bytes(file.data, file.size + 1, TARGET)); /* with a zero at the end too */
    assert_true(loaded->fingerprint == want);
    assert_refused(load_bytes(file.data, file.size - 3, TARGET), ADANET_ERR_DATA, "cut short");
    file.data[file.size - 6] ^= 1;
    assert_refused(load_bytes(file.data, file.size, TARGET), ADANET_ERR_DATA, "damaged");
    buffer_free(&file);
}

static void test_limits(void **state)
{
    (void)state;
    struct buffer file = {0};
    for (int i = 0; i <= MAX_COLUMNS; i++)
        buffer_add_text(&file, "1,");
    assert_refused(load(file.data, TARGET), ADANET_ERR_DATA, "over 100000 columns");
    buffer_free(&file);

    /* Each member is a comment of one MiB, and then the same without its line end. */
    enum { MIB = 1 << 20 };
    char *comment = memset(NEW(char, MIB), '#', MIB);
    struct span endless = gzipped((struct span){comment, MIB});
    for (int i = 1; i <= 64; i++)
        comment[i * (MIB / 64) - 1] = '\n';
    struct span lines = gzipped((struct span){comment, MIB});
    free(comment);
    struct span head = gzipped(span_of(rows_of("a,y", 5000, "{?},{2}")));
    for (int pass = 0; pass < 2; pass++) {
        struct span member = pass ? endless : lines;
        buffer_add(&file, head.text, head.size);
        for (int i = 0; i <= FREE_EXPANSION_MIB; i++)
            buffer_add(&file, member.text, member.size);
        assert_refused(load_bytes(file.data, file.size, TARGET), ADANET_ERR_DATA,
                       pass ? "line 5002: the row is over 64 MiB" : "over 200 times its size");
        buffer_free(&file);
    }
}

int run_dialect_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_untidy_files_read_as_the_clean_one),
        cmocka_unit_test(test_headers_are_told_from_rows),
        cmocka_unit_test(test_numbers_and_dates_may_be_names),
        cmocka_unit_test(test_names_are_made_unique),
        cmocka_unit_test(test_quotes_that_are_text),
        cmocka_unit_test(test_damage_is_named_with_its_line),
        cmocka_unit_test(test_cells_of_several_lines),
        cmocka_unit_test(test_text_is_decoded_strictly),
        cmocka_unit_test(test_an_edit_between_the_passes_is_refused),
        cmocka_unit_test(test_reading_tells_of_progress),
        cmocka_unit_test(test_several_files_are_one_table),
        cmocka_unit_test(test_a_pipe_is_read_like_a_file),
        cmocka_unit_test(test_gzip_members_and_damage),
        cmocka_unit_test(test_limits),
    };
    return cmocka_run_group_tests_name("dialects", tests, NULL, NULL);
}
