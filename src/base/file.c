#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static _Noreturn void fail_io(Context *ctx, const char *action, const char *path, int error) {
    fail(ctx, TSM_IO, "cannot %s '%s': %s", action, path, strerror(error));
}

static void unmap(void *data) {
    const Bytes *bytes = data;
    munmap((void *)bytes->data, bytes->size);
}

Bytes file_map(Context *ctx, const char *path) {
    Bytes *bytes = NEW(ctx, Bytes);
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        fail_io(ctx, "open", path, errno);
    struct stat info;
    if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode)) {
        close(fd);
        fail(ctx, TSM_IO, "cannot read '%s': it is not a regular file", path);
    }
    if (info.st_size == 0) {
        close(fd);
        return (Bytes){(const uint8_t *)"", 0};
    }
    void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_SHARED, fd, 0);
    int error = errno;
    close(fd);
    if (data == MAP_FAILED)
        fail_io(ctx, "map", path, error);
    *bytes = (Bytes){data, (size_t)info.st_size};
    context_defer(ctx, unmap, bytes);
    return *bytes;
}

struct FileWriter {
    Context *ctx;
    const char *path, *temporary;
    int fd;
    uint64_t size;
    Cleanup *discard;
};

static void discard(void *data) {
    const FileWriter *writer = data;
    if (writer->fd >= 0)
        close(writer->fd);
    unlink(writer->temporary);
}

FileWriter *file_create(Context *ctx, const char *path) {
    FileWriter *writer = NEW(ctx, FileWriter);
    *writer = (FileWriter){.ctx = ctx, .path = context_strdup(ctx, path), .fd = -1};
    for (int attempt = 0; writer->fd < 0; attempt++) {
        writer->temporary =
            context_format(ctx, "%s/.tmp-%ld-%d", path_folder(ctx, path), (long)getpid(), attempt);
        writer->fd = open(writer->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (writer->fd < 0 && errno != EEXIST)
            fail_io(ctx, "write", path, errno);
    }
    writer->discard = context_defer(ctx, discard, writer);
    return writer;
}

void file_write_at(FileWriter *writer, uint64_t offset, const void *data, size_t size) {
    for (const char *next = data; size > 0;) {
        ssize_t written = pwrite(writer->fd, next, size, (off_t)offset);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            fail_io(writer->ctx, "write", writer->path, written ? errno : ENOSPC);
        next += written;
        offset += (uint64_t)written;
        size -= (size_t)written;
    }
    if (offset > writer->size)
        writer->size = offset;
}

void file_append(FileWriter *writer, const void *data, size_t size) {
    file_write_at(writer, writer->size, data, size);
}

void file_commit(FileWriter *writer) {
    int closed = close(writer->fd);
    writer->fd = -1;
    if (closed != 0 || rename(writer->temporary, writer->path) != 0)
        fail_io(writer->ctx, "write", writer->path, errno);
    cleanup_cancel(writer->discard);
}

void file_write_whole(Context *ctx, const char *path, const void *data, size_t size) {
    FileWriter *writer = file_create(ctx, path);
    file_append(writer, data, size);
    file_commit(writer);
}

void directory_create(Context *ctx, const char *path) {
    char *prefix = context_strdup(ctx, path);
    for (char *slash = *prefix ? strchr(prefix + 1, '/') : NULL; slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(prefix, 0777); /* a failure here shows in the last step */
        *slash = '/';
    }
    if (mkdir(path, 0777) == 0)
        return;
    int error = errno;
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISDIR(info.st_mode))
        fail_io(ctx, "create the folder", path, error);
}

const char *path_join(Context *ctx, const char *folder, const char *name) {
    size_t length = strlen(folder);
    return context_format(ctx, "%s%s%s", folder, length && folder[length - 1] != '/' ? "/" : "",
                          name);
}

const char *path_folder(Context *ctx, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : context_strndup(ctx, path, (size_t)(slash - path));
}
