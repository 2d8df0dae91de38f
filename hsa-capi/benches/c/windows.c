/* Each scenario prints the CPU time, in microseconds, of the same dispatches amid more or less
 * memory. */
#include "../../tests/c_programs/c/windows.h"

#include <time.h>

enum { SMALL_DISPATCHES = 2000, WORK_BYTES = 16 << 20 };

static double cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1e6 + now.tv_nsec * 1e-3;
}

static void measure(const char *name, int dispatches, uint32_t items, void *to, void *from) {
    uint64_t object = own_kernel(name);
    double before = cpu_microseconds();
    for (int i = 0; i < dispatches; i++) {
        OK(run(object, items, (uint64_t[4]){WORD(to), WORD(from)}));
    }
    printf("%f ", (cpu_microseconds() - before) / dispatches);
}

/* A kernel touches `count` blocks, and small dispatches follow at once. */
SCENARIO(blocks) {
    static uint32_t words[16];
    uint32_t **blocks = scattered_blocks(count);
    OK(RUN_OWN("&increment", 16, WORD(words), WORD(words)));
    OK(RUN_OWN("&increment_each", count, WORD(blocks)));
    measure("&increment", SMALL_DISPATCHES, 16, words, words);
    measure("&increment", SMALL_DISPATCHES, 16, blocks[count - 1], blocks[count - 1]);
}

/* The work lies in a mapping of `count` MiB. */
SCENARIO(mapping) {
    char *memory = memset(map(count * MIB, PROT_READ | PROT_WRITE), 1, 2 * WORK_BYTES);
    char *from = memory + WORK_BYTES;
    measure("&increment", 1, WORK_BYTES / 4, memory, from);
    measure("&increment", 10, WORK_BYTES / 4, memory, from);
    measure("&increment_in_step", 3, WORK_BYTES / 4, memory, from);
    measure("&increment", SMALL_DISPATCHES, 16, memory, from);
}
