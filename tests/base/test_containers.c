#include <string.h>

#include "base/hash.h"
#include "base/integer.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "support/harness.h"

static void a_vector_keeps_its_items_as_it_grows(Context *ctx) {
    VEC(int) numbers = {0};
    for (int i = 0; i < 5000; i++)
        VEC_PUSH(ctx, numbers, i);
    for (int i = 4999; i >= 0; i--)
        assert_int_equal(VEC_POP(numbers), i);
    assert_int_equal(numbers.count, 0);
}

static void a_map_agrees_with_an_array(Context *ctx) {
    const char *expected[500] = {NULL};
    Map map = {0};
    Random random = {2};
    for (int i = 0; i < 3000; i++) {
        int64_t key = random_int(&random, 0, COUNT_OF(expected) - 1);
        assert_ptr_equal(map_get(&map, &key, sizeof key), expected[key]);
        expected[key] = NEW(ctx, char);
        map_put(ctx, &map, &key, sizeof key, expected[key]);
    }
}

static void a_map_tells_prefixes_apart(Context *ctx) {
    Map map = {0};
    map_put_name(ctx, &map, "", "empty");
    map_put_name(ctx, &map, "a", "one");
    map_put(ctx, &map, "a", 2, "terminated");
    assert_string_equal(map_get_name(&map, ""), "empty");
    assert_string_equal(map_get_name(&map, "a"), "one");
    assert_null(map_get_name(&map, "aa"));
}

static void the_hash_sees_every_byte_the_size_and_the_seed(Context *ctx) {
    unsigned char *bytes = NEW_ARRAY(ctx, unsigned char, 21);
    uint64_t zeros = hash_bytes(0, bytes, 21);
    assert_int_not_equal(hash_bytes(1, bytes, 21), zeros);
    for (size_t i = 0; i < 21; i++) {
        assert_int_not_equal(hash_bytes(0, bytes, i), zeros);
        bytes[i] = 0x80;
        assert_int_not_equal(hash_bytes(0, bytes, 21), zeros);
        bytes[i] = 0;
    }
}

static void division_rounds_as_named(Context *ctx) {
    (void)ctx;
    for (int64_t a = -20; a <= 20; a++) {
        for (int64_t b = 1; b <= 7; b++) {
            assert_int_equal(floor_div(a, b) * b + floor_mod(a, b), a);
            assert_in_range(floor_mod(a, b), 0, b - 1);
            assert_int_equal(ceil_div(a, b), -floor_div(-a, b));
            assert_in_range(round_up(a, b) - a, 0, b - 1);
        }
    }
}

static void text_grows(Context *ctx) {
    Text text = {.ctx = ctx};
    assert_string_equal(text_string(&text), "");
    for (int i = 0; i < 1000; i++)
        text_printf(&text, "%03d", i);
    assert_int_equal(strlen(text_string(&text)), 3000);
    assert_string_equal(text_string(&text) + 2994, "998999");
}

static void names_cannot_leave_their_quotes(Context *ctx) {
    Text c = {.ctx = ctx};
    text_c_string(&c, "a\"\\*/?\n\xff");
    assert_string_equal(text_string(&c), "\"a\\042\\134\\052/\\077\\012\\377\"");
    Text json = {.ctx = ctx};
    text_json_string(&json, "\"\\\n\xc3\xa9\xed\xa0\x80\xe2\x82");
    assert_string_equal(text_string(&json),
                        "\"\\\"\\\\\\u000a\xc3\xa9\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(a_vector_keeps_its_items_as_it_grows),
        GUARDED_TEST(a_map_agrees_with_an_array),
        GUARDED_TEST(a_map_tells_prefixes_apart),
        GUARDED_TEST(the_hash_sees_every_byte_the_size_and_the_seed),
        GUARDED_TEST(division_rounds_as_named),
        GUARDED_TEST(text_grows),
        GUARDED_TEST(names_cannot_leave_their_quotes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
