/* The base class of tensmith.Model, which holds `run`. A call with ready arrays runs no Python
 * code; any other goes through the subclass's _prepare, which converts its inputs or refuses. */
#include "native.h"

/* Kernels store whole vectors, and one that straddles two cache lines is slow. */
enum {
    OUTPUT_ALIGNMENT = 64
};

/* Immutable once made, so calls may overlap. */
typedef struct {
    PyObject ob_base;
    PyObject *handle;
    const tsm_model *model;
    size_t input_count;
    size_t output_count;
    PyObject *input_names;
    PyObject *output_shapes;
    PyObject *output_dtypes;
    PyObject *array_type;
} Runner;

typedef struct {
    const Runner *runner;
    Py_buffer *buffers;
    size_t buffer_count;
    tsm_tensor *inputs;
    tsm_tensor *outputs;
} Call;

static tsm_tensor port_tensor(const tsm_port *port, void *data) {
    return (tsm_tensor){data, port->dtype, port->rank, port->sizes};
}

static void release_inputs(Call *call) {
    while (call->buffer_count > 0)
        PyBuffer_Release(&call->buffers[--call->buffer_count]);
}

/* Takes the next input, and keeps its memory alive until release_inputs. */
static bool hold_input(Call *call, PyObject *value, int flags,
                       bool (*accepts)(const Py_buffer *, const tsm_port *)) {
    size_t index = call->buffer_count;
    Py_buffer *buffer = &call->buffers[index];
    if (!value || PyObject_GetBuffer(value, buffer, flags) < 0)
        return false;
    call->buffer_count++;
    const tsm_port *port = tsm_model_input(call->runner->model, index);
    call->inputs[index] = port_tensor(port, buffer->buf);
    return accepts(buffer, port);
}

static bool hold_ready_inputs(Call *call, PyObject *inputs) {
    const Runner *runner = call->runner;
    if (!PyDict_CheckExact(inputs) || (size_t)PyDict_Size(inputs) != runner->input_count)
        return false;
    for (size_t i = 0; i < runner->input_count; i++) {
        PyObject *name = PyTuple_GetItem(runner->input_names, (Py_ssize_t)i);
        PyObject *value = Py_XNewRef(PyDict_GetItemWithError(inputs, name));
        bool held = hold_input(call, value, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT, buffer_matches);
        Py_XDECREF(value);
        if (!held)
            return false;
    }
    return true;
}

static bool hold_prepared_inputs(Call *call, PyObject *inputs) {
    PyObject *arrays = PyObject_CallMethod((PyObject *)call->runner, "_prepare", "(O)", inputs);
    bool held = arrays != NULL;
    for (size_t i = 0; held && i < call->runner->input_count; i++)
        held = hold_input(call, PyList_GetItem(arrays, (Py_ssize_t)i), PyBUF_SIMPLE, buffer_fits);
    Py_XDECREF(arrays);
    if (!held && !PyErr_Occurred())
        PyErr_SetString(PyExc_SystemError, "a prepared input does not fit the model");
    return held;
}

static bool hold_inputs(Call *call, PyObject *inputs) {
    if (hold_ready_inputs(call, inputs))
        return true;
    PyErr_Clear();
    release_inputs(call);
    return hold_prepared_inputs(call, inputs);
}

/* An array over the aligned part of a new bytearray: NumPy's own memory is aligned to 16 only. */
static PyObject *new_output(Call *call, size_t index) {
    const Runner *runner = call->runner;
    const tsm_port *port = tsm_model_output(runner->model, index);
    PyObject *memory = PyByteArray_FromStringAndSize(NULL, port->bytes + OUTPUT_ALIGNMENT);
    if (!memory)
        return NULL;
    char *start = PyByteArray_AsString(memory);
    size_t padding = -(uintptr_t)start % OUTPUT_ALIGNMENT;
    call->outputs[index] = port_tensor(port, start + padding);
    PyObject *array = PyObject_CallFunction(
        runner->array_type, "OOOn", PyTuple_GetItem(runner->output_shapes, (Py_ssize_t)index),
        PyTuple_GetItem(runner->output_dtypes, (Py_ssize_t)index), memory, (Py_ssize_t)padding);
    Py_DECREF(memory);
    return array;
}

