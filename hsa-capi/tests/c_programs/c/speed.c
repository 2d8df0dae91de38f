/* Prints an empty dispatch's round trip in microseconds, millions of such packets a second, the
 * percentage of a core that the idle runtime uses, and the milliseconds to finalize and load. */
#include "support.h"

#include <time.h>
#include <unistd.h>

enum { BATCH = 1000, FINALIZATIONS = 9 };

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, uint64_t count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

static hsa_executable_t load_module(hsa_ext_module_t brig) {
    hsa_executable_t executable = new_executable();
    OK(hsa_executable_load_code_object(executable, agents[0], finalize(new_program(brig)), ""));
    OK(hsa_executable_freeze(executable, ""));
    return executable;
}

static double seconds_to_load(hsa_ext_module_t brig) {
    double times[FINALIZATIONS];
    for (int round = 0; round < FINALIZATIONS; round++) {
        double start = seconds();
        load_module(brig);
        times[round] = seconds() - start;
    }
    return median(times, FINALIZATIONS);
}

/* The median time that so many packets take from the first's submission to the last's end. */
static double median_seconds(hsa_queue_t *queue, packet_t packet, int packets, uint64_t rounds) {
    double *times = malloc(rounds * sizeof *times);
    for (uint64_t round = 0; round < rounds; round++) {
        double start = seconds();
        hsa_signal_store_relaxed(packet.completion_signal, packets);
        for (int i = 0; i < packets; i++) {
            submit(queue, &packet);
        }
        await(packet.completion_signal, 0);
        times[round] = seconds() - start;
    }
    return median(times, rounds);
}

SCENARIO(speed) {
    hsa_executable_t executable = load_module(module("empty.brig"));
    packet_t packet = dispatch(kernel_of(executable, agents[0], "&empty"), 1, allocate(16), new_signal(0));
    hsa_queue_t *queue = new_queue(agents[0], 1024);
    double round_trip = median_seconds(queue, packet, 1, count);
    double batch = median_seconds(queue, packet, BATCH, count / 100);
    /* A running thread's time is booked late, so let it go to sleep first. */
    usleep(20000);
    clock_t before = clock();
    usleep(200000);
    double idle = (double)(clock() - before) / CLOCKS_PER_SEC / 0.2;
    double loading = seconds_to_load(module("vector_add.brig"));
    printf("%f %f %f %f\n", round_trip * 1e6, BATCH / batch / 1e6, idle * 100, loading * 1e3);
    fflush(stdout);
    _exit(0);
}
