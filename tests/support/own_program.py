"""A user's program that calls an emitted step, with results that are worked by hand."""

# The weight lies transposed, and the square of the scale is computed only once.
USED_BY_A_PROGRAM = """input ids: int[1] < 2
param table: float[2, 3]
buffer scale: float[2]
y = linear(_take(table, ids), 2, bias = false, name = "out") * (scale * scale)
output y
input loss: float[4]
loss sum(y) + sum(loss)
optimizer sgd(lr = 0)
"""

OWN_PROGRAM = r"""
#include <stdio.h>
#define STEP_HEADER_ONLY
#include "step.c"

#define WRITE(name, array) step_write(step, step_find(name), array, sizeof array)

int main(void) {
    Step *step = step_create(0);
    float table[] = {0, 0, 0, 1, 2, 3}, weight[] = {1, 0, 0, 1, 10, 100}, scale[] = {1, 1}, y[2];
    long ids[] = {1};
    printf("%d\n", WRITE("table", table) + WRITE("out.weight", weight) + WRITE("ids", ids));
    printf("%d %d %ld\n", WRITE("tabel", table), WRITE("table", y), step_bytes(step_find("ids")));
    for (; scale[0] < 3; scale[0]++) {
        WRITE("scale", scale);
        const char *fault = step_run(step);
        step_read(step, step_find("output.y"), y, sizeof y);
        printf("%g %g %d\n", y[0], y[1], fault != NULL);
    }
    ids[0] = 5;
    WRITE("ids", ids);
    puts(step_run(step));
    ids[0] = 1;
    WRITE("ids", ids);
    printf("%d %ld\n", step_run(step) != NULL, step_bytes(step_find("loss")));
    step_destroy(step);
}
"""

OWN_RESULTS = r"3\n0 0 8\n1 321 0\n4 321 0\n.*net\.model:4: index 5 is outside 0\.\.2\n0 4\n\Z"
