#include "data/codec.h"

enum {
    DIRECTORY_POINTER = 4,
    ENTRY_SIZE = 12,
    ENTRY_TYPE = 2,
    ENTRY_VALUE = 8,
    TAG_ORIENTATION = 0x112,
    TYPE_LONG = 4
};

/* 0 past the end. */
static uint32_t read_number(Bytes tiff, uint64_t offset, unsigned width) {
    if (offset + width > tiff.size)
        return 0;
    bool is_big_endian = tiff.data[0] == 'M';
    uint32_t number = 0;
    for (unsigned i = 0; i < width; i++)
        number = number << 8 | tiff.data[offset + (is_big_endian ? i : width - 1 - i)];
    return number;
}

int exif_orientation(Bytes tiff) {
    if (read_number(tiff, 2, 2) != 42)
        return 0;
    uint64_t directory = read_number(tiff, DIRECTORY_POINTER, 4);
    uint64_t count = read_number(tiff, directory, 2);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t entry = directory + 2 + i * ENTRY_SIZE;
        if (read_number(tiff, entry, 2) == TAG_ORIENTATION) {
            unsigned width = read_number(tiff, entry + ENTRY_TYPE, 2) == TYPE_LONG ? 4 : 2;
            uint32_t orientation = read_number(tiff, entry + ENTRY_VALUE, width);
            return orientation <= 8 ? (int)orientation : 0;
        }
    }
    return 0;
}
