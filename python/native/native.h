/* What the files of the extension module tensmith._native share. Include it first. */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

/* 3.11 is the first stable ABI with the buffer protocol. */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "tensmith/tensmith.h"

/* A handle is a capsule of this name, which owns a tsm_model. */
#define HANDLE_NAME "tensmith._native.Handle"

/* Python's slots hold functions as data pointers, which POSIX allows and ISO C does not. */
#define SLOT(function) (__extension__(void *)(function))

/* Whether a call of the library succeeded. If not, raises the tensmith.Error for its status. */
bool succeeded(tsm_status status);

/* Whether the buffer, which was requested with its format, is a tensor that the port can take. */
bool buffer_matches(const Py_buffer *buffer, const tsm_port *port);
/* The same without type and shape, for a buffer whose type and shape are known to be right. */
bool buffer_fits(const Py_buffer *buffer, const tsm_port *port);

extern PyType_Spec runner_spec;

#endif
