#include <dirent.h>
#include <sys/stat.h>

#include "base/file.h"
#include "support/harness.h"

static void assert_holds(Context *ctx, const char *path, const char *expected) {
    Bytes bytes = file_map(ctx, path);
    assert_string_equal(context_strndup(ctx, (const char *)bytes.data, bytes.size), expected);
}

static int count_entries(Context *ctx, const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        fail(ctx, TSM_IO, "cannot list '%s'", folder);
    int count = -2;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static void a_file_changes_only_when_committed(Context *ctx) {
    const char *folder = path_join(ctx, temporary_folder(ctx), "a/b");
    directory_create(ctx, folder);
    directory_create(ctx, folder);
    const char *path = path_join(ctx, folder, "file");
    file_write_whole(ctx, path, "", 0);
    FileWriter *writer = file_create(ctx, path);
    file_append(writer, "hello", 5);
    file_write_at(writer, 0, "j", 1);
    file_append(writer, "!", 1);
    assert_holds(ctx, path, "");
    file_commit(writer);
    assert_holds(ctx, path, "jello!");
    assert_int_equal(count_entries(ctx, folder), 1);
}

static void write_and_fail(Context *ctx, void *path) {
    file_append(file_create(ctx, path), "half", 4);
    fail(ctx, TSM_INVALID, "stop");
}

static void a_failed_job_leaves_nothing(Context *ctx) {
    const char *folder = temporary_folder(ctx);
    Context *job = context_create();
    tsm_status status = context_guard(job, write_and_fail, (void *)path_join(ctx, folder, "file"));
    context_destroy(job);
    assert_int_equal(status, TSM_INVALID);
    assert_int_equal(count_entries(ctx, folder), 0);
}

static void map_path(Context *ctx, void *path) {
    file_map(ctx, path);
}

static void create_folder(Context *ctx, void *path) {
    directory_create(ctx, path);
}

static void failures_name_the_path(Context *ctx) {
    const char *folder = temporary_folder(ctx);
    char *path = context_format(ctx, "%s/pipe", folder);
    assert_fails(ctx, map_path, path, TSM_IO, path);
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_fails(ctx, map_path, path, TSM_IO, "not a regular file");
    assert_fails(ctx, map_path, (void *)folder, TSM_IO, "not a regular file");
    assert_fails(ctx, create_folder, path, TSM_IO, path);
    assert_fails(ctx, write_and_fail, context_format(ctx, "%s/no/file", folder), TSM_IO, "no/file");
}

static void paths_join_and_split(Context *ctx) {
    assert_string_equal(path_join(ctx, "a/", "b"), "a/b");
    assert_string_equal(path_join(ctx, "", "b"), "b");
    assert_string_equal(path_folder(ctx, "a/b/c"), "a/b");
    assert_string_equal(path_folder(ctx, "/c"), "/");
    assert_string_equal(path_folder(ctx, "c"), ".");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(a_file_changes_only_when_committed),
        GUARDED_TEST(a_failed_job_leaves_nothing),
        GUARDED_TEST(failures_name_the_path),
        GUARDED_TEST(paths_join_and_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
