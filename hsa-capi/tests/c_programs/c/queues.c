/* Queues, packets and signals. */
#include "support.h"

#include <pthread.h>

enum { PRODUCERS = 8 };

/* The arguments of `count`, and the counter that they point to. */
static struct task {
    uint64_t *counter, runs;
} *tasks;
static uint64_t share, count_kernel;
static hsa_queue_t *shared_queue;
static hsa_signal_t remaining;

static void *produce(void *first) {
    for (struct task *task = first; task < (struct task *)first + share; task++) {
        task->counter = &task->runs;
        packet_t packet = dispatch(count_kernel, 1, task, remaining);
        submit(shared_queue, &packet);
    }
    return NULL;
}

SCENARIO(packets_of_many_producers_each_run_once) {
    share = count / PRODUCERS, count_kernel = kernel("&count");
    tasks = allocate(count * sizeof *tasks);
    shared_queue = new_queue(agents[0], 1), remaining = new_signal(count);
    EQUAL(shared_queue->size, 8);
    pthread_t threads[PRODUCERS];
    for (int i = 0; i < PRODUCERS; i++) {
        EQUAL(pthread_create(&threads[i], NULL, produce, tasks + i * share), 0);
    }
    for (int i = 0; i < PRODUCERS; i++) {
        pthread_join(threads[i], NULL);
    }
    await(remaining, 0);
    for (uint64_t i = 0; i < count; i++) {
        EQUAL(tasks[i].runs, 1);
    }
}

/* Starts a kernel that runs until the signal that this returns is set to 2. */
static hsa_signal_t start_lingering(hsa_queue_t *queue, hsa_signal_t done) {
    hsa_signal_t signal = new_signal(0);
    uint64_t *arguments = allocate(24);
    arguments[0] = signal.handle, arguments[1] = WORD(arguments + 2);
    packet_t packet = dispatch(kernel("&handshake"), 1, arguments, done);
    submit(queue, &packet);
    await(signal, 1);
    return signal;
}

SCENARIO(only_the_barrier_bit_waits_for_earlier_packets) {
    hsa_queue_t *queue = new_queue(agents[0], 8);
    hsa_signal_t first = new_signal(1), second = new_signal(2);
    hsa_signal_t release = start_lingering(queue, first);
    packet_t packet = dispatch(kernel("&empty"), 1, NULL, second);
    submit(queue, &packet);
    await(second, 1);
    packet.header |= 1 << HSA_PACKET_HEADER_BARRIER;
    submit(queue, &packet);
    TRUE(stays_pending(second));
    hsa_signal_store_release(release, 2);
    await(second, 0);
    EQUAL(hsa_signal_load_acquire(first), 0);
}

SCENARIO(a_full_queue_drains) {
    hsa_queue_t *queue = new_queue(agents[0], 16);
    hsa_signal_t done = new_signal(18), release = start_lingering(queue, done);
    packet_t packet = dispatch(kernel("&empty"), 1, NULL, done);
    packet.header |= 1 << HSA_PACKET_HEADER_BARRIER;
    for (int i = 0; i < 16; i++) {
        submit(queue, &packet);
    }
    TRUE(stays_pending(done));
    EQUAL(hsa_queue_load_write_index_relaxed(queue) - hsa_queue_load_read_index_relaxed(queue), 16);
    hsa_signal_store_release(release, 2);
    submit(queue, &packet);
    await(done, 0);
}

SCENARIO(barriers_wait_across_agents) {
    EQUAL(agent_count, 2);
    hsa_queue_t *working = new_queue(agents[0], 8), *waiting = new_queue(agents[1], 8);
    for (int is_or = 0; is_or < 2; is_or++) {
        hsa_signal_t first = new_signal(1), done = new_signal(1);
        hsa_signal_t release = start_lingering(working, first);
        hsa_barrier_and_packet_t barrier = {
            .header = is_or ? HSA_PACKET_TYPE_BARRIER_OR : HSA_PACKET_TYPE_BARRIER_AND,
            .dep_signal = {new_signal(is_or), {0}, first},
        };
        packet_t packet = dispatch(kernel("&empty"), 1, NULL, done);
        submit(waiting, &barrier);
        submit(waiting, &packet);
        TRUE(stays_pending(done));
        hsa_signal_store_release(release, 2);
        await(done, 0);
    }
}

SCENARIO(kernels_change_signals) {
    hsa_signal_t up = new_signal(1L << 40), down = new_signal(0);
    OK(RUN("&change_signals", 300, up.handle, down.handle));
    EQUAL(hsa_signal_load_relaxed(up), (1L << 40) + 900);
    EQUAL(hsa_signal_load_relaxed(down), -300);
}

SCENARIO(work_items_wait_for_signals_of_their_own) {
    enum { ITEMS = 40 };
    hsa_signal_t signals[ITEMS], done = new_signal(1);
    for (int i = 0; i < ITEMS; i++) {
        signals[i] = new_signal(0);
    }
    uint64_t *arguments = allocate(8);
    *arguments = WORD(signals);
    packet_t packet = dispatch(kernel("&answer"), ITEMS, arguments, done);
    submit(new_queue(agents[0], 8), &packet);
    for (int i = ITEMS - 1; i >= 0; i--) {
        TRUE(i > 0 || stays_pending(done));
        hsa_signal_store_release(signals[i], i + 1);
    }
    await(done, 0);
    for (int i = 0; i < ITEMS; i++) {
        EQUAL(hsa_signal_load_acquire(signals[i]), -(i + 1L));
    }
}

