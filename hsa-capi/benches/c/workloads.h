/* Three kernels' inputs and checks, for a host program of either API. */
#include <stddef.h>
#include <stdint.h>

enum { MAX_BUFFERS = 3, MAX_SCALARS = 2 };

/* A kernel takes its buffers, of which the last is its output, and then its scalars. */
struct workload {
    const char *name;
    uint32_t dimensions, grid[2], group[2];
    int buffer_count, scalar_count;
    size_t bytes[MAX_BUFFERS];
    uint32_t scalars[MAX_SCALARS];
    uint32_t (*expected)(const struct workload *, size_t index);
    size_t element_bytes;
    void *buffers[MAX_BUFFERS];
};

/* What each host program provides. */
void *new_buffer(size_t bytes);
/* Compiles the kernel and sets its arguments. */
void prepare(const struct workload *);
void run_and_wait(const struct workload *);
void fetch_output(const struct workload *);

/* Runs a kernel on `scale` times its usual grid, and checks every element of its output. Prints the
 * first run's processor seconds, the quickest run's wall seconds, the later runs' mean processor
 * seconds, and the peak bytes of memory beside the buffers. */
void measure(const char *name, uint32_t scale);
