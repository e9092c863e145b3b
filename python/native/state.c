/* States and seeds. A state may have to wait for its turn, so the GIL is released. */
#include "native.h"

static void free_state(PyObject *capsule) {
    tsm_state_free(PyCapsule_GetPointer(capsule, STATE_NAME));
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static PyObject *new_state(PyObject *Py_UNUSED(module), PyObject *handle) {
    const tsm_model *model = PyCapsule_GetPointer(handle, HANDLE_NAME);
    tsm_state *state;
    if (!model || !succeeded(tsm_state_create(model, &state)))
        return NULL;
    PyObject *capsule = PyCapsule_New(state, STATE_NAME, free_state);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(handle));
    else
        tsm_state_free(state);
    return capsule;
}

static PyObject *reset_state(PyObject *Py_UNUSED(module), PyObject *capsule) {
    tsm_state *state = PyCapsule_GetPointer(capsule, STATE_NAME);
    if (!state)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tsm_status status = tsm_state_reset(state);
    PyEval_RestoreThread(thread);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *copy_state(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *first, *second;
    if (!PyArg_ParseTuple(args, "OO", &first, &second))
        return NULL;
    tsm_state *to = PyCapsule_GetPointer(first, STATE_NAME);
    tsm_state *from = to ? PyCapsule_GetPointer(second, STATE_NAME) : NULL;
    if (!from)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    tsm_status status = tsm_state_copy(to, from);
    PyEval_RestoreThread(thread);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *set_seed(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *handle;
    unsigned long long seed;
    if (!PyArg_ParseTuple(args, "OK", &handle, &seed))
        return NULL;
    const tsm_model *model = PyCapsule_GetPointer(handle, HANDLE_NAME);
    if (!model)
        return NULL;
    tsm_model_set_seed(model, seed);
    return Py_NewRef(Py_None);
}

PyMethodDef state_functions[] = {{"new_state", new_state, METH_O},
                                 {"reset_state", reset_state, METH_O},
                                 {"copy_state", copy_state, METH_VARARGS},
                                 {"set_seed", set_seed, METH_VARARGS},
                                 {0}};
