/* The functions of tensmith._native, one for each job of the C API. Their arguments have been
 * checked in Python; _native.pyi gives their types. */
#include "native.h"

#include <string.h>

static void free_handle(PyObject *handle) {
    tsm_model_free(PyCapsule_GetPointer(handle, HANDLE_NAME));
}

static PyObject *new_handle(tsm_model *model) {
    PyObject *handle = PyCapsule_New(model, HANDLE_NAME, free_handle);
    if (!handle)
        tsm_model_free(model);
    return handle;
}

/* ---- Options: a list of (setting, value) pairs ---- */

static bool set_shape(tsm_options *options, PyObject *value) {
    const char *input;
    PyObject *shape;
    if (!PyArg_ParseTuple(value, "yO!", &input, &PyTuple_Type, &shape))
        return false;
    Py_ssize_t rank = PyTuple_Size(shape);
    int64_t *sizes = PyMem_Malloc((size_t)rank * sizeof *sizes);
    if (!sizes) {
        PyErr_NoMemory();
        return false;
    }
    for (Py_ssize_t axis = 0; axis < rank; axis++)
        sizes[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    bool done =
        !PyErr_Occurred() && succeeded(tsm_options_set_shape(options, input, sizes, (size_t)rank));
    PyMem_Free(sizes);
    return done;
}

static bool set_option(tsm_options *options, const char *setting, PyObject *value) {
    const char *text;
    long long number;
    if (strcmp(setting, "shape") == 0)
        return set_shape(options, value);
    if (strcmp(setting, "dim") == 0)
        return PyArg_ParseTuple(value, "yL", &text, &number) &&
               succeeded(tsm_options_set_dim(options, text, number));
    if (strcmp(setting, "threads") == 0)
        return PyArg_Parse(value, "L", &number) &&
               succeeded(tsm_options_set_threads(options, number));
    if (strcmp(setting, "fold_limit") == 0)
        return PyArg_Parse(value, "L", &number) &&
               succeeded(tsm_options_set_fold_limit(options, number));
    if (strcmp(setting, "max_rewrites") == 0)
        return PyArg_Parse(value, "L", &number) &&
               succeeded(tsm_options_set_max_rewrites(options, number));
    if (strcmp(setting, "disable_rule") == 0)
        return PyArg_Parse(value, "y", &text) && succeeded(tsm_options_disable_rule(options, text));
    if (strcmp(setting, "target") == 0)
        return PyArg_Parse(value, "y", &text) && succeeded(tsm_options_set_target(options, text));
    if (strcmp(setting, "name") == 0)
        return PyArg_Parse(value, "y", &text) && succeeded(tsm_options_set_name(options, text));
    PyErr_Format(PyExc_SystemError, "unknown setting %s", setting);
    return false;
}

static tsm_options *new_options(PyObject *settings) {
    tsm_options *options;
    bool done = succeeded(tsm_options_create(&options));
    for (Py_ssize_t i = 0; done && i < PyList_Size(settings); i++) {
        const char *setting;
        PyObject *value;
        done = PyArg_ParseTuple(PyList_GetItem(settings, i), "sO", &setting, &value) &&
               set_option(options, setting, value);
    }
    if (done)
        return options;
    tsm_options_free(options);
    return NULL;
}

/* ---- Making and saving models ---- */

static PyObject *compile_source(const tsm_source *source, PyObject *settings) {
    tsm_options *options = new_options(settings);
    if (!options)
        return NULL;
    tsm_model *model;
    PyThreadState *thread = PyEval_SaveThread();
    tsm_status status = tsm_compile(source, options, &model);
    PyEval_RestoreThread(thread);
    tsm_options_free(options);
    return succeeded(status) ? new_handle(model) : NULL;
}

static PyObject *compile_file(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    PyObject *settings;
    if (!PyArg_ParseTuple(args, "yO!", &path, &PyList_Type, &settings))
        return NULL;
    return compile_source(&(tsm_source){.path = path}, settings);
}

static PyObject *compile_bytes(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *bytes;
    Py_ssize_t size;
    PyObject *settings;
    if (!PyArg_ParseTuple(args, "y#O!", &bytes, &size, &PyList_Type, &settings))
        return NULL;
    return compile_source(&(tsm_source){.bytes = bytes, .size = (size_t)size}, settings);
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *folder;
    PyObject *settings;
    if (!PyArg_ParseTuple(args, "yO!", &folder, &PyList_Type, &settings))
        return NULL;
    tsm_options *options = new_options(settings);
    if (!options)
        return NULL;
    tsm_model *model;
    PyThreadState *thread = PyEval_SaveThread();
    tsm_status status = tsm_load(folder, options, &model);
    PyEval_RestoreThread(thread);
    tsm_options_free(options);
    return succeeded(status) ? new_handle(model) : NULL;
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *handle;
    const char *folder;
    if (!PyArg_ParseTuple(args, "Oy", &handle, &folder))
        return NULL;
    const tsm_model *model = PyCapsule_GetPointer(handle, HANDLE_NAME);
    if (!model)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tsm_status status = tsm_save(model, folder);
    PyEval_RestoreThread(thread);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

/* The path is None for a model that comes as bytes, and the content otherwise. */
static PyObject *optimize(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *path, *content, *settings;
    const char *output;
    if (!PyArg_ParseTuple(args, "OOyO!", &path, &content, &output, &PyList_Type, &settings))
        return NULL;
    tsm_source source = {0};
    Py_ssize_t size = 0;
    if (path != Py_None ? !PyArg_Parse(path, "y", &source.path)
                        : !PyArg_Parse(content, "y#", &source.bytes, &size))
        return NULL;
    source.size = (size_t)size;
    tsm_options *options = new_options(settings);
    if (!options)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tsm_status status = tsm_optimize(&source, options, output, NULL);
    PyEval_RestoreThread(thread);
    tsm_options_free(options);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

/* ---- Describing models ---- */

static PyObject *describe_port(const tsm_port *port) {
    PyObject *shape = PyTuple_New((Py_ssize_t)port->rank);
    for (size_t axis = 0; shape && axis < port->rank; axis++) {
        PyObject *size = PyLong_FromLongLong(port->sizes[axis]);
        if (!size || PyTuple_SetItem(shape, (Py_ssize_t)axis, size) < 0)
            Py_CLEAR(shape);
    }
    return Py_BuildValue("ysN", port->name, tsm_dtype_name(port->dtype), shape);
}

static PyObject *describe_ports(PyObject *handle,
                                const tsm_port *(*port_at)(const tsm_model *, size_t)) {
    const tsm_model *model = PyCapsule_GetPointer(handle, HANDLE_NAME);
    PyObject *ports = model ? PyList_New(0) : NULL;
    for (size_t i = 0; ports && port_at(model, i); i++) {
        PyObject *port = describe_port(port_at(model, i));
        if (!port || PyList_Append(ports, port) < 0)
            Py_CLEAR(ports);
        Py_XDECREF(port);
    }
    return ports;
}

static PyObject *inputs(PyObject *Py_UNUSED(module), PyObject *handle) {
    return describe_ports(handle, tsm_model_input);
}

static PyObject *outputs(PyObject *Py_UNUSED(module), PyObject *handle) {
    return describe_ports(handle, tsm_model_output);
}

static PyObject *stats(PyObject *Py_UNUSED(module), PyObject *handle) {
    const tsm_model *model = PyCapsule_GetPointer(handle, HANDLE_NAME);
    return model ? PyUnicode_FromString(tsm_model_stats(model)) : NULL;
}

/* ---- The module ---- */

static int fill_module(PyObject *module) {
    PyObject *runner = PyType_FromSpec(&runner_spec);
    int result = PyModule_AddObjectRef(module, "Runner", runner);
    Py_XDECREF(runner);
    return result < 0 ? result : PyModule_AddStringConstant(module, "version", tsm_version());
}

static PyMethodDef functions[] = {{"compile_file", compile_file, METH_VARARGS},
                                  {"compile_bytes", compile_bytes, METH_VARARGS},
                                  {"load", load, METH_VARARGS},
                                  {"save", save, METH_VARARGS},
                                  {"optimize", optimize, METH_VARARGS},
                                  {"inputs", inputs, METH_O},
                                  {"outputs", outputs, METH_O},
                                  {"stats", stats, METH_O},
                                  {0}};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, SLOT(fill_module)}, {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tensmith._native",
                                 .m_methods = functions, .m_slots = slots};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    return PyModuleDef_Init(&definition);
}