SCENARIO(group_memory_is_static_and_dynamic) {
    uint64_t values[256], *arguments = allocate(8);
    for (int i = 0; i < 256; i++) {
        values[i] = i;
    }
    *arguments = WORD(values);
    packet_t packet = dispatch(kernel("&reverse"), 256, arguments, new_signal(1));
    packet.group_segment_size = 1024;
    submit(new_queue(agents[0], 8), &packet);
    await(packet.completion_signal, 0);
    for (int i = 0; i < 256; i++) {
        EQUAL(values[i], i ^ 63);
    }
}

SCENARIO(a_kernel_calls_the_host_through_a_soft_queue) {
    hsa_queue_t *queue;
    hsa_signal_t doorbell = new_signal(0);
    OK(hsa_soft_queue_create(region, 64, HSA_QUEUE_TYPE_MULTI, HSA_QUEUE_FEATURE_AGENT_DISPATCH, doorbell, &queue));
    hsa_agent_dispatch_packet_t *packets = queue->base_address;
    TRUE(queue->features == HSA_QUEUE_FEATURE_AGENT_DISPATCH && packets[63].header == HSA_PACKET_TYPE_INVALID);
    OK(RUN("&call_host", 40, WORD(queue)));
    await(doorbell, 40);
    uint64_t callers = 0, index;
    while ((index = hsa_queue_load_read_index_relaxed(queue)) < hsa_queue_load_write_index_scacquire(queue)) {
        TRUE(packets[index].header == HSA_PACKET_TYPE_AGENT_DISPATCH && packets[index].type == 7);
        callers ^= 1UL << packets[index].arg[0];
        hsa_queue_store_read_index_screlease(queue, index + 1);
    }
    EQUAL(callers, (1UL << 40) - 1);
    OK(hsa_queue_destroy(queue));
}

SCENARIO(a_signal_group_tells_which_signal_is_ready) {
    hsa_signal_t signals[] = {new_signal(5), new_signal(1)}, which;
    hsa_signal_condition_t conditions[] = {HSA_SIGNAL_CONDITION_GTE, HSA_SIGNAL_CONDITION_LT};
    hsa_signal_value_t operands[] = {6, 1}, value;
    hsa_signal_group_t group;
    OK(hsa_signal_group_create(2, signals, 1, agents, &group));
    packet_t packet = dispatch(kernel("&empty"), 100000, NULL, signals[1]);
    submit(new_queue(agents[0], 8), &packet);
    OK(hsa_signal_group_wait_any_scacquire(group, conditions, operands, 0, &which, &value));
    TRUE(which.handle == signals[1].handle && value == 0);
    hsa_signal_silent_store_relaxed(signals[1], 1);
    hsa_signal_add_screlease(signals[0], 4);
    OK(hsa_signal_group_wait_any_relaxed(group, conditions, operands, 0, &which, &value));
    TRUE(which.handle == signals[0].handle && value == 9);
    OK(hsa_signal_group_destroy(group));
    FAILS(hsa_signal_group_destroy(group), INVALID_SIGNAL_GROUP);
}

static void replace_queue(hsa_status_t status, hsa_queue_t *queue, void *done) {
    FAILS(status, INVALID_CODE_OBJECT);
    OK(hsa_queue_destroy(queue));
    OK(RUN("&empty", 1));
    hsa_signal_store_release(*(hsa_signal_t *)done, 0);
}

SCENARIO(an_error_callback_may_use_the_runtime) {
    hsa_queue_t *queue;
    hsa_signal_t done = new_signal(1);
    OK(hsa_queue_create(agents[0], 8, HSA_QUEUE_TYPE_SINGLE, replace_queue, &done, -1, -1, &queue));
    hsa_signal_t doorbell = queue->doorbell_signal, gate = new_signal(1);
    hsa_barrier_and_packet_t barrier = {.header = HSA_PACKET_TYPE_BARRIER_AND, .dep_signal = {gate}};
    packet_t packet = dispatch(0, 1, NULL, done);
    submit(queue, &barrier);
    submit(queue, &packet);
    hsa_signal_store_release(gate, 0);
    await(done, 0);
    FAILS(hsa_queue_inactivate(queue), INVALID_QUEUE);
    FAILS(hsa_signal_destroy(doorbell), INVALID_SIGNAL);
}

SCENARIO(a_program_may_exit_while_a_kernel_runs) {
    start_lingering(new_queue(agents[0], 8), new_signal(1));
}

SCENARIO(shutting_down_stops_kernels_and_outdates_handles) {
    hsa_signal_t done = new_signal(1);
    hsa_queue_t *queue = new_queue(agents[0], 8);
    hsa_executable_t executable = new_executable();
    start_lingering(queue, done);
    OK(hsa_init());
    OK(hsa_shut_down());
    TRUE(stays_pending(done));
    OK(hsa_shut_down());
    FAILS(hsa_shut_down(), NOT_INITIALIZED);
    OK(hsa_init());
    new_executable();
    FAILS(hsa_executable_destroy(executable), INVALID_EXECUTABLE);
    FAILS(hsa_queue_destroy(queue), INVALID_QUEUE);
    FAILS(hsa_signal_destroy(done), INVALID_SIGNAL);
    EQUAL(hsa_signal_load_relaxed(done), 0);
}
