#include "onnx/foreign.h"

#include <string.h>

static const struct {
    size_t offset;
    const char *magic, *kind, *advice;
} signatures[] = {
    {0, "PK\3\4", "a zip archive, such as a PyTorch or Keras checkpoint",
     "export the model to ONNX, for example with torch.onnx.export"},
    {0, "\x80\2", "a Python pickle, such as an old PyTorch checkpoint",
     "export the model with torch.onnx.export"},
    {0, "\x80\4", "a Python pickle", "export the model to ONNX"},
    {0, "\x80\5", "a Python pickle", "export the model to ONNX"},
    {4, "TFL3", "a TensorFlow Lite model", "convert it, for example with tf2onnx"},
    {4, "ORTM", "a model in ONNX Runtime's own format", "use the .onnx file that it was made from"},
    {0, "GGUF", "a GGUF file", "export the original model to ONNX"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", "convert it, for example with tf2onnx"},
    {0, "\x1f\x8b", "a gzip archive", "unpack it first"},
    {257, "ustar", "a tar archive", "unpack it first"},
    {0, "\x93NUMPY", "a NumPy array", "check the order of the arguments"},
    {0, "\x89PNG", "a PNG image", "check the order of the arguments"},
    {0, "\xff\xd8\xff", "a JPEG image", "check the order of the arguments"},
    {0, "<!DOCTYPE", "a web page", "download the model itself"},
    {0, "<!doctype", "a web page", "download the model itself"},
    {0, "<html", "a web page", "download the model itself"},
    {8, "{\"", "a safetensors file, which has weights but no graph", "export the model to ONNX"},
};

static bool has_magic(Bytes bytes, size_t offset, const char *magic) {
    size_t length = strlen(magic);
    return bytes.size >= offset + length && memcmp(bytes.data + offset, magic, length) == 0;
}

bool is_lfs_pointer(Bytes bytes) {
    return has_magic(bytes, 0, "version https://git-lfs");
}

const char *foreign_file_message(Context *ctx, Bytes bytes) {
    if (bytes.size == 0)
        return "the file is empty, so it is not an ONNX model";
    if (is_lfs_pointer(bytes))
        return "this is a Git LFS pointer, not an ONNX model; " LFS_POINTER_ADVICE;
    for (int i = 0; i < COUNT_OF(signatures); i++)
        if (has_magic(bytes, signatures[i].offset, signatures[i].magic))
            return context_format(ctx, "this is not an ONNX model but %s; %s", signatures[i].kind,
                                  signatures[i].advice);
    /* Every known writer starts with the IR version. */
    return has_magic(bytes, 0, "\x08") ? NULL : "this is not an ONNX model";
}
