/* Prints the seconds per call of a bundle named "model", with one float input and one output. */
#include <stdio.h>
#include <time.h>

#include "model.h"

enum {
    CALLS = 100000
};

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: call_time model.weights\n", stderr);
        return 2;
    }
    static float input[MODEL_INPUT0_ELEMENTS];
    static float output[MODEL_OUTPUT0_ELEMENTS];
    model_session *session = NULL;
    tsb_status status = model_open(&session, argv[1], 1);
    if (status == TSB_OK) {
        double start = seconds_now();
        for (int i = 0; i < CALLS && status == TSB_OK; i++) {
            status = model_infer(session, input, output);
        }
        printf("%g\n", (seconds_now() - start) / CALLS);
        model_close(session);
    }
    if (status != TSB_OK) {
        fprintf(stderr, "%s: %s\n", argv[1], model_status_text(status));
        return 1;
    }
    return 0;
}
