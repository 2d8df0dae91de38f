/* What POSIX lets a program do around the library. */
#include "support.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Starts the runtime again, so that its threads inherit what this one has changed. */
static void restart(void) {
    OK(hsa_shut_down());
    OK(hsa_init());
}

/* Runs a kernel with nothing but new objects, and gives the two words that it stores. */
static uint64_t rounded_sums(void) {
    uint64_t out = 0, *arguments = allocate(16);
    arguments[0] = WORD(&out), arguments[1] = 0x33ffffff;
    hsa_executable_t executable = load(finalize(new_program(module("caller.brig"))));
    hsa_signal_t done = new_signal(1);
    hsa_queue_t *queue = new_queue(agents[0], 8);
    packet_t packet = dispatch(kernel_of(executable, agents[0], "&round"), 1, arguments, done);
    submit(queue, &packet);
    await(done, 0);
    OK(hsa_queue_destroy(queue));
    return out;
}

static const uint64_t TO_NEAREST = 0x3f8000013f800001;

static hsa_status_t check_rounding(hsa_agent_t agent, void *unused) {
    volatile float one = 1, small = 0x1.8p-24f;
    TRUE(one + small == 1);
    return HSA_STATUS_SUCCESS;
}

SCENARIO(the_floating_point_state_is_the_programs_own) {
    fesetround(FE_DOWNWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    restart();
    EQUAL(rounded_sums(), TO_NEAREST);
    EQUAL(fetestexcept(FE_ALL_EXCEPT), 0);
    fedisableexcept(FE_ALL_EXCEPT);
    OK(hsa_iterate_agents(check_rounding, NULL));
    TRUE(fetestexcept(FE_INEXACT));
    EQUAL(fegetround(), FE_DOWNWARD);
}

SCENARIO(posix_signals_go_to_the_programs_threads) {
    sigset_t set;
    int number;
    uint64_t counter = 0;
    OK(RUN("&count", 1 << 14, WORD(&counter)));
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGTERM);
    usleep(50000);
    EQUAL(sigwait(&set, &number), 0);
    EQUAL(number, SIGTERM);
}

static pthread_key_t key;
static int destructions;

static void use_the_runtime(void *unused) {
    TRUE(stays_pending(new_signal(1)));
    EQUAL(rounded_sums(), TO_NEAREST);
    restart();
    if (++destructions < 3) {
        pthread_setspecific(key, &key);
    }
}

static void *leave_a_destructor(void *unused) {
    use_the_runtime(NULL);
    return NULL;
}

/* The later rounds come after the library's own destructors. */
SCENARIO(a_threads_destructors_may_use_the_runtime) {
    pthread_t thread;
    pthread_key_create(&key, use_the_runtime);
    pthread_create(&thread, NULL, leave_a_destructor, NULL);
    pthread_join(thread, NULL);
    EQUAL(destructions, 3);
}

static int has_returned;

/* Repeats the pulse only in case that the wait had not begun. */
static void *pulse(void *signal) {
    for (int i = 0; i < 20 && !__atomic_load_n(&has_returned, __ATOMIC_ACQUIRE); i++) {
        usleep(50000);
        hsa_signal_store_release(*(hsa_signal_t *)signal, 0);
        hsa_signal_store_release(*(hsa_signal_t *)signal, 1);
    }
    return NULL;
}

SCENARIO(a_pulse_ends_a_wait) {
    hsa_wait_state_t states[] = {HSA_WAIT_STATE_BLOCKED, HSA_WAIT_STATE_ACTIVE};
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        hsa_signal_t signal = new_signal(1);
        has_returned = 0;
        pthread_create(&thread, NULL, pulse, &signal);
        EQUAL(hsa_signal_wait_acquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, 10000L * MILLISECOND, states[i]), 0);
        __atomic_store_n(&has_returned, 1, __ATOMIC_RELEASE);
        pthread_join(thread, NULL);
    }
}

/* The parent's kernel runs all the while, so its threads hold locks at some of the forks. */
SCENARIO(a_forked_child_gets_errors_or_a_new_runtime) {
    uint64_t counter = 0, *arguments = allocate(16);
    hsa_signal_t go = new_signal(1), done = new_signal(1);
    hsa_queue_t *queue = new_queue(agents[0], 8);
    arguments[0] = WORD(&counter);
    packet_t packet = dispatch(kernel("&count"), UINT32_MAX, arguments, done);
    submit(queue, &packet);
    for (int i = 0; i < 12; i++) {
        usleep(1000);
        if (fork() == 0) {
            alarm(60);
            switch (i % 4) {
            case 0:
                FAILS(hsa_queue_destroy(queue), NOT_INITIALIZED);
                FAILS(hsa_shut_down(), NOT_INITIALIZED);
                break;
            case 1:
                for (int j = 0; j < 10; j++) {
                    submit(queue, &packet);
                }
                await(go, 5);
                break;
            case 2:
                OK(hsa_init());
                FAILS(hsa_queue_destroy(queue), INVALID_QUEUE);
                EQUAL(rounded_sums(), TO_NEAREST);
                OK(hsa_shut_down());
                break;
            default:
                break;
            }
            exit(0);
        }
        int status;
        wait(&status);
        EQUAL(status, 0);
    }
    OK(hsa_queue_destroy(queue));
    EQUAL(rounded_sums(), TO_NEAREST);
}
