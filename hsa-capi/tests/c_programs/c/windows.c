/* Programs that strain the device's 4 GiB of addresses, or use the less common kinds of memory. */
#include "windows.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#define READ_WRITE (PROT_READ | PROT_WRITE)

/* MADV_GUARD_INSTALL and MADV_GUARD_REMOVE, which older headers lack. */
enum { GUARD_INSTALL = 102, GUARD_REMOVE = 103 };

static void increments(uint32_t *word) {
    uint32_t from = rand();
    OK(RUN_OWN("&increment", 1, WORD(word), WORD(&from)));
    EQUAL(*word, from + 1);
}

/* Both directly, and as the end of a range that begins on a good page. */
static void cannot_be_touched(char *page) {
    uint32_t words[2];
    FAILS(RUN_OWN("&increment", 1, WORD(page), WORD(words)), EXCEPTION);
    FAILS(RUN_OWN("&increment", 2, WORD(page - 4), WORD(words)), EXCEPTION);
    FAILS(RUN_OWN("&increment", 2, WORD(words), WORD(page - 4)), EXCEPTION);
}

static void note_status(hsa_status_t status, hsa_queue_t *queue, void *done) {
    hsa_signal_store_release((hsa_signal_t){WORD(done)}, -(int64_t)status);
}

/* Starts a kernel on a queue of its own. The signal falls to 0, or to minus the queue's status. */
static hsa_signal_t start(uint64_t kernel, uint32_t items, uint64_t first, uint64_t second) {
    hsa_signal_t done = new_signal(1);
    hsa_queue_t *queue;
    OK(hsa_queue_create(agents[0], 8, HSA_QUEUE_TYPE_SINGLE, note_status, (void *)done.handle, -1,
                        -1, &queue));
    uint64_t *arguments = allocate(16);
    arguments[0] = first;
    arguments[1] = second;
    packet_t packet = dispatch(kernel, items, arguments, done);
    submit(queue, &packet);
    return done;
}

static hsa_status_t finish(hsa_signal_t done) {
    return -hsa_signal_wait_acquire(done, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX,
                                    HSA_WAIT_STATE_BLOCKED);
}

SCENARIO(an_access_may_cross_from_one_window_into_the_next) {
    uint32_t *results = allocate(12);
    for (size_t size = 1000 * MIB; size < 10000 * MIB; size += 2200 * MIB) {
        char *memory = map(size, READ_WRITE);
        char *edge = (char *)((WORD(memory) + 2 * MIB) & -MIB);
        memcpy(edge - 2, "\1\2\3\4", 4);
        OK(RUN_OWN("&load_word", 1, WORD(results), WORD(edge - 2)));
        EQUAL(results[0], 0x04030201);
        OK(RUN_OWN("&mix_widths", 1, WORD(results), WORD(edge - 8), WORD(edge)));
        EQUAL(memcmp(results, (uint32_t[]){0x0403, 3, 13}, 12), 0);
        EQUAL(memcmp(edge - 8, (uint32_t[]){1, 2, 13, 4}, 16), 0);

        /* So may the arguments. */
        uint64_t *arguments = memcpy(edge + 5 * MIB - 16, (uint64_t[]){WORD(results), WORD(edge - 8), WORD(edge)}, 24);
        packet_t packet = dispatch(own_kernel("&mix_widths"), 1, arguments, new_signal(1));
        submit(new_queue(agents[0], 8), &packet);
        await(packet.completion_signal, 0);
        EQUAL(results[0], 13);
        munmap(memory, size);
    }
}

SCENARIO(freeing_a_block_under_a_kernel_fails_the_kernel) {
    /* The first blocks have device addresses for good, and later ones on demand. */
    for (int phase = 0; phase < 2; phase++) {
        for (size_t size = 64; size < 4 * MIB; size *= 32) {
            volatile uint32_t *block = allocate(size);
            allocate(size);
            *block = 0;
            hsa_signal_t done = start(own_kernel("&endless"), 64, WORD(block), 0);
            while (!*block) {
                usleep(1000);
            }
            OK(hsa_memory_free((void *)block));
            FAILS(finish(done), EXCEPTION);
        }
        for (int i = 0; i < 1000; i++) {
            allocate(i < 980 ? MIB : 1);
        }
    }
}

SCENARIO(a_sleeping_kernel_holds_only_its_own_windows) {
    /* Its argument lies in a run of mappings that keeps changing. */
    uint64_t *counter = map(PAGE, READ_WRITE);
    hsa_signal_t signal = new_signal(0);
    hsa_signal_t done = start(kernel("&handshake"), 1, signal.handle, WORD(counter));
    await(signal, 1);
    for (uint64_t i = 0; i < count; i++) {
        uint32_t *words = malloc(64 * MIB + i % 7 * PAGE);
        increments(words);
        free(words);
    }
    /* This needs most of the addresses. */
    uint64_t *large = map(2500 * MIB, READ_WRITE);
    OK(RUN("&successor", 2500, WORD(large), WORD(large), MIB / 8));
    EQUAL(large[2499 * MIB / 8], 1);
    hsa_signal_store_release(signal, 2);
    OK(finish(done));
    EQUAL(*counter, 1);
}

SCENARIO(a_kernel_may_touch_very_many_blocks) {
    uint32_t **blocks = scattered_blocks(count);
    OK(RUN_OWN("&increment_each", count, WORD(blocks)));
    for (uint64_t i = 0; i < count; i++) {
        EQUAL(*blocks[i], i + 1);
    }
    increments(malloc(4));
}

