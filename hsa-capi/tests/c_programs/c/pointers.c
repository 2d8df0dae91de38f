/* Kernels and the program's own memory. */
#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096UL
#define GIB (1UL << 30)

/* Addresses that nothing else will be mapped at, and that cannot be read yet. */
static char *reserve(size_t size) {
    char *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TRUE(start != MAP_FAILED);
    return start;
}

static void *commit(char *start, size_t size) {
    EQUAL(mprotect(start, size, PROT_READ | PROT_WRITE), 0);
    return start;
}

static void poke(uint64_t *base, uint64_t index) {
    OK(RUN("&poke", 1, WORD(base), index, index + 7));
    EQUAL(base[index], index + 7);
}

static void poke_fails(const void *base, uint64_t index) {
    FAILS(RUN("&poke", 1, WORD(base), index, 1), EXCEPTION);
}

SCENARIO(linked_lists_cross_mappings_4_gib_apart) {
    enum { LISTS = 100 };
    struct node {
        struct node *next;
        uint64_t value;
    } *heads[LISTS] = {0};
    char *space = reserve(5 * GIB);
    struct node *pools[] = {commit(space, 1 << 20), commit(space + 4 * GIB, 1 << 20)};
    uint64_t sums[LISTS] = {0};
    for (int i = 0; i < 30 * LISTS; i++) {
        int list = rand() % (LISTS - 1), place = rand() % 3;
        struct node *node = place < 2 ? pools[place]++ : malloc(sizeof *node);
        *node = (struct node){heads[list], rand()};
        heads[list] = node;
        sums[list] += node->value;
    }
    OK(RUN("&sum_lists", LISTS, WORD(heads)));
    EQUAL(memcmp(heads, sums, sizeof sums), 0);
}

SCENARIO(arguments_may_overlap) {
    uint64_t *words = calloc(2, 8);
    OK(RUN("&alias", 1, WORD(words), WORD(words)));
    EQUAL(words[0], 7);
    OK(RUN("&alias", 1, WORD(words), WORD(words + 1)));
    TRUE(words[0] == 5 && words[1] == 2);
}

SCENARIO(a_difference_leads_to_another_mapping) {
    char *space = reserve(5 * GIB);
    uint64_t *p = commit(space, PAGE), *q = commit(space + 4 * GIB, PAGE), on_stack = 0;
    OK(RUN("&difference", 1, WORD(p), WORD(q), WORD(q) - WORD(p)));
    OK(RUN("&difference", 1, WORD(q), WORD(&on_stack), WORD(&on_stack) - WORD(q)));
    TRUE(*p == 0 && *q == 3 && on_stack == 3);
}

SCENARIO(bad_stores_stop_only_their_queue) {
    static const uint64_t constant = 5;
    uint64_t good, *freed = allocate(8);
    OK(RUN("&successor", 1, WORD(&good), WORD(&constant), 1));
    EQUAL(good, 6);
    OK(hsa_memory_free(freed));
    const void *bad[] = {freed, NULL, &constant, reserve(PAGE), (void *)(1UL << 46), (void *)-8L};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        poke_fails(bad[i], 0);
        poke(&good, 0);
    }
    poke_fails(allocate(PAGE), PAGE / 8);
}

SCENARIO(memory_may_change_between_dispatches) {
    char *space = reserve(64 * PAGE) + PAGE;
    uint64_t *words = commit(space, 4 * PAGE), last = 4 * PAGE / 8 - 1;
    poke(words, last);
    EQUAL(munmap(space + 3 * PAGE, PAGE), 0);
    poke_fails(words, last);
    poke(words, 0);
    EQUAL(mprotect(space, PAGE, PROT_READ), 0);
    poke_fails(words, 0);
    TRUE(mmap(space, 8 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == space);
    poke(words, 2 * last);

    /* An overrun of another mapping must not find the window that this one had. */
    uint64_t *other = commit(space + 32 * PAGE, PAGE);
    for (uint64_t page = 1; page < 48; page++) {
        poke(other, 0);
        poke(commit(space, 8 * PAGE), 0);
        EQUAL(mprotect(space, 8 * PAGE, PROT_NONE), 0);
        RUN("&poke", 1, WORD(other), page * PAGE / 8, 1);
    }
}

SCENARIO(the_heap_may_grow_and_shrink) {
    enum { WORDS = 1 << 20 };
    uint64_t *first = malloc(8);
    poke(first, 0);
    uint64_t *grown = sbrk(8 * WORDS);
    poke(grown, WORDS - 1);
    sbrk(-8 * WORDS);
    poke_fails(first, grown + WORDS - 1 - first);
    poke(first, 0);
}

SCENARIO(a_running_kernel_keeps_its_windows) {
    char *space = reserve(64 * PAGE) + PAGE;
    uint64_t *counter = commit(space, PAGE), *arguments = allocate(16);
    hsa_signal_t signal = new_signal(0), done = new_signal(1);
    arguments[0] = signal.handle, arguments[1] = WORD(counter);
    packet_t packet = dispatch(kernel("&handshake"), 1, arguments, done);
    submit(new_queue(agents[0], 8), &packet);
    await(signal, 1);
    for (int pages = 2; pages < 20; pages++) {
        poke(commit(space, pages * PAGE), pages * PAGE / 8 - 1);
    }
    hsa_signal_store_release(signal, 2);
    await(done, 0);
    EQUAL(*counter, 1);
}

SCENARIO(a_mapping_may_be_larger_than_the_device) {
    enum { ITEMS = 200, STRIDE = 10 << 20 };
    uint64_t *words = commit(reserve(16 * GIB), 16 * GIB);
    for (int round = 0; round < 40; round++) {
        uint64_t *some = words + round * (1 << 17);
        some[(ITEMS - 1UL) * STRIDE] = round;
        OK(RUN("&successor", ITEMS, WORD(some + 1), WORD(some), STRIDE));
        TRUE(some[1] == 1 && some[(ITEMS - 1UL) * STRIDE + 1] == round + 1UL);
    }
}

SCENARIO(windows_are_recycled) {
    char *space = reserve(16 * GIB);
    for (int i = 0; i < 16; i++) {
        poke(commit(space + i * GIB, GIB - PAGE), GIB / 16);
    }
    uint64_t *blocks[12];
    for (int i = 0; i < 12; i++) {
        poke(blocks[i] = allocate(GIB / 2), GIB / 16 - 1);
    }
    for (int i = 0; i < 12; i++) {
        OK(hsa_memory_free(blocks[i]));
    }
}

SCENARIO(memory_is_copied_between_any_kinds) {
    uint64_t *heap = malloc(8), *first = allocate(8), *second = allocate(8), stack = 0;
    *heap = 41;
    OK(hsa_memory_register(heap, 8));
    OK(hsa_memory_copy(first, heap, 8));
    OK(RUN("&successor", 1, WORD(first), WORD(first), 1));
    OK(hsa_memory_copy(second, first, 8));
    OK(hsa_memory_copy(&stack, second, 8));
    EQUAL(stack, 42);
}
