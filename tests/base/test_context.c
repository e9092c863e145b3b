#include <string.h>

#include "support/harness.h"

static void fail_with_limit(Context *ctx, void *data) {
    context_set_subject(ctx, data);
    fail(ctx, TSM_LIMIT, "%d is too many", 7);
}

static void fail_twice(Context *ctx, void *data) {
    assert_int_equal(context_guard(ctx, fail_with_limit, data), TSM_LIMIT);
    fail(ctx, TSM_IO, "after \"%s\"", context_message(ctx));
}

static void guards_nest_and_restore_the_subject(Context *ctx) {
    assert_int_equal(context_guard(ctx, fail_twice, "inner"), TSM_IO);
    assert_string_equal(context_message(ctx), "after \"inner: 7 is too many\"");
    assert_null(context_set_subject(ctx, NULL));
}

static void memory_is_zeroed_aligned_and_distinct(Context *ctx) {
    Random random = {1};
    for (int i = 0; i < 300; i++) {
        size_t size = (size_t)random_int(&random, 0, i % 10 ? 100 : 70000);
        unsigned char *memory = context_alloc(ctx, size, 1);
        assert_int_equal((uintptr_t)memory % _Alignof(max_align_t), 0);
        for (size_t j = 0; j < size; j++)
            assert_int_equal(memory[j], 0);
        memset(memory, 0xff, size);
        void *block = heap_alloc(ctx, size);
        assert_int_equal((uintptr_t)block % 64, 0);
        if (i % 2)
            heap_free(block);
    }
}

static void allocate_overflowing_array(Context *ctx, void *data) {
    (void)data;
    context_alloc(ctx, SIZE_MAX / 2, 4);
}

static void allocate_huge_block(Context *ctx, void *data) {
    (void)data;
    heap_alloc(ctx, SIZE_MAX - 8);
}

static void impossible_sizes_fail(Context *ctx) {
    assert_fails(ctx, allocate_overflowing_array, NULL, TSM_NO_MEMORY, "out of memory");
    assert_fails(ctx, allocate_huge_block, NULL, TSM_NO_MEMORY, "out of memory");
}

typedef struct Mark {
    char **next;
    char letter;
} Mark;

static void leave_mark(void *data) {
    const Mark *mark = data;
    *(*mark->next)++ = mark->letter;
}

static void cleanups_run_once_newest_first(Context *ctx) {
    char *log = NEW_ARRAY(ctx, char, 8);
    char *next = log;
    Mark marks[] = {{&next, 'a'}, {&next, 'b'}, {&next, 'c'}, {&next, 'd'}};
    Context *job = context_create();
    context_defer(job, leave_mark, &marks[0]);
    cleanup_run(context_defer(job, leave_mark, &marks[1]));
    cleanup_cancel(context_defer(job, leave_mark, &marks[2]));
    context_defer(job, leave_mark, &marks[3]);
    context_destroy(job);
    assert_string_equal(log, "bda");
}

static void strings_are_copied_and_formatted(Context *ctx) {
    assert_string_equal(context_strndup(ctx, "tensor", 3), "ten");
    assert_string_equal(context_strndup(ctx, NULL, 0), "");
    assert_int_equal(strlen(context_format(ctx, "%*d", 100000, 1)), 100000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(guards_nest_and_restore_the_subject),
        GUARDED_TEST(memory_is_zeroed_aligned_and_distinct),
        GUARDED_TEST(impossible_sizes_fail),
        GUARDED_TEST(cleanups_run_once_newest_first),
        GUARDED_TEST(strings_are_copied_and_formatted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