static PyObject *new_outputs(Call *call) {
    PyObject *arrays = PyList_New((Py_ssize_t)call->runner->output_count);
    for (size_t i = 0; arrays && i < call->runner->output_count; i++) {
        PyObject *array = new_output(call, i);
        if (!array || PyList_SetItem(arrays, (Py_ssize_t)i, array) < 0)
            Py_CLEAR(arrays);
    }
    return arrays;
}

static bool run_without_gil(const Call *call) {
    const Runner *runner = call->runner;
    PyThreadState *thread = PyEval_SaveThread();
    tsm_status status = tsm_run(runner->model, call->inputs, runner->input_count, call->outputs,
                                runner->output_count);
    PyEval_RestoreThread(thread);
    return succeeded(status);
}

static PyObject *runner_run(PyObject *self, PyObject *inputs) {
    const Runner *runner = (Runner *)self;
    Call call = {.runner = runner,
                 .buffers = PyMem_Malloc(runner->input_count * sizeof(Py_buffer)),
                 .inputs = PyMem_Malloc(runner->input_count * sizeof(tsm_tensor)),
                 .outputs = PyMem_Malloc(runner->output_count * sizeof(tsm_tensor))};
    PyObject *outputs = NULL;
    if (!call.buffers || !call.inputs || !call.outputs)
        PyErr_NoMemory();
    else if (hold_inputs(&call, inputs))
        outputs = new_outputs(&call);
    if (outputs && !run_without_gil(&call))
        Py_CLEAR(outputs);
    release_inputs(&call);
    PyMem_Free(call.buffers);
    PyMem_Free(call.inputs);
    PyMem_Free(call.outputs);
    return outputs;
}

static PyObject *runner_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *handle, *names, *shapes, *dtypes, *array_type;
    if (!PyArg_ParseTuple(args, "OO!O!O!O", &handle, &PyTuple_Type, &names, &PyTuple_Type, &shapes,
                          &PyTuple_Type, &dtypes, &array_type))
        return NULL;
    const tsm_model *model = PyCapsule_GetPointer(handle, HANDLE_NAME);
    Runner *runner = model ? (Runner *)PyType_GenericAlloc(type, 0) : NULL;
    if (!runner)
        return NULL;
    runner->handle = Py_NewRef(handle);
    runner->model = model;
    runner->input_count = tsm_model_input_count(model);
    runner->output_count = tsm_model_output_count(model);
    runner->input_names = Py_NewRef(names);
    runner->output_shapes = Py_NewRef(shapes);
    runner->output_dtypes = Py_NewRef(dtypes);
    runner->array_type = Py_NewRef(array_type);
    return (PyObject *)runner;
}

static void runner_dealloc(PyObject *self) {
    Runner *runner = (Runner *)self;
    Py_DECREF(runner->handle);
    Py_DECREF(runner->input_names);
    Py_DECREF(runner->output_shapes);
    Py_DECREF(runner->output_dtypes);
    Py_DECREF(runner->array_type);
    PyTypeObject *type = Py_TYPE(self);
    freefunc release = __extension__(freefunc) PyType_GetSlot(type, Py_tp_free);
    release(self);
    Py_DECREF(type);
}

static PyMethodDef runner_methods[] = {
    {"run", runner_run, METH_O,
     "run($self, inputs, /)\n--\n\n"
     "Run the model on a mapping from input names to arrays.\n\n"
     "Returns new NumPy arrays, in the order of `outputs`. Types and shapes must match `inputs`\n"
     "exactly. Releases the GIL, and may be called from several threads at once."},
    {0}};

static PyType_Slot runner_slots[] = {{Py_tp_new, SLOT(runner_new)},
                                     {Py_tp_dealloc, SLOT(runner_dealloc)},
                                     {Py_tp_methods, runner_methods},
                                     {0}};

PyType_Spec runner_spec = {.name = "tensmith._native.Runner",
                           .basicsize = sizeof(Runner),
                           .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                           .slots = runner_slots};
