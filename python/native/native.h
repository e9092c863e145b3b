/* What the files of the extension module tensmith._native share. Include it first. */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

/* 3.11 is the first stable ABI with the buffer protocol. */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "tensmith/tensmith.h"

/* Capsules of these names own a tsm_model, and a tsm_state with a reference to its model's. */
#define HANDLE_NAME "tensmith._native.Handle"
#define STATE_NAME "tensmith._native.State"

/* Python's slots hold functions as data pointers, which POSIX allows and ISO C does not. */
#define SLOT(function) (__extension__(void *)(function))

/* Whether a call of the library succeeded. If not, raises the tensmith.Error for its status. */
bool succeeded(tsm_status status);

/* Whether the buffer, which was requested with its format, is a tensor that the port can take. */
bool buffer_matches(const Py_buffer *buffer, const tsm_port *port);
/* The same without the format, for a buffer whose type is known to be right. */
bool buffer_fits(const Py_buffer *buffer, const tsm_port *port);

/* From a list of (setting, value) pairs. NULL on an error. */
tsm_options *new_options(PyObject *settings);

/* A buffer that takes over the tensor, even if it fails. `type` is made from output_spec. */
PyObject *output_adopt(PyObject *type, tsm_tensor *tensor);
/* Frees an instance of a type that was made from a spec. */
void free_instance(PyObject *self);

extern PyType_Spec runner_spec, output_spec;
extern PyMethodDef state_functions[];

#endif
