/* Programs with faults that only the instruments show. None shuts down. */
#include "support.h"

SCENARIO(overrun_of_a_registered_array) {
    uint64_t *words = calloc(4, 8);
    OK(hsa_memory_register(words, 3 * 8));
    OK(RUN("&poke", 1, WORD(words), 2, 1));
    OK(RUN("&poke", 1, WORD(words), 3, 1));
    printf("done");
}

SCENARIO(use_after_free) {
    uint64_t *freed = allocate(8);
    OK(hsa_memory_free(freed));
    OK(RUN("&poke", 1, WORD(freed), 0, 1));
}

SCENARIO(dispatch_with_no_release) {
    uint64_t *word = allocate(8), arguments[] = {WORD(word), 0, 1};
    packet_t packet = dispatch(kernel("&poke"), 1, arguments, new_signal(1));
    packet.header &= ~(3 << HSA_PACKET_HEADER_RELEASE_FENCE_SCOPE);
    submit(new_queue(agents[0], 8), &packet);
    await(packet.completion_signal, 0);
}

static void give_up(hsa_status_t status, hsa_queue_t *queue, void *data) { exit(3); }

SCENARIO(barrier_on_a_forgotten_signal) {
    hsa_queue_t *queue;
    OK(hsa_queue_create(agents[0], 8, HSA_QUEUE_TYPE_MULTI, give_up, NULL, 0, 0, &queue));
    hsa_barrier_and_packet_t packet = {.header = HSA_PACKET_TYPE_BARRIER_AND << HSA_PACKET_HEADER_TYPE};
    packet.dep_signal[0] = new_signal(5);
    submit(queue, &packet);
    submit(queue, &packet);
    hsa_signal_wait_acquire(packet.dep_signal[0], HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
}
