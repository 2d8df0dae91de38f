/* What the scenarios and the benchmark of the SMMU's windows share. */
#include "support.h"

#include <sys/mman.h>

#define PAGE 4096UL
#define MIB (1UL << 20)

/* Runs a kernel of windows.hsail, and gives the status that its queue stopped with, if it did. */
#define RUN_OWN(name, items, ...) run(own_kernel(name), items, (uint64_t[4]){__VA_ARGS__})

static inline uint64_t own_kernel(const char *name) {
    static hsa_executable_t kernels;
    if (!kernels.handle) {
        kernels = load(finalize(new_program(module("windows.brig"))));
    }
    return kernel_of(kernels, agents[0], name);
}

static inline void *map(size_t size, int protection) {
    void *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TRUE(start != MAP_FAILED);
    return start;
}

/* Allocates twice so many small blocks, and frees every other one. */
static inline uint32_t **scattered_blocks(uint64_t count) {
    uint32_t **blocks = malloc(2 * count * sizeof *blocks);
    for (uint64_t i = 0; i < 2 * count; i++) {
        blocks[i] = allocate(64);
    }
    for (uint64_t i = 0; i < count; i++) {
        OK(hsa_memory_free(blocks[2 * i]));
        blocks[i] = blocks[2 * i + 1];
        *blocks[i] = i;
    }
    return blocks;
}
