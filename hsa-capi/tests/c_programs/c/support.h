/* What the scenarios share. It needs only the 1.0 API, so that it also runs on other runtimes. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <hsa/hsa.h>
#include <hsa/hsa_ext_finalize.h>

#define EQUAL(actual, expected) equal(actual, expected, #actual, __FILE__, __LINE__)
#define TRUE(condition) EQUAL(!!(condition), 1)
#define OK(call) EQUAL(call, HSA_STATUS_SUCCESS)
#define FAILS(call, status) EQUAL(call, HSA_STATUS_ERROR_##status)
#define WORD(pointer) ((uint64_t)(pointer))
#define MILLISECOND 100000

/* Runs a kernel of kernels.hsail, and gives the status that its queue stopped with, if it did. */
#define RUN(name, items, ...) run(kernel(name), items, (uint64_t[4]){__VA_ARGS__})

/* Defines a scenario, which the command line chooses by name. `count` is how much work to do. */
#define SCENARIO(name)                                                                             \
    static void name(uint64_t count);                                                              \
    __attribute__((constructor)) static void add_##name(void) { add_scenario(#name, name); }       \
    static void name(uint64_t count)

typedef hsa_kernel_dispatch_packet_t packet_t;

extern hsa_agent_t agents[2];
extern int agent_count;
extern hsa_region_t region;

void add_scenario(const char *name, void (*scenario)(uint64_t));
void equal(uint64_t actual, uint64_t expected, const char *what, const char *file, int line);
double seconds(void);
void *allocate(size_t size);
hsa_signal_t new_signal(int64_t value);
void await(hsa_signal_t signal, int64_t value);
/* Whether a signal stays away from 0 for a while. */
bool stays_pending(hsa_signal_t signal);

hsa_ext_module_t module(const char *name);
hsa_ext_program_t new_program(hsa_ext_module_t first);
hsa_status_t try_finalize(hsa_ext_program_t program, hsa_ext_control_directives_t directives,
                          hsa_code_object_t *code);
/* Destroys the program. */
hsa_code_object_t finalize(hsa_ext_program_t program);
hsa_executable_t new_executable(void);
/* Loads code for all agents and freezes it. Destroys the code object. */
hsa_executable_t load(hsa_code_object_t code);
uint64_t kernel_of(hsa_executable_t executable, hsa_agent_t agent, const char *name);
uint64_t kernel(const char *name);

hsa_queue_t *new_queue(hsa_agent_t agent, uint32_t size);
packet_t dispatch(uint64_t kernel, uint32_t items, void *arguments, hsa_signal_t done);
/* Adds any packet, waiting for room. */
void submit(hsa_queue_t *queue, const void *packet);
hsa_status_t run(uint64_t kernel, uint32_t items, const uint64_t arguments[4]);
