/* Mapped input files, and output files that appear whole or not at all. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/context.h"

typedef struct Bytes {
    const uint8_t *data;
    size_t size;
} Bytes;

/* Maps a regular file, read only, until the context ends. */
Bytes file_map(Context *ctx, const char *path);

typedef struct FileWriter FileWriter;

/* Writes to a temporary name beside `path`, which is removed unless `file_commit` renames it. */
FileWriter *file_create(Context *ctx, const char *path);
void file_append(FileWriter *writer, const void *data, size_t size);
void file_write_at(FileWriter *writer, uint64_t offset, const void *data, size_t size);
void file_commit(FileWriter *writer);
void file_write_whole(Context *ctx, const char *path, const void *data, size_t size);

/* Creates the folder and any missing parents. */
void directory_create(Context *ctx, const char *path);
const char *path_join(Context *ctx, const char *folder, const char *name);
/* "." for a bare name. */
const char *path_folder(Context *ctx, const char *path);

#endif
