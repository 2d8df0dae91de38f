#include "workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

/* After the first, runs are repeated for this much processor time. */
static const double MEASURING_SECONDS = 0.4;

static uint32_t sum(const struct workload *work, size_t index) {
    const uint32_t *a = work->buffers[0], *b = work->buffers[1];
    return a[index] + b[index];
}

static uint32_t product(const struct workload *work, size_t index) {
    const uint32_t *a = work->buffers[0], *b = work->buffers[1];
    uint32_t depth = work->scalars[0], columns = work->scalars[1], total = 0;
    for (uint32_t k = 0; k < depth; k++) {
        total += a[index / columns * depth + k] * b[k * columns + index % columns];
    }
    return total;
}

static long nearest(long position, long size) {
    return position < 0 ? 0 : position < size ? position : size - 1;
}

static uint32_t blurred(const struct workload *work, size_t index) {
    static const uint32_t weights[] = {1, 4, 6, 4, 1};
    const uint8_t *input = work->buffers[0];
    long width = work->scalars[0], height = work->scalars[1], x = index % width, y = index / width;
    uint32_t total = 128;
    for (int row = 0; row < 5; row++) {
        for (int column = 0; column < 5; column++) {
            long at = nearest(y + row - 2, height) * width + nearest(x + column - 2, width);
            total += weights[row] * weights[column] * input[at];
        }
    }
    return total >> 8;
}

static struct workload describe(const char *name, uint32_t scale) {
    size_t length = (size_t)scale << 20, rows = scale * 2048, height = scale * 512;
    struct workload all[] = {
        {"vec_add", 1, {length, 1}, {256, 1}, 3, 0, {4 * length, 4 * length, 4 * length}, {0}, sum, 4},
        {"mat_mul", 2, {100, rows}, {100, 1}, 3, 2, {400 * rows, 40000, 400 * rows}, {100, 100}, product, 4},
        {"gauss_5x5", 2, {512, height}, {64, 4}, 2, 2, {512 * height, 512 * height}, {512, height}, blurred, 1},
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        if (strcmp(all[i].name, name) == 0) {
            return all[i];
        }
    }
    fprintf(stderr, "there is no workload %s\n", name);
    exit(1);
}

static void fill_randomly(uint32_t *words, size_t bytes) {
    static uint64_t state = 1;
    for (size_t i = 0; i < bytes / sizeof *words; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        words[i] = state >> 32;
    }
}

static void check(const struct workload *work) {
    int last = work->buffer_count - 1;
    const void *output = work->buffers[last];
    for (size_t i = 0; i < work->bytes[last] / work->element_bytes; i++) {
        uint32_t found = work->element_bytes == 1 ? ((uint8_t *)output)[i] : ((uint32_t *)output)[i];
        if (found != work->expected(work, i)) {
            fprintf(stderr, "%s: element %zu is wrong\n", work->name, i);
            exit(1);
        }
    }
}

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

struct times {
    double wall, processor;
};

static struct times timed_run(const struct workload *work) {
    double processor = read_clock(CLOCK_PROCESS_CPUTIME_ID), wall = read_clock(CLOCK_MONOTONIC);
    run_and_wait(work);
    wall = read_clock(CLOCK_MONOTONIC) - wall;
    return (struct times){wall, read_clock(CLOCK_PROCESS_CPUTIME_ID) - processor};
}

void measure(const char *name, uint32_t scale) {
    struct workload work = describe(name, scale);
    long buffer_bytes = 0;
    for (int i = 0; i < work.buffer_count; i++) {
        work.buffers[i] = new_buffer(work.bytes[i]);
        fill_randomly(work.buffers[i], work.bytes[i]);
        buffer_bytes += work.bytes[i];
    }
    prepare(&work);
    struct times first = timed_run(&work);
    double quickest = first.wall, spent = 0;
    int runs = 0;
    for (; !getenv("RUN_ONCE") && spent < MEASURING_SECONDS; runs++) {
        struct times taken = timed_run(&work);
        quickest = taken.wall < quickest ? taken.wall : quickest;
        spent += taken.processor;
    }
    fetch_output(&work);
    check(&work);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%.9f %.9f %.9f %ld\n", first.processor, quickest, runs ? spent / runs : first.processor,
           usage.ru_maxrss * 1024 - buffer_bytes);
}