SCENARIO(a_mapping_of_4_gb_leaves_room_for_other_memory) {
    enum { ITEMS = 1 << 14, STEPS = 500 };
    uint32_t *large = map(4000 * MIB, READ_WRITE);
    uint32_t *last = large + 1000 * MIB - ITEMS;
    map(PAGE, PROT_NONE);
    uint64_t *other = map(STEPS * MIB, READ_WRITE);
    OK(RUN_OWN("&increment", ITEMS, WORD(last), WORD(large)));
    OK(RUN_OWN("&increment_in_step", ITEMS, WORD(large), WORD(last)));
    TRUE(large[0] == 2 && large[ITEMS - 1] == 2);

    /* In the same dispatch, and in another that starts meanwhile. */
    OK(RUN("&successor", STEPS, WORD(other), WORD(last - STEPS * MIB / 4), MIB / 8));
    hsa_signal_t done = start(own_kernel("&increment"), 16 * ITEMS, WORD(large), WORD(large));
    while (((volatile uint32_t *)large)[0] == 2) {
    }
    OK(RUN("&successor", STEPS, WORD(other), WORD(other), MIB / 8));
    OK(finish(done));
    EQUAL(other[(STEPS - 1) * MIB / 8], 2);

    /* A kernel that waits must not keep others from starting. */
    hsa_signal_t signal = new_signal(0);
    done = start(kernel("&handshake"), 1, signal.handle, WORD(large + 500 * MIB));
    await(signal, 1);
    OK(RUN("&successor", STEPS, WORD(other), WORD(other), MIB / 8));
    hsa_signal_store_release(signal, 2);
    OK(finish(done));
    EQUAL(large[500 * MIB], 1);
}

/* The same work, in a mapping of `count` MiB. */
SCENARIO(work_in_a_mapping) {
    enum { ITEMS = 1 << 14 };
    uint32_t *words = map(count * MIB, READ_WRITE);
    OK(RUN_OWN("&increment", ITEMS, WORD(words + ITEMS), WORD(words)));
    OK(RUN_OWN("&increment_in_step", ITEMS, WORD(words), WORD(words + ITEMS)));
    TRUE(words[0] == 2 && words[ITEMS - 1] == 2);
}

SCENARIO(a_guard_page_fails_the_dispatch) {
    char *memory = map(4 * MIB, READ_WRITE);
    /* One that is there from the start, and one that comes after kernels have used its place. */
    char *first = memory + 2 * MIB;
    char *second = (char *)(WORD(memory + MIB) & -MIB) + 8 * PAGE;
    if (madvise(first, PAGE, GUARD_INSTALL) != 0) {
        /* Before Linux 6.13, this is how to make a guard page. */
        EQUAL(errno, EINVAL);
        EQUAL(mprotect(first, PAGE, PROT_NONE), 0);
        cannot_be_touched(first);
        return;
    }
    FAILS(RUN("&poke", 1, WORD(memory), 2 * MIB / 8, 1), EXCEPTION);
    cannot_be_touched(first);
    increments((uint32_t *)(first + PAGE));
    increments((uint32_t *)second);
    EQUAL(madvise(second, PAGE, GUARD_INSTALL), 0);
    cannot_be_touched(second);
    EQUAL(madvise(second, PAGE, GUARD_REMOVE), 0);
    increments((uint32_t *)second);
}

SCENARIO(an_access_beyond_a_mapped_file_fails_the_dispatch) {
    for (int sharing = MAP_SHARED; sharing <= MAP_PRIVATE; sharing++) {
        int file = fileno(tmpfile());
        EQUAL(ftruncate(file, 2 * MIB), 0);
        char *memory = mmap(NULL, 3 * MIB, READ_WRITE, sharing, file, 0);
        cannot_be_touched(memory + 2 * MIB);
        OK(RUN("&poke", 1, WORD(memory), MIB / 8, 1));
        EQUAL(ftruncate(file, MIB), 0);
        FAILS(RUN("&poke", 1, WORD(memory), MIB / 8, 1), EXCEPTION);
        cannot_be_touched(memory + MIB);
        EQUAL(ftruncate(file, 3 * MIB), 0);
        increments((uint32_t *)(memory + 3 * MIB - 4));
    }
}

SCENARIO(a_write_only_mapping_can_be_written) {
    increments(map(PAGE, PROT_WRITE));
    int file = fileno(tmpfile());
    EQUAL(ftruncate(file, PAGE), 0);
    char *memory = mmap(NULL, 2 * PAGE, PROT_WRITE, MAP_SHARED, file, 0);
    increments((uint32_t *)memory);
    FAILS(RUN("&poke", 1, WORD(memory), PAGE / 8, 1), EXCEPTION);
}

static hsa_status_t note_first_agent(hsa_agent_t agent, void *unused) {
    agents[0] = agent;
    return HSA_STATUS_INFO_BREAK;
}

static void *initialize(void *unused) {
    OK(hsa_init());
    EQUAL(hsa_iterate_agents(note_first_agent, NULL), HSA_STATUS_INFO_BREAK);
    return NULL;
}

static void *outlive(void *main_thread) {
    EQUAL(pthread_join((pthread_t)main_thread, NULL), 0);
    /* A join returns a moment before Linux has let go of the thread's memory. */
    usleep(50000);
    /* The thread that starts the runtime leaves too. */
    pthread_t starter;
    EQUAL(pthread_create(&starter, NULL, initialize, NULL), 0);
    EQUAL(pthread_join(starter, NULL), 0);
    increments(malloc(4));
    increments(map(PAGE, READ_WRITE));
    exit(0);
}

SCENARIO(the_main_thread_may_have_left) {
    OK(hsa_shut_down());
    pthread_t thread;
    EQUAL(pthread_create(&thread, NULL, outlive, (void *)pthread_self()), 0);
    pthread_exit(NULL);
}
