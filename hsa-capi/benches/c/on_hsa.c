/* Runs the workloads through the HSA API. */
#include "../../tests/c_programs/c/support.h"
#include "workloads.h"

static hsa_queue_t *queue;
static packet_t packet;

void *new_buffer(size_t bytes) { return getenv("USE_MALLOC") ? malloc(bytes) : allocate(bytes); }

void prepare(const struct workload *work) {
    char file[64], symbol[64];
    snprintf(file, sizeof file, "%s.brig", work->name);
    snprintf(symbol, sizeof symbol, "&%s", work->name);
    uint64_t object = kernel_of(load(finalize(new_program(module(file)))), agents[0], symbol);
    void **arguments = allocate(sizeof work->buffers + sizeof work->scalars);
    memcpy(arguments, work->buffers, sizeof work->buffers);
    memcpy(arguments + work->buffer_count, work->scalars, sizeof work->scalars);
    packet = dispatch(object, work->grid[0], arguments, new_signal(0));
    packet.setup = work->dimensions;
    packet.grid_size_y = work->grid[1];
    packet.workgroup_size_x = work->group[0];
    packet.workgroup_size_y = work->group[1];
    queue = new_queue(agents[0], 8);
}

void run_and_wait(const struct workload *work) {
    hsa_signal_store_relaxed(packet.completion_signal, 1);
    submit(queue, &packet);
    while (hsa_signal_wait_acquire(packet.completion_signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                   HSA_WAIT_STATE_BLOCKED) != 0) {
    }
}

/* Host and device share their memory. */
void fetch_output(const struct workload *work) {}

SCENARIO(vec_add) { measure("vec_add", count); }
SCENARIO(mat_mul) { measure("mat_mul", count); }
SCENARIO(gauss_5x5) { measure("gauss_5x5", count); }
