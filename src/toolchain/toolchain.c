#include "toolchain/toolchain.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"

static const char *const compile_flags[] = {"-std=c11",
                                            "-O2",
                                            "-fPIC",
                                            "-fvisibility=hidden",
                                            "-ffp-contract=off",
                                            "-fno-math-errno",
                                            "-DTSR_SEPARATE",
                                            "-DTSR_LEAN_INTRINSICS",
                                            NULL};
/* Symbolic, so that another bundle of the same name in the process cannot stand in for its parts.
 */
static const char *const link_flags[] = {"-shared", "-Wl,-Bsymbolic", "-lm", NULL};

typedef struct Unit {
    const char *source, *object;
    Digest key;
} Unit;

typedef struct Build {
    const Toolchain *toolchain;
    const char *folder;
    Map texts; /* of the files, by name */
    Words compile_flags, link_flags;
    VEC(Unit) units;
} Build;

Toolchain toolchain_open(Context *ctx, const Target *target, const char *folder) {
    const char *scratch = work_folder_create(ctx, folder).path;
    return (Toolchain){ctx, target, compiler_find(ctx, target, scratch), cache_open(ctx), scratch};
}

const char *toolchain_temporary_parent(Context *ctx) {
    const char *cache = cache_open(ctx).folder;
    if (cache && access(cache, W_OK | X_OK) == 0)
        return cache;
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static void push_all(Context *ctx, Words *words, const char *const *more) {
    for (; *more; more++)
        VEC_PUSH(ctx, *words, *more);
}

static void push_words(Context *ctx, Words *words, Words more) {
    for (int i = 0; i < more.count; i++)
        VEC_PUSH(ctx, *words, more.at[i]);
}

static void choose_flags(Build *build) {
    Context *ctx = build->toolchain->ctx;
    const Target *target = build->toolchain->target;
    push_all(ctx, &build->compile_flags, compile_flags);
    VEC_PUSH(ctx, build->compile_flags, context_format(ctx, "-D%s", target->vector_macro));
    push_all(ctx, &build->compile_flags, target->flags);
    push_all(ctx, &build->link_flags, link_flags);
    if (map_get_name(&build->texts, "runtime/pool.c"))
        VEC_PUSH(ctx, build->link_flags, "-pthread");
}

static Sha256 start_key(const Build *build, Words flags) {
    Sha256 sha = sha256_start();
    sha256_add_string(&sha, build->toolchain->compiler.identity.hex);
    for (int i = 0; i < flags.count; i++)
        sha256_add_string(&sha, flags.at[i]);
    return sha;
}

/* Adds a file, and each of the build's files that it names in quotes after an #include. A line that
 * is not in force only makes the key stricter. */
static void add_with_includes(const Build *build, Sha256 *sha, const char *name, Map *seen) {
    Context *ctx = build->toolchain->ctx;
    const char *text = map_get_name(&build->texts, name);
    if (!text || map_get_name(seen, name))
        return;
    map_put_name(ctx, seen, name, text);
    sha256_add_string(sha, name);
    sha256_add_string(sha, text);
    const char *slash = strrchr(name, '/');
    int folder_length = slash ? (int)(slash + 1 - name) : 0;
    static const char directive[] = "include \"";
    while ((text = strstr(text, directive))) {
        text += strlen(directive);
        add_with_includes(
            build, sha,
            context_format(ctx, "%.*s%.*s", folder_length, name, (int)strcspn(text, "\"\n"), text),
            seen);
    }
}

static void add_unit(Build *build, const char *name) {
    Context *ctx = build->toolchain->ctx;
    Sha256 sha = start_key(build, build->compile_flags);
    add_with_includes(build, &sha, name, &(Map){0});
    Unit unit = {path_join(ctx, build->folder, name),
                 context_format(ctx, "%s/%d.o", build->toolchain->scratch, build->units.count),
                 sha256_finish(sha)};
    VEC_PUSH(ctx, build->units, unit);
}

static Digest library_key(const Build *build) {
    Sha256 sha = start_key(build, build->link_flags);
    for (int i = 0; i < build->units.count; i++)
        sha256_add_string(&sha, build->units.at[i].key.hex);
    return sha256_finish(sha);
}

static void keep(const Toolchain *toolchain, const Digest *key, const char *path) {
    if (!path_is_file(path))
        fail(toolchain->ctx, TSM_TOOLCHAIN, "the C compiler '%s' wrote no output; check CC",
             toolchain->compiler.name);
    cache_store(toolchain->ctx, &toolchain->cache, key, path);
}

static void compile_units(const Build *build) {
    const Toolchain *toolchain = build->toolchain;
    Context *ctx = toolchain->ctx;
    VEC(Process) calls = {0};
    VEC(const Unit *) missing = {0};
    for (int i = 0; i < build->units.count; i++) {
        const Unit *unit = &build->units.at[i];
        if (cache_fetch(ctx, &toolchain->cache, &unit->key, unit->object))
            continue;
        Process call =
            compiler_call(ctx, &toolchain->compiler, context_format(ctx, "%s.log", unit->object));
        push_words(ctx, &call.words, build->compile_flags);
        push_all(ctx, &call.words, (const char *[]){"-c", unit->source, "-o", unit->object, NULL});
        VEC_PUSH(ctx, calls, call);
        VEC_PUSH(ctx, missing, unit);
    }
    compiler_run(ctx, &toolchain->compiler, calls.at, calls.count);
    for (int i = 0; i < missing.count; i++)
        keep(toolchain, &missing.at[i]->key, missing.at[i]->object);
}

static void link_units(const Build *build, const char *library) {
    const Toolchain *toolchain = build->toolchain;
    Context *ctx = toolchain->ctx;
    Process call =
        compiler_call(ctx, &toolchain->compiler, path_join(ctx, toolchain->scratch, "link.log"));
    for (int i = 0; i < build->units.count; i++)
        VEC_PUSH(ctx, call.words, build->units.at[i].object);
    push_words(ctx, &call.words, build->link_flags);
    push_all(ctx, &call.words, (const char *[]){"-o", library, NULL});
    compiler_run(ctx, &toolchain->compiler, &call, 1);
}

void toolchain_build(const Toolchain *toolchain, const char *folder, NameList files,
                     const char *library) {
    Context *ctx = toolchain->ctx;
    Build build = {.toolchain = toolchain, .folder = folder};
    for (int i = 0; i < files.count; i++)
        map_put_name(ctx, &build.texts, files.at[i],
                     file_read(ctx, path_join(ctx, folder, files.at[i])).data);
    choose_flags(&build);
    /* The generated source takes longest, so it starts first. */
    for (int in_runtime = 0; in_runtime <= 1; in_runtime++)
        for (int i = 0; i < files.count; i++)
            if (path_has_suffix(files.at[i], ".c") &&
                (strchr(files.at[i], '/') != NULL) == in_runtime)
                add_unit(&build, files.at[i]);
    Digest key = library_key(&build);
    if (cache_fetch(ctx, &toolchain->cache, &key, library))
        return;
    compile_units(&build);
    link_units(&build, library);
    keep(toolchain, &key, library);
}
