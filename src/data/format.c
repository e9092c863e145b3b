#include "data/format.h"

#include <string.h>

static bool has_mark(Bytes bytes, size_t offset, const char *mark) {
    size_t length = strlen(mark);
    return bytes.size >= offset + length && memcmp(bytes.data + offset, mark, length) == 0;
}

DataFormat data_format_detect(Bytes bytes) {
    if (has_mark(bytes, 0, "\x93NUMPY"))
        return FORMAT_NPY;
    if (has_mark(bytes, 0, "\xff\xd8\xff"))
        return FORMAT_JPEG;
    if (has_mark(bytes, 0, "\x89PNG\r\n\x1a\n"))
        return FORMAT_PNG;
    return FORMAT_UNKNOWN;
}

const char *data_format_foreign(Bytes bytes) {
    static const struct {
        size_t offset;
        const char *mark, *description;
    } formats[] = {
        {0, "version https://git-lfs", "a Git LFS pointer"},
        {0, "PK\3\4", "a ZIP archive, such as .npz or .pt"},
        {0, "\x1f\x8b\x08", "a gzip archive"},
        {0, "\x89HDF", "an HDF5 file"},
        {0, "GIF8", "a GIF image"},
        {8, "WEBPVP8", "a WebP image"},
        {4, "ftypavif", "an AVIF image"},
        {4, "ftypheic", "a HEIC image"},
    };
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (has_mark(bytes, formats[i].offset, formats[i].mark))
            return formats[i].description;
    return NULL;
}
